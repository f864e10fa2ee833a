//! Why a file gives no text.

use crate::limits;

/// Callers see these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ConvertError {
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
    #[error("the PDF has no text that can be read, as with a scan; run it through text recognition (OCR)")]
    TextlessPdf,
    #[error("the PDF is encrypted; save a copy that opens without a password")]
    EncryptedPdf,
    #[error("the file is damaged, or is not a PDF")]
    BrokenPdf,
    #[error("the PDF has too much text or data, or takes over {} seconds to read; split it", limits::PDF_TIMEOUT.as_secs())]
    HeavyPdf,
    #[error("the file is damaged, or is not a Jupyter notebook")]
    BrokenNotebook,
    /// The file has become a draft since it was listed.
    #[error("the post is no longer published")]
    Draft,
}
