//! The keys of stored values.
//!
//! A key is a letter and then numbers, each written as a dot, its count of hex digits and those digits. So keys sort as
//! their numbers do: `j.19` is frame 9 and `j.210` is frame 16.

use crate::ids::{FrameNumber, MAX_SAFE_INTEGER, Offset, Token, TopicId, TopicPartition};
use std::ops::Range;

pub const CHECKPOINTS: [&str; 2] = ["c0", "c1"];
pub const RESERVE: &str = "r";
/// The first of all keys. It is there while a restore moves its values into place.
pub const RESTORING: &str = "!";

/// The kinds of value that belong to a partition. All but the pages of compaction and of the index are keyed by the
/// offset at which they end, so the first key after an offset is that of the value that covers it.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum KeyPrefix {
    Segments = b's',
    Aborted = b'a',
    Scratch = b'w',
    Histories = b'h',
    Index = b'i',
}

pub(crate) fn compose(letter: u8, numbers: &[u64]) -> String {
    let digit = |value: u64| char::from(b"0123456789abcdef"[value as usize & 15]);
    let mut key = String::from(char::from(letter));
    for &number in numbers {
        let number = number.min(MAX_SAFE_INTEGER);
        let digits = (u64::BITS - number.leading_zeros()).div_ceil(4);
        key.push('.');
        key.push(digit(digits.into()));
        (0..digits).rev().for_each(|index| key.push(digit(number >> (4 * index))));
    }
    key
}

/// The first numbers of `key`, and 0 for any that it lacks. Only composing the key again shows that it is well-formed.
pub(super) fn numbers<const N: usize>(key: &[u8]) -> [u64; N] {
    let mut numbers = [0; N];
    for (number, part) in numbers.iter_mut().zip(key.split(|&byte| byte == b'.').skip(1)) {
        for &digit in part.iter().skip(1) {
            *number = *number << 4 | u64::from(char::from(digit).to_digit(16).unwrap_or(0));
        }
    }
    numbers
}

/// The first string after `prefix` and every key that continues it with more numbers.
fn after(mut prefix: String) -> String {
    prefix.push('/');
    prefix
}

/// `key` and every key that continues it with more numbers.
pub fn only(key: &str) -> Range<String> {
    key.into()..after(key.into())
}

/// The keys from `~` on are those that a restore has staged, and no part of the log.
pub fn everything() -> Range<String> {
    RESTORING.into().."~".into()
}

pub fn checkpoints() -> Range<String> {
    CHECKPOINTS[0].into()..after(CHECKPOINTS[1].into())
}

pub fn frame(number: FrameNumber) -> String {
    compose(b'j', &[number.0])
}

pub fn frames_from(number: FrameNumber) -> Range<String> {
    frame(number)..after("j".into())
}

pub fn frames_before(number: FrameNumber) -> Range<String> {
    "j".into()..frame(number)
}

pub fn deferred(session: Token) -> String {
    compose(b'k', &session.0.map(u64::from))
}

pub fn all_deferred() -> Range<String> {
    only("k")
}

/// Deferred publishes follow the newest frame, so that one read brings both.
pub fn frames_and_deferred(from: FrameNumber) -> Range<String> {
    frame(from)..all_deferred().end
}

impl KeyPrefix {
    pub const OF_PARTITIONS: [Self; 5] = [Self::Segments, Self::Aborted, Self::Scratch, Self::Histories, Self::Index];

    pub(super) fn prefix(self, place: TopicPartition) -> String {
        compose(self as u8, &[place.topic.0, place.partition.into()])
    }

    pub(crate) fn key(self, place: TopicPartition, end: Offset) -> String {
        compose(self as u8, &[place.topic.0, place.partition.into(), end.0])
    }

    pub fn of_topic(self, topic: TopicId) -> Range<String> {
        only(&compose(self as u8, &[topic.0]))
    }

    /// The values that cover `offset` or anything after it.
    pub fn from(self, place: TopicPartition, offset: Offset) -> Range<String> {
        after(self.key(place, offset))..after(self.prefix(place))
    }

    /// The values that end after `offsets.start`, and no later than `offsets.end`.
    pub fn within(self, place: TopicPartition, offsets: Range<Offset>) -> Range<String> {
        after(self.key(place, offsets.start))..after(self.key(place, offsets.end))
    }
}
