//! Parses HTML within limits. A parser's work grows with the square of the nesting, and what reads its tree
//! recurses, so the parser itself is watched and stopped.

use std::cell::Cell;
use std::time::{Duration, Instant};

use dom_query::{Document, NodeData, NodeId};
use html5ever::TokenizerResult;
use html5ever::tokenizer::{BufferQueue, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts};
use html5ever::tree_builder::{Tracer, TreeBuilder, TreeBuilderOpts};

use super::code::MARK;
use crate::convert::error::ConvertError;
use crate::limits;

const CHUNK_BYTES: usize = 4096;
/// Each of a tag's attributes is compared with all before it, and the tag is not seen until it ends.
const MAX_ATTRIBUTES: usize = 1024;
const LONGEST_TAG: Duration = Duration::from_secs(2);
const LARGE_TAG_CHUNKS: usize = 16;
/// Each tag or run of text costs a step for every element that is open around it.
const MAX_STEPS: usize = 64 * limits::HTML_TAGS;
/// The widest marker that a list or a quote puts before each line within it, as in `100. `.
const INDENT_BYTES: usize = 5;

/// The attributes that anything reads, besides `class`.
const KEPT: &[&str] = &[
    "alt",
    "alttext",
    "aria-hidden",
    "checked",
    "colspan",
    "content",
    "data-lang",
    "data-language",
    "data-src",
    "datetime",
    "display",
    "encoding",
    "hidden",
    "href",
    "id",
    "itemprop",
    "lang",
    "name",
    "property",
    "rel",
    "role",
    "rowspan",
    "src",
    "start",
    "style",
    "type",
];

pub fn parse(html: &str) -> Result<Document, ConvertError> {
    let options = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let watch = WorkMeter {
        builder: TreeBuilder::new(Document::default(), options),
        held: Cell::default(),
        opened: Cell::default(),
        steps: Cell::default(),
        emitted: Cell::default(),
        refusal: Cell::default(),
    };
    let (tokenizer, input) = (Tokenizer::new(watch, TokenizerOpts::default()), BufferQueue::default());
    let (mut token_began, mut token_chunks) = (Instant::now(), 0);
    let mut rest = html;
    while !rest.is_empty() {
        let chunk;
        (chunk, rest) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
        input.push_back(chunk.into());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        if let Some(refusal) = tokenizer.sink.refusal.take() {
            return Err(refusal);
        }
        token_chunks += 1;
        if tokenizer.sink.emitted.take() {
            (token_began, token_chunks) = (Instant::now(), 0);
        } else if token_chunks > LARGE_TAG_CHUNKS && token_began.elapsed() > LONGEST_TAG {
            return Err(ConvertError::TooComplex);
        }
    }
    tokenizer.end();
    let WorkMeter { builder, refusal, .. } = tokenizer.sink;
    refusal.take().map_or_else(|| measure(&builder.sink), Err)?;
    Ok(builder.sink)
}

/// Stands between the tokenizer and the tree builder, and counts the work that a page causes.
struct WorkMeter {
    builder: TreeBuilder<NodeId, Document>,
    /// The elements that the builder holds open. One that formats text counts twice.
    held: Cell<usize>,
    opened: Cell<usize>,
    steps: Cell<usize>,
    emitted: Cell<bool>,
    refusal: Cell<Option<ConvertError>>,
}

impl Tracer for WorkMeter {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.held.set(self.held.get() + 1);
    }
}

impl TokenSink for WorkMeter {
    type Handle = NodeId;

    fn process_token(&self, mut token: Token, line: u64) -> TokenSinkResult<NodeId> {
        if self.refusal.get().is_some() || matches!(token, Token::ParseError(_)) {
            return TokenSinkResult::Continue;
        }
        self.emitted.set(true);
        match &mut token {
            Token::CommentToken(_) => return TokenSinkResult::Continue,
            Token::CharacterTokens(text) if text.contains(MARK) => *text = text.replace(MARK, "").into(),
            Token::TagToken(tag) if tag.attrs.len() > MAX_ATTRIBUTES => {
                self.refusal.set(Some(ConvertError::TooComplex));
            }
            Token::TagToken(tag) => tag.attrs.retain(|attribute| {
                let name = &*attribute.name.local;
                (name == "class" || KEPT.contains(&name))
                    && !attribute.value.starts_with("data:")
                    && !attribute.value.contains(MARK)
                    // Markdown numbers a list with nine digits at most.
                    && (name != "start" || attribute.value.len() < 9)
            }),
            _ => {}
        }
        let is_tag = matches!(token, Token::TagToken(_));
        let result = self.builder.process_token(token, line);
        self.builder.sink.errors.borrow_mut().clear();

        // Even text opens elements: each unclosed `<b>` is opened again in every later paragraph.
        let before = self.held.take();
        self.builder.trace_handles(self);
        self.opened.set(self.opened.get() + self.held.get().saturating_sub(before).max(usize::from(is_tag)));
        self.steps.set(self.steps.get() + self.held.get());
        if self.held.get() > 2 * limits::HTML_DEPTH + 4 {
            self.refusal.set(Some(ConvertError::TooDeep));
        } else if self.opened.get() > limits::HTML_TAGS || self.steps.get() > MAX_STEPS {
            self.refusal.set(Some(ConvertError::TooComplex));
        }
        result
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

/// The exact depth, and what the page will grow by: reopened elements repeat their attributes, and nested lists
/// and quotes indent every line.
fn measure(document: &Document) -> Result<(), ConvertError> {
    let mut bytes = 0;
    let mut pending = vec![(document.root(), 0, 0)];
    while let Some((node, depth, indent)) = pending.pop() {
        bytes += indent;
        bytes += node.query_or(0, |node| match &node.data {
            NodeData::Element(element) => element.attrs.iter().map(|attribute| attribute.value.len()).sum(),
            _ => 0,
        });
        if depth > limits::HTML_DEPTH {
            return Err(ConvertError::TooDeep);
        } else if bytes > super::dom::MAX_EXPANDED_BYTES {
            return Err(ConvertError::TooComplex);
        }
        let indents = node.has_name("li") || node.has_name("blockquote");
        let indent = indent + if indents { INDENT_BYTES } else { 0 };
        pending.extend(node.element_children().into_iter().map(|child| (child, depth + 1, indent)));
    }
    Ok(())
}
