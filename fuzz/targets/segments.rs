//! A segment's batches, its compressed block or its key, or a page of aborted transactions or of the index, under a good
//! checksum. The first byte says which of those, and the second which segment.

#![no_main]

use fencelog::format::envelope::{Kind, seal};
use fencelog::format::segment::Summary;
use fencelog_fuzz::scene::{STORE, body, sealed};
use fencelog_fuzz::{exercise::exercise, write_seeds};

const ENTRIES: u8 = 0;
const KEY: u8 = 1;
const PAGE: u8 = 2;
const BLOCK: u8 = 3;
const INDEX: u8 = 4;

libfuzzer_sys::fuzz_target!(init: write_seeds(seeds()), |input: &[u8]| {
    let [part, choice, bytes @ ..] = input else { return };
    let mut store = STORE.clone();
    let keys = store.keys('s');
    let key = &keys[usize::from(*choice) % keys.len()];
    let (summary, batches) = segment(key);
    let (kind, new_key, content) = match *part {
        ENTRIES => (Kind::Segment, Summary::of(summary.place, summary.offsets, bytes).key(), bytes),
        KEY => (Kind::Segment, format!("s{}", bytes.escape_ascii()), &batches[..]),
        BLOCK => {
            let saved_bytes = summary.bytes.saturating_sub(bytes.len() as u64);
            (Kind::Compressed, Summary { saved_bytes, ..summary }.key(), bytes)
        }
        PAGE | INDEX => {
            let kind = if *part == PAGE { Kind::Aborted } else { Kind::Index };
            store.0.insert(store.keys(kind as u8 as char).remove(0), sealed(kind, bytes));
            return exercise(store);
        }
        _ => return,
    };
    store.0.remove(key);
    store.0.insert(new_key.clone(), seal(kind, &new_key, content));
    exercise(store);
});

fn segment(key: &str) -> (Summary, Vec<u8>) {
    let summary = Summary::from_key(key.as_bytes()).unwrap();
    let batches = summary.open(&STORE.0[key]).unwrap().into_owned();
    (summary, batches)
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![[&[PAGE, 0], body(Kind::Aborted, &STORE.keys('a')[0])].concat()];
    seeds.push([&[INDEX, 0], body(Kind::Index, &STORE.keys('i')[0])].concat());
    for (index, key) in (0..).zip(STORE.keys('s')) {
        seeds.push([&[ENTRIES, index], &segment(&key).1[..]].concat());
        seeds.push([&[BLOCK, index], &lz4_flex::block::compress(&segment(&key).1)[..]].concat());
        seeds.push([&[KEY, index], &key.as_bytes()[1..]].concat());
    }
    seeds
}
