//! Somebody else's Markdown as HTML that loads nothing and runs nothing. No I/O.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Tag, TagEnd, TextMergeStream, html};

use crate::markdown::{Section, outline, shown_events};

/// A table of contents helps between these lengths.
const CONTENTS_ENTRIES: std::ops::RangeInclusive<usize> = 3..=100;

pub struct Prose {
    pub html: String,
    /// The anchor of an opening heading that only repeats the title, and so is left out.
    pub title_anchor: Option<String>,
    pub contents: Vec<Section>,
}

/// `resolve` turns a link as written into a safe address, or refuses it.
pub fn render(markdown: &str, title: &str, resolve: impl Fn(&str) -> Option<String>) -> Prose {
    let mut sections = outline(markdown);
    let mut events = TextMergeStream::new(shown_events(markdown).map(|(event, _)| event)).peekable();
    let opens_with_title = matches!(events.peek(), Some(Event::Start(Tag::Heading { .. })))
        && sections.first().is_some_and(|first| first.heading == title);
    let title_anchor = opens_with_title.then(|| {
        events.find(|event| matches!(event, Event::End(TagEnd::Heading(_))));
        sections.remove(0).anchor
    });

    let mut writer = Writer { resolve, sections: sections.iter(), links: Vec::new(), block: String::new() };
    let mut html = String::new();
    html::push_html(&mut html, events.flat_map(|event| writer.rewrite(event)));
    // The content security policy forbids inline styles. Text cannot hold these, as its `<` is escaped.
    for cell in ["th", "td"] {
        html = html.replace(&format!("<{cell} style=\"text-align: "), &format!("<{cell} class=\""));
    }

    sections.retain(|section| section.level <= 3);
    if !CONTENTS_ENTRIES.contains(&sections.len()) {
        sections.clear();
    }
    Prose { html, title_anchor, contents: sections }
}

struct Writer<'s, R> {
    resolve: R,
    sections: std::slice::Iter<'s, Section>,
    /// For each open link or image, whether it was written as a link.
    links: Vec<bool>,
    /// The block of raw HTML being read.
    block: String,
}

impl<R: Fn(&str) -> Option<String>> Writer<'_, R> {
    fn rewrite<'a>(&mut self, event: Event<'a>) -> Vec<Event<'a>> {
        match event {
            Event::Start(Tag::HtmlBlock) => Vec::new(),
            Event::Html(line) => {
                self.block.push_str(&line);
                Vec::new()
            }
            Event::End(TagEnd::HtmlBlock) => match std::mem::take(&mut self.block) {
                block if is_comment(&block) => Vec::new(),
                block => vec![
                    Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
                    Event::Text(block.into()),
                    Event::End(TagEnd::CodeBlock),
                ],
            },
            Event::InlineHtml(tag) if is_comment(&tag) => Vec::new(),
            Event::InlineHtml(tag) => vec![Event::Text(tag)],

            Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => self.open_link(None).collect(),
            Event::Start(Tag::Link { dest_url, .. }) => self.open_link(Some(&dest_url)).collect(),
            Event::End(TagEnd::Link) => self.close_link().collect(),
            Event::Start(Tag::Image { dest_url, .. }) => self
                .open_link(Some(&dest_url))
                .chain([Event::InlineHtml("<span class=\"image\">".into())])
                .collect(),
            Event::End(TagEnd::Image) => {
                [Event::InlineHtml("</span>".into())].into_iter().chain(self.close_link()).collect()
            }

            // The page's own title is its only first-level heading.
            Event::Start(Tag::Heading { level, classes, attrs, .. }) => {
                let id = self.sections.next().map(|section| section.anchor.clone().into());
                vec![Event::Start(Tag::Heading { level: level.max(HeadingLevel::H2), id, classes, attrs })]
            }
            Event::End(TagEnd::Heading(level)) => {
                vec![Event::End(TagEnd::Heading(level.max(HeadingLevel::H2)))]
            }
            other => vec![other],
        }
    }

    fn open_link<'a>(&mut self, written: Option<&str>) -> std::option::IntoIter<Event<'a>> {
        // Links cannot nest, and the outer one is what the author meant to be followed.
        let address = written.filter(|_| self.links.is_empty()).and_then(&self.resolve);
        self.links.push(address.is_some());
        let link = |address: String| Tag::Link {
            link_type: LinkType::Inline,
            dest_url: address.into(),
            title: "".into(),
            id: "".into(),
        };
        address.map(link).map(Event::Start).into_iter()
    }

    fn close_link<'a>(&mut self) -> std::option::IntoIter<Event<'a>> {
        (self.links.pop() == Some(true)).then_some(Event::End(TagEnd::Link)).into_iter()
    }
}

fn is_comment(html: &str) -> bool {
    html.trim()
        .strip_prefix("<!--")
        .and_then(|rest| rest.split_once("-->"))
        .is_some_and(|(_, rest)| rest.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::web::links::outside;

    fn prose(markdown: &str) -> Prose {
        render(markdown, "Title", |written| outside(written.parse().ok()?))
    }

    #[test]
    fn raw_html_is_shown_as_text_and_comments_not_at_all() {
        assert_eq!(
            prose("<!--\nmore -->\n\n<script>\nx()</script>\n\nA <b>b</b><!-- c -->").html,
            "<pre><code>&lt;script&gt;\nx()&lt;/script&gt;\n</code></pre>\n<p>A &lt;b&gt;b&lt;/b&gt;</p>\n"
        );
        assert!(prose("<!-- a --> kept <!-- b -->").html.contains("kept"));
    }

    #[test]
    fn a_refused_link_keeps_its_words() {
        let markdown = "[a](javascript:x) [b](data:text/html,x) <c@d.example> [e](https://u:p@e.example)";
        assert_eq!(prose(markdown).html, "<p>a b c@d.example <a href=\"https://e.example/\">e</a></p>\n");
    }

    #[test]
    fn an_image_becomes_a_link() {
        assert_eq!(
            prose("![a](https://a.example/a.png) [![b](https://a.example/b.png)](https://b.example)").html,
            "<p><a href=\"https://a.example/a.png\"><span class=\"image\">a</span></a> \
             <a href=\"https://b.example/\"><span class=\"image\">b</span></a></p>\n"
        );
    }

    #[test]
    fn headings_have_the_anchors_that_search_gives() {
        let prose = prose("---\ntitle: x\n---\n# Title\n# 评价\n## 评价\n### Long {#short}");
        assert_eq!(prose.title_anchor.as_deref(), Some("title"));
        assert_eq!(
            prose.html,
            "<h2 id=\"评价\">评价</h2>\n<h2 id=\"评价-1\">评价</h2>\n<h3 id=\"short\">Long</h3>\n"
        );
        assert_eq!(prose.contents.len(), 3);
    }

    #[test]
    fn columns_are_aligned_without_inline_styles() {
        let html = prose("| a |\n| -: |\n| 1 |").html;
        assert!(
            html.contains("<th class=\"right\">a</th>") && html.contains("<td class=\"right\">1</td>"),
            "{html}"
        );
    }

    const PIECES: &str = "(<script>|<img src=x onerror=y>|<!--|-->|<div>|\\[|!\\[|\\]\\(|\\)|javascript:x|https://a.example/|\
        \"|'| onclick=z|```|\n|\n\n|\n# |\\{#|\\}|\\|a\\|\n\\|:-\\|\n|- \\[x\\] |> |<|>|\\PC){0,30}";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_browser_finds_only_harmless_markup(markdown in PIECES) {
            let elements = "p a span em strong del code pre br hr blockquote ul ol li input h2 h3 h4 h5 h6 \
                table thead tbody tr th td";
            let page = dom_query::Document::from(format!("<body>{}", prose(&markdown).html));
            for node in page.select("body *").nodes() {
                let name = node.node_name().unwrap();
                prop_assert!(elements.split(' ').any(|known| known == &*name), "<{name}>");
                for attribute in node.attrs() {
                    let is_harmless = match &*attribute.name.local {
                        "href" => attribute.value.starts_with("http"),
                        other => ["id", "class", "start", "type", "disabled", "checked"].contains(&other),
                    };
                    prop_assert!(is_harmless, "{attribute:?}");
                }
            }
        }
    }
}
