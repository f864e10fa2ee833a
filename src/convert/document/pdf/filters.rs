//! Undoes a stream's filters. The parser's own have no limit, and do not say when they stop short.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use hayro_syntax::Filter;
use hayro_syntax::bit_reader::BitReader;
use hayro_syntax::object::{Array, Dict, Object, Stream};

use super::predictor;

/// Real files have one or two.
const MAX_FILTERS: usize = 8;
const WINDOW_BYTES: u16 = 32 * 1024;

/// What a stream holds.
pub struct Decoded {
    pub bytes: Vec<u8>,
    /// Otherwise it is cut off or corrupt, and `bytes` is what could be read.
    pub is_whole: bool,
}

/// `None` if any layer comes to more than `limit` bytes, or has a filter that is not for text.
pub fn decode(stream: &Stream<'_>, limit: usize) -> Option<Decoded> {
    decode_as(stream, &stream.raw_data(), limit)
}

/// The same, with `raw` in place of the stream's own bytes.
pub fn decode_as(stream: &Stream<'_>, raw: &[u8], limit: usize) -> Option<Decoded> {
    let (dict, filters) = (stream.dict(), stream.filters());
    let either = |short: &str, long: &str| dict.get::<Object<'_>>(short).or_else(|| dict.get(long));
    let listed = |object| match object {
        Some(Object::Array(all)) => Array::iter::<Object<'_>>(&all).take(MAX_FILTERS + 1).collect(),
        None | Some(Object::Null(_)) => Vec::new(),
        Some(one) => vec![one],
    };
    // The parser passes over a filter that it does not know.
    if filters.len() > MAX_FILTERS || listed(either("F", "Filter")).len() != filters.len() {
        return None;
    }
    let mut settings = listed(either("DP", "DecodeParms")).into_iter();
    let (mut layer, mut is_whole) = (None::<Vec<u8>>, true);
    for filter in filters {
        let settings = settings.next().and_then(Object::into_dict).unwrap_or_default();
        let (input, mut out) = (layer.as_deref().unwrap_or(raw), Vec::new());
        let end = match filter {
            Filter::FlateDecode => flate(input, &mut out, limit),
            Filter::LzwDecode => lzw(input, &mut out, limit, &settings),
            Filter::RunLengthDecode => run_length(input, &mut out, limit),
            Filter::Ascii85Decode => ascii_85(input, &mut out, limit),
            Filter::AsciiHexDecode => ascii_hex(input, &mut out),
            // The parser has decrypted it.
            Filter::Crypt => continue,
            _ => return None,
        };
        if out.len() > limit {
            return None;
        } else if matches!(filter, Filter::FlateDecode | Filter::LzwDecode) {
            predictor::undo(&mut out, &settings)?;
        }
        is_whole &= end.is_some() || input.trim_ascii().is_empty();
        layer = Some(out);
    }
    let bytes = layer.or_else(|| (raw.len() <= limit).then(|| raw.to_vec()))?;
    Some(Decoded { bytes, is_whole })
}

// Each of these stops soon after `out` passes the limit, and gives `None` unless it came to a proper end.

fn flate(input: &[u8], out: &mut Vec<u8>, limit: usize) -> Option<()> {
    let has_header = matches!(*input, [method, flags, ..]
        if method & 0x0f == 8 && flags & 0x20 == 0 && u16::from_be_bytes([method, flags]).is_multiple_of(31));
    // Some encoders refer to zeros before the start, so a block of them goes first.
    let mut zeros = [&[0][..], &WINDOW_BYTES.to_le_bytes(), &(!WINDOW_BYTES).to_le_bytes()].concat();
    zeros.resize(zeros.len() + usize::from(WINDOW_BYTES), 0);
    let mut decoder = DeflateDecoder::new(zeros.chain(if has_header { &input[2..] } else { input }));
    let ended = decoder.by_ref().take(limit as u64 + 1 + u64::from(WINDOW_BYTES)).read_to_end(out);
    out.drain(..out.len().min(WINDOW_BYTES.into()));
    let rest = decoder.into_inner().into_inner().1;
    match rest.first_chunk().filter(|_| has_header) {
        // Some flush their last block, and never close the stream.
        _ if ended.is_err() => (rest.is_empty() && input.ends_with(&[0, 0, 0xff, 0xff])).then_some(()),
        Some(sum) => (u32::from_be_bytes(*sum) == adler_32(out)).then_some(()),
        None => Some(()),
    }
}

fn adler_32(bytes: &[u8]) -> u32 {
    const MODULUS: u32 = 65_521;
    // The most that can be added up before the sums overflow.
    const RUN: usize = 5_552;
    let (mut low, mut high) = (1, 0);
    for run in bytes.chunks(RUN) {
        for &byte in run {
            low += u32::from(byte);
            high += low;
        }
        (low, high) = (low % MODULUS, high % MODULUS);
    }
    high << 16 | low
}

fn lzw(input: &[u8], out: &mut Vec<u8>, limit: usize, settings: &Dict<'_>) -> Option<()> {
    const CLEAR: usize = 256;
    const END: usize = 257;
    const FIRST: usize = 258;
    const CODES: usize = 4096;
    let early = usize::from(settings.get::<u8>("EarlyChange") != Some(0));
    // Each entry is a place in `out`: one code's bytes, and the first of the next one's.
    let (mut bits, mut table, mut previous) = (BitReader::new(input), Vec::new(), None);
    while out.len() <= limit {
        let width = ((FIRST + table.len() + early).ilog2() + 1).min(12);
        let (code, start) = (bits.read(width as u8)? as usize, out.len());
        if let Some(previous) = previous.replace(start).filter(|_| FIRST + table.len() < CODES) {
            table.push(previous..start + 1);
        }
        match code {
            CLEAR => (table, previous) = (Vec::new(), None),
            END => return Some(()),
            FIRST.. => table.get(code - FIRST)?.clone().for_each(|at| out.push(out[at])),
            byte => out.push(byte as u8),
        }
    }
    None
}

fn run_length(mut input: &[u8], out: &mut Vec<u8>, limit: usize) -> Option<()> {
    while out.len() <= limit {
        match usize::from(*input.split_off_first()?) {
            128 => return Some(()),
            count @ ..128 => out.extend(input.split_off(..=count)?),
            count => out.extend(std::iter::repeat_n(*input.split_off_first()?, 257 - count)),
        }
    }
    None
}

fn ascii_85(input: &[u8], out: &mut Vec<u8>, limit: usize) -> Option<()> {
    let mut digits = printed(input).take_while(|&digit| digit != b'~').peekable();
    while digits.peek().is_some() && out.len() <= limit {
        if digits.next_if_eq(&b'z').is_some() {
            out.extend([0; 4]);
            continue;
        }
        let (mut value, mut count) = (0_u32, 0);
        for _ in 0..5 {
            let digit = digits.next_if(|&digit| digit != b'z').inspect(|_| count += 1).unwrap_or(b'u');
            value =
                value.checked_mul(85)?.checked_add(digit.checked_sub(b'!').filter(|it| *it < 85)?.into())?;
        }
        out.extend(&value.to_be_bytes()[..count - 1]);
    }
    input.contains(&b'~').then_some(())
}

fn ascii_hex(input: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut digits =
        printed(input).take_while(|&digit| digit != b'>').map(|it| char::from(it).to_digit(16)).fuse();
    while let Some(high) = digits.next() {
        out.push((high? << 4 | digits.next().unwrap_or(Some(0))?) as u8);
    }
    input.contains(&b'>').then_some(())
}

fn printed(input: &[u8]) -> impl Iterator<Item = u8> {
    input.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && *byte != 0)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::ZlibEncoder;
    use hayro_syntax::bit_reader::BitWriter;
    use hayro_syntax::reader::{Reader, ReaderContext, ReaderExt};
    use proptest::prelude::*;

    use super::*;

    fn with_stream<T>(dict: &str, data: &[u8], read: impl Fn(&Stream<'_>) -> T) -> T {
        let object =
            [format!("<<{dict}/Length {}>>stream\n", data.len()).as_bytes(), data, b"\nendstream"].concat();
        read(&Reader::new(&object).read_indirect(&ReaderContext::dummy()).unwrap())
    }

    fn decoded(dict: &str, data: &[u8], limit: usize) -> Option<(Vec<u8>, bool)> {
        with_stream(dict, data, |stream| decode(stream, limit)).map(|it| (it.bytes, it.is_whole))
    }

    fn zlib(data: &[u8]) -> Vec<u8> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(data).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn every_filter_is_bounded_and_tells_when_it_is_cut() {
        let text = &b"-----A---B"[..];
        for (filter, data) in [
            ("/FlateDecode", &zlib(text)[..]),
            ("[/FlateDecode/Fl]", &zlib(&zlib(text))),
            ("/LZWDecode", b"\x80\x0b\x60\x50\x22\x0c\x0c\x85\x01"),
            ("/RunLengthDecode", b"\xfc-\x04A---B\x80"),
            ("/ASCII85Decode", b"/M/P+/O:s?\n/OB~>"),
            ("[/AHx/RL]", b"fc2d 0441 2D2D2D42 8>"),
        ] {
            let dict = format!("/Filter{filter}");
            assert_eq!(decoded(&dict, data, 99), Some((text.into(), true)), "{filter}");
            assert_eq!(decoded(&dict, data, text.len() - 1), None, "{filter}");
            assert!(!decoded(&dict, &data[..data.len() / 2], 99).unwrap().1, "{filter}");
        }
        assert_eq!(decoded("/Filter[/Fl/Fl]", &zlib(&zlib(&[b' '; 9_000])), 8_999), None);
        assert_eq!(decoded("/Filter/Unheard", text, 99), None);
    }

    #[test]
    fn a_sloppy_end_is_no_damage_but_a_wrong_sum_is() {
        let mut unclosed = ZlibEncoder::new(Vec::new(), Compression::default());
        unclosed.write_all(b"Tea").and_then(|()| unclosed.flush()).unwrap();
        let data = zlib(b"Tea");
        let unsummed = &data[..data.len() - 4];
        for (data, is_whole) in
            [(&unclosed.get_ref()[..], true), (unsummed, true), (&[unsummed, b"1234"].concat(), false)]
        {
            assert_eq!(decoded("/Filter/Fl", data, 9), Some((b"Tea".into(), is_whole)));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn predictors_give_what_the_parsers_own_do(
            data in prop::collection::vec(prop_oneof![0..5u8, any::<u8>()], 0..60),
            (predictor, colors, columns) in (prop_oneof![Just(2), 10..16], 1..4, 1..5),
        ) {
            let dict = format!("/Filter/Fl/DecodeParms<</Predictor {predictor}/Colors {colors}/Columns {columns}>>");
            let theirs = with_stream(&dict, &zlib(&data), |stream| stream.decoded().unwrap().into_owned());
            prop_assert_eq!(decoded(&dict, &zlib(&data), 99), Some((theirs, true)));
        }

        #[test]
        fn lzw_gives_what_the_parsers_own_does(seed: u64, count in 1..5_000usize, early in 0..2usize) {
            let (mut random, mut data) = (fastrand::Rng::with_seed(seed), vec![0; count * 2 + 2]);
            let mut bits = String::new();
            for at in 0..=count {
                let entries = (258 + at.saturating_sub(1)).min(4096);
                let width = 9 + [512, 1024, 2048].iter().filter(|size| entries + early >= **size).count();
                let code = random.usize(..(258 + at).min(4096));
                let code = if at == count { 257 } else if matches!(code, 256 | 257) { 0 } else { code };
                bits += &format!("{code:0width$b}");
            }
            let mut writer = BitWriter::new(&mut data, 1).unwrap();
            bits.bytes().for_each(|bit| writer.write((bit - b'0').into()).unwrap());
            let dict = format!("/Filter/LZW/DecodeParms<</EarlyChange {early}>>");
            let theirs = with_stream(&dict, &data, |stream| stream.decoded().unwrap().into_owned());
            prop_assert_eq!(decoded(&dict, &data, 1 << 24), Some((theirs, true)));
        }
    }
}
