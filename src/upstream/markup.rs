//! What a file's markup says in the place of a header: its encoding, and that it has moved.

use std::cell::{Cell, RefCell};

use dom_query::Document;
use encoding_rs::Encoding;
use html5ever::TokenizerResult;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer};
use html5ever::tree_builder::TreeBuilder;
use quick_xml::events::Event;

/// How far into a file its encoding is looked for. The HTML standard asks for 1,024 bytes.
pub const DECLARATION_BYTES: usize = 8 * 1024;
/// How far into a page a refresh is looked for.
pub const REFRESH_BYTES: usize = 32 * 1024;
/// A page that stays longer than this is meant to be read.
const LONGEST_DELAY_SECONDS: u32 = 10;
/// Enough to say that a page has moved, and where to.
const NOTICE_CHARS: usize = 300;

/// Judged by content, since static hosts label files carelessly.
pub fn is_html_document(text: &str) -> bool {
    let mut rest = text.trim_start();
    let past = |rest: &'_ str, open, close| {
        rest.strip_prefix(open)?.find(close).map(|at| at + str::len(open) + str::len(close))
    };
    while let Some(end) = past(rest, "<!--", "-->").or_else(|| past(rest, "<?xml", "?>")) {
        rest = rest[end..].trim_start();
    }
    ["<!doctype html", "<html", "<head", "<body"].into_iter().any(|tag| {
        rest.split_at_checked(tag.len()).is_some_and(|(head, tail)| {
            head.eq_ignore_ascii_case(tag) && tail.starts_with(|c: char| c == '>' || c.is_whitespace())
        })
    })
}

pub fn xml_encoding(start: &str) -> Option<&'static Encoding> {
    match quick_xml::Reader::from_str(start.trim_start()).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    }
}

/// The parser stops at each `<meta>` that names one.
pub fn html_encoding(start: &str) -> Option<&'static Encoding> {
    let parser = Tokenizer::new(TreeBuilder::new(Document::default(), <_>::default()), <_>::default());
    let input = BufferQueue::default();
    input.push_back(start.into());
    loop {
        match parser.feed(&input) {
            TokenizerResult::Done => return None,
            TokenizerResult::Script(_) => {}
            TokenizerResult::EncodingIndicator(label) => {
                if let Some(encoding) = Encoding::for_label(label.as_bytes()) {
                    return Some(encoding);
                }
            }
        }
    }
}

/// The link, as written, that `<meta http-equiv=refresh>` sends a reader on to before they could read the page.
pub fn refresh_link(start: &str) -> Option<String> {
    if !start.as_bytes().windows(7).any(|word| word.eq_ignore_ascii_case(b"refresh")) {
        return None;
    }
    let (tokenizer, input) =
        (Tokenizer::new(RefreshFinder::default(), <_>::default()), BufferQueue::default());
    input.push_back(start.into());
    let _ = tokenizer.feed(&input);
    let RefreshFinder { found, text_chars, .. } = tokenizer.sink;
    let (content, is_in_noscript) = found.into_inner()?;
    // An article may send away only those who run no scripts. A stub has a script do the same for the rest.
    if is_in_noscript && text_chars.get() > NOTICE_CHARS {
        return None;
    }
    link_in(&content).map(str::to_owned)
}

/// Reads `0; url=LINK`, where the label and quotes around the link are optional.
fn link_in(content: &str) -> Option<&str> {
    let (delay, rest) = content.trim().split_once([';', ',', ' '])?;
    let rest = rest.trim_start_matches([';', ',', ' ']);
    let labelled = rest.split_once('=').filter(|(label, _)| label.trim().eq_ignore_ascii_case("url"));
    let link = labelled.map_or(rest, |(_, link)| link).trim();
    let quoted = ['\'', '"'].into_iter().find_map(|quote| link.strip_prefix(quote)?.split(quote).next());
    let link = quoted.unwrap_or(link).split('#').next()?;
    let seconds: u32 = delay.split('.').next()?.parse().ok()?;
    (seconds <= LONGEST_DELAY_SECONDS && !link.is_empty()).then_some(link)
}

#[derive(Default)]
struct RefreshFinder {
    /// The first refresh's `content`, and whether it was in a `<noscript>`.
    found: RefCell<Option<(String, bool)>>,
    is_in_noscript: Cell<bool>,
    is_in_unseen_text: Cell<bool>,
    text_chars: Cell<usize>,
}

impl RefreshFinder {
    fn read(&self, tag: &Tag) -> TokenSinkResult<()> {
        let opens = tag.kind == TagKind::StartTag;
        let value = |name| tag.attrs.iter().find(|it| &*it.name.local == name).map(|it| it.value.trim());
        self.is_in_unseen_text.set(false);
        match &*tag.name {
            "noscript" => self.is_in_noscript.set(opens),
            "script" | "style" | "title" | "textarea" | "template" | "xmp" if opens => {
                self.is_in_unseen_text.set(true);
                return TokenSinkResult::RawData(RawKind::Rawtext);
            }
            "meta" if value("http-equiv").is_some_and(|name| name.eq_ignore_ascii_case("refresh")) => {
                let content = value("content").unwrap_or_default();
                self.found.borrow_mut().get_or_insert((content.into(), self.is_in_noscript.get()));
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

impl TokenSink for RefreshFinder {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        match token {
            Token::TagToken(tag) => return self.read(&tag),
            Token::CharacterTokens(text) if !self.is_in_unseen_text.get() => {
                self.text_chars.update(|chars| chars + text.trim().chars().count());
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meta(content: &str) -> String {
        format!("<META HTTP-EQUIV=Refresh content=\"{content}\">")
    }

    #[test]
    fn a_refresh_is_read_however_it_is_spelled() {
        for content in ["0; url=/a?b=c", "0;URL='/a?b=c'", " 3 , Url = /a?b=c#d", "0.5;/a?b=c", "0 /a?b=c"] {
            assert_eq!(refresh_link(&meta(content)).as_deref(), Some("/a?b=c"), "{content}");
        }
        let stub = format!("<script>{}</script><noscript>{}</noscript>Moved", "x".repeat(999), meta("0;a"));
        assert_eq!(refresh_link(&stub).as_deref(), Some("a"));
    }

    #[test]
    fn a_page_that_is_meant_to_be_read_has_not_moved() {
        let refresh = meta("0; url=/a");
        for html in [
            meta("5"),
            meta("0; url=#top"),
            meta("600; url=/"),
            format!("<!-- {refresh} -->"),
            format!("<script>write('{refresh}')</script>"),
            format!("<noscript>{refresh}</noscript><p>{}", "word ".repeat(100)),
        ] {
            assert_eq!(refresh_link(&html), None, "{html}");
        }
    }
}
