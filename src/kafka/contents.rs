//! What is inside a batch: records that the log can take, or a marker.

use super::compression::inflate;
use super::framing::Framed;
use super::limits::{HEADERS_PER_RECORD, RUN_BYTES};
use super::{Cause, Fault};
use crate::format::batch::Batch;
use crate::format::packed::pack;
use crate::format::record::{Contents, Record};
use crate::ids::{MAX_SAFE_INTEGER, Time};
use crate::limits::RECORD_BYTES;

const LOG_APPEND_TIME: u16 = 0x08;
const NO_TIMESTAMP: i64 = -1;
const ABORT: u16 = 0;
const COMMIT: u16 = 1;

/// Committed records in the order of the file, packed for one publish.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub packed: Vec<u8>,
    pub count: u32,
}

/// A batch that has been inflated, and all of whose records have been checked.
#[derive(Debug)]
pub struct Opened {
    framed: Framed,
    inflated: Option<Vec<u8>>,
    /// The bytes of the records that have gone into runs.
    packed_to: usize,
}

impl Opened {
    pub fn new(framed: Framed) -> Result<Self, Fault> {
        let position = framed.position;
        Self::check(framed).map_err(|cause| cause.at(position))
    }

    fn check(framed: Framed) -> Result<Self, Cause> {
        let inflated = inflate(framed.batch().attributes(), framed.batch().body())?;
        let opened = Self { framed, inflated, packed_to: 0 };
        let batch = opened.framed.batch();
        for record in batch.records_in(opened.body()) {
            let record = record?;
            if batch.is_control() {
                control_type(&record).ok_or(Cause::BadRecords)?;
            } else {
                check_size(&record)?;
                timestamp_of(&batch, &record)?;
            }
        }
        Ok(opened)
    }

    fn body(&self) -> &[u8] {
        self.inflated.as_deref().unwrap_or_else(|| self.framed.batch().body())
    }

    /// Whether this control batch commits or aborts. It may do neither: brokers have other kinds, and their cleaner
    /// leaves some markers empty.
    pub fn commits(&self) -> Option<bool> {
        match control_type(&Record::parse(&mut self.body()).ok()?)? {
            ABORT => Some(false),
            COMMIT => Some(true),
            _ => None,
        }
    }

    /// Moves records into `run`. Returns false if that fills up before they are all in.
    pub fn pack_into(&mut self, run: &mut Run) -> bool {
        let (batch, body) = (self.framed.batch(), self.body());
        let mut rest = &body[self.packed_to..];
        while let Ok(record) = Record::parse(&mut rest) {
            let before = run.packed.len();
            let contents = Contents { key: record.key, value: record.value, header_fields: record.header_fields() };
            pack(&mut run.packed, timestamp_of(&batch, &record).unwrap_or_default(), contents);
            if run.count > 0 && run.packed.len() > RUN_BYTES {
                run.packed.truncate(before);
                self.packed_to = body.len() - rest.len() - record.bytes.len();
                return false;
            }
            run.count += 1;
        }
        true
    }
}

/// A control record's key is a version and then a type.
fn control_type(record: &Record) -> Option<u16> {
    record.key?.get(2..)?.first_chunk().copied().map(u16::from_be_bytes)
}

fn check_size(record: &Record) -> Result<(), Cause> {
    let fields = [record.key, record.value].into_iter().chain(record.header_fields());
    let size: usize = fields.flatten().map(<[u8]>::len).sum();
    Cause::RecordTooLarge.unless(size <= RECORD_BYTES && record.header_count <= HEADERS_PER_RECORD)
}

/// `None` leaves it to the log's clock.
fn timestamp_of(batch: &Batch, record: &Record) -> Result<Option<Time>, Cause> {
    // A broker that stamps a batch writes only its header, and leaves the producer's times in the records.
    let stamped = batch.attributes() & LOG_APPEND_TIME != 0;
    match if stamped { batch.max_timestamp() } else { batch.timestamp_of(record) } {
        NO_TIMESTAMP => Ok(None),
        timestamp if (0..=MAX_SAFE_INTEGER as i64).contains(&timestamp) => Ok(Some(Time(timestamp as u64))),
        timestamp => Err(Cause::BadTimestamp(timestamp)),
    }
}
