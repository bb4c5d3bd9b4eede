//! Hyperscan, with match starts, on the texts of `src/bin/secrets.rs`. It only finds: it tells no
//! password from code, and masks nothing.

// needs: libhyperscan-dev

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::hint::black_box;
use std::ptr::{null, null_mut};

use harness::peer;
use harness::secrets::{CORPUS_ROW, TERMS_ROW, clean_texts, corpus, patterns, terms};

const RULES: &str = include_str!("../../../inputs/secrets.regex");
const REPORT_STARTS: c_uint = 256;
const BLOCK_MODE: c_uint = 1;

type OnMatch = extern "C" fn(c_uint, u64, u64, c_uint, *mut c_void) -> c_int;

#[link(name = "hs")]
unsafe extern "C" {
    fn hs_compile_multi(
        patterns: *const *const c_char,
        flags: *const c_uint,
        ids: *const c_uint,
        count: c_uint,
        mode: c_uint,
        platform: *const c_void,
        database: *mut *mut c_void,
        error: *mut *mut c_void,
    ) -> c_int;
    fn hs_alloc_scratch(database: *const c_void, scratch: *mut *mut c_void) -> c_int;
    fn hs_scan(
        database: *const c_void,
        text: *const u8,
        length: c_uint,
        flags: c_uint,
        scratch: *mut c_void,
        on_match: OnMatch,
        context: *mut c_void,
    ) -> c_int;
}

struct Scanner {
    database: *mut c_void,
    scratch: *mut c_void,
}

impl Scanner {
    fn new(patterns: impl Iterator<Item = String>) -> Self {
        let patterns: Vec<_> = patterns.flat_map(CString::new).collect();
        let pointers: Vec<_> = patterns.iter().map(|pattern| pattern.as_ptr()).collect();
        let count = patterns.len() as c_uint;
        let (flags, ids) = (
            vec![REPORT_STARTS; patterns.len()],
            Vec::from_iter(0..count),
        );
        let (mut database, mut scratch, mut error) = (null_mut(), null_mut(), null_mut());
        // SAFETY: the three arrays have `count` items and outlive the call.
        unsafe {
            let (patterns, flags, ids) = (pointers.as_ptr(), flags.as_ptr(), ids.as_ptr());
            assert_eq!(
                hs_compile_multi(
                    patterns,
                    flags,
                    ids,
                    count,
                    BLOCK_MODE,
                    null(),
                    &mut database,
                    &mut error
                ),
                0
            );
            assert_eq!(hs_alloc_scratch(database, &mut scratch), 0);
        }
        Self { database, scratch }
    }

    fn match_ends(&self, text: &str) -> Vec<usize> {
        extern "C" fn note(_: c_uint, _: u64, end: u64, _: c_uint, ends: *mut c_void) -> c_int {
            // SAFETY: the context is the vector below, and nothing else uses it meanwhile.
            unsafe { &mut *ends.cast::<Vec<usize>>() }.push(end as usize);
            0
        }
        let mut ends = Vec::new();
        let (length, context) = (text.len() as c_uint, (&raw mut ends).cast());
        // SAFETY: the scratch space belongs to this database and this thread.
        let status = unsafe {
            hs_scan(
                self.database,
                text.as_ptr(),
                length,
                0,
                self.scratch,
                note,
                context,
            )
        };
        assert_eq!(status, 0);
        ends
    }
}

fn main() {
    let (corpus, secrets) = (corpus(), Scanner::new(RULES.lines().map(String::from)));
    let find = || secrets.match_ends(black_box(&corpus.text));
    peer(CORPUS_ROW, "Hyperscan")
        .target("2x")
        .answer(corpus.planted_among(&find()))
        .time(find);
    for (row, text) in clean_texts() {
        let find = || secrets.match_ends(black_box(&text));
        peer(row, "Hyperscan").answer(find().len()).time(find);
    }
    let words = terms().into_iter().map(|term| format!(r"(?i)\b{term}\b"));
    let listed = Scanner::new(words.chain(patterns()));
    let find = || listed.match_ends(black_box(&corpus.text));
    peer(TERMS_ROW, "Hyperscan").answer(find().len()).time(find);
}
