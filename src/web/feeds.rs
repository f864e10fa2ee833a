//! What programs read: the Atom feeds of the newest posts, and the llms.txt and OPML that list the sites.

use askama::Template;
use hyper::StatusCode;
use jiff::Timestamp;

use super::cards::SiteCard;
use super::form::Form;
use super::frame::Problem;
use super::links::Links;
use super::page::Page;
use super::request::PageRequest;
use super::subject;
use crate::catalog::{ServedSite, View};
use crate::config::Config;
use crate::site::Post;

const ENTRIES: usize = 50;

/// A feed as a page links it.
pub struct FeedLink {
    pub title: String,
    pub href: String,
}

impl FeedLink {
    /// Of the list that the form asks for.
    pub fn new(view: &View<'_>, form: &Form, links: &Links) -> Self {
        let hub = &view.config().name;
        let title =
            subject::title(view, form).map_or_else(|| hub.clone(), |title| format!("{title} · {hub}"));
        Self { title, href: form.link(links, "feed.xml") }
    }

    pub fn of_site(view: &View<'_>, site: &ServedSite, links: &Links) -> Self {
        Self::new(view, &Form::for_site(site.namespace()), links)
    }
}

#[derive(Template)]
#[template(path = "feed.xml", config = "src/web/askama.toml")]
struct Feed<'a> {
    config: &'a Config,
    own: FeedLink,
    page_url: String,
    updated: Timestamp,
    entries: Vec<AtomEntry<'a>>,
}

struct AtomEntry<'a> {
    post: &'a Post,
    site: SiteCard<'a>,
    id: String,
    href: String,
    updated: Timestamp,
}

pub async fn atom(view: &mut View<'_>, request: &PageRequest<'_>, links: &Links) -> Result<Page, Problem> {
    let (mut form, links) = (Form::parse(request.query), links.absolute());
    let mut selection = form.first(ENTRIES).map_err(Problem::bad_request)?;
    subject::find_sites(view, &mut form, &mut selection).await.map_err(|_| Problem::not_found())?;
    let newest = view.feed(&form.q, &selection).await.map_err(Problem::bad_request)?;
    let entries = newest.into_iter().map(|(updated, found)| AtomEntry {
        updated,
        post: found.post,
        site: SiteCard::new(found.site, &links),
        id: links.reading_page(found),
        href: links.post(found),
    });
    let entries: Vec<_> = entries.collect();
    let is_whole_hub = form.q.is_empty() && form.filter_count() == 0;
    let feed = Feed {
        config: view.config(),
        own: FeedLink::new(view, &form, &links),
        page_url: form.link(&links, if is_whole_hub { "" } else { "search" }),
        updated: entries.first().map_or(Timestamp::UNIX_EPOCH, |entry| entry.updated),
        entries,
    };
    Ok(xml("application/atom+xml; charset=utf-8", &feed))
}

#[derive(Template)]
#[template(path = "opml.xml", config = "src/web/askama.toml")]
struct Opml<'a> {
    config: &'a Config,
    /// Each with the address of its feed.
    sites: Vec<(SiteCard<'a>, Option<String>)>,
}

/// The feeds are the hub's: most kinds of site have none of their own, and a feed's own address may hold a key.
pub fn opml(view: &View<'_>, links: &Links) -> Page {
    let links = &links.absolute();
    let sites = view.sites().map(|site| {
        // A list is imported once, so a site that is down just now keeps its feed.
        let has_feed = site.post_count() == 0 || site.has_dated_posts();
        (SiteCard::new(site, links), has_feed.then(|| FeedLink::of_site(view, site, links).href))
    });
    xml("text/x-opml; charset=utf-8", &Opml { config: view.config(), sites: sites.collect() })
}

fn xml(content_type: &'static str, document: &impl Template) -> Page {
    // XML has no way to write these two, and one of them would make readers drop the whole document.
    let text = document.render().map(|text| text.replace(['\u{fffe}', '\u{ffff}'], ""));
    Page::rendered(StatusCode::OK, content_type, text)
}

#[derive(Template)]
#[template(path = "llms.txt", config = "src/web/askama.toml", whitespace = "preserve")]
struct LlmsTxt<'a> {
    config: &'a Config,
    links: &'a Links,
    needs_token: bool,
    has_feed: bool,
    sites: Vec<SiteCard<'a>>,
}

pub fn llms_txt(view: &View<'_>, request: &PageRequest<'_>, links: &Links) -> Page {
    let links = &links.absolute();
    let sites = view.sites().map(|site| SiteCard::new(site, links)).collect();
    let (needs_token, has_feed) = (request.member.is_some(), view.has_feed());
    let list = LlmsTxt { config: view.config(), links, needs_token, has_feed, sites };
    Page::rendered(StatusCode::OK, "text/plain; charset=utf-8", list.render())
}

/// One line of text that opens no link, tag, entity or code span in Markdown.
fn inert(text: &str) -> String {
    let special = if text.contains(';') { "\\[]<`*&" } else { "\\[]<`*" };
    let escape = |c| special.contains(c).then_some('\\');
    text.chars().flat_map(|c| escape(c).into_iter().chain([c])).collect()
}

/// An address that cannot end its Markdown link early.
fn destination(url: &str) -> String {
    url.replace('(', "%28").replace(')', "%29")
}
