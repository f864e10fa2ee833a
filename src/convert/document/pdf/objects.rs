//! Reads a PDF's strings.

use encoding_rs::Encoding;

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
