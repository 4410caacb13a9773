//! The codecs: known answers for each layout, and seeded round trips and garbling.

mod batches;
mod keys;
mod packed;
mod values;

use crate::rig::{Random, Record};
use fencelog::format::record::{Contents, Field};

/// A safe integer of any width, often at the edge of one.
fn random_number(random: &mut Random) -> u64 {
    let top = 1 << random.below(53);
    let any = random.below(top);
    top + random.pick(&[0, 1, any, top]) - 1
}

fn random_field(random: &mut Random) -> Option<Vec<u8>> {
    let bound = random.pick(&[1, 8, 130]);
    (!random.one_in(4)).then(|| random.bytes(bound))
}

pub fn random_record(random: &mut Random) -> Record {
    Record {
        key: random_field(random),
        value: random_field(random),
        headers: (0..random.below(4)).map(|_| (random.bytes(6), random_field(random))).collect(),
        timestamp: (!random.one_in(4)).then(|| random_number(random)),
    }
}

fn contents(record: &Record) -> Contents<'_, impl Iterator<Item = Field<'_>> + Clone> {
    Contents { key: record.key.as_deref(), value: record.value.as_deref(), header_fields: record.header_fields() }
}

fn hex(text: &str) -> Vec<u8> {
    let digits: String = text.split_whitespace().collect();
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

/// CRC-32C a bit at a time, to check the table-driven and hardware ones against.
fn plain_crc32c(bytes: &[u8]) -> u32 {
    let step = |crc: u32, _| (crc >> 1) ^ (0x82f6_3b78 * (crc & 1));
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step))
}

#[test]
fn plain_crc_gives_the_standard_check_value() {
    assert_eq!(plain_crc32c(b"123456789"), 0xe306_9283);
}
