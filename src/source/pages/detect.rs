//! Whether a site is one of plain pages, and whether a site of another kind is crawled too.

use walkdir::WalkDir;

use super::page::is_html;
use crate::site::{Crawled, Kind, Site};
use crate::source::error::SourceError;
use crate::source::listing::{Inline, Loaded};
use crate::source::reader::SiteReader;
use crate::upstream::{Fetcher, Scope};

/// A folder with this many pages for each Markdown post is a built site, and not notes with some HTML among them.
const PAGES_PER_NOTE: usize = 10;
/// What a repository has beside its site.
const NOT_NOTES: [&str; 4] = ["readme", "license", "changelog", "contributing"];

/// A site with no posts yet: the crawl finds them.
pub async fn load(reader: &mut SiteReader) -> Result<Loaded, SourceError> {
    let (source, home) = (reader.scope.source().clone(), reader.scope.base().clone());
    let has_home = match reader.get(&home).await {
        Ok(file) if is_html(&file, &file.text()) => Ok(()),
        Ok(_) => Err(reader.unusable(&home, "not an HTML page")),
        Err(error) => Err(error),
    };
    let reason = match has_home {
        Ok(()) => "its pages are found by sitemap and links",
        Err(error) if !error.is_absence() => return Err(error),
        Err(error) => match reader.get(&source.file("sitemap.xml")).await {
            Ok(file) if file.text().contains("<loc") => {
                "it has no home page, so its pages are found by sitemap"
            }
            _ => return Err(error),
        },
    };
    if let Some(folder) = source.folder().filter(|_| source.kind.is_none())
        && !reader.fetcher.cpu.run(move || is_built(&folder)).await?
    {
        return Err(reader.unusable(&home, "there is Markdown beside it; `kind = \"pages\"` reads its HTML"));
    }
    Ok(Loaded { site: Site::new(Kind::Pages), inline: Inline::new(), reason: reason.into() })
}

pub fn is_built(folder: &std::path::Path) -> bool {
    let is_content = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !entry.file_name().to_str().is_some_and(|name| name.starts_with('.') || name == "node_modules")
    };
    let (mut pages, mut notes, mut has_readme) = (0, 0, false);
    for entry in WalkDir::new(folder).into_iter().filter_entry(is_content).flatten() {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_template = entry
            .path()
            .parent()
            .is_some_and(|folder| folder.ends_with("_layouts") || folder.ends_with("_includes"));
        match name.rsplit_once('.') {
            Some((_, "html" | "htm")) if !is_template => pages += 1,
            Some((stem, "md")) if entry.depth() == 1 && NOT_NOTES.contains(&stem) => has_readme = true,
            Some((_, "md" | "markdown" | "mdx")) => notes += 1,
            _ => {}
        }
    }
    // One page beside a README is there to show it, as with Docsify.
    pages >= PAGES_PER_NOTE * notes && pages > usize::from(has_readme)
}

/// Without `crawl`, a list that someone chose is not added to, and nor is anything shown that was not public.
/// `None` if that cannot be told just now.
pub async fn is_crawled(fetcher: &Fetcher, scope: &Scope, kind: Kind) -> Option<bool> {
    let source = scope.source();
    Some(match (kind.traits().crawled, source.crawl) {
        (Crawled::Always, _) => true,
        (Crawled::Never, _) => false,
        (Crawled::IfPublic, None) if source.is_member => true,
        (Crawled::IfPublic, None)
            if source.kind.is_none() && source.feed.is_none() && !source.has_credentials() =>
        {
            source.origin.is_some() || fetcher.is_public(&source.base).await?
        }
        (Crawled::IfPublic | Crawled::IfAsked, asked) => asked == Some(true),
    })
}
