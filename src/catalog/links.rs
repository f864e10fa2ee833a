//! Which posts a post links, and which link it, among those that a caller sees.
//!
//! The search index knows the short names that each post links. It proposes the posts that may link one, and their
//! links are then resolved like any other's.

use std::collections::HashSet;
use std::sync::Arc;

use url::Url;

use super::post_ref::PostRef;
use super::resolve::post_at;
use super::served_site::ServedSite;
use super::view::View;
use crate::location::{decode, encode_path, is_web};
use crate::markdown::links::{self, Link, own_names, slug_bases};
use crate::site::{Format, Post};

/// How many posts are read to find the backlinks of one.
const MAX_PROPOSED: usize = 2_000;
/// How many of the first folders of a link from the root may be those under which the site is published.
const MAX_UNKNOWN_FOLDERS: usize = 8;
const PAGE_EXTENSIONS: [&str; 3] = [".md", ".mdx", ".html"];

pub struct Links<'a> {
    pub links: Vec<PostRef<'a>>,
    pub backlinks: Vec<PostRef<'a>>,
    pub notes: Vec<String>,
}

/// The posts that link one, by id.
pub struct Backlinks<'a> {
    pub posts: Vec<PostRef<'a>>,
    /// Otherwise some posts that may link it were not read.
    pub is_complete: bool,
}

impl View<'_> {
    /// The error is a sentence for the caller.
    pub async fn links<'a>(&'a self, of: PostRef<'a>) -> Result<Links<'a>, String> {
        let mut notes = self.notes(&self.sites().collect::<Vec<_>>());
        let written = match of.read().await {
            Ok(body) => self.compute(move || links::links(body.text())).await?,
            Err(problem) => {
                notes.push(problem);
                Vec::new()
            }
        };
        let mut seen = HashSet::from([Arc::as_ptr(of.post).addr()]);
        let targets = written.iter().filter_map(|link| follow(self.sites(), of, link));
        let links = targets.filter(|target| seen.insert(Arc::as_ptr(target.post).addr())).collect();

        let backlinks = self.backlinks(of, MAX_PROPOSED, usize::MAX).await?;
        if !backlinks.is_complete {
            notes.push(format!(
                "Only {MAX_PROPOSED} of the posts that may link it were read, so backlinks may be missing."
            ));
        }
        Ok(Links { links, backlinks: backlinks.posts, notes })
    }

    /// Stops once it has read `max_posts` posts, or `max_bytes` of their text.
    pub async fn backlinks(
        &self,
        of: PostRef<'_>,
        max_posts: usize,
        max_bytes: usize,
    ) -> Result<Backlinks<'_>, String> {
        // The post's own site comes first, in case there are too many.
        let others = self.sites().map(|site| site.key()).filter(|key| *key != of.site.key());
        let keys: Vec<_> = std::iter::once(of.site.key()).chain(others).collect();
        let (index, names) = (self.catalog.index.clone(), own_names(of.post));
        let proposed = self.compute(move || index.linking(&keys, &names, max_posts + 1)).await?;
        let proposed = proposed.map_err(|error| error.for_caller())?;

        let (resolver, mut bytes) = (self.link_resolver(), 0);
        let mut found = Backlinks { posts: Vec::new(), is_complete: true };
        for (number, (site, slug)) in proposed.into_iter().enumerate() {
            if number >= max_posts || bytes >= max_bytes {
                found.is_complete = false;
                break;
            }
            let Some(from) = self.indexed_post(site, &slug).filter(|from| !Arc::ptr_eq(from.post, of.post))
            else {
                continue;
            };
            let Ok(body) = from.read().await else { continue };
            bytes += body.text().len();
            let (resolver, site, post, wanted) =
                (resolver.clone(), from.site.clone(), from.post.clone(), of.post.clone());
            let links_it = move || {
                let follow = |link| resolver.follow(PostRef { site: &site, post: &post }, link);
                links::links(body.text()).iter().filter_map(follow).any(|to| Arc::ptr_eq(to.post, &wanted))
            };
            found.posts.extend(self.compute(links_it).await?.then_some(from));
        }
        found.posts.sort_by_cached_key(PostRef::id);
        Ok(found)
    }

    pub fn link_resolver(&self) -> LinkResolver {
        LinkResolver(self.sites().cloned().collect())
    }
}

/// Follows links among the sites that one caller sees. Unlike a view, it can be handed to another thread.
#[derive(Clone)]
pub struct LinkResolver(Arc<[Arc<ServedSite>]>);

impl LinkResolver {
    pub fn follow<'a>(&'a self, from: PostRef<'a>, link: &Link) -> Option<PostRef<'a>> {
        follow(self.0.iter(), from, link)
    }
}

/// The post that a link in `from` leads to.
fn follow<'a>(
    sites: impl Iterator<Item = &'a Arc<ServedSite>> + Clone,
    from: PostRef<'a>,
    link: &Link,
) -> Option<PostRef<'a>> {
    let in_site = |post| PostRef { site: from.site, post };
    let address = match link {
        Link::Name(name) => return by_slug(from, name).or_else(|| by_name(from, name)).map(in_site),
        Link::Address(address) => address,
    };
    if let Ok(url) = Url::parse(address) {
        let url = Some(url).filter(is_web)?;
        return [url.clone()]
            .into_iter()
            .chain(sources_of(&url))
            .find_map(|url| post_at(sites.clone(), &url));
    }
    // A file's links are written for the files beside it, and a page's for where it is published.
    let as_file = || from.site.resources()?.post_at(&from.post.body.url()?.join(address).ok()?);
    let as_page = || post_at(sites, &from.post.url.as_ref()?.join(address).ok()?);
    let path = decode(address.split('?').next()?);
    let is_file = from.site.kind().is_some_and(|kind| kind.traits().is_scanned);
    let in_folder = || by_slug(from, &path).filter(|_| is_file || from.post.url.is_none());
    let loosely = || by_name(from, &path).filter(|_| is_file && Format::of_path(&path).is_some());
    let last_resort = || if is_file { loosely() } else { by_source(from, address) };
    as_file().or_else(in_folder).map(in_site).or_else(as_page).or_else(|| last_resort().map(in_site))
}

/// An llms.txt lists Markdown files, whose links name the pages that are built from them. `a.md` may be built as `a/`.
fn by_source<'a>(from: PostRef<'a>, address: &str) -> Option<&'a Arc<Post>> {
    let resources = from.site.resources()?;
    let files = || from.post.url.clone().into_iter().chain(from.post.body.url());
    let as_folder = |file: Url| file.join(&format!("{}/", file.path().strip_suffix(".md")?)).ok();
    let pages = files().chain(files().filter_map(as_folder)).filter_map(|base| base.join(address).ok());
    pages.flat_map(|page| sources_of(&page)).find_map(|file| resources.post_at(&file))
}

/// Where a site may publish the Markdown of its page at `url`.
fn sources_of(url: &Url) -> [Url; 3] {
    let stem = url.path().trim_end_matches('/');
    let stem = PAGE_EXTENSIONS.iter().find_map(|end| stem.strip_suffix(end)).unwrap_or(stem);
    [".md", "/index.md", ".html.md"].map(|ending| {
        let mut file = url.clone();
        file.set_path(&format!("{stem}{ending}"));
        file
    })
}

/// Takes `path` to be relative to the post's file, or else its slug. One from the root may start with folders that the site lacks.
fn by_slug<'a>(from: PostRef<'a>, path: &str) -> Option<&'a Arc<Post>> {
    let resources = from.site.resources()?;
    let post_at = |path: &str| {
        let path = path.trim_matches('/');
        let stem = PAGE_EXTENSIONS.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path);
        let folder = stem.strip_suffix("/index").or(stem.is_empty().then_some("index"));
        let indexes = ["_index", "README"].map(|name| format!("{stem}/{name}"));
        let slugs = [path, stem]
            .into_iter()
            .chain(folder)
            .chain(indexes.iter().map(|slug| slug.trim_start_matches('/')));
        slugs.into_iter().find_map(|slug| resources.post(slug))
    };
    let is_file = from.site.kind().is_some_and(|kind| kind.traits().is_scanned);
    let file = from.post.body.path_under(&from.site.config.source.base).filter(|_| is_file);
    if path.starts_with('/') {
        // Sphinx's root is one of the folders above the file.
        let rst =
            file.as_deref().filter(|file| Format::of_path(file) == Some(Format::Rst)).unwrap_or_default();
        let mut roots = [""].into_iter().chain(rst.match_indices('/').map(|(at, _)| &rst[..at]));
        if let Some(post) = roots.find_map(|root| post_at(&format!("{root}{path}"))) {
            return Some(post);
        }
        return path
            .match_indices('/')
            .take(MAX_UNKNOWN_FOLDERS + 1)
            .map(|(at, _)| &path[at..])
            .filter(|rest| *rest != "/" || path == "/")
            .find_map(post_at);
    }
    // The slug of a folder's index is the folder, so its neighbours lie below it.
    let path = encode_path(path);
    let file = file.and_then(|file| Url::parse(&format!("slug:/{}", encode_path(&file))).ok());
    file.into_iter()
        .chain(slug_bases(from.post))
        .find_map(|base| post_at(&decode(base.join(&path).ok()?.path())))
}

/// Of several posts with that name, the one nearest to the top, as in Obsidian.
fn by_name<'a>(from: PostRef<'a>, name: &str) -> Option<&'a Arc<Post>> {
    from.site
        .resources()?
        .posts_named(name)
        .into_iter()
        .min_by_key(|post| post.slug.as_str().matches('/').count())
}
