//! Records as they cross to and from the host: many to a buffer, in fixed-width little-endian fields that JavaScript
//! reads and writes quickly. `pack.ts` and `unpack.ts` in `pkg/src/records` are the other end.

use super::bytes::{ByteReader, length_of};
use super::record::{Contents, Field, Record};
use super::{Malformed, Parsed, require};
use crate::ids::{MAX_SAFE_INTEGER, Offset, Time};

/// A record on its way in: an f64 timestamp (-1 for the log's clock), a u32 count of headers, and then the key, the
/// value and each header's name and value, each as an i32 length (-1 for null) and that many bytes.
#[derive(Clone, Copy, Debug)]
pub struct NewRecord<'a> {
    pub timestamp: Option<Time>,
    pub contents: Contents<'a, Fields<'a>>,
    /// The bytes of the key, the value and the headers, which is what the limits count.
    pub size: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Fields<'a>(ByteReader<'a>);

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        field(&mut self.0).ok()
    }
}

#[inline(always)]
fn field<'a>(reader: &mut ByteReader<'a>) -> Parsed<Field<'a>> {
    let length = i32::from_le_bytes(reader.array()?);
    reader.nullable(length.into())
}

impl<'a> NewRecord<'a> {
    /// Takes one record off the front of `input`.
    pub fn parse(input: &mut &'a [u8]) -> Parsed<Self> {
        let mut reader = ByteReader(input);
        let number = f64::from_le_bytes(reader.array()?);
        let timestamp = (number != -1.0).then_some(Time(number as u64));
        require(timestamp.is_none_or(|time| time.0 as f64 == number && time.0 <= MAX_SAFE_INTEGER))?;
        let header_count = u32::from_le_bytes(reader.array()?);
        let (key, value) = (field(&mut reader)?, field(&mut reader)?);
        let mut size = key.unwrap_or_default().len() + value.unwrap_or_default().len();
        let headers = reader.0;
        for _ in 0..header_count {
            size += field(&mut reader)?.ok_or(Malformed)?.len();
            size += field(&mut reader)?.unwrap_or_default().len();
        }
        let header_fields = Fields(ByteReader(&headers[..headers.len() - reader.0.len()]));
        *input = reader.0;
        Ok(Self { timestamp, contents: Contents { key, value, header_fields }, size })
    }
}

/// Appends a record in the form that [`NewRecord::parse`] reads.
pub fn pack<'a>(
    out: &mut Vec<u8>,
    timestamp: Option<Time>,
    contents: Contents<'a, impl Iterator<Item = Field<'a>> + Clone>,
) {
    out.extend(timestamp.map_or(-1.0, |time| time.0 as f64).to_le_bytes());
    out.extend((contents.header_fields.clone().count() as u32 / 2).to_le_bytes());
    for field in [contents.key, contents.value].into_iter().chain(contents.header_fields) {
        out.extend((length_of(field) as i32).to_le_bytes());
        out.extend_from_slice(field.unwrap_or_default());
    }
}

/// Records on their way out. All their bytes come first, end to end, so that the host can decode them as one text.
/// Then comes a table with, for each record, an f64 offset, an f64 timestamp, a u32 count of headers and the i32
/// length of each field. A u32 with the position of the table ends the buffer.
#[derive(Debug, Default)]
pub struct Outgoing {
    data: Vec<u8>,
    table: Vec<u8>,
}

impl Outgoing {
    /// Makes room at once for the records of about this many stored bytes, with their table. Growing would copy them.
    pub fn expect(&mut self, stored_bytes: usize) {
        self.data.reserve_exact(stored_bytes + stored_bytes / 4);
    }

    pub fn push(&mut self, offset: Offset, timestamp: i64, record: &Record) {
        let mut row = [0; 28];
        row[..8].copy_from_slice(&(offset.0 as f64).to_le_bytes());
        row[8..16].copy_from_slice(&(timestamp as f64).to_le_bytes());
        row[16..20].copy_from_slice(&(record.header_count as u32).to_le_bytes());
        row[20..24].copy_from_slice(&self.push_field(record.key));
        row[24..].copy_from_slice(&self.push_field(record.value));
        self.table.extend_from_slice(&row);
        for field in record.header_fields() {
            let length = self.push_field(field);
            self.table.extend_from_slice(&length);
        }
    }

    /// Returns the field's length as the table has it.
    fn push_field(&mut self, field: Field) -> [u8; 4] {
        if let Some(bytes) = field {
            self.data.extend_from_slice(bytes);
        }
        (length_of(field) as i32).to_le_bytes()
    }

    /// No records make no bytes.
    pub fn finish(mut self) -> Vec<u8> {
        if !self.table.is_empty() {
            self.table.extend_from_slice(&(self.data.len() as u32).to_le_bytes());
            self.data.reserve_exact(self.table.len());
            self.data.extend_from_slice(&self.table);
        }
        self.data
    }
}
