//! Reads an HTTP answer's body within a size limit, and undoes its gzip.
//!
//! The HTTP client's own decoder stops after the first member of a gzip stream, with no error.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::GzDecoder;
use reqwest::{Response, header};
use tokio::sync::Semaphore;

use super::answer::{FetchError, SizeLimit};
use crate::limits;

/// A body past this size needs one of the few permits for large ones.
const SMALL_BYTES: usize = limits::MIB;
/// Gzip can expand a thousandfold, so limits are checked after each piece of this size.
const PIECE_BYTES: usize = 1024;
const GZIP_MAGIC: u8 = 0x1f;

pub async fn read(
    response: &mut Response,
    limit: SizeLimit,
    large_bodies: &Semaphore,
) -> Result<Bytes, FetchError> {
    if response.content_length().is_some_and(|length| length > limit.bytes() as u64) {
        return Err(FetchError::TooLarge(limit));
    }
    let encoding = response.headers().get(header::CONTENT_ENCODING).map(|value| value.as_bytes());
    let mut body = match encoding.map(<[u8]>::to_ascii_lowercase).as_deref() {
        Some(b"gzip" | b"x-gzip") => Decoder::Gzip(Box::new(GzDecoder::new(Vec::new()))),
        _ => Decoder::Plain(Vec::new()),
    };
    let broken = |error: io::Error| FetchError::Unreachable(format!("its gzip is broken: {error}"));
    let mut permit = None;
    while let Some(chunk) = response.chunk().await? {
        for piece in chunk.chunks(PIECE_BYTES) {
            let size = body.push(piece).map_err(broken)?;
            if size > limit.bytes() {
                return Err(FetchError::TooLarge(limit));
            }
            if size > SMALL_BYTES && permit.is_none() {
                permit = large_bodies.acquire().await.ok();
            }
        }
    }
    let bytes = body.finish().map_err(broken)?;
    if bytes.len() > limit.bytes() { Err(FetchError::TooLarge(limit)) } else { Ok(bytes.into()) }
}

enum Decoder {
    Plain(Vec<u8>),
    Gzip(Box<GzDecoder<Vec<u8>>>),
    /// What follows the last member, such as a script's stray line end, is not content.
    Ended(Vec<u8>),
}

impl Decoder {
    /// Gives the decoded size so far.
    fn push(&mut self, mut piece: &[u8]) -> io::Result<usize> {
        while let (Self::Gzip(decoder), [first, ..]) = (&mut *self, piece) {
            let taken = decoder.write(piece)?;
            piece = &piece[taken..];
            if taken == 0 {
                decoder.try_finish()?;
                let bytes = std::mem::take(decoder.get_mut());
                *self = if *first == GZIP_MAGIC {
                    Self::Gzip(Box::new(GzDecoder::new(bytes)))
                } else {
                    Self::Ended(bytes)
                };
            }
        }
        match self {
            Self::Plain(bytes) => bytes.write_all(piece).map(|()| bytes.len()),
            Self::Gzip(decoder) => Ok(decoder.get_ref().len()),
            Self::Ended(bytes) => Ok(bytes.len()),
        }
    }

    fn finish(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Plain(bytes) | Self::Ended(bytes) => Ok(bytes),
            Self::Gzip(decoder) => decoder.finish(),
        }
    }
}
