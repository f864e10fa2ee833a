//! The kinds of site, and all that differs between them once their posts are listed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a site's posts are listed. Where its files come from is another matter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Pdc,
    LlmsTxt,
    Feed,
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
}

impl Kind {
    pub const fn traits(self) -> Traits {
        let (name, label, has_api, keeps_dead_posts, spans_host) = match self {
            Self::Pdc => ("pdc", "PDC site", true, true, false),
            Self::LlmsTxt => ("llms-txt", "llms.txt site", false, false, false),
            Self::Feed => ("feed", "Blog feed", false, false, true),
            Self::Markdown => ("markdown", "Markdown folder", false, false, false),
        };
        Traits { name, label, has_api, keeps_dead_posts, spans_host }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.traits().name)
    }
}
