//! Undoing Kafka's four codecs. A size that the data claims is checked before it is believed, and the output is
//! checked as it grows.

use super::Cause;
use super::limits::{BATCH_BYTES, ZSTD_WINDOW_BYTES};
use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use std::io::Read;

const CODEC: u16 = 0x07;
/// The Java client frames its snappy blocks: this, two versions, and then each block behind its length.
const XERIAL_MAGIC: &[u8] = b"\x82SNAPPY\0";
const XERIAL_HEADER_BYTES: usize = 16;
const LZ4_MAGIC: &[u8] = b"\x04\x22\x4d\x18";
const LZ4_HAS_CONTENT_SIZE: u8 = 0x08;
const ZSTD_STEP_BYTES: usize = 1 << 20;

/// The records of a batch with these attributes, or `None` if `body` is the records as it is.
pub fn inflate(attributes: u16, body: &[u8]) -> Result<Option<Vec<u8>>, Cause> {
    let take_frame = match attributes & CODEC {
        0 => return Ok(None),
        1 => gzip,
        2 => snappy,
        3 => lz4,
        4 => zstd,
        other => return Err(Cause::UnknownCodec(other)),
    };
    let (mut input, mut output) = (body, Output::default());
    while !input.is_empty() {
        take_frame(&mut input, &mut output)?;
    }
    Ok(Some(output.0))
}

/// Inflated bytes, of which there are never more than [`BATCH_BYTES`].
#[derive(Default)]
struct Output(Vec<u8>);

impl Output {
    fn check_room(&self, bytes: u64) -> Result<(), Cause> {
        Cause::InflatesTooFar.unless(bytes <= (BATCH_BYTES - self.0.len()) as u64)
    }

    /// Adds `bytes` zeros, for the caller to overwrite.
    fn grow(&mut self, bytes: usize) -> Result<&mut [u8], Cause> {
        self.check_room(bytes as u64)?;
        let start = self.0.len();
        // Left to itself, a vector could double to nearly twice the limit.
        self.0.reserve_exact((start + bytes).next_power_of_two().min(BATCH_BYTES) - start);
        self.0.resize(start + bytes, 0);
        Ok(&mut self.0[start..])
    }

    fn drain(&mut self, decoder: &mut dyn Read, codec: &'static str) -> Result<(), Cause> {
        let mut buffer = [0; 8 << 10];
        loop {
            match decoder.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(bytes) => self.grow(bytes)?.copy_from_slice(&buffer[..bytes]),
                Err(_) => return Err(Cause::BadCompression(codec)),
            }
        }
    }
}

// Each of these takes at least one byte off the front of `input`, or fails.

fn gzip(input: &mut &[u8], output: &mut Output) -> Result<(), Cause> {
    output.drain(&mut flate2::bufread::GzDecoder::new(input), "gzip")
}

fn snappy(input: &mut &[u8], output: &mut Output) -> Result<(), Cause> {
    const BAD: Cause = Cause::BadCompression("snappy");
    let mut take_block = |block: &[u8]| {
        let size = match snap::raw::decompress_len(block) {
            Err(snap::Error::TooBig { .. }) => Err(Cause::InflatesTooFar),
            size => size.or(Err(BAD)),
        };
        snap::raw::Decoder::new().decompress(block, output.grow(size?)?).map(drop).or(Err(BAD))
    };
    if !input.starts_with(XERIAL_MAGIC) {
        return take_block(std::mem::take(input));
    }
    input.split_off(..XERIAL_HEADER_BYTES).ok_or(BAD)?;
    while !input.is_empty() && !input.starts_with(XERIAL_MAGIC) {
        let (length, rest) = input.split_first_chunk().ok_or(BAD)?;
        *input = rest;
        take_block(input.split_off(..u32::from_be_bytes(*length) as usize).ok_or(BAD)?)?;
    }
    Ok(())
}

fn lz4(input: &mut &[u8], output: &mut Output) -> Result<(), Cause> {
    let Some([flags, _, rest @ ..]) = input.strip_prefix(LZ4_MAGIC) else { return Err(Cause::BadCompression("lz4")) };
    if let Some(size) = rest.first_chunk().filter(|_| flags & LZ4_HAS_CONTENT_SIZE != 0) {
        output.check_room(u64::from_le_bytes(*size))?;
    }
    output.drain(&mut lz4_flex::frame::FrameDecoder::new(input), "lz4")
}

fn zstd(input: &mut &[u8], output: &mut Output) -> Result<(), Cause> {
    let cause_of = |error| match error {
        FrameDecoderError::WindowSizeTooBig { .. } => Cause::WindowTooLarge,
        _ => Cause::BadCompression("zstd"),
    };
    // A new decoder grows its window as it fills it. One that is used again takes all of it at once.
    let mut decoder = FrameDecoder::new();
    decoder.set_max_window_size(ZSTD_WINDOW_BYTES);
    decoder.init(&mut *input).map_err(cause_of)?;
    output.check_room(decoder.content_size())?;
    // The decoder keeps a window's worth to itself, so the output alone would show too late that there is too much.
    for _ in 0..=BATCH_BYTES / ZSTD_STEP_BYTES {
        let step = BlockDecodingStrategy::UptoBytes(ZSTD_STEP_BYTES);
        let finished = decoder.decode_blocks(&mut *input, step).map_err(cause_of)?;
        output.drain(&mut decoder, "zstd")?;
        if finished {
            return Ok(());
        }
    }
    Err(Cause::InflatesTooFar)
}
