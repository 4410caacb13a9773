//! Every way in which a file is refused, with the words that the app sees.

use super::limits::{BATCH_BYTES, HEADERS_PER_RECORD, HELD_BYTES, OPEN_TRANSACTIONS, ZSTD_WINDOW_BYTES};
use crate::format::Malformed;
use crate::limits::RECORD_BYTES;
use crate::{Code, Details, Report};

/// Why a file cannot be imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The byte of the file at which the batch in question begins.
    pub position: u64,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Truncated,
    BadHeader,
    BadCrc,
    BadRecords,
    /// With the name of the codec.
    BadCompression(&'static str),
    /// Zeros that are not padding, since something follows them.
    Hole,
    OlderFormat(u8),
    UnknownCodec(u16),
    Unfinished,
    BadTimestamp(i64),
    BatchTooLarge,
    InflatesTooFar,
    WindowTooLarge,
    RecordTooLarge,
    HeldTooLong,
    TooManyOpen,
}

impl From<Malformed> for Cause {
    fn from(_: Malformed) -> Self {
        Self::BadRecords
    }
}

impl Cause {
    pub(super) fn at(self, position: u64) -> Fault {
        Fault { position, cause: self }
    }

    pub(super) fn unless(self, holds: bool) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(self) }
    }

    pub fn code(self) -> Code {
        match self {
            Self::Truncated | Self::BadHeader | Self::BadCrc | Self::BadRecords => Code::Corrupt,
            Self::BadCompression(_) | Self::Hole | Self::Unfinished => Code::Corrupt,
            Self::OlderFormat(_) | Self::UnknownCodec(_) => Code::UnsupportedVersion,
            Self::BadTimestamp(_) => Code::InvalidArgument,
            Self::BatchTooLarge | Self::InflatesTooFar | Self::WindowTooLarge => Code::TooLarge,
            Self::RecordTooLarge | Self::HeldTooLong | Self::TooManyOpen => Code::TooLarge,
        }
    }

    /// What is wrong, and the way out.
    fn describe(self) -> (String, &'static str) {
        const COPY: &str = "Copy the file again, or import only the bytes before that one.";
        const SMALLER: &str = "If the file is not damaged, write its records again in smaller batches.";
        let batch_mib = BATCH_BYTES >> 20;
        match self {
            Self::Truncated => ("a batch is truncated: the file ends in the middle of it".into(), COPY),
            Self::BadHeader => (
                "there is no valid batch header".into(),
                "Check that this is a segment's .log file, not compressed as a whole, and copy it again.",
            ),
            Self::BadCrc => ("a batch is damaged: it does not match its CRC checksum".into(), COPY),
            Self::BadRecords => ("a batch is damaged: its records are malformed".into(), COPY),
            Self::BadCompression(codec) => (format!("a batch is damaged: its records are not valid {codec}"), COPY),
            Self::Hole => ("zeros stand in place of a batch, and more data follows them".into(), COPY),
            Self::OlderFormat(version) => (
                format!("the message format is version {version}, and only version 2 can be read"),
                "Copy the records to a topic of Kafka 0.11 or later, and import that topic's files.",
            ),
            Self::UnknownCodec(codec) => (
                format!("a batch uses the unknown compression codec {codec}"),
                "Write its records again with gzip, snappy, lz4, zstd or no compression.",
            ),
            Self::Unfinished => (
                "an unfinished transaction begins: the file ends before its marker".into(),
                "Join the next segment to this one, or leave its records out with `unfinished: \"skip\"`.",
            ),
            Self::BadTimestamp(timestamp) => (
                format!("a batch has the timestamp {timestamp}, which is neither -1 nor from 0 to 2^53 - 1"),
                "Write its records again with timestamps in milliseconds since 1970.",
            ),
            Self::BatchTooLarge => (format!("a batch claims more than {batch_mib} MiB"), SMALLER),
            Self::InflatesTooFar => (format!("a batch inflates to more than {batch_mib} MiB"), SMALLER),
            Self::WindowTooLarge => (
                format!("a batch claims a zstd window of more than {} MiB", ZSTD_WINDOW_BYTES >> 20),
                "Write its records again with a smaller window.",
            ),
            Self::RecordTooLarge => (
                format!("a batch has a record of more than {} MiB or {HEADERS_PER_RECORD} headers", RECORD_BYTES >> 20),
                "Split that record.",
            ),
            Self::HeldTooLong => (
                format!(
                    "a transaction begins whose marker is not within the {} MiB held of a stream",
                    HELD_BYTES >> 20
                ),
                "Give the file as a Blob, which can be read twice.",
            ),
            Self::TooManyOpen => (
                format!("a transaction begins while {OPEN_TRANSACTIONS} others are open"),
                "Copy the committed records to another topic, and import that topic's files.",
            ),
        }
    }
}

impl Fault {
    pub fn report(self) -> Report {
        let (what, way_out) = self.cause.describe();
        let message = format!("At byte {} of the file {what}. Nothing was imported. {way_out}", self.position);
        Report { code: self.cause.code(), message, details: Details::default() }
    }
}
