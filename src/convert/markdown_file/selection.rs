//! The part of a file that an include asks for.

use crate::markdown;
use crate::text::{Pattern, pattern};

const MAX_RANGES: usize = 64;

/// The lines that name a region, in mdBook and in MkDocs.
static REGION_MARK: Pattern =
    pattern!(r"ANCHOR(_END)?:\s*([\w-]+)|-8<-+\s+\[\s*(?:start|(end))\s*:\s*([\w-]+)\s*\]");

/// The part of a file that is wanted.
pub enum Selection<'a> {
    All,
    /// Ranges such as `2:10`, `2:` and `:10`, with commas between them. Lines count from 1, or back from -1.
    Lines(String),
    Region(&'a str),
    /// What lies after one text and before another.
    Between(Option<&'a str>, Option<&'a str>),
    Section(&'a str),
    Block(&'a str),
}

impl<'a> Selection<'a> {
    /// A file's name and the part of it, where `file:2` is one line.
    pub fn mdbook(written: &'a str) -> (&'a str, Self) {
        match Self::snippet(written) {
            (file, Self::Lines(line)) if !line.contains(':') => (file, Self::Lines(format!("{line}:{line}"))),
            other => other,
        }
    }

    /// The same, where `file:2` is all from that line on.
    pub fn snippet(written: &'a str) -> (&'a str, Self) {
        match written.split_once(':') {
            None => (written, Self::All),
            Some((_, rest)) if rest.starts_with("//") => (written, Self::All),
            Some((file, part)) if part.contains(char::is_alphabetic) => (file, Self::Region(part)),
            Some((file, part)) => (file, Self::Lines(part.into())),
        }
    }

    pub fn embed(written: &'a str) -> (&'a str, Self) {
        let Some((note, rest)) = written.split_once('#') else { return (written.trim(), Self::All) };
        let part = rest.rsplit('#').next().unwrap_or(rest).trim();
        (note.trim(), part.strip_prefix('^').map_or(Self::Section(part), Self::Block))
    }

    /// `None` if the text has no such part.
    pub fn of(&self, text: &str) -> Option<String> {
        let lines: Vec<_> = match self {
            Self::All => text.lines().collect(),
            Self::Lines(ranges) if ranges.split(',').count() > MAX_RANGES => return None,
            Self::Lines(ranges) => {
                let all: Vec<_> = text.lines().collect();
                let ranges: Vec<_> =
                    ranges.split(',').map(|range| places(range, all.len())).collect::<Option<_>>()?;
                let is_chosen = |at: &usize| ranges.iter().any(|range| range.contains(at));
                (0..all.len()).filter(is_chosen).map(|at| all[at]).collect()
            }
            Self::Region(name) => {
                let mut lines = text.lines();
                lines.find(|line| region_mark(line) == Some((name, false)))?;
                lines.take_while(|line| region_mark(line) != Some((name, true))).collect()
            }
            Self::Between(start, end) => {
                let text = start.map_or(Some(text), |start| Some(text.split_once(start)?.1))?;
                end.and_then(|end| text.split_once(end)).map_or(text, |(before, _)| before).lines().collect()
            }
            Self::Section(heading) => text
                .get(markdown::find_section(&markdown::outline(text), heading)?.range.clone())?
                .lines()
                .collect(),
            Self::Block(id) => markdown::block(text, id)?.lines().collect(),
        };
        let shown: Vec<_> = lines.into_iter().filter(|line| region_mark(line).is_none()).collect();
        Some(shown.join("\n").trim_matches('\n').into())
    }
}

/// The indexes that one range means among `count` lines, unless there are none.
fn places(range: &str, count: usize) -> Option<std::ops::Range<usize>> {
    let (first, last) = range.split_once(':').unwrap_or((range, ""));
    let number = |text: &str, default: usize| match text.strip_prefix('-') {
        _ if text.is_empty() => Some(default),
        Some(back) => Some((count + 1).saturating_sub(back.parse().ok()?)),
        None => text.parse().ok(),
    };
    Some(number(first, 1)?.saturating_sub(1)..number(last, count)?.min(count))
        .filter(|range| !range.is_empty())
}

/// The region's name, and whether this is its end.
fn region_mark(line: &str) -> Option<(&str, bool)> {
    let mark = (line.contains("ANCHOR") || line.contains("8<")).then(|| REGION_MARK.captures(line))??;
    Some((mark.get(2).or(mark.get(4))?.as_str(), mark.get(1).or(mark.get(3)).is_some()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_chosen_as_each_generator_does() {
        let text = "1\n2\n// ANCHOR: ab\n4\n# --8<-- [start:a]\n6\n# --8<-- [end:a]\n// ANCHOR_END: ab\n9\n";
        let mdbook =
            ["f", "f:2", "f::2", "f:6:", "f:2:4", "f:ab"].map(|it| Selection::mdbook(it).1.of(text).unwrap());
        assert_eq!(mdbook, ["1\n2\n4\n6\n9", "2", "1\n2", "6\n9", "2\n4", "4\n6"]);
        let mkdocs = ["f:6", "f:1:1,4:4", "f:-1", "f:a"].map(|it| Selection::snippet(it).1.of(text).unwrap());
        assert_eq!(mkdocs, ["6\n9", "1\n4", "9", "6"]);
        assert_eq!(["f:b", "f:10", "f:4:2"].map(|it| Selection::mdbook(it).1.of(text)), [None, None, None]);
    }
}
