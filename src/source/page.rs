//! From a fetched page to what is served for it. These can be slow: run them off the I/O threads.

use url::Url;

use super::{folder, html};
use crate::limits;
use crate::site::{ENCRYPTED_MARKER, Kind};
use crate::upstream::{Fetched, Scope};

const TEXT_EXTENSIONS: [&str; 4] = ["md", "markdown", "mdx", "txt"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PageError {
    /// A host's catch-all or error page. It never replaces a good copy.
    #[error("the site answered with an HTML page instead of the file")]
    CatchAll,
    #[error("the site answered with something that is not text")]
    NotText,
    #[error("the page has no text of its own; it may need JavaScript to show any")]
    NoContent,
    #[error("the page is nested deeper than the limit of {} HTML elements", limits::HTML_DEPTH)]
    TooDeep,
    #[error(
        "the page's markup is past the limit of {} HTML tags, or would take as much work",
        limits::HTML_TAGS
    )]
    TooComplex,
    /// The file has become a draft since it was listed.
    #[error("the post is no longer published")]
    Draft,
}

/// A post's body as Markdown.
pub fn post_text(kind: Kind, scope: &Scope, asked: &Url, fetched: &Fetched) -> Result<String, PageError> {
    if kind == Kind::Markdown {
        return folder::body(scope, asked, fetched);
    }
    let text = file_text(fetched, kind != Kind::Pdc && !has_extension(asked, &TEXT_EXTENSIONS))?;
    if kind == Kind::Pdc {
        Ok(text)
    } else if !has_extension(asked, &TEXT_EXTENSIONS) && is_html_page(fetched, &text) {
        html::to_markdown(&text, &scope.public_url(&fetched.url).unwrap_or_else(|| fetched.url.clone()))
    } else if folder::is_locked(&text) {
        // An llms.txt in a source tree links the very files that a folder would serve.
        Ok(ENCRYPTED_MARKER.into())
    } else {
        Ok(text)
    }
}

/// A text file as published.
pub fn file_text(fetched: &Fetched, may_be_html: bool) -> Result<String, PageError> {
    let text = fetched.text();
    let damaged = text.chars().filter(|&c| c == '\0' || c == char::REPLACEMENT_CHARACTER).count();
    if damaged * 20 > text.len() {
        return Err(PageError::NotText);
    }
    if !may_be_html && is_html_document(&text) {
        return Err(PageError::CatchAll);
    }
    Ok(text.into_owned())
}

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

/// Markdown may start with a tag too, so a page with no `<html>` must also be labelled as one.
fn is_html_page(fetched: &Fetched, text: &str) -> bool {
    let is_labelled = fetched.content_type.as_deref().is_some_and(|label| label.contains("html"))
        || has_extension(&fetched.url, &["html", "htm"]);
    let has_markup = || text.trim_start().starts_with('<') || text.contains("</html>");
    is_html_document(text) || (is_labelled && !has_extension(&fetched.url, &TEXT_EXTENSIONS) && has_markup())
}

fn has_extension(url: &Url, extensions: &[&str]) -> bool {
    let extension = url.path().rsplit_once('.').map_or("", |(_, extension)| extension);
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Source;
    use crate::upstream::Validators;

    const PAGE: &str = "<!DOCTYPE html><nav>Menu</nav><main><p>See <a href=b>this</a>.</p></main>";

    fn served(kind: Kind, path: &str, label: &str, bytes: &[u8]) -> Result<String, PageError> {
        let base: Url = "http://127.0.0.1:4000/copy/".parse().unwrap();
        let url = base.join(path).unwrap();
        let source = Source { origin: "https://a.example/".parse().ok(), ..Source::at(base) };
        let fetched = Fetched {
            url: url.clone(),
            bytes: bytes.to_vec().into(),
            content_type: Some(label.into()),
            validators: Validators::default(),
        };
        post_text(kind, &Scope::new(source.into()), &url, &fetched)
    }

    #[test]
    fn a_page_is_converted_whatever_its_label_and_links_to_the_origin() {
        for (label, start) in [("text/html", ""), ("text/plain", "\u{feff}\n<!-- built today -->")] {
            let text = served(Kind::LlmsTxt, "docs/a", label, format!("{start}{PAGE}").as_bytes());
            assert_eq!(text.unwrap(), "See [this](https://a.example/docs/b).\n");
        }
    }

    #[test]
    fn markdown_is_never_converted() {
        let markdown = "---\r\ntitle: A\r\n---\r\n*  a_b <b>c</b>\r\n";
        let tag_first = "<header>A</header>\n\n*  a_b\n";
        for (path, label, text) in [
            ("a.md", "text/html", markdown),
            ("a.MD", "text/html", tag_first),
            ("a", "text/html", markdown),
            ("a", "text/markdown", tag_first),
        ] {
            assert_eq!(served(Kind::LlmsTxt, path, label, text.as_bytes()).unwrap(), text, "{path} {label}");
        }
    }

    #[test]
    fn a_page_in_place_of_markdown_is_a_catch_all() {
        for kind in [Kind::Pdc, Kind::LlmsTxt, Kind::Feed] {
            assert_eq!(served(kind, "a.md", "text/html", PAGE.as_bytes()), Err(PageError::CatchAll));
        }
    }

    #[test]
    fn the_declared_charset_is_read_and_binary_is_refused() {
        let text = served(Kind::Feed, "a.html", "text/html; charset=gbk", b"<p>\xb2\xe8</p>");
        assert_eq!(text.unwrap(), "茶\n");
        let image = served(Kind::LlmsTxt, "a", "image/png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
        assert_eq!(image, Err(PageError::NotText));
    }

    #[test]
    fn a_source_file_with_a_password_is_locked_however_it_was_listed() {
        for kind in [Kind::Markdown, Kind::LlmsTxt, Kind::Feed] {
            let text =
                served(kind, "a.md", "text/markdown", b"---\r\ndraft: true\r\npassword: x\r\n---\r\nSecret");
            assert_eq!(text.unwrap(), ENCRYPTED_MARKER);
        }
    }
}
