//! What a font says of the bytes of a string: which characters they stand for, and how wide those are.

use std::collections::HashMap;

use hayro_cmap::{BfString, CMap, CMapName, CidFamily, WritingMode, load_embedded};
use hayro_syntax::object::{Array, Dict, Name, Object, Stream, String as PdfString};
use pdf_encoding::{Encoding, glyphname_to_unicode};

use super::filters;
use crate::limits;

/// For the standard fonts, whose widths a file need not give.
const USUAL_WIDTH: f64 = 0.5;

pub struct Glyph {
    pub text: Option<String>,
    /// In font sizes.
    pub width: f64,
    /// Word spacing applies to it.
    pub is_space: bool,
}

#[derive(Default)]
pub struct Font {
    to_unicode: Option<CMap>,
    /// From codes to the numbers of glyphs, where a code may have several bytes.
    codes: Option<CMap>,
    /// From the numbers of glyphs to characters, for Adobe's Chinese, Japanese and Korean collections.
    collection: Option<CMap>,
    /// The characters of a font with codes of one byte.
    characters: HashMap<u32, String>,
    /// The first and last glyph of each range, and their width. Sorted.
    widths: Vec<(u32, u32, f64)>,
    default_width: f64,
    large_height: Option<f64>,
}

impl Font {
    pub fn new(dict: &Dict<'_>) -> Self {
        let descendant =
            dict.get::<Array<'_>>("DescendantFonts").and_then(|fonts| fonts.iter::<Dict<'_>>().next());
        let font = descendant.map_or_else(|| Self::simple(dict), |inner| Self::composite(dict, &inner));
        Self { to_unicode: cmap(dict, "ToUnicode"), ..font }
    }

    fn simple(dict: &Dict<'_>) -> Self {
        let scale = dict.get::<[f64; 6]>("FontMatrix").map_or(0.001, |matrix| matrix[0]);
        let first = dict.get::<u32>("FirstChar").unwrap_or(0);
        let widths = (first..256).zip(dict.get::<Vec<f64>>("Widths").unwrap_or_default());
        let widths: Vec<_> = widths.map(|(code, width)| (code, code, width * scale)).collect();
        let large_height = widths.iter().map(|range| range.2).reduce(f64::max).filter(|widest| *widest > 4.0);
        Self {
            characters: characters(dict),
            widths,
            large_height,
            default_width: USUAL_WIDTH,
            ..Self::default()
        }
    }

    fn composite(dict: &Dict<'_>, inner: &Dict<'_>) -> Self {
        let ordering =
            inner.get::<Dict<'_>>("CIDSystemInfo").and_then(|info| info.get::<PdfString<'_>>("Ordering"));
        let collection =
            ordering.and_then(|name| CidFamily::from_registry_ordering(b"Adobe", &name).ucs2_cmap());
        // Each entry is `first [width…]` or `first last width`.
        let (mut widths, mut numbers) = (Vec::new(), Vec::new());
        for item in inner.get::<Array<'_>>("W").iter().flat_map(|items| items.iter::<Object<'_>>()) {
            match (item, &numbers[..]) {
                (Object::Array(each), &[first]) => {
                    let each = (first..u32::MAX).zip(each.iter::<f64>());
                    widths.extend(each.map(|(glyph, width)| (glyph, glyph, width / 1000.0)));
                    numbers.clear();
                }
                (Object::Number(width), &[first, last]) => {
                    widths.push((first, last, width.as_f64() / 1000.0));
                    numbers.clear();
                }
                (Object::Number(number), _) => numbers.push(number.as_i64() as u32),
                _ => break,
            }
        }
        widths.sort_by_key(|(first, ..)| *first);
        Self {
            codes: Some(cmap(dict, "Encoding").unwrap_or_else(CMap::identity_h)),
            collection: collection.and_then(built_in),
            widths,
            default_width: inner.get::<f64>("DW").unwrap_or(1000.0) / 1000.0,
            ..Self::default()
        }
    }

    /// In font sizes. It is 1, unless the glyphs are so wide that the font must have units of its own.
    pub fn height(&self) -> f64 {
        self.large_height.unwrap_or(1.0)
    }

    pub fn is_vertical(&self) -> bool {
        self.codes.as_ref().is_some_and(|codes| codes.metadata().writing_mode == Some(WritingMode::Vertical))
    }

    /// Takes the first glyph off `bytes`.
    pub fn next_glyph(&self, bytes: &mut &[u8]) -> Option<Glyph> {
        let code_of = |length: u8| {
            Some(
                bytes
                    .get(..usize::from(length))?
                    .iter()
                    .fold(0_u32, |code, &byte| code << 8 | u32::from(byte)),
            )
        };
        let (length, code, number) = match &self.codes {
            None => (1, code_of(1)?, code_of(1)?),
            Some(codes) => (1..=4)
                .find_map(|length| {
                    Some((length, code_of(length)?, codes.lookup_cid_code(code_of(length)?, length)?))
                })
                .or_else(|| Some((2, code_of(2)?, 0)))?,
        };
        *bytes = &bytes[usize::from(length)..];
        let look_up = |map: &Option<CMap>, key| match map.as_ref()?.lookup_bf_string(key)? {
            BfString::Char('\0' | '\u{fffd}' | '\u{ffff}') => None,
            BfString::Char(c) => Some(c.to_string()),
            BfString::String(text) => Some(text),
        };
        let text = look_up(&self.to_unicode, code)
            .or_else(|| look_up(&self.collection, number))
            .or_else(|| self.characters.get(&code).cloned());
        let range = self.widths[..self.widths.partition_point(|(first, ..)| *first <= number)].last();
        let width = range.filter(|(_, last, _)| number <= *last).map_or(self.default_width, |range| range.2);
        Some(Glyph { text, width, is_space: (length, code) == (1, 32) })
    }
}

/// Whether the tables that say which characters a font draws are all there.
pub fn has_whole_tables(font: &Dict<'_>) -> bool {
    let mut tables = ["ToUnicode", "Encoding"].into_iter().filter_map(|key| font.get::<Stream<'_>>(key));
    tables.all(|table| filters::decode(&table, limits::PAGE_BYTES).is_some_and(|table| table.is_whole))
}

fn data(stream: &Stream<'_>) -> Option<Vec<u8>> {
    Some(filters::decode(stream, limits::PAGE_BYTES)?.bytes)
}

fn cmap(dict: &Dict<'_>, key: &str) -> Option<CMap> {
    match dict.get::<Object<'_>>(key)? {
        Object::Name(name) if &*name == b"Identity-H" => Some(CMap::identity_h()),
        Object::Name(name) if &*name == b"Identity-V" => Some(CMap::identity_v()),
        Object::Name(name) => built_in(CMapName::from_bytes(&name)),
        Object::Stream(stream) => CMap::parse(&data(&stream)?, load_embedded),
        _ => None,
    }
}

fn built_in(name: CMapName<'_>) -> Option<CMap> {
    CMap::parse(load_embedded(name)?, load_embedded)
}

/// A named encoding or the font's own, with the file's differences from it.
fn characters(font: &Dict<'_>) -> HashMap<u32, String> {
    let own = font.get::<Dict<'_>>("Encoding").unwrap_or_default();
    let named = font.get::<Name<'_>>("Encoding").or_else(|| own.get("BaseEncoding"));
    let base = match named.clone().or_else(|| font.get("BaseFont")).as_deref() {
        Some(b"WinAnsiEncoding") => Encoding::WinAnsiEncoding,
        Some(b"MacRomanEncoding") => Encoding::MacRomanEncoding,
        Some(b"Symbol") => Encoding::AdobeSymbol,
        Some(b"ZapfDingbats") => Encoding::AdobeZdingbat,
        _ => Encoding::AdobeStandard,
    };
    let character = |code: u8| match base.forward_map()?.get(code)? {
        // The tables give the hyphen's code to the soft hyphen.
        '\u{ad}' => Some((code.into(), "-".into())),
        c => Some((code.into(), c.to_string())),
    };
    let mut characters: HashMap<u32, String> = (0..=u8::MAX).filter_map(character).collect();
    let mut rename = |code: u32, name: &str| match character_named(name, code) {
        Some(text) => characters.insert(code, text),
        None => characters.remove(&code),
    };
    let program =
        font.get::<Dict<'_>>("FontDescriptor").and_then(|about| about.get::<Stream<'_>>("FontFile"));
    if let Some(program) = program.filter(|_| named.is_none()).and_then(|program| data(&program)) {
        // A Type 1 font lists its encoding as `dup 65 /A put`, before the part that is enciphered.
        let program = String::from_utf8_lossy(&program);
        for entry in program.split("eexec").next().unwrap_or_default().split("dup ") {
            if let Some((code, rest)) = entry.split_once('/')
                && let (Ok(code), Some(name)) = (code.trim().parse(), rest.split_whitespace().next())
            {
                rename(code, name);
            }
        }
    }
    let mut code = 0_u32;
    for item in own.get::<Array<'_>>("Differences").iter().flat_map(|items| items.iter::<Object<'_>>()) {
        match item {
            Object::Number(number) => code = number.as_i64() as u32,
            Object::Name(name) => {
                rename(code, name.as_str());
                code = code.wrapping_add(1);
            }
            _ => {}
        }
    }
    characters
}

/// By Adobe's rules: `f_i.alt` is `fi`, and `uni8336` is that code point.
fn character_named(name: &str, code: u32) -> Option<String> {
    let part = |part: &str| {
        let digits = part.strip_prefix("uni").or(part.strip_prefix('u')).filter(|digits| digits.len() >= 4);
        let numbered = || char::from_u32(u32::from_str_radix(digits?, 16).ok()?).map(String::from);
        glyphname_to_unicode(part).map(str::to_owned).or_else(numbered)
    };
    // TeX's bitmap fonts only number their glyphs.
    let is_numbered = name.strip_prefix('a').unwrap_or(name).parse::<u32>() == Ok(code);
    let ascii = char::from_u32(code).filter(|c| is_numbered && c.is_ascii_graphic());
    ascii.map(String::from).or_else(|| name.split('.').next()?.split('_').map(part).collect())
}
