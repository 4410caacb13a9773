//! What surrounds every stored value: a CRC-32C of the rest, the format's version and the value's kind.
//!
//! The checksum and the version keep their places in every version, so damage is never mistaken for a newer format.

use super::{Malformed, Parsed};
use serde::{Serialize, de::DeserializeOwned};

pub const FORMAT_VERSION: u8 = 1;

#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Kind {
    Checkpoint = b'c',
    Frame = b'j',
    Segment = b's',
    Aborted = b'a',
    Reserve = b'r',
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    Damaged,
    Newer { version: u8 },
}

impl From<Malformed> for Unreadable {
    fn from(_: Malformed) -> Self {
        Self::Damaged
    }
}

/// Makes a value whose body is `header` and then `rest`.
pub fn seal(kind: Kind, header: &impl Serialize, rest: &[u8]) -> Vec<u8> {
    let mut value = vec![0, 0, 0, 0, FORMAT_VERSION, kind as u8];
    put(&mut value, header);
    value.reserve_exact(rest.len());
    value.extend_from_slice(rest);
    let checksum = crc32c::crc32c(&value[4..]);
    value[..4].copy_from_slice(&checksum.to_le_bytes());
    value
}

/// The body of `value`.
pub fn open(kind: Kind, value: &[u8]) -> Result<&[u8], Unreadable> {
    let (checksum, checked) = value.split_first_chunk().ok_or(Unreadable::Damaged)?;
    match checked {
        _ if crc32c::crc32c(checked) != u32::from_le_bytes(*checksum) => Err(Unreadable::Damaged),
        [FORMAT_VERSION, found, body @ ..] if *found == kind as u8 => Ok(body),
        &[version, ..] if version > FORMAT_VERSION => Err(Unreadable::Newer { version }),
        _ => Err(Unreadable::Damaged),
    }
}

/// Lets postcard append to a buffer in place.
struct Append<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline(never)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Appends `item` in postcard's encoding.
pub(crate) fn put(out: &mut Vec<u8>, item: &impl Serialize) {
    let written = postcard::serialize_with_flavor(item, Append(out));
    assert!(written.is_ok(), "the log's own types can be encoded");
}

/// Takes one item in postcard's encoding off the front of `input`.
pub(crate) fn take<T: DeserializeOwned>(input: &mut &[u8]) -> Parsed<T> {
    let (item, rest) = postcard::take_from_bytes(input).or(Err(Malformed))?;
    *input = rest;
    Ok(item)
}
