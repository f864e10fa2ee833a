//! Cuts a post into the texts that are embedded.

use xxhash_rust::xxh3::xxh3_64;

use crate::limits;
use crate::markdown::plain_sections;
use crate::search::units::units;
use crate::site::Post;
use crate::text::one_line;

/// A longer section is cut into pieces between these sizes.
const MOST_BYTES: usize = 1_000;
const LEAST_BYTES: usize = 300;
/// Of the title and of the heading that introduce each piece.
const CONTEXT_CHARS: usize = 100;
/// Where a piece may end, best first.
const BREAKS: [&[&str]; 3] = [&["\n"], &[". ", "? ", "! ", "。", "？", "！", "। "], &[" ", "，"]];

pub struct Piece {
    pub text: String,
    pub place: Place,
}

/// Where a piece starts, as the word index counts: section 0 is the title and description.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub section: u32,
    /// Within the section.
    pub position: u32,
}

/// The title and description come first. Labels are in no piece, so that editing them embeds nothing.
pub fn pieces(post: &Post, body: Option<&str>) -> Vec<Piece> {
    let mut pieces = vec![Piece { text: lines(&[&post.title, &post.description]), place: Place::default() }];
    let title = one_line(&post.title, CONTEXT_CHARS);
    for (section, number) in body.map(plain_sections).unwrap_or_default().iter().zip(1..) {
        let heading = one_line(&section.heading, CONTEXT_CHARS);
        // A heading such as "Setup" says little without the title. An opening introduces itself.
        let title = if heading.is_empty() || heading == title { "" } else { &title };
        let whole = format!("{}\n{}", section.heading, section.text);
        let (mut units, mut start) = (units(&whole).peekable(), section.heading.len() + 1);
        while start < whole.len() && pieces.len() < limits::PIECES_PER_POST {
            let end = start + first_piece_len(&whole[start..]);
            while units.next_if(|unit| unit.range.start < start).is_some() {}
            if whole[start..end].contains(char::is_alphanumeric) {
                let place = Place { section: number, position: units.peek().map_or(0, |unit| unit.position) };
                // A list of links may find its post, but it is not the part to show.
                let place = if section.is_link_list { Place::default() } else { place };
                pieces.push(Piece { text: lines(&[title, &heading, &whole[start..end]]), place });
            }
            start = end;
        }
    }
    pieces
}

fn lines(parts: &[&str]) -> String {
    parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Among equal breaks the text after them decides, not their distance from the start. So after an edit the cuts
/// soon fall where they did before, and the pieces that follow are not embedded again.
fn first_piece_len(text: &str) -> usize {
    if text.len() <= MOST_BYTES {
        return text.len();
    }
    let from = text.floor_char_boundary(LEAST_BYTES);
    let to = text.floor_char_boundary(MOST_BYTES.min(text.len() - LEAST_BYTES));
    let best = BREAKS.iter().find_map(|marks| {
        let found = marks.iter().flat_map(|mark| text[from..to].match_indices(mark));
        let ends = found.map(|(at, mark)| from + at + mark.len());
        ends.min_by_key(|&end| xxh3_64(&text.as_bytes()[end..end + 32]))
    });
    best.unwrap_or(to)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::site::{Document, Slug};

    fn texts(body: &str) -> Vec<String> {
        let slug = Slug::new("a").unwrap();
        let post = Post::new(slug.clone(), "Title", Document::inline(&slug));
        pieces(&post, Some(body)).into_iter().map(|piece| piece.text).collect()
    }

    #[test]
    fn an_edit_to_one_paragraph_changes_only_the_pieces_near_it() {
        let paragraph =
            |number: usize| format!("Paragraph {number}. {}", "Some words. ".repeat(5 + number % 30));
        let paragraphs: Vec<_> = (0..100).map(paragraph).collect();
        let before = texts(&paragraphs.join("\n\n"));
        assert!(before.len() > 25);
        for edited in 0..paragraphs.len() {
            let mut paragraphs = paragraphs.clone();
            paragraphs[edited] += &"More words. ".repeat(15);
            let new =
                texts(&paragraphs.join("\n\n")).into_iter().filter(|text| !before.contains(text)).count();
            assert!((1..=4).contains(&new), "{new} pieces after an edit to {edited}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]

        #[test]
        fn pieces_are_short_and_hold_every_letter(body in "(中{1,400}|x{1,900}|é|x. |。|x\n\n){0,20}") {
            let texts = texts(&body);
            let letters = |text: &str| text.matches(['中', 'x', 'é']).count();
            prop_assert!(texts.iter().all(|text| text.len() <= MOST_BYTES));
            prop_assert_eq!(letters(&texts.concat()), letters(&body));
        }
    }
}
