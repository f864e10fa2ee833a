//! The list of sites, and one site's page.

use std::borrow::Cow;

use askama::Template;
use hyper::StatusCode;
use jiff::Timestamp;

use super::cards::{PostCard, SiteCard, counted};
use super::connect::Connect;
use super::feeds::FeedLink;
use super::form::{Form, POSTS_PER_PAGE, Pager};
use super::frame::{Frame, Problem};
use super::links::Links;
use super::outage;
use super::page::Page;
use super::request::PageRequest;
use crate::catalog::{Coverage, PostRef, ServedSite, State, View, hides_pages};
use crate::site::Prompt;

const SITES_PER_PAGE: usize = 48;
const PROMPTS_SHOWN: usize = 50;
const WARNINGS_SHOWN: usize = 50;

#[derive(Template)]
#[template(path = "sites.html", config = "src/web/askama.toml")]
struct SiteList<'a> {
    frame: Frame<'a>,
    form: &'a Form,
    total: String,
    sites: Vec<SiteCard<'a>>,
    is_loading: bool,
    pager: Pager,
}

pub fn list(view: &View<'_>, form: &Form, links: &Links) -> Result<Page, Problem> {
    let wanted = form.q.to_lowercase();
    let matching: Vec<_> = view.sites().filter(|site| matches(site, &wanted)).collect();
    let (shown, pager) =
        form.page_of(&matching, SITES_PER_PAGE, links, "sites").map_err(Problem::bad_request)?;
    let page = SiteList {
        frame: Frame::new(view, links),
        form,
        total: counted(matching.len(), "site"),
        sites: shown.iter().map(|site| SiteCard::new(site, links)).collect(),
        is_loading: view.is_loading(),
        pager,
    };
    Ok(Page::html(StatusCode::OK, &page))
}

/// A state's name asks for the sites in that state, and is no part of a word such as "Markdown".
fn matches(site: &ServedSite, lowercase: &str) -> bool {
    let Some(wanted) = State::ALL.into_iter().find(|state| state.as_str() == lowercase) else {
        return site.mentions(lowercase);
    };
    let is_named = || {
        site.title().split(|c: char| !c.is_alphanumeric()).any(|word| word.eq_ignore_ascii_case(lowercase))
    };
    // A stale site is down too. It only differs in that the hub has a copy.
    site.state() == wanted || (wanted, site.state()) == (State::Down, State::Stale) || is_named()
}

#[derive(Template)]
#[template(path = "site.html", config = "src/web/askama.toml")]
struct SitePage<'a> {
    frame: Frame<'a>,
    site: SiteCard<'a>,
    kind: Option<&'static str>,
    feed: Option<FeedLink>,
    outage: Option<String>,
    /// What its owner needs to mend that.
    error: Option<Cow<'a, str>>,
    posts: Vec<PostCard<'a>>,
    pager: Pager,
    /// Each with the link to its post.
    prompts: Vec<(&'a Prompt, String)>,
    prompt_count: usize,
    coverage: Coverage,
    samples: Vec<PostCard<'a>>,
    warnings: Vec<Cow<'a, str>>,
    warning_count: usize,
    connect: Connect,
}

pub fn page(
    view: &View<'_>,
    request: &PageRequest<'_>,
    links: &Links,
    namespace: &str,
) -> Result<Page, Problem> {
    let site = view.site(namespace).ok_or_else(Problem::not_found)?;
    let resources = site.resources();
    let prompts = resources.map(|resources| resources.prompts()).unwrap_or_default();
    let posts: Vec<_> = site.newest_posts(Timestamp::now()).collect();
    let (posts, pager) = Form::parse(request.query)
        .page_of(&posts, POSTS_PER_PAGE, links, &format!("sites/{namespace}"))
        .map_err(Problem::bad_request)?;
    let linked = prompts.iter().take(PROMPTS_SHOWN).filter_map(|prompt| {
        Some((prompt, links.post(PostRef { site, post: resources?.post(prompt.slug.as_str())? })))
    });
    // A warning can name a post that a filter hides, or a link into a private site.
    let warnings_shown = if hides_pages(&site.config) { 0 } else { WARNINGS_SHOWN };
    let page = SitePage {
        frame: Frame::new(view, links),
        site: SiteCard::new(site, links),
        kind: site.kind().map(|kind| kind.traits().label),
        feed: site.has_dated_posts().then(|| FeedLink::of_site(view, site, links)),
        outage: outage::of_site(site),
        error: site.error().map(outage::for_owner),
        posts: posts.iter().map(|post| PostCard::new(PostRef { site, post }, links)).collect(),
        pager,
        prompts: linked.collect(),
        prompt_count: prompts.len(),
        coverage: Coverage::public(&site.status, &site.config),
        samples: site
            .samples()
            .into_iter()
            .map(|post| PostCard::new(PostRef { site, post }, links))
            .collect(),
        warnings: site.warnings().take(warnings_shown).map(outage::for_owner).collect(),
        warning_count: site.warnings().count(),
        connect: Connect::new(view.config(), request, links, Some(site.namespace())),
    };
    Ok(Page::html(StatusCode::OK, &page))
}
