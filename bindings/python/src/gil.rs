//! Letting other Python threads run during long work.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, TryLockError};
use std::time::Duration;

use elitea_policy::PolicyError;
use pyo3::prelude::*;

/// Below this, the work is much shorter than the 5 ms that taking the GIL back can cost.
const LARGE_BYTES: usize = 128 << 10;

static DETACHED_THREADS: AtomicUsize = AtomicUsize::new(0);

struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        DETACHED_THREADS.fetch_sub(1, Ordering::Release);
    }
}

/// Runs `work` without the GIL.
pub(crate) fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    DETACHED_THREADS.fetch_add(1, Ordering::Relaxed);
    let counted = Counted;
    py.detach(move || {
        let _until_done = counted;
        work()
    })
}

/// Runs `work`, without the GIL if its input is large.
#[inline]
pub(crate) fn sized<T: Send>(py: Python<'_>, bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    if bytes < LARGE_BYTES {
        return work();
    }
    released(py, work)
}

/// Runs `work` under a lock. No thread waits for the lock with the GIL, or for the GIL with the lock.
pub(crate) fn locked<S: Send, T: Send>(
    py: Python<'_>,
    state: &Mutex<S>,
    bytes: usize,
    work: impl FnOnce(&mut S) -> Result<T, PolicyError> + Send,
) -> Result<T, PolicyError> {
    if bytes < LARGE_BYTES {
        match state.try_lock() {
            Ok(mut state) => return work(&mut state),
            Err(TryLockError::Poisoned(_)) => return Err(poisoned()),
            Err(TryLockError::WouldBlock) => {}
        }
    }
    released(py, || work(&mut *state.lock().map_err(|_| poisoned())?))
}

fn poisoned() -> PolicyError {
    let message = "an earlier call on this object failed halfway, so it cannot go on";
    PolicyError::new("INTERNAL_ERROR", message)
}

/// Waits until no thread is inside the engine, so that a forked child inherits no held lock.
#[pyfunction]
pub(crate) fn before_fork() {
    while DETACHED_THREADS.load(Ordering::Acquire) > 0 {
        std::thread::sleep(Duration::from_millis(1));
    }
}
