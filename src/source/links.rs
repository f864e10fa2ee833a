//! Where the links of an llms.txt or a feed lead, and what to tell the operator about those that lead away.

use std::collections::BTreeMap;

use url::{Host, Url};

use crate::location::{self, is_loopback, is_web, path_under};
use crate::upstream::Scope;

const REPORTED_PER_HOST: usize = 20;

/// Reads the links of one file.
pub struct Links<'a> {
    scope: &'a Scope,
    /// `scope` with the other names that the file has for its own site.
    aliased: Scope,
    file: Url,
    /// Where the file's relative links start, which a redirect may have moved.
    from: Url,
    outside: BTreeMap<String, Vec<Url>>,
}

impl<'a> Links<'a> {
    /// `file` was asked for, `arrived` is where its redirects ended, and `pages` are its links as written.
    pub fn new(scope: &'a Scope, file: &Url, arrived: &Url, pages: &[&str]) -> Self {
        let mut from = scope.locate(arrived).unwrap_or_else(|| file.clone());
        // A feed's query may hold its key, which a link such as `#top` would inherit.
        from.set_query(None);
        let mut links =
            Self { scope, aliased: scope.clone(), file: file.clone(), from, outside: BTreeMap::new() };
        let lost: Vec<_> = pages.iter().filter(|link| links.locate(link).is_none()).collect();
        let all_lost = lost.len() == pages.len();
        let own_name = lost.into_iter().find_map(|link| {
            let url = links.absolute(link)?;
            let is_own = if url.origin() == scope.base().origin() {
                // Written for a site at the root of a host, and published below it.
                all_lost && link.starts_with('/')
            } else {
                let is_twin = |own: &Url| bare_host(own) == bare_host(&url) && own.host() != url.host();
                let moved_there = url.origin() == arrived.origin() && scope.locate(arrived).is_none();
                moved_there || is_twin(scope.base()) || (all_lost && is_authors_machine(&url))
            };
            is_own.then(|| likely_base(scope.base(), &url))
        });
        links.aliased = links.aliased.with_origin(own_name.as_ref());
        links
    }

    /// Where to fetch `link` from, if the site may use it.
    pub fn locate(&self, link: &str) -> Option<Url> {
        let mut located =
            self.scope.resolve(link, &self.from).or_else(|| self.aliased.resolve(link, &self.from))?;
        located.set_fragment(None);
        Some(located)
    }

    /// `link` as an address on the web, whether or not the site may use it.
    pub fn absolute(&self, link: &str) -> Option<Url> {
        let from = self.scope.public_url(&self.from);
        Url::options().base_url(from.as_ref()).parse(link.trim()).ok().filter(is_web)
    }

    /// [`Self::locate`], with a warning for a link that leads away.
    pub fn admit(&mut self, link: &str) -> Option<Url> {
        let located = self.locate(link);
        if located.is_none() {
            self.refuse(link);
        }
        located
    }

    /// Notes a link that was wanted and could not be located.
    pub fn refuse(&mut self, link: &str) {
        if let Some(url) = self.absolute(link) {
            self.outside.entry(url.origin().ascii_serialization()).or_default().push(url);
        }
    }

    pub fn warnings(self) -> Vec<String> {
        let file = name_of(self.scope, &self.file);
        let mut warnings = Vec::new();
        for (host, urls) in &self.outside {
            for url in urls.iter().take(REPORTED_PER_HOST) {
                warnings.push(format!("{file}: {} is not read: {}", location::shown(url), self.remedy(url)));
            }
            if let more @ 1.. = urls.len().saturating_sub(REPORTED_PER_HOST) {
                warnings.push(format!("{file}: {more} more links to {host} are not read"));
            }
        }
        warnings
    }

    fn remedy(&self, url: &Url) -> String {
        let base = self.scope.base();
        if self.scope.is_excluded(url) || path_under(base, url).is_some() {
            return "this site may not use that address".into();
        }
        let folder = url.join(".").map_or_else(|_| location::shown(url), |url| location::shown(&url));
        let mut remedy = format!("it is outside the site; `also_fetch = [\"{folder}\"]` admits it");
        if self.scope.source().origin.is_none() && url.origin() != base.origin() {
            let origin = location::shown(&likely_base(base, url));
            remedy += &format!(", or `origin = \"{origin}\"` if this is a copy of that site");
        }
        remedy
    }
}

/// How a file is named in messages, which callers see: relative to the base.
pub fn name_of(scope: &Scope, url: &Url) -> String {
    match scope.path_of(url) {
        Some("") => "the home page".into(),
        Some(path) => location::decode(path).into_owned(),
        None => location::shown(url),
    }
}

fn bare_host(url: &Url) -> Option<&str> {
    url.host_str().map(|host| host.trim_start_matches("www."))
}

fn is_authors_machine(url: &Url) -> bool {
    url.host().is_some_and(|host| is_loopback(&host) || matches!(host, Host::Ipv4(ip) if ip.is_unspecified()))
}

/// The root of `link`'s host, followed by as much of the end of `base`'s path as `link` starts with.
pub fn likely_base(base: &Url, link: &Url) -> Url {
    let endings = base.path().match_indices('/').map(|(at, _)| &base.path()[at..]);
    let mut likely = location::as_base(link);
    likely.set_path(endings.into_iter().find(|ending| link.path().starts_with(ending)).unwrap_or("/"));
    likely
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Source;

    /// Where each link of `base`'s llms.txt is fetched from, then the warnings.
    fn read(base: &str, arrived: &str, pages: &[&str]) -> Vec<String> {
        let scope = Scope::new(Source::at(base.parse().unwrap()).into());
        let file = scope.source().file("llms.txt");
        let mut links = Links::new(&scope, &file, &file.join(arrived).unwrap(), pages);
        let mut lines = Vec::new();
        for link in pages {
            match links.locate(link) {
                Some(url) => lines.push(url.into()),
                None => links.refuse(link),
            }
        }
        [lines, links.warnings()].concat()
    }

    #[test]
    fn links_that_all_point_at_the_authors_machine_mean_the_site() {
        for link in
            ["http://localhost:3000/a.md", "http://127.0.0.1:8000/docs/a.md", "http://0.0.0.0:4000/a.md"]
        {
            assert_eq!(read("https://a.example/docs/", "", &[link]), ["https://a.example/docs/a.md"]);
        }
        let mixed = read("https://a.example/", "", &["a.md", "http://localhost:3000/admin"]);
        assert!(mixed[1].starts_with("llms.txt: http://localhost:3000/admin is not read"), "{mixed:?}");
    }

    #[test]
    fn a_site_is_known_by_its_www_twin_and_by_where_it_moved() {
        assert_eq!(read("https://a.example/", "", &["https://www.a.example/x"]), ["https://a.example/x"]);
        let moved = read("https://a.example/", "https://b.example/llms.txt", &["https://b.example/x", "y"]);
        assert_eq!(moved, ["https://a.example/x", "https://a.example/y"]);
    }

    #[test]
    fn root_relative_links_may_leave_out_the_subpath() {
        assert_eq!(read("https://a.example/docs/", "", &["/a.md"]), ["https://a.example/docs/a.md"]);
        assert_eq!(
            read("https://a.example/docs/", "", &["/docs/a.md", "/blog/b.md"])[1],
            "llms.txt: https://a.example/blog/b.md is not read: it is outside the site; \
             `also_fetch = [\"https://a.example/blog/\"]` admits it"
        );
    }

    #[test]
    fn a_copy_is_told_its_origin() {
        let warnings = read("file:///srv/mirror/latest/", "", &["https://a.example/latest/guide/x/"; 25]);
        assert!(warnings[0].contains("`origin = \"https://a.example/latest/\"`"), "{warnings:?}");
        assert_eq!(warnings[20], "llms.txt: 5 more links to https://a.example are not read");
    }
}
