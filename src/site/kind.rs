//! The kinds of site, and all that differs between them once their posts are listed.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const PDC_INDEX: &str = "api/index.json";
pub const LLMS_TXT: &str = "llms.txt";

/// How a site's posts are listed. Where its files come from is its `Hosting`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Pdc,
    LlmsTxt,
    Feed,
    Pages,
    Markdown,
}

/// What a kind of site can do. Code asks these, and never compares kinds, so a new kind has to answer them all.
pub struct Traits {
    /// As the config and JSON spell it.
    pub name: &'static str,
    /// For people.
    pub label: &'static str,
    /// Its `api/posts/` is real, and it may publish other files besides. Elsewhere that path is the gateway's own.
    pub has_api: bool,
    /// A listed post stays one although its text is not found.
    pub keeps_dead_posts: bool,
    /// Its posts may lie anywhere on its host, not only under its base.
    pub spans_host: bool,
    /// Its listing shows only the newest posts, so older ones are kept from the listings before.
    pub keeps_old_posts: bool,
    /// Its posts are found by walking its files, which the web does not allow. No file lists them, so none is
    /// polled, and it is scanned at every refresh.
    pub is_scanned: bool,
    /// The file under its base that lists its posts, where that has a fixed name.
    pub listing_file: Option<&'static str>,
    pub post_format: PostFormat,
    pub crawled: Crawled,
    /// Its posts' categories are the headings of its table of contents.
    pub has_headings: bool,
}

/// When a site's pages are looked for by its sitemaps and links.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Crawled {
    /// It has no file that lists its posts, so its crawl does all the polling.
    Always,
    /// If `crawl` says so, or else if its kind was detected and its pages are public anyway.
    IfPublic,
    /// If `crawl` says so: someone chose its list.
    IfAsked,
    Never,
}

/// What the file behind a post holds, which decides how it is converted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PostFormat {
    /// Markdown that is served as it is.
    Published,
    /// A web page or a text file, told apart once it is fetched.
    LinkedPage,
    /// Markdown as its author keeps it, with front matter and comments.
    MarkdownFile,
}

impl Kind {
    /// The order in which kinds are tried for a site that names none. A kind not listed here is never detected.
    pub const RICHEST_FIRST: [Self; 5] = [Self::Pdc, Self::LlmsTxt, Self::Feed, Self::Pages, Self::Markdown];

    pub const fn traits(self) -> Traits {
        use Crawled::{Always, IfAsked, IfPublic, Never};
        use PostFormat::{LinkedPage, MarkdownFile, Published};
        let (name, label, listing_file, post_format, crawled) = match self {
            Self::Pdc => ("pdc", "PDC site", Some(PDC_INDEX), Published, IfAsked),
            Self::LlmsTxt => ("llms-txt", "llms.txt site", Some(LLMS_TXT), LinkedPage, IfAsked),
            Self::Feed => ("feed", "Blog feed", None, LinkedPage, IfPublic),
            Self::Pages => ("pages", "Website", None, LinkedPage, Always),
            Self::Markdown => ("markdown", "Markdown folder", None, MarkdownFile, Never),
        };
        let (has_api, keeps_dead_posts, spans_host, keeps_old_posts, is_scanned) = match self {
            Self::Pdc => (true, true, false, false, false),
            Self::LlmsTxt | Self::Pages => (false, false, false, false, false),
            Self::Feed => (false, false, true, true, false),
            Self::Markdown => (false, false, false, false, true),
        };
        let has_headings = match self {
            Self::LlmsTxt => true,
            Self::Pdc | Self::Feed | Self::Pages | Self::Markdown => false,
        };
        Traits {
            name,
            label,
            has_api,
            keeps_dead_posts,
            spans_host,
            keeps_old_posts,
            is_scanned,
            listing_file,
            post_format,
            crawled,
            has_headings,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.traits().name)
    }
}
