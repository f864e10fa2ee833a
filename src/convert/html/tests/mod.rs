mod code;
mod content;
mod hostile;
mod marks;
mod real;

use super::*;
use crate::limits;

fn address() -> Url {
    "https://a.example/docs/page/".parse().unwrap()
}

fn page(html: &str) -> String {
    to_markdown(html, &address()).unwrap()
}

fn fragment(html: &str) -> String {
    fragment_to_markdown(html, &address()).unwrap()
}

/// The code blocks that a Markdown reader finds.
fn code_blocks(markdown: &str) -> Vec<String> {
    use pulldown_cmark::{Event, Parser, Tag};
    let mut events = Parser::new(markdown);
    let mut blocks = Vec::new();
    while events.any(|event| matches!(event, Event::Start(Tag::CodeBlock(_)))) {
        let text = |event| if let Event::Text(text) = event { Some(text.to_string()) } else { None };
        blocks.push(events.by_ref().map_while(text).collect());
    }
    blocks
}
