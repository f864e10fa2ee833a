//! Makes words, lines and paragraphs of glyphs, by the gaps between them.

use unicode_normalization::UnicodeNormalization;

use crate::text::is_hidden;

// Each is in font sizes.
const WORD_GAP: f64 = 0.15;
const LINE_GAP: f64 = 0.6;
const PARAGRAPH_GAP: f64 = 1.7;

pub type Point = (f64, f64);

pub struct Line {
    pub text: String,
    /// From the page's bottom left corner.
    pub start: Point,
    pub starts_paragraph: bool,
}

/// Where a glyph is drawn.
#[derive(Clone, Copy)]
pub struct Placement {
    pub start: Point,
    pub end: Point,
    /// In which the text runs, of length 1.
    pub direction: Point,
    pub size: f64,
}

#[derive(Default)]
pub struct Lines {
    lines: Vec<Line>,
    last: Option<Placement>,
}

impl Lines {
    pub fn add(&mut self, text: &str, at: Placement) {
        let last = self.last.replace(at);
        let (ahead, below) = last.map_or((0.0, f64::INFINITY), |last| {
            let (x, y, size) = (at.start.0 - last.end.0, at.start.1 - last.end.1, at.size.max(last.size));
            (
                (x * at.direction.0 + y * at.direction.1) / size,
                (x * at.direction.1 - y * at.direction.0) / size,
            )
        });
        if below.abs() > LINE_GAP || self.lines.is_empty() {
            let starts_paragraph = !(0.0..PARAGRAPH_GAP).contains(&below);
            self.lines.push(Line { text: String::new(), start: at.start, starts_paragraph });
        }
        let Some(Line { text: line, .. }) = self.lines.last_mut() else { return };
        // Justified Chinese and Japanese have gaps that are no spaces.
        let gap = if line.ends_with(is_unspaced) && text.starts_with(is_unspaced) { 0.8 } else { WORD_GAP };
        let space = (ahead > gap || ahead < -2.0).then_some(' ');
        for c in space.into_iter().chain(text.chars()) {
            match c {
                _ if c.is_whitespace() => {
                    line.extend((!line.is_empty() && !line.ends_with(' ')).then_some(' '))
                }
                _ if is_hidden(c) => {}
                // Ligatures, and radicals that stand for the characters that look like them.
                '\u{fb00}'..='\u{fb06}' | '\u{2f00}'..='\u{2fdf}' => line.extend([c].into_iter().nfkc()),
                _ => line.push(c),
            }
        }
    }

    pub fn finish(mut self) -> Vec<Line> {
        self.lines.retain_mut(|line| {
            line.text.truncate(line.text.trim_end().len());
            !line.text.is_empty()
        });
        self.lines
    }
}

/// Of Chinese or Japanese, which have no spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}
