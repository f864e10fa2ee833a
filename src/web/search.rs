//! The search page. With no words, it lists the newest posts that pass the filters.

use askama::Template;
use hyper::StatusCode;
use jiff::Timestamp;

use super::cards::PostCard;
use super::feeds::FeedLink;
use super::form::{Form, Pager};
use super::frame::Frame;
use super::links::Links;
use super::page::Page;
use super::request::PageRequest;
use super::site_filter::SiteField;
use super::{outage, subject};
use crate::catalog::{Mode, PostList, SearchHit, Selection, View};

#[derive(Template)]
#[template(path = "search.html", config = "src/web/askama.toml")]
struct SearchPage<'a> {
    frame: Frame<'a>,
    form: &'a Form,
    title: Option<String>,
    site_field: SiteField<'a>,
    mistake: Option<&'a str>,
    notes: &'a [String],
    outage: Option<String>,
    posts: Vec<PostCard<'a>>,
    feed: Option<FeedLink>,
    pager: Pager,
    unfiltered: String,
}

pub async fn page(view: &mut View<'_>, request: &PageRequest<'_>, links: &Links) -> Page {
    let mut form = Form::parse(request.query);
    let selection = selection(view, &mut form).await;
    let (view, form) = (&*view, &form);
    let outcome = match &selection {
        Ok(selection) => results(view, &form.q, selection).await,
        Err(mistake) => Err(mistake.clone()),
    };
    let found = outcome.as_ref().ok();
    let has_feed = match (&selection, found) {
        (Ok(selection), Some(found)) => has_feed(view, &form.q, selection, found).await,
        _ => false,
    };
    let page = SearchPage {
        frame: Frame::new(view, links),
        form,
        title: subject::title(view, form).filter(|_| found.is_some()),
        site_field: SiteField::new(view, &form.site),
        mistake: outcome.as_ref().err().map(String::as_str),
        notes: found.map_or(&[], |found| &found.notes),
        outage: found.and_then(|found| outage::of_list(&found.unready)),
        posts: found.iter().flat_map(|found| &found.items).map(|hit| PostCard::of_hit(hit, links)).collect(),
        feed: has_feed.then(|| FeedLink::new(view, form, links)),
        pager: form.pager(links, "search", found.is_some_and(|found| found.more)),
        unfiltered: links.with_query("search", [("q", &*form.q)]),
    };
    Page::html(if found.is_some() { StatusCode::OK } else { StatusCode::BAD_REQUEST }, &page)
}

async fn selection(view: &mut View<'_>, form: &mut Form) -> Result<Selection, String> {
    let mut selection = form.selection()?;
    subject::find_sites(view, form, &mut selection).await?;
    Ok(selection)
}

async fn results<'a>(
    view: &'a View<'_>,
    words: &str,
    selection: &Selection,
) -> Result<PostList<SearchHit<'a>>, String> {
    if !words.is_empty() {
        return view.search(words, Mode::Auto, selection).await;
    }
    let bare = |found| SearchHit {
        found,
        section: None,
        snippet: String::new(),
        highlights: Vec::new(),
        is_weak: false,
    };
    let PostList { items, more, notes, unready } = view.recent(selection).await?;
    Ok(PostList { items: items.into_iter().map(bare).collect(), more, notes, unready })
}

/// Whether the list's feed has any entry. The page that is shown mostly tells, without another search.
async fn has_feed(
    view: &View<'_>,
    words: &str,
    selection: &Selection,
    shown: &PostList<SearchHit<'_>>,
) -> bool {
    let now = Timestamp::now();
    if shown.items.iter().any(|hit| !hit.is_weak && hit.found.post.published_at(now).is_some()) {
        return true;
    }
    let first = Selection { limit: 1, offset: 0, ..selection.clone() };
    (shown.more || selection.offset > 0) && view.feed(words, &first).await.is_ok_and(|feed| !feed.is_empty())
}
