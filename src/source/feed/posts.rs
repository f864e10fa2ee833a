//! Turns a feed's entries into posts. No I/O.

use std::collections::HashSet;
use std::sync::Arc;

use quick_xml::Reader;
use quick_xml::events::Event;
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::model::{Feed, FeedEntry, FeedError, Label, NO_HOST, Text};
use super::{json, xml};
use crate::convert::html;
use crate::convert::text::is_html_document;
use crate::limits;
use crate::location::{self, as_base, is_loopback, is_web, path_under};
use crate::site::{Document, ENCRYPTED_MARKER, Kind, Post, Site};
use crate::source::links::{Links, name_of};
use crate::source::listing::Inline;
use crate::source::slugs::{self, Slugs};
use crate::text::one_line;
use crate::upstream::{Fetched, Scope};

/// Many feeds put the whole post where its summary belongs.
const SUMMARY_CHARS: usize = 300;
const UNTITLED_CHARS: usize = 80;
/// How much markup is read to make one line.
const LINE_BYTES: usize = 4000;
/// What hexo-blog-encrypt puts in place of a post.
const CIPHERTEXT_TAG: &str = "<script id=\"hbeData\"";
const SUMMARY_NOTE: &str =
    "> This is only the summary in the site's feed, since the post's page could not be read.";

/// One file of a feed.
pub struct FeedPage {
    pub site: Site,
    pub inline: Inline,
    /// The page of older entries that it links.
    pub older: Option<Url>,
    pub is_wordpress: bool,
}

pub fn parse(file: &Fetched, url: &Url, scope: Scope) -> Result<FeedPage, FeedError> {
    let feed = read(file, &own_address(file, url, &scope).ok_or(FeedError::Shape)?)?;
    let mut site = Site {
        title: line(feed.title.as_ref()),
        description: line(feed.description.as_ref()),
        language: feed.language.clone(),
        origin: copied_site(&feed, url, &scope),
        ..Site::new(Kind::Feed)
    };
    let scope = scope.with_origin(site.origin.as_ref());
    let name = name_of(&scope, url);
    let mut links =
        Links::new(&scope, url, &file.url, &feed.entries.iter().filter_map(page_link).collect::<Vec<_>>());

    let addresses: Vec<_> =
        feed.entries.iter().map(|entry| EntryAddress::of(entry, &links, &scope)).collect();
    let (mut seen, mut paths) = (HashSet::new(), HashSet::new());
    let mut entries: Vec<_> = (1..).zip(feed.entries.iter().zip(&addresses)).collect();
    entries.retain(|(_, (_, address))| seen.insert((&address.path, &address.identity)));
    let shared: HashSet<_> =
        seen.into_iter().map(|(path, _)| path).filter(|path| !paths.insert(*path)).collect();

    let (mut slugs, mut inline, mut inline_bytes) = (Slugs::default(), Inline::new(), 0);
    for (number, (entry, address)) in entries {
        let mut warn = |problem: String| site.warnings.push(format!("{name}: entry {number}: {problem}"));
        let has_own_page = !address.path.is_empty() && !shared.contains(&address.path);
        let page = address.page.as_ref().filter(|_| has_own_page);
        let from = address.public.clone().or_else(|| links.absolute("")).unwrap_or_else(|| url.clone());

        let content = entry.content.as_ref();
        let encrypted = content.is_some_and(|content| content.text.contains(CIPHERTEXT_TAG));
        let mut convert = |Text { text, is_html, base }: &Text| {
            let base = base.as_ref().and_then(|base| {
                links.locate(base).and_then(|base| scope.public_url(&base)).or_else(|| links.absolute(base))
            });
            let converted = if *is_html {
                html::fragment_to_markdown(text, base.as_ref().unwrap_or(&from))
            } else {
                Ok(text.trim().into())
            };
            converted.map_err(|problem| warn(problem.to_string())).ok().filter(|text| !text.is_empty())
        };
        let mut body = if encrypted { Some(ENCRYPTED_MARKER.into()) } else { content.and_then(&mut convert) };
        let mut summary = entry.summary.as_ref().filter(|_| body.is_none()).and_then(convert);
        if body.is_none() && page.is_none() {
            page_link(entry)
                .into_iter()
                .filter(|_| address.page.is_none())
                .for_each(|link| links.refuse(link));
            body = summary.take();
        }

        let wanted = match &*address.path {
            path if has_own_page => path.to_owned(),
            "" => format!("entry-{}", slugs::short_hash(&address.identity)),
            path => format!("{path}-{}", slugs::short_hash(&address.identity)),
        };
        let Some(slug) = slugs.claim(&wanted, &address.identity) else { continue };
        let document = match (body, page) {
            (Some(body), _) => {
                inline_bytes += body.len();
                inline.push((Document::inline(&slug), format!("{}\n", body.trim_end())));
                Document::inline(&slug)
            }
            (None, Some(page)) => Document::at(page),
            (None, None) => {
                warn("it was skipped: it has no text, and no page of its own that may be read".into());
                continue;
            }
        };
        if let Some(summary) = &summary {
            inline_bytes += summary.len();
            inline.push((Document::inline(&slug), format!("{SUMMARY_NOTE}\n\n{}\n", summary.trim_end())));
        }
        if inline_bytes > limits::LISTING_BYTES {
            return Err(FeedError::TooLarge);
        }

        let mut post = Post::new(slug, line(entry.title.as_ref()), document);
        describe(&mut post, entry, content.filter(|_| !encrypted));
        (post.url, post.encrypted) = (address.public.clone(), encrypted);
        post.summary = summary.as_deref().map(stored_digest);
        post.entry_id = Some(entry.id.trim()).filter(|id| !id.is_empty()).map(stored_digest);
        post.updated = entry.updated();
        post.date = entry.date().unwrap_or_else(|date| {
            warn(format!("the date `{}` is unclear; write it as 2026-07-01T09:00:00Z", one_line(date, 60)));
            None
        });
        site.posts.push(Arc::new(post));
    }
    let older = feed.older_page().and_then(|link| links.admit(link));
    site.warnings.splice(..0, links.warnings());
    let is_wordpress = feed.generator.is_some_and(|name| name.to_lowercase().contains("wordpress"));
    Ok(FeedPage { site, inline, older, is_wordpress })
}

/// The same in every release, since it is compared with stored ones.
fn stored_digest(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

/// Without its query, which may hold a key.
fn own_address(file: &Fetched, url: &Url, scope: &Scope) -> Option<Url> {
    let located = scope.locate(&file.url).unwrap_or_else(|| url.clone());
    let in_folder = || format!("{NO_HOST}:/{}", scope.path_of(&located)?).parse().ok();
    let mut address = scope.public_url(&located).or_else(in_folder)?;
    address.set_query(None);
    Some(address)
}

fn read(file: &Fetched, address: &Url) -> Result<Feed, FeedError> {
    let text = file.text();
    // XML names its own encoding, and does so more reliably than the server that sends it.
    let declared = match Reader::from_str(text.trim_start()).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    };
    let text = declared.map_or(text, |encoding| encoding.output_encoding().decode(&file.bytes).0);
    // A generator's source tree has a template in this place, which starts with front matter.
    match text.trim_start() {
        text if is_html_document(text) => Err(FeedError::Html),
        text if text.starts_with('<') => xml::parse(text, address),
        text if text.starts_with('{') => json::parse(text),
        _ => Err(FeedError::Shape),
    }
}

/// Where an entry's page is.
struct EntryAddress {
    /// Where it is fetched from, if the site may use it.
    page: Option<Url>,
    public: Option<Url>,
    /// What its slug is made from; empty if it has no page.
    path: String,
    /// Tells it from other entries at the same page.
    identity: String,
}

impl EntryAddress {
    fn of(entry: &FeedEntry, links: &Links<'_>, scope: &Scope) -> Self {
        let link = page_link(entry).or_else(|| id_as_link(entry));
        let (page, written) =
            (link.and_then(|link| links.locate(link)), link.and_then(|link| links.absolute(link)));
        let mut public = page.as_ref().and_then(|page| scope.public_url(page)).or_else(|| written.clone());
        public.iter_mut().for_each(|url| url.set_fragment(written.as_ref().and_then(Url::fragment)));
        // The query is always kept: a slug must not depend on which other entries are showing.
        let path = page.as_ref().or(public.as_ref()).map(|url| slugs::stem(scope, url) + &slugs::query(url));
        let identity = if entry.id.trim().is_empty() {
            let words = entry.title.as_ref().or(entry.summary.as_ref()).or(entry.content.as_ref());
            format!("{} {}", link.unwrap_or_default(), words.map_or("", |words| &words.text))
        } else {
            entry.id.trim().to_owned()
        };
        // An id that only looks like an address names the post, but is neither fetched nor cited.
        let (page, public) = if page_link(entry).is_some() { (page, public) } else { (None, None) };
        Self { page, public, path: path.unwrap_or_default(), identity }
    }
}

fn page_link(entry: &FeedEntry) -> Option<&str> {
    let pages = entry
        .links
        .iter()
        .filter(|link| !link.href.is_empty() && link.rel.as_deref().is_none_or(|rel| rel == "alternate"));
    let page = pages.min_by_key(|link| link.media_type.as_deref().is_some_and(|kind| !kind.contains("html")));
    // An RSS `guid` is the page's address unless it says otherwise.
    let id = || id_as_link(entry).filter(|_| !entry.id_is_no_link);
    page.map(|link| link.href.as_str()).or(entry.content_url.as_deref()).or_else(id)
}

fn id_as_link(entry: &FeedEntry) -> Option<&str> {
    Some(entry.id.trim()).filter(|id| id.starts_with("http://") || id.starts_with("https://"))
}

/// The public base of the site, if the feed shows that what is being read is a copy of it.
fn copied_site(feed: &Feed, url: &Url, scope: &Scope) -> Option<Url> {
    let (base, path) = (scope.base(), scope.path_of(url)?);
    let is_local = |url: &Url| !is_web(url) || url.host().is_some_and(|host| is_loopback(&host));
    let own_links = feed
        .links
        .iter()
        .filter(|link| link.rel.as_deref().is_none_or(|rel| matches!(rel, "self" | "alternate")));
    let own_links: Vec<Url> = own_links.filter_map(|link| link.href.parse().ok()).collect();
    let by_own_address = own_links.iter().filter(|_| !path.is_empty()).filter_map(|link| {
        location::shown(link).strip_suffix(path).filter(|rest| rest.ends_with('/'))?.parse().ok()
    });
    // On the web, a feed with only a home page elsewhere is more likely a feed service's than a copy.
    let by_home_page = own_links.iter().filter(|_| is_local(base)).map(as_base);
    let pages: Vec<Url> =
        feed.entries.iter().filter_map(|entry| page_link(entry)?.parse().ok()).take(100).collect();
    by_own_address.chain(by_home_page).find(|origin| {
        !is_local(origin)
            && origin.host() != base.host()
            && pages.iter().any(|page| path_under(origin, page).is_some())
    })
}

fn describe(post: &mut Post, entry: &FeedEntry, content: Option<&Text>) {
    let mut summary = line(entry.summary.as_ref());
    if summary.is_empty() {
        summary = line(content);
    }
    post.description = one_line(&summary, SUMMARY_CHARS);
    if post.title.is_empty() {
        post.title = one_line(&summary, UNTITLED_CHARS);
    }
    for label in &entry.labels {
        let labels = if is_tag(label) { &mut post.tags } else { &mut post.categories };
        labels.push(plain(&label.name, false));
    }
}

/// Feeds have one kind of label, but generators show in its `scheme` which are tags.
fn is_tag(label: &Label) -> bool {
    let mut words = label.scheme.iter().flat_map(|scheme| scheme.split(['/', '_', '#']));
    words
        .find(|word| matches!(*word, "tag" | "tags" | "category" | "categories"))
        .is_some_and(|word| word.starts_with("tag"))
}

fn line(text: Option<&Text>) -> String {
    text.map(|text| plain(&text.text, text.is_html)).unwrap_or_default()
}

/// The start of a text without its tags. Entities are decoded in plain text too, where feeds often leave them.
fn plain(text: &str, is_html: bool) -> String {
    let start = &text[..text.floor_char_boundary(LINE_BYTES)];
    if !start.contains(['<', '&']) {
        return one_line(start, limits::DESCRIPTION_CHARS);
    }
    let markup = if is_html { start.to_owned() } else { start.replace('<', "&lt;") };
    let fragment = dom_query::Document::fragment(markup);
    fragment.select("script, style").remove();
    one_line(&fragment.formatted_text(), limits::DESCRIPTION_CHARS)
}
