//! A segment: an immutable run of one partition's batches, each after the time at which it was appended.

use super::batch::Batch;
use super::bytes::ByteReader;
use super::envelope::{self, Kind};
use super::key::{self, KeyPrefix};
use super::{Malformed, Parsed, compression, require};
use crate::ids::{MAX_SAFE_INTEGER, Offset, Time, TopicId, TopicPartition};
use crate::store::Sink;
use std::borrow::Cow;
use std::ops::Range;

/// A segment with this many bytes of batches is `bulk`, however well it compresses: a trim that frees that much has to
/// make room. A file for each smaller one would cost more than it saves.
const BULK_BYTES: u64 = 16 << 10;

/// One batch of a segment, or of a partition's tail in the journal.
#[derive(Clone, Copy, Debug)]
pub struct StampedBatch<'a> {
    /// The log's own stamp, which retention counts from, since writers choose their records' timestamps. Stamps never
    /// fall within a partition; `src/state/append_clock.rs` deals with those that lie in the future.
    pub appended_at: Time,
    pub batch: Batch<'a>,
    /// The whole batch.
    pub bytes: &'a [u8],
}

impl<'a> StampedBatch<'a> {
    /// Starts a batch. Its batch must follow.
    pub fn begin(out: &mut Vec<u8>, appended_at: Time) {
        out.extend_from_slice(&appended_at.0.to_be_bytes());
    }

    /// Takes one batch off the front of `input`.
    pub fn parse(input: &mut &'a [u8]) -> Parsed<Self> {
        let mut reader = ByteReader(input);
        let appended_at = Time(u64::from_be_bytes(reader.array()?));
        require(appended_at.0 <= MAX_SAFE_INTEGER)?;
        let batch = Batch::parse(&mut reader.0)?;
        let bytes = &input[..input.len() - reader.0.len()];
        *input = reader.0;
        Ok(Self { appended_at, batch, bytes })
    }
}

/// Drops from the front of `batches` those that lie wholly below `offset`.
pub fn batches_from(mut batches: &[u8], offset: Offset) -> &[u8] {
    let mut rest = batches;
    while StampedBatch::parse(&mut rest).is_ok_and(|stamped| stamped.batch.end() <= offset) {
        batches = rest;
    }
    batches
}

/// What a segment's key says of it: enough for retention, lag and a search by time to pass it without reading it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub place: TopicPartition,
    /// The offsets that it covers. Compaction may have left no record at some of them, or at all.
    pub offsets: Range<Offset>,
    /// Of its batches.
    pub bytes: u64,
    /// Not counting markers.
    pub records: u64,
    /// Of its last batch.
    pub appended_at: Time,
    pub max_timestamp: Time,
    /// How much shorter than `bytes` the batches are as stored. With 0 they are not compressed.
    pub saved_bytes: u64,
}

impl Summary {
    pub fn of(place: TopicPartition, offsets: Range<Offset>, mut batches: &[u8]) -> Self {
        let bytes = batches.len() as u64;
        let (appended_at, max_timestamp) = (Time(0), Time(0));
        let mut summary = Self { place, offsets, bytes, records: 0, appended_at, max_timestamp, saved_bytes: 0 };
        while let Ok(StampedBatch { appended_at, batch, .. }) = StampedBatch::parse(&mut batches) {
            summary.appended_at = appended_at;
            if !batch.is_control() {
                summary.records += u64::from(batch.count());
                summary.max_timestamp = summary.max_timestamp.max(Time(0).plus(batch.max_timestamp() as u64));
            }
        }
        summary
    }

    /// Only the key of a compressed segment has the last number.
    pub fn key(&self) -> String {
        let Self { place, offsets, bytes, records, appended_at, max_timestamp, saved_bytes } = self;
        let (topic, partition, end, start) = (place.topic.0, place.partition.into(), offsets.end.0, offsets.start.0);
        let numbers = [topic, partition, end, start, *bytes, *records, appended_at.0, max_timestamp.0, *saved_bytes];
        key::compose(KeyPrefix::Segments as u8, &numbers[..numbers.len() - usize::from(*saved_bytes == 0)])
    }

    pub fn from_key(key: &[u8]) -> Parsed<Self> {
        let [topic, partition, end, start, bytes, records, appended_at, max_timestamp, saved_bytes] = key::numbers(key);
        let summary = Self {
            place: TopicPartition { topic: TopicId(topic), partition: partition as u32 },
            offsets: Offset(start)..Offset(end),
            bytes,
            records,
            appended_at: Time(appended_at),
            max_timestamp: Time(max_timestamp),
            saved_bytes,
        };
        require(start < end && saved_bytes <= bytes && summary.key().as_bytes() == key)?;
        Ok(summary)
    }

    /// Stores the segment, compressed if that is worth it. Its value repeats its key, so that a value under the wrong key
    /// is noticed.
    pub fn put(&mut self, batches: &[u8], sink: &mut dyn Sink) {
        let block = compression::compress(batches);
        let body = block.as_deref().unwrap_or(batches);
        self.saved_bytes = (batches.len() - body.len()) as u64;
        let key = self.key();
        sink.put(&key, &envelope::seal(self.kind(), &key, body), self.bytes >= BULK_BYTES);
    }

    /// The batches of the stored segment.
    pub fn open<'a>(&self, value: &'a [u8]) -> Parsed<Cow<'a, [u8]>> {
        let mut body = envelope::open(self.kind(), value).or(Err(Malformed))?;
        require(envelope::take::<String>(&mut body)? == self.key())?;
        require(body.len() as u64 + self.saved_bytes == self.bytes)?;
        Ok(if self.saved_bytes == 0 { body.into() } else { compression::expand(body, self.bytes)?.into() })
    }

    fn kind(&self) -> Kind {
        if self.saved_bytes == 0 { Kind::Segment } else { Kind::Compressed }
    }
}
