//! Follows the instructions that draw a page, as far as they place text.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use hayro_syntax::page::{Page, Resources};

use super::content::each_instruction;
use super::filters;
use super::font::{Font, has_whole_tables};
use super::lines::{Line, Lines, Placement};
use crate::convert::error::ConvertError;
use crate::limits;

const MAX_FORM_DEPTH: usize = 12;
const MAX_SAVED_STATES: usize = 1_000;
/// Of a whole file. A small one can draw the same text many times over.
const MAX_TEXT_BYTES: usize = 2 * limits::PAGE_BYTES;

type Matrix = [f64; 6];
const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

#[derive(Default)]
pub struct PageText {
    pub lines: Vec<Line>,
    pub glyphs: usize,
    /// Those for which their font names no character.
    pub unknown_glyphs: usize,
    pub has_image: bool,
    pub is_damaged: bool,
}

/// What `q` saves and `Q` restores.
#[derive(Clone)]
struct State {
    to_page: Matrix,
    font: Rc<Font>,
    size: f64,
    char_spacing: f64,
    word_spacing: f64,
    stretch: f64,
    leading: f64,
}

/// Reads the pages of one file.
pub struct PageReader {
    deadline: Instant,
    /// By the bytes that describe each, with whether it is whole.
    fonts: HashMap<Vec<u8>, (Rc<Font>, bool)>,
    /// For instructions: what the page and the forms that are being drawn have left of the limit.
    room: usize,
    text_bytes: usize,
    page: PageText,
    lines: Lines,
}

impl PageReader {
    pub fn new(deadline: Instant) -> Self {
        Self {
            deadline,
            fonts: HashMap::new(),
            room: 0,
            text_bytes: 0,
            page: PageText::default(),
            lines: Lines::default(),
        }
    }

    pub fn read(&mut self, page: &Page<'_>) -> Result<PageText, ConvertError> {
        let (streams, listed): (Vec<_>, _) = match page.raw().get::<Array<'_>>("Contents") {
            Some(streams) => (streams.filter_iter::<Stream<'_>>().collect(), streams.raw_iter().count()),
            None => {
                let listed = usize::from(page.raw().get_ref("Contents").is_some());
                (page.raw().get::<Stream<'_>>("Contents").into_iter().collect(), listed)
            }
        };
        self.page.is_damaged = streams.len() < listed;
        self.room = limits::DOCUMENT_BYTES;
        let mut content = Vec::new();
        for stream in streams {
            content.append(&mut self.unpack(&stream, self.room));
            content.push(b'\n');
            if content.len() > limits::DOCUMENT_BYTES || Instant::now() > self.deadline {
                return Err(ConvertError::HeavyPdf);
            }
        }
        let state = State {
            to_page: IDENTITY,
            font: Rc::default(),
            size: 1.0,
            char_spacing: 0.0,
            word_spacing: 0.0,
            stretch: 1.0,
            leading: 0.0,
        };
        self.run(content, page.resources(), state, 0)?;
        Ok(PageText { lines: std::mem::take(&mut self.lines).finish(), ..std::mem::take(&mut self.page) })
    }

    fn run(
        &mut self,
        content: Vec<u8>,
        resources: &Resources<'_>,
        mut state: State,
        depth: usize,
    ) -> Result<(), ConvertError> {
        let (mut saved, mut line, mut pen) = (Vec::new(), IDENTITY, IDENTITY);
        let room = self.room;
        self.room = room.saturating_sub(content.len());
        let is_whole = each_instruction(content, |instruction| {
            if Instant::now() > self.deadline || self.text_bytes > MAX_TEXT_BYTES {
                return Err(ConvertError::HeavyPdf);
            }
            let operator: &[u8] = instruction.operator;
            let numbers: Vec<_> = instruction.operands().filter_map(number).collect();
            let name = instruction.operands().next().and_then(|first| first.clone().into_name());
            match (operator, &numbers[..]) {
                (b"q", _) if saved.len() < MAX_SAVED_STATES => saved.push(state.clone()),
                (b"Q", _) => state = saved.pop().unwrap_or_else(|| state.clone()),
                (b"cm", &[a, b, c, d, e, f]) => state.to_page = product([a, b, c, d, e, f], state.to_page),
                (b"Tc", &[spacing]) => state.char_spacing = spacing,
                (b"Tw", &[spacing]) => state.word_spacing = spacing,
                (b"\"", &[word, char]) => (state.word_spacing, state.char_spacing) = (word, char),
                (b"Tz", &[percent]) => state.stretch = percent / 100.0,
                (b"TL", &[leading]) => state.leading = leading,
                (b"TD", &[_, y]) => state.leading = -y,
                (b"Tf", &[size]) => {
                    (state.font, state.size) =
                        (self.font(name.and_then(|name| resources.get_font(&name))), size);
                }
                (b"BI", _) => self.page.has_image = true,
                (b"Do", _) => match name.and_then(|name| resources.get_x_object(&name)) {
                    Some(object) => self.draw(&object, resources, state.clone(), depth + 1)?,
                    None => self.page.is_damaged = true,
                },
                _ => {}
            }
            let new_line = match (operator, &numbers[..]) {
                (b"BT", _) => Some(IDENTITY),
                (b"Tm", &[a, b, c, d, e, f]) => Some([a, b, c, d, e, f]),
                (b"Td" | b"TD", &[x, y]) => Some(moved(line, x, y)),
                (b"T*" | b"'" | b"\"", _) => Some(moved(line, 0.0, -state.leading)),
                _ => None,
            };
            if let Some(new_line) = new_line {
                (line, pen) = (new_line, new_line);
            }
            match (operator, instruction.operands().last()) {
                (b"Tj" | b"'" | b"\"", Some(text)) => self.show(text, &state, &mut pen),
                (b"TJ", Some(Object::Array(parts))) => {
                    parts.iter::<Object<'_>>().for_each(|part| self.show(&part, &state, &mut pen));
                }
                _ => {}
            }
            Ok(())
        })?;
        self.page.is_damaged |= !is_whole;
        self.room = room;
        Ok(())
    }

    /// An image, or a form, which has instructions of its own.
    fn draw(
        &mut self,
        object: &Stream<'_>,
        outer: &Resources<'_>,
        mut state: State,
        depth: usize,
    ) -> Result<(), ConvertError> {
        let dict = object.dict();
        if dict.get::<Name<'_>>("Subtype").as_deref() != Some(b"Form") {
            self.page.has_image = true;
            return Ok(());
        }
        if depth > MAX_FORM_DEPTH {
            self.page.is_damaged = true;
            return Ok(());
        }
        let content = self.unpack(object, self.room);
        state.to_page = product(dict.get::<Matrix>("Matrix").unwrap_or(IDENTITY), state.to_page);
        match dict.get::<Dict<'_>>("Resources") {
            Some(own) => self.run(content, &Resources::new(own), state, depth),
            None => self.run(content, outer, state, depth),
        }
    }

    /// As much as can be read of it.
    fn unpack(&mut self, stream: &Stream<'_>, limit: usize) -> Vec<u8> {
        let decoded = filters::decode(stream, limit);
        self.page.is_damaged |= !decoded.as_ref().is_some_and(|decoded| decoded.is_whole);
        decoded.map(|decoded| decoded.bytes).unwrap_or_default()
    }

    fn font(&mut self, dict: Option<Dict<'_>>) -> Rc<Font> {
        let Some(dict) = dict else { return Rc::default() };
        let read = || (Rc::new(Font::new(&dict)), has_whole_tables(&dict));
        let (font, is_whole) = self.fonts.entry(dict.data().to_vec()).or_insert_with(read);
        self.page.is_damaged |= !*is_whole;
        font.clone()
    }

    /// Draws a string, or moves back by a number of thousandths of the font's size.
    fn show(&mut self, part: &Object<'_>, state: &State, pen: &mut Matrix) {
        let is_vertical = state.font.is_vertical();
        let advanced = |pen, by: f64| {
            if is_vertical { moved(pen, 0.0, by) } else { moved(pen, by * state.stretch, 0.0) }
        };
        let Object::String(string) = part else {
            *pen = advanced(*pen, -number(part).unwrap_or(0.0) / 1000.0 * state.size);
            return;
        };
        let mut bytes = string.as_bytes();
        while let Some(glyph) =
            state.font.next_glyph(&mut bytes).filter(|_| self.text_bytes <= MAX_TEXT_BYTES)
        {
            let width = if is_vertical { -state.size } else { glyph.width * state.size };
            let ([a, b, c, d, x, y], end) =
                (product(*pen, state.to_page), product(advanced(*pen, width), state.to_page));
            let along = if is_vertical { (-c, -d) } else { (a, b) };
            let length = along.0.hypot(along.1).copysign(state.size);
            let at = Placement {
                start: (x, y),
                end: (end[4], end[5]),
                direction: (along.0 / length, along.1 / length),
                // Fonts that the file draws itself may be set at any size and scaled back by their own matrix.
                size: state.size.abs() * c.hypot(d) * state.font.height(),
            };
            self.page.glyphs += 1;
            self.page.unknown_glyphs += usize::from(glyph.text.is_none());
            let text = glyph.text.unwrap_or_default();
            self.text_bytes += text.len().max(1);
            self.lines.add(&text, at);
            *pen = advanced(
                *pen,
                width + state.char_spacing + if glyph.is_space { state.word_spacing } else { 0.0 },
            );
        }
    }
}

fn number(object: &Object<'_>) -> Option<f64> {
    if let Object::Number(number) = object { Some(number.as_f64()) } else { None }
}

fn moved(matrix: Matrix, x: f64, y: f64) -> Matrix {
    product([1.0, 0.0, 0.0, 1.0, x, y], matrix)
}

/// Does what `first` does, and then what `then` does.
fn product(first: Matrix, then: Matrix) -> Matrix {
    let ([a, b, c, d, e, f], [g, h, i, j, k, l]) = (first, then);
    [a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + l]
}
