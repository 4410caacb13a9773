//! Checked reading of bytes, and Kafka's zigzag varints.

use super::{Malformed, Parsed};

/// The bytes that are still to be read.
#[derive(Clone, Copy, Debug)]
pub struct ByteReader<'a>(pub &'a [u8]);

impl<'a> ByteReader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Parsed<&'a [u8]> {
        let (taken, rest) = (self.0.get(..length).ok_or(Malformed)?, &self.0[length..]);
        self.0 = rest;
        Ok(taken)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
        self.0 = rest;
        Ok(*array)
    }

    /// Takes `length` bytes, where -1 is null.
    #[inline(always)]
    pub fn nullable(&mut self, length: i64) -> Parsed<Option<&'a [u8]>> {
        match length {
            -1 => Ok(None),
            _ => self.take(length.try_into().or(Err(Malformed))?).map(Some),
        }
    }

    /// Most of a record's numbers take one byte.
    #[inline(always)]
    pub fn varint(&mut self) -> Parsed<i64> {
        match *self.0 {
            [byte @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                Ok(unzigzag(byte.into()))
            }
            _ => self.long_varint(),
        }
    }

    fn long_varint(&mut self) -> Parsed<i64> {
        let mut zigzag = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let [byte] = self.array()?;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(unzigzag(zigzag));
            }
        }
        Err(Malformed)
    }
}

fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

pub fn put_varint(out: &mut Vec<u8>, number: i64) {
    let mut rest = zigzag(number);
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

pub fn varint_length(number: i64) -> usize {
    (zigzag(number) | 1).ilog2() as usize / 7 + 1
}

/// The length that both record formats write before a field.
pub fn length_of(field: Option<&[u8]>) -> i64 {
    field.map_or(-1, |bytes| bytes.len() as i64)
}
