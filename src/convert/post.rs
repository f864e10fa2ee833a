//! From a post's file to the Markdown that is served for it, by the format that its kind of site uses.

use url::Url;

use super::error::ConvertError;
use super::text::{self, file_text, is_html_document};
use super::{document, html, markdown_file};
use crate::site::{ENCRYPTED_MARKER, Format, PostFormat};
use crate::upstream::{Fetched, Scope};

/// Raise it when [`linked_page`] may choose otherwise than before.
const LINKED_PAGE_REVISION: u32 = 2;
const TEXT_EXTENSIONS: [&str; 4] = ["md", "markdown", "mdx", "txt"];

/// Starts at 1, and rises with the revision of any converter that the format goes through.
pub const fn post_revision(format: PostFormat) -> u32 {
    match format {
        PostFormat::Published => text::REVISION,
        PostFormat::LinkedPage => text::REVISION + (LINKED_PAGE_REVISION - 1) + (html::REVISION - 1),
        PostFormat::MarkdownFile => text::REVISION + (markdown_file::REVISION - 1) + (document::REVISION - 1),
    }
}

/// A post's body as Markdown. `asked` is its URL before any redirect.
pub fn post_text(
    format: PostFormat,
    scope: &Scope,
    asked: &Url,
    fetched: &Fetched,
) -> Result<String, ConvertError> {
    match format {
        PostFormat::Published => file_text(fetched, false),
        PostFormat::LinkedPage => linked_page(scope, asked, fetched),
        PostFormat::MarkdownFile => match Format::of_path(asked.path()) {
            None | Some(Format::Md) => markdown_file::body(asked, fetched, scope.source().unpublished),
            // It has become a redirect since it was listed, perhaps to a file that is left out.
            Some(_) if fetched.url != *asked => Err(ConvertError::Draft),
            Some(format) => Ok(document::convert(format, scope, fetched)?.markdown),
        },
    }
}

fn linked_page(scope: &Scope, asked: &Url, fetched: &Fetched) -> Result<String, ConvertError> {
    let may_be_html = !has_extension(asked, &TEXT_EXTENSIONS);
    let text = file_text(fetched, may_be_html)?;
    if may_be_html && is_html_page(fetched, &text) {
        html::to_markdown(&text, &scope.public_url(&fetched.url).unwrap_or_else(|| fetched.url.clone()))
    } else if markdown_file::is_locked(&text) {
        // An llms.txt in a source tree links the very files that a folder would serve.
        Ok(ENCRYPTED_MARKER.into())
    } else {
        Ok(text)
    }
}

/// Markdown may start with a tag too, so a page with no `<html>` must also be labelled as one.
fn is_html_page(fetched: &Fetched, text: &str) -> bool {
    let is_labelled = fetched.content_type.as_deref().is_some_and(|label| label.contains("html"))
        || (has_extension(&fetched.url, &["html", "htm"]) && !fetched.is_labelled_markdown());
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
    use crate::site::Kind;
    use crate::upstream::Validators;

    const PAGE: &str = "<!DOCTYPE html><nav>Menu</nav><main><p>See <a href=b>this</a>.</p></main>";

    fn served(kind: Kind, path: &str, label: &str, bytes: &[u8]) -> Result<String, ConvertError> {
        let base: Url = "http://127.0.0.1:4000/copy/".parse().unwrap();
        let url = base.join(path).unwrap();
        let source = Source { origin: "https://a.example/".parse().ok(), ..Source::at(base) };
        let fetched = Fetched {
            url: url.clone(),
            bytes: bytes.to_vec().into(),
            content_type: Some(label.into()),
            validators: Validators::default(),
        };
        post_text(kind.traits().post_format, &Scope::new(source.into()), &url, &fetched)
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
            ("a.html", "text/markdown", tag_first),
            ("a.md", "text/plain", "<b>茶</b>\n\n    <meta charset=gbk>\n"),
        ] {
            assert_eq!(served(Kind::LlmsTxt, path, label, text.as_bytes()).unwrap(), text, "{path} {label}");
        }
    }

    #[test]
    fn a_page_in_place_of_markdown_is_a_catch_all() {
        for kind in [Kind::Pdc, Kind::LlmsTxt, Kind::Feed] {
            assert_eq!(served(kind, "a.md", "text/html", PAGE.as_bytes()), Err(ConvertError::CatchAll));
        }
    }

    #[test]
    fn the_declared_charset_is_read_and_binary_is_refused() {
        let text = served(Kind::Feed, "a.html", "text/html; charset=gbk", b"<p>\xb2\xe8</p>");
        assert_eq!(text.unwrap(), "茶\n");
        let image = served(Kind::LlmsTxt, "a", "image/png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
        assert_eq!(image, Err(ConvertError::NotText));
    }

    #[test]
    fn a_page_may_declare_its_own_encoding() {
        let page = |label, head: &str, word: &[u8]| {
            served(Kind::Feed, "a.html", label, &[head.as_bytes(), b"<p>", word].concat()).unwrap()
        };
        for head in [
            "<!doctype html><!-- <meta charset=koi8-r> --><meta charset=none><META CHARSET='GB2312'>",
            "<script>let a</script><meta http-equiv=Content-Type content='text/html; charset=gbk'>",
            "<?xml version='1.0' encoding='gbk'?><html>",
        ] {
            assert_eq!(page("text/html", head, b"\xb2\xe8"), "茶\n", "{head}");
        }
        for (label, head) in [
            ("text/html; charset=utf-8", "<meta charset=gbk>"),
            ("text/html", "\u{feff}<meta charset=gbk>"),
            ("text/html", "<meta charset=utf-16>"),
        ] {
            assert_eq!(page(label, head, "茶".as_bytes()), "茶\n", "{head}");
        }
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
