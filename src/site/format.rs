//! The file formats that a folder's posts may have, and what a scan remembers of a converted file.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::places::Places;
use super::skip::Skip;

/// Of files that differ only in their extension, the earlier format gets the shorter slug.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Md,
    Rst,
    Adoc,
    Ipynb,
    Html,
    Txt,
    Pdf,
}

impl Format {
    pub const ALL: [Self; 7] =
        [Self::Md, Self::Rst, Self::Adoc, Self::Ipynb, Self::Html, Self::Txt, Self::Pdf];

    /// As the config spells it.
    pub fn name(self) -> &'static str {
        self.extensions()[0]
    }

    /// In either case.
    pub fn of_extension(extension: &str) -> Option<Self> {
        let is_it = |known: &&str| known.eq_ignore_ascii_case(extension);
        Self::ALL.into_iter().find(|format| format.extensions().iter().any(is_it))
    }

    pub fn of_path(path: &str) -> Option<Self> {
        Self::of_extension(path.rsplit_once('.')?.1)
    }

    /// Whether its files are text that a person types, which may start with front matter. The others hold images.
    pub fn is_typed(self) -> bool {
        !matches!(self, Self::Ipynb | Self::Pdf)
    }

    /// The line of config that chooses these.
    pub fn setting(formats: impl IntoIterator<Item = Self>) -> String {
        format!("formats = {:?}", formats.into_iter().map(Self::name).collect::<Vec<_>>())
    }

    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Md => &["md", "markdown", "mdx", "mdown", "mkd"],
            Self::Rst => &["rst"],
            Self::Adoc => &["adoc", "asciidoc"],
            Self::Ipynb => &["ipynb"],
            Self::Html => &["html", "htm"],
            Self::Txt => &["txt"],
            Self::Pdf => &["pdf"],
        }
    }
}

/// What converting a file showed. The next scan takes it over if the file is unchanged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversion {
    /// The converters'.
    pub revision: u32,
    /// Tells an unchanged file without reading it.
    pub etag: Option<String>,
    pub digest: u64,
    pub title: Option<String>,
    #[serde(default)]
    pub places: Option<Arc<Places>>,
    pub warnings: Vec<String>,
    /// Why it gave no post.
    pub skip: Option<Skip>,
}
