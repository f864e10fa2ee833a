//! A post's reading page, and its pictures.

use std::sync::Arc;

use askama::Template;
use hyper::StatusCode;
use url::form_urlencoded;

use super::cards::SiteCard;
use super::frame::{Frame, Problem};
use super::links::{Links, authors_page};
use super::outage;
use super::page::Page;
use super::post_links::PostLinks;
use super::prose::{self, Prose};
use crate::catalog::{Backlinks, PostRef, RowKind, Surroundings, View};
use crate::content::ReadError;
use crate::limits::MIB;
use crate::site::Post;

/// The most that is read to find one page's backlinks.
const BACKLINK_POSTS: usize = 200;
const BACKLINK_BYTES: usize = 2 * MIB;

#[derive(Template)]
#[template(path = "post.html", config = "src/web/askama.toml")]
struct PostPage<'a> {
    frame: Frame<'a>,
    site: SiteCard<'a>,
    found: PostRef<'a>,
    post: &'a Post,
    original: Option<String>,
    outage: Option<String>,
    /// `None` for an encrypted post.
    prose: Option<Prose>,
    surroundings: Surroundings,
    backlinks: Backlinks<'a>,
}

impl PostPage<'_> {
    /// The reading page of another post of the same site.
    fn href(&self, post: &Arc<Post>) -> String {
        self.frame.links.reading_page(PostRef { site: self.found.site, post })
    }
}

pub async fn page(view: &View<'_>, links: &Links, namespace: &str, slug: &str) -> Result<Page, Problem> {
    let found = find(view, namespace, slug)?;
    let body = match found.site.read_post(found.post).await {
        Ok(body) => Some(body),
        Err(ReadError::Encrypted) => None,
        Err(error) => return Err(unreadable(found, &error)),
    };
    let (site, post, resolver, own_links) =
        (found.site.clone(), found.post.clone(), view.link_resolver(), links.clone());
    let render = move || {
        let from = PostRef { site: &site, post: &post };
        let post_links = PostLinks { from, resolver: &resolver, links: &own_links };
        let prose = body.map(|body| prose::render(body.text(), &post.title, |it| post_links.resolve(it)));
        (prose, site.resources().map(|resources| resources.surroundings(&post)).unwrap_or_default())
    };
    let (prose, surroundings) = view.compute(render).await.map_err(Problem::unavailable)?;
    // The text is worth showing without them.
    let backlinks = view.backlinks(found, BACKLINK_POSTS, BACKLINK_BYTES).await;
    let page = PostPage {
        frame: Frame::new(view, links),
        site: SiteCard::new(found.site, links),
        found,
        post: found.post,
        original: authors_page(found),
        outage: outage::of_site(found.site),
        prose,
        surroundings,
        backlinks: backlinks.unwrap_or(Backlinks { posts: Vec::new(), is_complete: false }),
    };
    Ok(Page::html(StatusCode::OK, &page))
}

/// The `src` in `query` is the picture as the post's text writes it.
pub async fn picture(view: &View<'_>, namespace: &str, slug: &str, query: &str) -> Result<Page, Problem> {
    let found = find(view, namespace, slug)?;
    let mut pairs = form_urlencoded::parse(query.as_bytes());
    let (_, written) = pairs.find(|(name, _)| name == "src").ok_or_else(Problem::not_found)?;
    match found.picture(&written).await {
        Ok((media_type, bytes)) => Ok(Page::picture(media_type, bytes)),
        Err(ReadError::Encrypted) => Err(Problem::not_found()),
        Err(error) => Err(unreadable(found, &error)),
    }
}

fn find<'a>(view: &'a View<'_>, namespace: &str, slug: &str) -> Result<PostRef<'a>, Problem> {
    let site = view.site(namespace).ok_or_else(Problem::not_found)?;
    let resources =
        site.resources().ok_or_else(|| Problem::unavailable(outage::of_site(site).unwrap_or_default()))?;
    Ok(PostRef { site, post: resources.post(slug).ok_or_else(Problem::not_found)? })
}

fn unreadable(found: PostRef<'_>, error: &ReadError) -> Problem {
    if error.is_absence() {
        Problem::not_found()
    } else {
        Problem::unavailable(outage::of_read(found.site, error))
    }
}
