//! Long text in pieces that join to the whole.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece<'a> {
    pub text: &'a str,
    /// Where the next piece starts, in characters, unless this is the last.
    pub next_offset: Option<usize>,
}

/// At most `max_chars` (and at least one) from `offset_chars` on; `None` when that is past the end.
pub fn piece(text: &str, offset_chars: usize, max_chars: usize) -> Option<Piece<'_>> {
    let rest = &text[byte_offset(text, offset_chars)?..];
    let max_chars = max_chars.max(1);
    let fits = rest.len() <= max_chars || (rest.len() / 4 <= max_chars && rest.chars().count() <= max_chars);
    if fits {
        return Some(Piece { text: rest, next_offset: None });
    }
    let allowed = &rest[..byte_offset(rest, max_chars)?];
    let text = &allowed[..natural_end(allowed)];
    Some(Piece { text, next_offset: Some(offset_chars + text.chars().count()) })
}

fn byte_offset(text: &str, chars: usize) -> Option<usize> {
    let mut rest = text.chars();
    if let Some(last) = chars.checked_sub(1) {
        rest.nth(last)?;
    }
    Some(text.len() - rest.as_str().len())
}

/// After the last paragraph, else line, sentence or word, unless that leaves only a sliver.
fn natural_end(text: &str) -> usize {
    const BREAKS: [&[&str]; 4] =
        [&["\n\n", "\n\r\n"], &["\n"], &[". ", "? ", "! ", "。", "？", "！"], &[" "]];
    let last_of = |marks: &&[&str]| {
        let ends = marks.iter().filter_map(|mark| Some(text.rfind(mark)? + mark.len()));
        ends.max().filter(|&end| end > text.len() / 4)
    };
    BREAKS.iter().find_map(last_of).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_cut_falls_after_a_paragraph() {
        let text = "第一段。\n\n第二段\n还有 很多很多";
        assert_eq!(piece(text, 0, 13), Some(Piece { text: "第一段。\n\n", next_offset: Some(6) }));
        assert_eq!(piece(text, 6, 13), Some(Piece { text: "第二段\n还有 很多很多", next_offset: None }));
    }

    #[test]
    fn the_end_is_an_offset_but_nothing_after_it() {
        assert_eq!(piece("", 0, 5), Some(Piece { text: "", next_offset: None }));
        assert_eq!(piece("一二", 2, usize::MAX), Some(Piece { text: "", next_offset: None }));
        assert_eq!((piece("一二", 3, 5), piece("一二", usize::MAX, 5)), (None, None));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn pieces_join_to_the_text(text in "(\n|\r\n|\\. |。| |\\PC){0,200}", budget in 1..80usize) {
            let (mut joined, mut next) = (String::new(), Some(0));
            while let Some(offset) = next {
                let piece = piece(&text, offset, budget).unwrap();
                prop_assert!(piece.text.chars().count() <= budget);
                prop_assert!(!piece.text.is_empty() || text.is_empty());
                joined.push_str(piece.text);
                next = piece.next_offset;
            }
            prop_assert_eq!(joined, text);
        }
    }
}
