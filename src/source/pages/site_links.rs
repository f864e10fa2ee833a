//! Which links stay within a site, which may write them with another address than the one that it is read at.

use std::collections::BTreeMap;

use url::Url;

use super::record::Crawl;
use crate::convert::outlinks::Outlinks;
use crate::location::{as_base, is_web, path_under};
use crate::source::links::likely_base;
use crate::source::slugs;
use crate::upstream::Scope;

const MAX_ALIASES: usize = 4;
const MAX_URL_BYTES: usize = 2048;
/// Downloads and parts of pages. Anything else is asked for, and judged by its content.
const NOT_PAGES: &str = "7z apk atom avi avif bmp bz2 c cpp css csv deb dmg doc docx eot epub exe flac gif gz h ico \
    ics ipynb iso jar java jpeg jpg js json jsonl m4a map md mkv mov mp3 mp4 msi ogg opml otf pdf png ppt pptx py rar \
    rpm rs rss rst sh sql svg tar tgz tif tiff toml ttf txt wasm wav webm webmanifest webp whl woff woff2 xls xlsx xml \
    xz yaml yml zip";

/// `scope` with the aliases that the crawl has learned.
pub fn aliased(scope: &Scope, crawl: &Crawl) -> Scope {
    crawl.aliases.iter().fold(scope.clone(), |scope, alias| scope.with_origin(Some(alias)))
}

/// Where to fetch the page that `link`, written in the file at `from`, leads to, if that is a page under the base.
pub fn page_url(scope: &Scope, link: &str, from: &Url) -> Option<Url> {
    let mut url = scope.resolve(link, from).filter(|url| url.as_str().len() <= MAX_URL_BYTES)?;
    let name = scope.path_of(&url)?.rsplit('/').next()?;
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    if extension.is_some_and(|extension| NOT_PAGES.split(' ').any(|known| known == extension)) {
        return None;
    }
    url.set_fragment(None);
    // A folder has one file for all queries.
    if !is_web(&url) || slugs::query(&url).is_empty() {
        url.set_query(None);
    }
    Some(url)
}

/// Learns the site's other addresses from its home page, which has `arrived` after any redirects.
pub fn learn_from_home(crawl: &mut Crawl, scope: &Scope, arrived: &Url, home: &Outlinks) {
    if scope.locate(arrived).is_none() {
        learn(crawl, scope, likely_base(scope.base(), arrived));
    }
    let declared =
        [&home.canonical, &home.shared_as].into_iter().flatten().find_map(|link| Url::parse(link).ok());
    let folder_of =
        |url: Url| if url.path().ends_with(".html") { url.join("./").ok() } else { Some(as_base(&url)) };
    if let Some(declared) = declared.filter(is_web).and_then(folder_of) {
        // A home page that has moved to `en/` gives that as its address.
        let below =
            scope.path_of(arrived).and_then(|path| Some(&path[..=path.rfind('/')?])).unwrap_or_default();
        if let Some(base) = declared.as_str().strip_suffix(below).and_then(|base| base.parse::<Url>().ok()) {
            crawl.declared_base = Some(base.clone());
            learn(crawl, scope, base);
        }
    }
    let scope = aliased(scope, crawl);
    let from = scope.locate(arrived).unwrap_or_else(|| scope.base().clone());
    let leads_on = |link: &String| page_url(&scope, link, &from).is_some_and(|url| url != from);
    if !home.links.iter().any(leads_on) {
        let links = home.links.iter().filter_map(|link| Url::parse(link).ok()).filter(is_web);
        learn_from_links(crawl, &scope, links.collect());
    }
}

/// For a file with no link into the site: the host that most of its `links` lead to is taken to be the site's own.
pub fn learn_from_links(crawl: &mut Crawl, scope: &Scope, links: Vec<Url>) {
    let mut by_host: BTreeMap<_, Vec<_>> = BTreeMap::new();
    links.iter().for_each(|link| by_host.entry(link.authority()).or_default().push(link));
    let others = by_host.into_values().filter(|same| same[0].origin() != scope.base().origin());
    let Some(most) = others.max_by_key(Vec::len).filter(|most| most.len() * 2 > links.len()) else { return };
    let shortest = most.iter().min_by_key(|link| link.path().len()).map(|link| as_base(link));
    let is_home = |home: &Url| most.len() > 1 && most.iter().all(|link| path_under(home, link).is_some());
    learn(crawl, scope, shortest.filter(is_home).unwrap_or_else(|| likely_base(scope.base(), most[0])));
}

/// A false alias gains a site nothing, since links to it are read from the site's own files.
fn learn(crawl: &mut Crawl, scope: &Scope, alias: Url) {
    let is_known = aliased(scope, crawl).locate(&alias).is_some_and(|url| scope.path_of(&url).is_some());
    let is_around_site = path_under(&alias, scope.base()).is_some();
    if !is_known && !is_around_site && crawl.aliases.len() < MAX_ALIASES {
        crawl.aliases.push(alias);
    }
}
