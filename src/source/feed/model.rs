//! The parts of a feed that are used, whichever format it came in.

use url::Url;

use crate::limits;
use crate::site::PostDate;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FeedError {
    #[error("an HTML page, not a feed")]
    Html,
    #[error("not an Atom, RSS or JSON feed")]
    Shape,
    #[error("not a valid feed: {0}")]
    Broken(String),
    #[error("more than the limit of {} posts a site", limits::POSTS_PER_SITE)]
    TooManyEntries,
    #[error("once read, larger than the limit of {} MiB a listing", limits::LISTING_BYTES / limits::MIB)]
    TooLarge,
}

#[derive(Default)]
pub struct Feed {
    pub title: Option<Text>,
    pub description: Option<Text>,
    pub language: Option<String>,
    /// To the feed itself and to its site.
    pub links: Vec<Link>,
    pub generator: Option<String>,
    pub entries: Vec<FeedEntry>,
}

impl Feed {
    /// The link to the page of the entries before these.
    pub fn older_page(&self) -> Option<&str> {
        let with =
            |rel| self.links.iter().find(|link| link.rel.as_deref() == Some(rel) && !link.href.is_empty());
        with("prev-archive").or_else(|| with("next")).map(|link| link.href.as_str())
    }
}

/// An Atom `entry`, or an RSS or JSON Feed item.
#[derive(Default)]
pub struct FeedEntry {
    /// Empty if it has none.
    pub id: String,
    /// The feed says that the id is not its page's address, whatever it looks like.
    pub id_is_no_link: bool,
    pub title: Option<Text>,
    pub summary: Option<Text>,
    pub content: Option<Text>,
    /// Where its content is, if Atom's `src` names it in place of holding it.
    pub content_url: Option<String>,
    pub links: Vec<Link>,
    pub labels: Vec<Label>,
    /// The dates are kept as they were written, since one that is unclear is quoted in a warning.
    pub published: Option<String>,
    pub updated: Option<String>,
}

impl FeedEntry {
    /// Its date, or the text of one that is unclear.
    pub fn date(&self) -> Result<Option<PostDate>, &str> {
        // Hugo writes the year 1 for a page with no date.
        let is_set = |text: &&str| !text.is_empty() && !text.starts_with("0001-") && !text.contains(" 0001 ");
        let mut written = self.published.iter().chain(&self.updated).map(|text| text.trim()).filter(is_set);
        let date = written.clone().find_map(parse_date);
        written.next().filter(|_| date.is_none()).map_or(Ok(date), Err)
    }

    pub fn updated(&self) -> Option<PostDate> {
        parse_date(self.updated.as_deref()?).filter(|date| date.day.year() > 1)
    }
}

fn parse_date(text: &str) -> Option<PostDate> {
    // The weekday is ignored: it is often wrong, or in the site's own language.
    let without_weekday = || PostDate::parse(text.split_once(',')?.1);
    PostDate::parse(text).or_else(without_weekday).or_else(|| PostDate::parse_loosely(text))
}

/// A title, summary or content.
pub struct Text {
    pub text: String,
    pub is_html: bool,
    /// Where its relative links start, if `xml:base` says so.
    pub base: Option<String>,
}

impl Text {
    /// Hexo leaves its HTML unlabelled, which Atom takes to mean plain text.
    pub fn unlabelled(text: impl AsRef<str>) -> Self {
        let text = text.as_ref().trim();
        Self { text: text.into(), is_html: text.starts_with('<') && text.contains("</"), base: None }
    }

    pub fn html(text: impl AsRef<str>) -> Self {
        Self { text: text.as_ref().trim().into(), is_html: true, base: None }
    }

    pub fn under(self, base: Option<&Url>) -> Self {
        Self { base: base.map(as_link), ..self }
    }
}

pub struct Link {
    /// Still relative if the feed gives no base for it.
    pub href: String,
    pub rel: Option<String>,
    pub media_type: Option<String>,
}

impl Link {
    pub fn new(href: &str, base: Option<&Url>) -> Self {
        let href =
            Url::options().base_url(base).parse(href).map_or_else(|_| href.into(), |url| as_link(&url));
        Self { href: href.trim().into(), rel: None, media_type: None }
    }
}

/// The scheme of a feed's own address where it has none on the web, so that a relative `xml:base` has a start.
pub const NO_HOST: &str = "no-host";

fn as_link(url: &Url) -> String {
    if url.scheme() == NO_HOST { &url[url::Position::BeforePath..] } else { url.as_str() }.to_owned()
}

/// A category or a tag.
pub struct Label {
    pub name: String,
    /// Atom's `scheme` or RSS's `domain`.
    pub scheme: Option<String>,
}
