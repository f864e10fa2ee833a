//! The slug of a page that is known only by its URL.

use std::collections::HashSet;

use url::Url;

use crate::digest::{hex, sha256};
use crate::location::decode;
use crate::site::Slug;
use crate::text::is_hidden;
use crate::upstream::Scope;

const EXTENSIONS: [&str; 9] = ["md", "mdx", "markdown", "html", "htm", "txt", "rst", "php", "aspx"];
/// Leaves room for a suffix within a slug's limit, at four bytes each.
const MAX_CHARS: usize = 250;

/// The page's path under the base, or else on its host, less the extension and a last `index`.
pub fn stem(scope: &Scope, page: &Url) -> String {
    let path = decode(scope.path_of(page).unwrap_or(page.path()));
    let mut path = path.trim_matches('/');
    // `intro.html.md` is the spelling that the llms.txt proposal asks for.
    while let Some((rest, extension)) = path.rsplit_once('.')
        && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    {
        path = rest;
    }
    let path = path.strip_suffix("/index").unwrap_or(path);
    if path.is_empty() { "index" } else { path }.to_owned()
}

/// `?` and the page's query, less the parameters that only say where a reader came from.
pub fn query(page: &Url) -> String {
    let is_tracking =
        |pair: &str| ["utm_", "ref=", "source=rss", "from=rss"].iter().any(|start| pair.starts_with(start));
    let pairs = page.query().unwrap_or_default().split('&');
    let kept: Vec<_> = pairs.filter(|pair| !pair.is_empty() && !is_tracking(pair)).collect();
    if kept.is_empty() { String::new() } else { format!("?{}", decode(&kept.join("&"))) }
}

pub fn short_hash(text: &str) -> String {
    hex(&sha256(text.as_bytes())[..4])
}

/// Gives out each slug once.
#[derive(Default)]
pub struct Slugs(HashSet<Slug>);

impl Slugs {
    /// The slug closest to `wanted`. If that is taken, a hash of `identity` is added, which unlike a
    /// number does not change with the order of the list. `None` if that is taken too.
    pub fn claim(&mut self, wanted: &str, identity: &str) -> Option<Slug> {
        let harmless: String = wanted.chars().filter(|&c| !is_hidden(c)).take(MAX_CHARS).collect();
        let segments: Vec<_> =
            harmless.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | "..")).collect();
        let plain = segments.join("/");
        let mut take = |text: &str| Slug::new(text).filter(|slug| self.0.insert(slug.clone()));
        take(&plain).or_else(|| take(&format!("{plain}-{}", short_hash(identity))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Source;

    #[test]
    fn a_slug_is_the_path_under_the_base() {
        let scope = Scope::new(Source::at("https://a.example/docs/".parse().unwrap()).into());
        for (link, slug) in [
            ("guide/index.md", "guide"),
            ("guide/", "guide"),
            ("intro.html.md", "intro"),
            ("v5.2.x.md", "v5.2.x"),
            ("Node.js", "Node.js"),
            ("%E8%8C%B6.HTML", "茶"),
            ("index.md", "index"),
            ("./", "index"),
            ("/blog/x/", "blog/x"),
            ("?p=7&utm_source=rss", "index?p=7"),
            ("x?utm_medium=feed", "x"),
        ] {
            let page = scope.base().join(link).unwrap();
            assert_eq!(stem(&scope, &page) + &query(&page), slug);
        }
    }

    #[test]
    fn any_text_gets_a_slug_of_its_own() {
        let mut slugs = Slugs::default();
        let mut claim = |wanted: &str, identity| slugs.claim(wanted, identity).map(|slug| slug.to_string());
        assert_eq!(claim("a//../b\\c\n", "1").unwrap(), "a/b/c");
        assert_eq!(claim("a/b/c", "2"), Some(format!("a/b/c-{}", short_hash("2"))));
        assert_eq!(claim("a/b/c", "2"), None);
        assert!(claim("..", "3").is_some() && claim(&"😀".repeat(999), "4").is_some());
    }
}
