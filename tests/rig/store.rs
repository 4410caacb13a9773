//! An ordered store in memory. A transaction's writes are held apart until they are committed, or dropped.

use fencelog::store::{Read, Rows, Sink};
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Default, PartialEq)]
pub struct Store(pub BTreeMap<String, Vec<u8>>);

impl Store {
    pub fn read(&self, reads: &[Read]) -> Vec<Rows> {
        let answer = |read: &Read| {
            let entries = self.0.range(read.range.clone()).take(read.limit as usize);
            entries.map(|(key, value)| if read.keys { key.clone().into_bytes() } else { value.clone() }).collect()
        };
        reads.iter().map(answer).collect()
    }

    pub fn commit(&mut self, writes: Writes) {
        for write in writes.0 {
            match write {
                Write::Put(key, value) => drop(self.0.insert(key, value)),
                Write::Delete(range) => self.0.retain(|key, _| !range.contains(key)),
            }
        }
    }

    /// Labels every value as format 1, whose values format 2 only adds to.
    pub fn relabel_as_format_1(&mut self) {
        for value in self.0.values_mut() {
            value[4] = 1;
            reseal(value);
        }
    }

    /// The version of the newest frame.
    pub fn format(&self) -> u8 {
        self.0[self.keys('j').last().expect("a log has a frame")][4]
    }

    /// The keys of one kind of value, in order.
    pub fn keys(&self, letter: char) -> Vec<String> {
        self.0.keys().filter(|key| key.starts_with(letter)).cloned().collect()
    }

    /// The size of all the values of one kind.
    pub fn bytes(&self, letter: char) -> usize {
        self.0.iter().filter(|(key, _)| key.starts_with(letter)).map(|(_, value)| value.len()).sum()
    }
}

/// Gives a stored value that has been altered a good checksum.
pub fn reseal(value: &mut [u8]) {
    let checksum = crc32c::crc32c(&value[4..]);
    value[..4].copy_from_slice(&checksum.to_le_bytes());
}

enum Write {
    Put(String, Vec<u8>),
    Delete(Range<String>),
}

#[derive(Default)]
pub struct Writes(Vec<Write>);

impl Writes {
    /// The key and size of each value that is put.
    pub fn puts(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.iter().filter_map(|write| match write {
            Write::Put(key, value) => Some((key.as_str(), value.len())),
            Write::Delete(_) => None,
        })
    }
}

impl Sink for Writes {
    fn put(&mut self, key: &str, value: &[u8], bulk: bool) {
        assert!(!bulk || key.starts_with(['s', 'r']), "only segments and the reserve are bulk: {key}");
        self.0.push(Write::Put(key.into(), value.into()));
    }

    fn delete(&mut self, range: Range<String>) {
        assert!(range.start < range.end, "IndexedDB refuses the empty range {range:?}");
        self.0.push(Write::Delete(range));
    }
}
