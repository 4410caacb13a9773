//! One record inside a Kafka batch.

use super::bytes::{ByteReader, length_of, put_varint, varint_length};
use super::{Malformed, Parsed, require};

/// A key, a value, or a header's name or value.
pub type Field<'a> = Option<&'a [u8]>;

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub offset_delta: i64,
    pub timestamp_delta: i64,
    pub key: Field<'a>,
    pub value: Field<'a>,
    pub header_count: usize,
    headers: ByteReader<'a>,
    /// The whole record as it is stored.
    pub bytes: &'a [u8],
}

#[inline(always)]
fn field<'a>(reader: &mut ByteReader<'a>) -> Parsed<Field<'a>> {
    let length = reader.varint()?;
    reader.nullable(length)
}

impl<'a> Record<'a> {
    /// Takes one record off the front of `input`.
    pub fn parse(input: &mut &'a [u8]) -> Parsed<Self> {
        let mut rest = ByteReader(input);
        let mut body = ByteReader(field(&mut rest)?.ok_or(Malformed)?);
        let bytes = &input[..input.len() - rest.0.len()];
        let [_attributes] = body.array()?;
        let timestamp_delta = body.varint()?;
        let offset_delta = body.varint()?;
        let key = field(&mut body)?;
        let value = field(&mut body)?;
        let header_count = body.varint()?.try_into().or(Err(Malformed))?;
        let headers = body;
        for _ in 0..header_count {
            field(&mut body)?.ok_or(Malformed)?;
            field(&mut body)?;
        }
        require(body.is_empty())?;
        *input = rest.0;
        Ok(Self { offset_delta, timestamp_delta, key, value, header_count, headers, bytes })
    }

    /// Each header's name, then its value.
    pub fn header_fields(&self) -> impl Iterator<Item = Field<'a>> + Clone + use<'a> {
        let mut headers = self.headers;
        std::iter::from_fn(move || field(&mut headers).ok())
    }
}

/// What a writer gives for a record.
#[derive(Clone, Copy, Debug)]
pub struct Contents<'a, Headers> {
    pub key: Field<'a>,
    pub value: Field<'a>,
    /// Yields each header's name, then its value.
    pub header_fields: Headers,
}

fn field_length(field: Field) -> usize {
    varint_length(length_of(field)) + field.map_or(0, <[u8]>::len)
}

fn put_field(out: &mut Vec<u8>, field: Field) {
    put_varint(out, length_of(field));
    out.extend_from_slice(field.unwrap_or_default());
}

impl<'a, Headers: Iterator<Item = Field<'a>> + Clone> Contents<'a, Headers> {
    pub(super) fn write(self, out: &mut Vec<u8>, offset_delta: i64, timestamp_delta: i64) {
        let header_count = self.header_fields.clone().count() as i64 / 2;
        let length = 1
            + varint_length(timestamp_delta)
            + varint_length(offset_delta)
            + field_length(self.key)
            + field_length(self.value)
            + varint_length(header_count)
            + self.header_fields.clone().map(field_length).sum::<usize>();
        out.reserve(varint_length(length as i64) + length);
        put_varint(out, length as i64);
        out.push(0);
        put_varint(out, timestamp_delta);
        put_varint(out, offset_delta);
        put_field(out, self.key);
        put_field(out, self.value);
        put_varint(out, header_count);
        self.header_fields.for_each(|field| put_field(out, field));
    }
}
