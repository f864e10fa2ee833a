//! Where an llms.txt lists Markdown files, finds the pages that a person would open instead.
//!
//! A folder's files are checked one by one. On the web, a few files of each shape are, and the rest follow them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use url::Url;

use crate::blocking::Crashed;
use crate::convert::text::is_html_document;
use crate::location::{decode, is_web};
use crate::site::Site;
use crate::upstream::{self, Fetched, Fetcher, Scope, SizeLimit};

const ENDINGS: [&str; 3] = ["", ".html", "/"];
/// A host that has a page by this name has one by every name.
const NO_SUCH_PAGE: &str = "-no-such-page";

/// Generators give files of one shape the same kind of address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    /// `guide/index.md`
    Index,
    /// `guide.html.md`
    Appended,
    /// `guide.md`, where other files lie in `guide/`.
    Parent,
    Leaf,
}

struct MarkdownFile {
    place: usize,
    /// Its URL less `.md`, and less a last `index`.
    stem: Url,
    shape: Shape,
}

impl MarkdownFile {
    fn page(&self, ending: &str) -> Url {
        let mut page = self.stem.clone();
        page.set_path(&format!("{}{ending}", self.stem.path()));
        page
    }

    fn endings(&self) -> &'static [&'static str] {
        if matches!(self.shape, Shape::Index | Shape::Appended) { &ENDINGS[..1] } else { &ENDINGS }
    }
}

/// Sets the `url` of each post whose page is found.
pub async fn cite(
    fetcher: &Fetcher,
    scope: &Scope,
    site: &mut Site,
    previous: Option<&Site>,
) -> Result<(), Crashed> {
    let before: HashMap<_, _> =
        previous.iter().flat_map(|site| &site.posts).map(|post| (&post.body, &post.url)).collect();
    let (remote, local): (Vec<_>, Vec<_>) =
        markdown_files(site).into_iter().partition(|file| is_web(&file.stem));
    let has_new = remote.iter().any(|file| !before.contains_key(&site.posts[file.place].body));
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in remote {
        let post = &mut site.posts[file.place];
        match before.get(&post.body) {
            Some(&url) if *url != post.url => Arc::make_mut(post).url.clone_from(url),
            // A new post must not cost a search for all the pages that were not found before.
            Some(_) if has_new => {}
            _ => groups.entry((file.stem.authority().to_owned(), file.shape)).or_default().push(file),
        }
    }

    let in_folder = scope.clone();
    let check = move || {
        local.iter().filter_map(|file| Some((file.place, page_in_folder(&in_folder, file)?))).collect()
    };
    let mut pages: Vec<_> = fetcher.cpu.run(check).await?;
    for files in groups.values() {
        pages.extend(pages_on_web(fetcher, scope, files).await);
    }
    // A page that is listed too is a post of its own.
    let listed: HashSet<_> = site.posts.iter().filter_map(|post| post.body.url()).collect();
    for (place, page) in pages.into_iter().filter(|(_, page)| !listed.contains(page)) {
        Arc::make_mut(&mut site.posts[place]).url = scope.public_url(&page);
    }
    Ok(())
}

fn markdown_files(site: &Site) -> Vec<MarkdownFile> {
    let cited = site.posts.iter().enumerate().filter(|(_, post)| post.url.is_some());
    let urls: Vec<_> = cited.filter_map(|(place, post)| Some((place, post.body.url()?))).collect();
    let folders: HashSet<_> = urls
        .iter()
        .flat_map(|(_, url)| url.path().match_indices('/').map(|(at, _)| &url.path()[..at]))
        .collect();
    let file = |(place, url): &(usize, Url)| {
        let path = url.path().strip_suffix(".md").or_else(|| url.path().strip_suffix(".mdx"))?;
        let index = path.trim_end_matches(".html").strip_suffix("index").filter(|rest| rest.ends_with('/'));
        let shape = match index {
            Some(_) => Shape::Index,
            None if path.ends_with(".html") || path.ends_with('/') => Shape::Appended,
            None if folders.contains(path) => Shape::Parent,
            None => Shape::Leaf,
        };
        let mut stem = url.clone();
        stem.set_path(index.unwrap_or(path));
        Some(MarkdownFile { place: *place, stem, shape })
    };
    urls.iter().filter_map(file).collect()
}

fn page_in_folder(scope: &Scope, file: &MarkdownFile) -> Option<Url> {
    file.endings().iter().map(|ending| file.page(ending)).find(|page| {
        let on_disk =
            if page.path().ends_with('/') { page.join("index.html").ok() } else { Some(page.clone()) };
        let on_disk = on_disk.filter(|url| url.path().ends_with(".html"));
        on_disk.is_some_and(|url| upstream::real_path(scope, &url).is_ok_and(|path| path.is_file()))
    })
}

/// Every file's page if three files agree on the ending, and otherwise only the pages that were seen.
async fn pages_on_web(fetcher: &Fetcher, scope: &Scope, files: &[MarkdownFile]) -> Vec<(usize, Url)> {
    let middle = &files[files.len() / 2];
    let Some(ending) = ending_of(fetcher, scope, middle).await else { return Vec::new() };
    let (mut seen, mut all_agree) = (vec![middle], true);
    for file in files.first().into_iter().chain(files.last()).filter(|file| file.place != middle.place) {
        match html_at(fetcher, scope, &file.page(ending)).await {
            Some(_) => seen.push(file),
            None => all_agree = false,
        }
    }
    let found = if all_agree { files.iter().collect() } else { seen };
    found.into_iter().map(|file| (file.place, file.page(ending))).collect()
}

async fn ending_of(fetcher: &Fetcher, scope: &Scope, file: &MarkdownFile) -> Option<&'static str> {
    for ending in file.endings() {
        let Some(page) = html_at(fetcher, scope, &file.page(ending)).await else { continue };
        let catch_all = html_at(fetcher, scope, &file.page(&format!("{NO_SUCH_PAGE}{ending}"))).await;
        if catch_all.is_none_or(|other| title_of(&other) != title_of(&page)) {
            return Some(ending);
        }
    }
    None
}

/// `None` too where a redirect leads to another path, and for a server's list of a folder's files, whose title
/// ends in the path. It is fetched as a listing, since a page is asked for as Markdown.
async fn html_at(fetcher: &Fetcher, scope: &Scope, url: &Url) -> Option<Fetched> {
    let page = fetcher.get(scope, url, SizeLimit::Listing).await.ok()?;
    let path = decode(url.path());
    let folder = path.strip_suffix('/').filter(|folder| !folder.is_empty()).unwrap_or(&path);
    let lists_files =
        title_of(&page).is_some_and(|title| title.trim().ends_with(&*path) || title.trim().ends_with(folder));
    (page.url.path() == url.path() && !lists_files && is_html_document(&page.text())).then_some(page)
}

fn title_of(page: &Fetched) -> Option<String> {
    Some(page.text().split_once("<title")?.1.split_once("</title")?.0.to_owned())
}
