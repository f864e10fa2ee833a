//! Reads a PDF's strings and streams.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs::Encoding;
use flate2::read::ZlibDecoder;
use hayro_syntax::object::Stream;

use crate::limits;

const STREAM_BYTES: u64 = 64 * limits::MIB as u64;
/// Where PDF's own encoding differs from Latin-1, from 0x80 on.
const PUNCTUATION: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž €";

/// A title or a bookmark's.
pub fn text(bytes: &[u8]) -> String {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return encoding.decode(bytes).0.into_owned();
    }
    let special = |byte: u8| PUNCTUATION.chars().nth(byte.checked_sub(0x80)?.into());
    let decoded = || bytes.iter().map(|&byte| special(byte).unwrap_or(byte.into())).collect();
    str::from_utf8(bytes).map_or_else(|_| decoded(), str::to_owned)
}

/// `None` if it is damaged or too large. The parser has no limit of its own, so it is measured first.
pub fn data<'a>(stream: &Stream<'a>) -> Option<Cow<'a, [u8]>> {
    let size = io::copy(&mut ZlibDecoder::new(&*stream.raw_data()).take(STREAM_BYTES), &mut io::sink());
    if size.is_ok_and(|size| size == STREAM_BYTES) { None } else { stream.decoded().ok() }
}
