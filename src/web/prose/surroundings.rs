//! Follows a text's events, to tell whether its words stand in code or in a link.

use pulldown_cmark::{Event, Tag, TagEnd};

use crate::markdown::{HtmlPiece, html_pieces};

#[derive(Default)]
pub struct Surroundings {
    code: Option<Opened>,
    link: Option<Opened>,
}

/// A tag in the midst of a line may be only spoken of, so it counts no further than its block.
#[derive(PartialEq, Eq)]
enum Opened {
    InLine,
    AsBlock,
}

impl Surroundings {
    pub fn is_code(&self) -> bool {
        self.code.is_some()
    }

    pub fn is_link(&self) -> bool {
        self.link.is_some()
    }

    pub fn pass(&mut self, event: &Event<'_>) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => self.code = Some(Opened::AsBlock),
            Event::End(TagEnd::CodeBlock) => self.code = None,
            Event::Start(Tag::Link { .. }) => self.link = Some(Opened::InLine),
            Event::End(TagEnd::Link) => self.link = None,
            Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::Heading(_) | TagEnd::TableCell) => {
                for open in [&mut self.code, &mut self.link] {
                    open.take_if(|opened| *opened == Opened::InLine);
                }
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                for piece in html_pieces(html) {
                    let HtmlPiece::Tag(tag) = piece else { continue };
                    let open = match tag.name.to_ascii_lowercase().as_str() {
                        _ if tag.closes_itself => continue,
                        "code" | "kbd" | "pre" | "samp" | "tt" => &mut self.code,
                        "a" | "link" if tag.is_closing => &mut self.link,
                        _ if tag.name != "link" && tag.address("href").is_some() => &mut self.link,
                        _ => continue,
                    };
                    let opened =
                        if matches!(event, Event::Html(_)) { Opened::AsBlock } else { Opened::InLine };
                    *open = (!tag.is_closing).then_some(opened);
                }
            }
            _ => {}
        }
    }
}
