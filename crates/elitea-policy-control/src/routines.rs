//! The work that nobody asks for. Every replica offers to do it, and the database picks one.

mod breaker;
mod expiry;
mod notifications;
mod schedule;
mod self_test;

use std::time::Duration;

pub use notifications::Webhook;
pub(crate) use notifications::notify_waiting;
pub use schedule::{BREAKER, Maintenance, SELF_TEST};

use crate::{Control, Result};

const TICK: Duration = Duration::from_secs(1);

impl Control {
    /// Keeps this replica current and runs the routines, until [`stop`](Self::stop). A routine
    /// that has started is finished first.
    pub async fn run_background(&self) {
        let following = async {
            tokio::select! {
                _ = async { tokio::join!(self.bus.listen(), self.keep_current()) } => {}
                () = self.stopped() => {}
            }
        };
        tokio::join!(
            following,
            self.repeat(|| self.run_due_routines()),
            self.repeat(|| self.expire()),
            self.repeat(|| self.deliver_notifications()),
        );
    }

    /// A failure is logged where it happens, and the next round tries again.
    async fn repeat<F: Future<Output = Result<()>>>(&self, round: impl Fn() -> F) {
        while tokio::time::timeout(TICK, self.stopped()).await.is_err() {
            let _ = round().await;
        }
    }
}
