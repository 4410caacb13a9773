//! What surrounds every stored value: a CRC-32C of the rest, the format's version and the value's kind.
//!
//! The checksum and the version keep their places in every version, so damage is never mistaken for a newer format.

use super::{Malformed, Parsed};
use crate::{Error, Reason};
use serde::{Serialize, de::DeserializeOwned};

/// The format that is written. Values of every earlier format are read as they are.
pub const FORMAT_VERSION: u8 = 2;
/// The size of the envelope, which the body follows.
pub const BYTES: usize = 6;

#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Kind {
    Checkpoint = b'c',
    Frame = b'j',
    Deferred = b'k',
    Segment = b's',
    Compressed = b'z',
    Aborted = b'a',
    Reserve = b'r',
    Scratch = b'w',
    Entry = b'e',
    Index = b'i',
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    Damaged,
    Newer {
        version: u8,
    },
    /// The value is of this format, but has a change that a later release added to it.
    UnknownChange,
}

impl Unreadable {
    /// What a later release has written must be left alone, where damage may be worked around.
    pub(crate) fn refuse_if_newer(self) -> crate::Result<()> {
        match self {
            Self::Damaged => Ok(()),
            Self::Newer { version } => {
                Err(Error::from(Reason::NewerFormat).expected(FORMAT_VERSION.into()).actual(version.into()))
            }
            Self::UnknownChange => Err(Reason::NewerFeature.into()),
        }
    }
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
        [1..=FORMAT_VERSION, found, body @ ..] if *found == kind as u8 => Ok(body),
        &[version, ..] if version > FORMAT_VERSION => Err(Unreadable::Newer { version }),
        _ => Err(Unreadable::Damaged),
    }
}

/// Whether `value` is sound and of this kind. One of another kind costs no checksum.
pub(crate) fn is(kind: Kind, value: &[u8]) -> bool {
    value.get(5) == Some(&(kind as u8)) && open(kind, value).is_ok()
}

/// For a value that [`open`] has accepted.
pub(crate) fn is_of_older_format(value: &[u8]) -> bool {
    value.get(4) != Some(&FORMAT_VERSION)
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
