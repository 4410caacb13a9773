//! One frame of the journal, under a good checksum. The first byte says which, and whether those after it stay.

#![no_main]

use fencelog::format::envelope::Kind;
use fencelog_fuzz::scene::{STORE, body, sealed};
use fencelog_fuzz::{exercise::exercise, sow};

const IS_LAST: u8 = 0x80;

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    let Some((&choice, body)) = input.split_first() else { return };
    let mut store = STORE.clone();
    let frames = store.keys('j');
    let index = usize::from(choice & !IS_LAST) % frames.len();
    store.0.insert(frames[index].clone(), sealed(Kind::Frame, body));
    if choice & IS_LAST != 0 {
        store.0.retain(|key, _| !frames[index + 1..].contains(key));
    }
    exercise(store);
});

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let frames = (0..).zip(STORE.keys('j'));
    frames.flat_map(|(index, key)| [index, index | IS_LAST].map(|choice| [&[choice], body(Kind::Frame, &key)].concat()))
}
