//! The syntax of llms.txt: a title, a summary, and entries that each start with a link.

use std::sync::Arc;

use pulldown_cmark::{Event, HeadingLevel, Tag, TagEnd};

use crate::text::one_line;
use crate::{limits, markdown};

const SEPARATORS: [char; 6] = [':', '：', '-', '–', '—', '|'];

#[derive(Debug, Default, PartialEq)]
pub struct List {
    pub title: String,
    pub description: String,
    pub entries: Vec<ListItem>,
    pub headings: usize,
    pub first_level_headings: usize,
    /// About how much of the file the entries make up.
    pub entry_bytes: usize,
}

#[derive(Debug, PartialEq)]
pub struct ListItem {
    pub title: String,
    /// As written; never empty, and never only a fragment.
    pub link: String,
    pub description: String,
    /// The headings above it, outermost first, without the file's title.
    pub headings: Vec<Arc<str>>,
}

pub fn parse(text: &str) -> List {
    let mut reader = ListReader::default();
    // Markdown takes no other space after a `#` or a bullet, and editors and input methods type these.
    let text = text.replace(['\u{a0}', '\u{3000}'], " ");
    for (event, _) in markdown::events(&text) {
        reader.read(event);
        // Enough to be refused as too many.
        if reader.list.entries.len() > 2 * limits::POSTS_PER_SITE {
            break;
        }
    }
    reader.end_line();
    let ListReader { mut list, summary, first_paragraph, .. } = reader;
    list.description = summary.or(first_paragraph).unwrap_or_default();
    list
}

/// Whether the text breaks off inside an entry's link.
pub fn is_cut_short(text: &str) -> bool {
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    let Some(entry) = last_line.trim_start_matches([' ', '-', '*']).strip_prefix('[') else { return false };
    entry.split_once("](").map_or_else(|| !entry.contains(']'), |(_, link)| !link.contains(')'))
}

#[derive(Clone, Copy, PartialEq)]
enum OpenBlock {
    Heading(HeadingLevel),
    Item,
    Paragraph,
}

/// The text of one block, split around the link that it starts with.
struct Line {
    block: OpenBlock,
    text: String,
    link: Option<String>,
    /// Where in `text` the link's own text ends.
    title_end: Option<usize>,
    /// Set after a line break in a paragraph, until more text follows.
    at_line_start: bool,
}

impl Line {
    fn new(block: OpenBlock) -> Self {
        Self { block, text: String::new(), link: None, title_end: None, at_line_start: false }
    }

    /// The title, the link and what follows them.
    fn parts(&self) -> Option<(&str, &str, &str)> {
        if let Some(link) = &self.link {
            let (title, rest) = self.text.split_at(self.title_end?);
            return Some((title, link, rest));
        }
        let text = self.text.trim_start();
        if text.starts_with("https://") || text.starts_with("http://") {
            let word = text.split_whitespace().next()?.trim_end_matches([':', '：', ',']);
            return Some(("", word, &text[word.len()..]));
        }
        // Generators escape nothing, and a space in the URL or a lone `]` is no link to Markdown.
        let (title, rest) = text.strip_prefix('[')?.split_once("](")?;
        let mut depth = 1;
        let end = rest.find(|c| {
            depth += i64::from(c == '(') - i64::from(c == ')');
            depth == 0
        })?;
        Some((title, &rest[..end], &rest[end + 1..]))
    }
}

#[derive(Default)]
struct ListReader {
    list: List,
    line: Option<Line>,
    above: Vec<(HeadingLevel, Arc<str>)>,
    in_quote: bool,
    summary: Option<String>,
    first_paragraph: Option<String>,
}

impl ListReader {
    fn read(&mut self, event: Event<'_>) {
        let in_item = self.line.as_ref().is_some_and(|line| line.block == OpenBlock::Item);
        match event {
            Event::Start(Tag::Item) => self.start(OpenBlock::Item),
            Event::Start(Tag::Heading { level, .. }) if !in_item => self.start(OpenBlock::Heading(level)),
            Event::Start(Tag::Paragraph | Tag::TableRow) if !in_item => self.start(OpenBlock::Paragraph),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::TableRow) if !in_item => {
                self.end_line()
            }
            Event::End(TagEnd::Item) => self.end_line(),
            Event::Start(Tag::BlockQuote(_)) => self.in_quote = true,
            Event::End(TagEnd::BlockQuote(_)) => self.in_quote = false,
            Event::Start(Tag::Link { dest_url, .. }) => self.open_link(&dest_url),
            event => {
                let Some(line) = &mut self.line else { return };
                match event {
                    Event::End(TagEnd::Link) if line.link.is_some() => {
                        line.title_end.get_or_insert(line.text.len());
                    }
                    Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => {
                        line.text.push_str(&text);
                        line.at_line_start = false;
                    }
                    Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph) => {
                        line.text.push(' ');
                        line.at_line_start = line.block == OpenBlock::Paragraph;
                    }
                    Event::End(TagEnd::TableCell) => line.text.push_str(" | "),
                    _ => {}
                }
            }
        }
    }

    fn start(&mut self, block: OpenBlock) {
        self.end_line();
        self.line = Some(Line::new(block));
    }

    fn open_link(&mut self, link: &str) {
        // Entries without bullets run together into one paragraph.
        if self.line.as_ref().is_some_and(|line| line.at_line_start) && !self.in_quote {
            self.start(OpenBlock::Paragraph);
        }
        let Some(line) = self.line.as_mut().filter(|line| line.link.is_none()) else { return };
        if !line.text.contains(char::is_alphanumeric) {
            // An icon or a dash before the link.
            line.text.clear();
        } else if line.text.starts_with('[') && !line.text.contains(']') {
            // A lone `[` in the title makes Markdown start the link late.
            line.text = format!("{}[", &line.text[1..]);
        } else {
            return;
        }
        line.link = Some(link.to_owned());
    }

    fn end_line(&mut self) {
        let Some(line) = self.line.take() else { return };
        let is_title =
            line.block == OpenBlock::Heading(HeadingLevel::H1) && self.list.first_level_headings == 0;
        if let OpenBlock::Heading(level) = line.block {
            self.list.headings += 1;
            self.list.first_level_headings += usize::from(level == HeadingLevel::H1);
            self.above.retain(|(outer, _)| *outer < level);
        }
        let is_entry = !is_title && self.add_entry(&line);
        let text = || one_line(&line.text, limits::DESCRIPTION_CHARS);
        match line.block {
            // What came before the title was a banner.
            OpenBlock::Heading(_) if is_title && self.list.entries.is_empty() => {
                (self.list.title, self.summary, self.first_paragraph) = (text(), None, None);
            }
            OpenBlock::Heading(level) if !is_entry => {
                self.above.push((level, one_line(&line.text, 100).into()))
            }
            OpenBlock::Paragraph if !is_entry && self.above.is_empty() && self.list.entries.is_empty() => {
                if self.in_quote { &mut self.summary } else { &mut self.first_paragraph }
                    .get_or_insert_with(text);
            }
            _ => {}
        }
    }

    fn add_entry(&mut self, line: &Line) -> bool {
        let Some((title, link, rest)) = line.parts() else { return false };
        let (link, rest) = (link.trim(), rest.trim());
        let is_sentence =
            line.block == OpenBlock::Paragraph && !rest.is_empty() && !rest.starts_with(SEPARATORS);
        if link.is_empty() || link.starts_with('#') || is_sentence {
            return false;
        }
        self.list.entry_bytes += line.text.len() + link.len();
        let description = rest.strip_prefix("--").or_else(|| rest.strip_prefix(SEPARATORS)).unwrap_or(rest);
        self.list.entries.push(ListItem {
            title: one_line(title, limits::TITLE_CHARS),
            link: link.to_owned(),
            description: one_line(description.trim_end_matches('|'), limits::DESCRIPTION_CHARS),
            headings: self.above.iter().map(|(_, heading)| heading.clone()).collect(),
        });
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(text: &str) -> Vec<String> {
        let line = |entry: &ListItem| format!("{} <{}> {}", entry.title, entry.link, entry.description);
        parse(text).entries.iter().map(|entry| line(entry).trim().to_owned()).collect()
    }

    #[test]
    fn an_entry_is_read_however_it_is_typed() {
        for (text, expected) in [
            ("- [A](a.md): About a", "A <a.md> About a"),
            ("* [A](a.md)", "A <a.md>"),
            ("1. [A](a.md) - About a", "A <a.md> About a"),
            ("- [A](a.md) — About a", "A <a.md> About a"),
            ("- [茶](a.md)：关于", "茶 <a.md> 关于"),
            ("- 📘 **[`A`](a.md \"tip\")**: About *a*", "A <a.md> About a"),
            ("- [[Beta] f(x) for Vec<T>](a_(b).md): c", "[Beta] f(x) for Vec<T> <a_(b).md> c"),
            ("- [Range [0, 1)](a.md): c", "Range [0, 1) <a.md> c"),
            ("- [Range (0, 1]](a.md): c", "Range (0, 1] <a.md> c"),
            ("- [A](my notes (old).md): c", "A <my notes (old).md> c"),
            ("- [Q&amp;A](a?x=1&amp;y=2): it&#39;s&nbsp;here", "Q&A <a?x=1&y=2> it's here"),
            ("- [A long\n  title](a.md):\n  one\ntwo\n\n  three", "A long title <a.md> one two three"),
            ("- https://a.example/a.md: About a", "<https://a.example/a.md> About a"),
            ("- [A][a]\n\n[a]: a.md", "A <a.md>"),
            ("## [A](a.md)", "A <a.md>"),
            ("| Page | What |\n|-|-|\n| [A](a.md) | About a |", "A <a.md> About a"),
        ] {
            assert_eq!(entries(text), [expected], "{text}");
        }
    }

    #[test]
    fn only_a_leading_link_is_an_entry() {
        let text = "[Tea](tea.md) is a drink.\n\n- plain\n- See [B](b.md)\n- [Empty]()\n- [Top](#top)\n\
            - [A](a.md): like [C](c.md) and\n  [D](d.md)\n  - [Child](e.md)\n\n```\n- [Code](f.md)\n```";
        assert_eq!(entries(text), ["A <a.md> like C and D", "Child <e.md>"]);
    }

    #[test]
    fn entries_need_no_bullets() {
        assert_eq!(entries("Pages:\n[A](a.md): one\nmore\n[B](b.md)"), ["A <a.md> one more", "B <b.md>"]);
    }

    #[test]
    fn any_space_may_follow_a_marker() {
        assert_eq!(parse("#\u{a0}T\n##\u{3000}H\n-\u{a0}[A](a.md)"), parse("# T\n## H\n- [A](a.md)"));
    }

    #[test]
    fn headings_nest() {
        let list = parse("# T\n- [0](0)\n## A\n### B\n- [1](1)\n## C\n- [2](2)\n# D\n- [3](3)");
        let paths: Vec<_> = list.entries.iter().map(|entry| entry.headings.join("/")).collect();
        assert_eq!(paths, ["", "A/B", "C", "D"]);
    }

    #[test]
    fn the_title_may_follow_a_banner_or_be_missing() {
        for banner in
            ["", "\u{feff}", "Generated file\n---\n", "> Do not edit\n\n", "<!-- x -->\n", "---\na: b\n---\n"]
        {
            let list = parse(&format!(
                "{banner}# Tea\r\n\r\nIntro\r\n\r\n> All about\r\n> tea\r\n\r\n- [A](a.md)\r\n"
            ));
            assert_eq!((&*list.title, &*list.description), ("Tea", "All about tea"), "{banner}");
            assert!(list.entries[0].headings.is_empty(), "{banner}");
        }
        let list = parse("Notes on tea\n\n## Docs\n- [A](a.md)");
        assert_eq!((&*list.title, &*list.description, list.entries.len()), ("", "Notes on tea", 1));
    }
}
