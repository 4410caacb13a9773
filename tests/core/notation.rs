//! Records as words, so that a test can be read at a glance.
//!
//! `v` is a value, `k=v` has a key, `k=` is a tombstone, `#90` is a value of 90 bytes and `v@5` has a timestamp. What is
//! read back has its offset in front and no timestamp: `0:v 1:k=#90`.

use crate::rig::{Random, Record};
use std::cell::Cell;

const FILLER: u8 = b'#';

thread_local! {
    /// Each test has a thread of its own, and so the same fillers in every run.
    static SEED: Cell<u64> = const { Cell::new(1) };
}

pub fn records(words: &str) -> Vec<Record> {
    words.split_whitespace().map(record).collect()
}

fn record(word: &str) -> Record {
    let (word, timestamp) = word.split_once('@').map_or((word, None), |(word, time)| (word, time.parse().ok()));
    let (key, value) = word.split_once('=').map_or((None, word), |(key, value)| (Some(key.into()), value));
    let value = match value.strip_prefix('#') {
        Some(length) => Some(filler(length.parse().unwrap())),
        None => (!value.is_empty()).then(|| value.into()),
    };
    Record { key, value, headers: Vec::new(), timestamp }
}

/// Does not compress, so that it takes its own length in the store.
fn filler(length: usize) -> Vec<u8> {
    let mut random = Random(SEED.replace(SEED.get() + 1));
    std::iter::once(FILLER).chain(std::iter::repeat_with(|| random.next() as u8)).take(length).collect()
}

pub fn words(records: &[(u64, Record)]) -> String {
    let word = |(offset, Record { key, value, .. }): &(u64, Record)| {
        let key = key.as_ref().map_or(String::new(), |key| format!("{}=", key.escape_ascii()));
        match value.as_deref().unwrap_or_default() {
            value @ [FILLER, ..] => format!("{offset}:{key}#{}", value.len()),
            value => format!("{offset}:{key}{}", value.escape_ascii()),
        }
    };
    records.iter().map(word).collect::<Vec<_>>().join(" ")
}

/// A record that takes exactly this much of a segment or a tail, when it is alone in its batch.
pub fn entry_of(bytes: usize) -> String {
    // The time of appending, the batch's header, five fields of one byte, and two lengths of 2 or 3 bytes each.
    let lengths = match bytes {
        142..8000 => 4,
        8300..1_000_000 => 6,
        _ => panic!("the lengths of such a record differ in width"),
    };
    format!("#{}", bytes - 8 - 61 - 5 - lengths)
}
