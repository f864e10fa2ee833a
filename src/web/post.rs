//! A post's reading page.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use hyper::StatusCode;
use url::Url;

use super::cards::SiteCard;
use super::frame::{Frame, Problem};
use super::links::{Links, authors_page, outside};
use super::page::Page;
use super::prose::{self, Prose};
use crate::catalog::{PostRef, View};
use crate::content::ReadError;
use crate::location::decode;
use crate::site::{Document, Post};

#[derive(Template)]
#[template(path = "post.html", config = "src/web/askama.toml")]
struct PostPage<'a> {
    frame: Frame<'a>,
    site: SiteCard<'a>,
    post: &'a Post,
    id: String,
    original: Option<String>,
    /// `None` for an encrypted post.
    prose: Option<Prose>,
}

pub async fn page(view: &View<'_>, links: &Links, namespace: &str, slug: &str) -> Result<Page, Problem> {
    let site = view.site(namespace).ok_or_else(Problem::not_found)?;
    let resources = site.resources_or_note().map_err(Problem::unavailable)?;
    let post = resources.post(slug).ok_or_else(Problem::not_found)?;
    let found = PostRef { site, post };
    let prose = match site.read_post(post).await {
        Ok(body) => {
            let (site, post, links) = (site.clone(), post.clone(), links.clone());
            let render = move || {
                let from = PostRef { site: &site, post: &post };
                let targets = Targets { from, links: &links, by_file: OnceCell::new() };
                prose::render(body.text(), &post.title, |written| targets.resolve(written))
            };
            Some(view.compute(render).await.map_err(Problem::unavailable)?)
        }
        Err(ReadError::Encrypted) => None,
        Err(error) if error.is_absence() => return Err(Problem::not_found()),
        Err(error) => return Err(Problem::unavailable(error.about(&found.id()))),
    };
    let page = PostPage {
        frame: Frame::new(view, links),
        site: SiteCard::new(site, links),
        post,
        id: found.id(),
        original: authors_page(found),
        prose,
    };
    Ok(Page::html(StatusCode::OK, &page))
}

/// Where the links in one post lead.
struct Targets<'a> {
    from: PostRef<'a>,
    links: &'a Links,
    /// The site's posts by [`file_key`], gathered at the first relative link.
    by_file: OnceCell<HashMap<String, &'a Arc<Post>>>,
}

impl Targets<'_> {
    /// `None` leaves the link's words as plain text.
    fn resolve(&self, written: &str) -> Option<String> {
        if written.starts_with('#') {
            return Some(written.to_owned());
        }
        if let Ok(url) = Url::parse(written) {
            return outside(url);
        }
        self.neighbour(written)
            .or_else(|| outside(Url::parse(&authors_page(self.from)?).ok()?.join(written).ok()?))
    }

    /// The reading page of another post of the site, which authors name by its file.
    fn neighbour(&self, written: &str) -> Option<String> {
        let PostRef { site, post } = self.from;
        let file = match written.strip_prefix('/') {
            Some(from_root) => site.config.source.base.join(from_root),
            None => post.body.file()?.join(written),
        };
        let file = file.ok()?;
        let posts = site.resources()?.posts();
        let by_file = self.by_file.get_or_init(|| {
            // Sphinx leaves the extension out. A file that has the very name comes later, and so wins.
            let bare =
                |post: &Post| Some(file_key(&Document::from_key(post.body.key().strip_suffix(".rst")?)));
            let sphinx = posts.iter().filter_map(|post| Some((bare(post)?, post)));
            sphinx.chain(posts.iter().map(|post| (file_key(&post.body), post))).collect()
        });
        let page =
            self.links.reading_page(PostRef { site, post: by_file.get(&file_key(&Document::at(&file)))? });
        Some(file.fragment().map(|fragment| format!("{page}#{fragment}")).unwrap_or(page))
    }
}

/// The same for `a`, `a/`, `a.md`, `a.html` and `a/index.md`.
fn file_key(document: &Document) -> String {
    let mut key = document.key();
    for ending in [".md", ".html", "/index", "/"] {
        key = key.strip_suffix(ending).unwrap_or(key);
    }
    decode(key).into_owned()
}
