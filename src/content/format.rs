//! What to make of a document's bytes.

use url::Url;

use super::store::{DocumentState, StoredBody};
use crate::convert::{self, ConvertError, text};
use crate::location::join;
use crate::site::{Content, Document, Kind, Listed, Post, PostFormat, is_textual, post_slug_in};
use crate::upstream::{Fetched, Scope};

pub const MARKDOWN: &str = "text/markdown";

/// A document to get, and how to convert it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BodyRequest {
    pub document: Document,
    pub format: BodyFormat,
    /// Whether the site lists it, as opposed to a template matching it.
    pub is_listed: bool,
    /// Another post's page. If that gives the same answer, the answer is neither post's text.
    pub neighbour: Option<Document>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyFormat {
    Post(PostFormat),
    Text {
        may_be_html: bool,
    },
    Binary,
    /// Only whether it is still there.
    Presence,
}

impl BodyRequest {
    pub fn post(post: &Post, kind: Kind) -> Self {
        Self {
            document: post.body.clone(),
            format: BodyFormat::Post(if post.is_crawled {
                PostFormat::LinkedPage
            } else {
                kind.traits().post_format
            }),
            is_listed: true,
            neighbour: None,
        }
    }

    /// The file at an encoded path and query that `listed` names or matches.
    pub fn file(scope: &Scope, path: &str, listed: &Listed, is_listed: bool) -> Option<Self> {
        let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
        let url = scope.locate(&join(scope.base(), path, query)?)?;
        let format = match mime_type_of(listed) {
            _ if path.ends_with(".md") && post_slug_in(path).is_some() => {
                BodyFormat::Post(PostFormat::Published)
            }
            mime_type if is_textual(mime_type) => BodyFormat::Text {
                may_be_html: mime_type.contains("html")
                    || (listed.mime_type.is_none() && !path.contains('.')),
            },
            _ => BodyFormat::Binary,
        };
        Some(Self { document: Document::at(&url), format, is_listed, neighbour: None })
    }
}

impl BodyFormat {
    /// Stored with each body. One of another revision is fetched and converted again, and served until then.
    pub fn revision(self) -> u32 {
        match self {
            Self::Post(format) => convert::post_revision(format),
            Self::Text { .. } => text::REVISION,
            // Their bytes are not converted.
            Self::Binary | Self::Presence => 1,
        }
    }

    /// It can be slow: run it off the I/O threads.
    pub(super) fn convert(
        self,
        scope: &Scope,
        asked: &Url,
        fetched: Fetched,
    ) -> Result<StoredBody, ConvertError> {
        let content = match self {
            Self::Post(format) => {
                return match convert::post_text(format, scope, asked, &fetched) {
                    Err(ConvertError::Draft) => {
                        Ok(StoredBody::absent(DocumentState::Missing, fetched.validators))
                    }
                    text => Ok(StoredBody::post(text?, fetched.validators)),
                };
            }
            Self::Text { may_be_html } => Content::Text(text::file_text(&fetched, may_be_html)?),
            Self::Binary if text::is_html_document(&String::from_utf8_lossy(&fetched.bytes)) => {
                return Err(ConvertError::CatchAll);
            }
            Self::Binary => Content::Blob(fetched.bytes.into()),
            Self::Presence => Content::Blob(Vec::new()),
        };
        Ok(StoredBody::present(content, fetched.validators))
    }
}

pub fn mime_type_of(listed: &Listed) -> &str {
    let extension = listed
        .path
        .split("{?")
        .next()
        .unwrap_or_default()
        .split('?')
        .next()
        .and_then(|path| path.rsplit_once('.'));
    listed.mime_type.as_deref().unwrap_or(match extension.map(|(_, extension)| extension) {
        Some("md") => MARKDOWN,
        Some("json") => "application/json",
        Some("html" | "htm") => "text/html",
        Some("png" | "jpg" | "jpeg" | "gif" | "webp" | "pdf" | "zip") => "application/octet-stream",
        _ => "text/plain",
    })
}
