//! What programs read: the Atom feed of the newest posts, and the llms.txt that lists the sites.

use askama::Template;
use hyper::StatusCode;
use jiff::Timestamp;

use super::cards::SiteCard;
use super::form::Form;
use super::frame::Problem;
use super::links::Links;
use super::page::Page;
use super::request::PageRequest;
use crate::catalog::{Selection, View};
use crate::config::Config;
use crate::site::Post;

pub const ENTRIES: usize = 50;

#[derive(Template)]
#[template(path = "feed.xml", config = "src/web/askama.toml")]
struct Feed<'a> {
    config: &'a Config,
    /// The one site that it was narrowed to.
    site: Option<&'a str>,
    own_url: String,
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

pub async fn atom(view: &View<'_>, form: &Form, wanted: &Selection, links: &Links) -> Result<Page, Problem> {
    let links = links.absolute();
    let newest = view.recent(wanted).await.map_err(|_| Problem::not_found())?;
    // Atom requires a date, and one made up here would announce an old post as new.
    let entries = newest.items.iter().filter_map(|&found| {
        Some(AtomEntry {
            updated: found.post.date?.timestamp(),
            post: found.post,
            site: SiteCard::new(found.site, &links),
            id: links.reading_page(found),
            href: links.post(found),
        })
    });
    let entries: Vec<_> = entries.collect();
    let feed = Feed {
        config: view.config(),
        site: view.site(&form.site).map(|site| site.title()),
        own_url: form.filtered(&links, "feed.xml"),
        page_url: form.filtered(&links, if form.filter_count() == 0 { "" } else { "search" }),
        updated: entries.first().map_or(Timestamp::UNIX_EPOCH, |entry| entry.updated),
        entries,
    };
    // XML has no way to write these two, and one of them would make readers drop the whole feed.
    let xml = feed.render().map(|xml| xml.replace(['\u{fffe}', '\u{ffff}'], ""));
    Ok(Page::rendered(StatusCode::OK, "application/atom+xml; charset=utf-8", xml))
}

#[derive(Template)]
#[template(path = "llms.txt", config = "src/web/askama.toml", whitespace = "preserve")]
struct LlmsTxt<'a> {
    config: &'a Config,
    links: &'a Links,
    needs_token: bool,
    sites: Vec<SiteCard<'a>>,
}

pub fn llms_txt(view: &View<'_>, request: &PageRequest<'_>, links: &Links) -> Page {
    let links = &links.absolute();
    let sites = view.sites().map(|site| SiteCard::new(site, links)).collect();
    let list = LlmsTxt { config: view.config(), links, needs_token: request.member.is_some(), sites };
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
