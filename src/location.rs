//! URLs as places: what lies under a base, and how a path is spelled.
//!
//! Web sites, folders (`file:`) and the built-in samples (`demo:`) are all addressed by URL.

use std::borrow::Cow;
use std::net::IpAddr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Host, Url};

const ESCAPED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

pub fn encode_path(path: &str) -> Cow<'_, str> {
    utf8_percent_encode(path, ESCAPED_IN_PATH).into()
}

pub fn decode(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

pub fn is_loopback(host: &Host<impl AsRef<str>>) -> bool {
    match host {
        Host::Domain(name) => name.as_ref() == "localhost" || name.as_ref().ends_with(".localhost"),
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => IpAddr::V6(*address).to_canonical().is_loopback(),
    }
}

/// `url` as a folder: ending in one `/`, with no query or fragment.
pub fn as_base(url: &Url) -> Url {
    let mut base = url.clone();
    base.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    base.set_query(None);
    base.set_fragment(None);
    base
}

/// The rest of `url`'s path below `base`, still encoded. `http` and `https` count as one site.
pub fn path_under<'a>(base: &Url, url: &'a Url) -> Option<&'a str> {
    let same_scheme = base.scheme() == url.scheme() || (is_web(base) && is_web(url));
    if !same_scheme || base.host() != url.host() || base.port() != url.port() {
        return None;
    }
    let mut rest = url.path().strip_prefix('/').unwrap_or_default();
    for wanted in base.path().split('/').filter(|segment| !segment.is_empty()) {
        let (segment, tail) = rest.split_once('/').unwrap_or((rest, ""));
        if decode(segment) != decode(wanted) {
            return None;
        }
        rest = tail;
    }
    Some(rest)
}

/// The host, spelled one way for all its aliases that can be told without a lookup.
pub fn host_key(url: &Url) -> String {
    match url.host() {
        Some(host) if is_loopback(&host) => "localhost".to_owned(),
        _ => url.host_str().unwrap_or_default().trim_end_matches('.').to_owned(),
    }
}

/// Whether a server might take `url` to be under `base`: this errs toward yes, for keeping things out.
pub fn may_be_under(base: &Url, url: &Url) -> bool {
    let segments = |url: &Url| -> Vec<String> {
        let path = decode(&decode(url.path())).to_lowercase();
        let bare = path.split(['/', '\\']).filter_map(|segment| segment.split(';').next());
        bare.filter(|segment| !matches!(*segment, "" | ".")).map(str::to_owned).collect()
    };
    is_web(base) == is_web(url)
        && base.port() == url.port()
        && host_key(base) == host_key(url)
        && segments(url).starts_with(&segments(base))
}

/// Whether an encoded relative path stays below its base on any server, even one that decodes twice.
pub fn stays_below(path: &str) -> bool {
    !path.starts_with('/')
        && path.split('/').all(|segment| {
            let once = decode(segment);
            let twice = decode(&once);
            let climbs = matches!(twice.split(';').next().map(str::trim), Some("." | ".."));
            !climbs && !twice.contains(|c: char| c == '/' || c == '\\' || c.is_control())
        })
}

/// `base` followed by an encoded path that [`stays_below`] it.
pub fn join(base: &Url, path: &str, query: Option<&str>) -> Option<Url> {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path()));
    url.set_query(query);
    stays_below(path).then_some(url)
}

/// A relative link inherits the credentials of a configured URL.
pub fn without_credentials(mut url: Url) -> Url {
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// How a location is shown to its operator: a folder as a path, a URL without credentials.
pub fn shown(url: &Url) -> String {
    if url.scheme() == "file"
        && let Ok(path) = url.to_file_path()
    {
        return path.display().to_string();
    }
    let mut shown = without_credentials(url.clone());
    shown.set_query(None);
    shown.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn a_base_ends_at_a_segment() {
        let base = url("https://a.example/博客/");
        let under = |text: &str| path_under(&base, &url(text)).map(str::to_owned);
        assert_eq!(under("http://a.example/%e5%8d%9a%e5%ae%a2/x/y.md").as_deref(), Some("x/y.md"));
        assert_eq!(under("https://a.example/博客").as_deref(), Some(""));
        for outside in
            ["https://a.example/博客2/x", "https://a.example:444/博客/x", "https://b.example/博客/x"]
        {
            assert_eq!(under(outside), None, "{outside}");
        }
    }

    #[test]
    fn no_spelling_climbs() {
        for path in ["..", "a/%2e%2E/b", "%252e%252e/b", "a%2Fb", "a%5Cb", "..;/b", "/a", "a%00", "a%252fb"] {
            assert!(!stays_below(path), "{path}");
        }
        assert!(stays_below("a..b/100%25/%E8%8C%B6.md"));
    }

    #[test]
    fn keeping_out_sees_through_spellings() {
        let base = url("http://127.0.0.1:81/hr/");
        for inside in
            ["http://localhost:81/HR/x", "http://127.0.0.1:81//%68r/x", "http://127.0.0.1:81/hr;v=1/x"]
        {
            assert!(may_be_under(&base, &url(inside)), "{inside}");
        }
        assert!(!may_be_under(&base, &url("http://127.0.0.1:81/hrx/y")));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn paths_round_trip(path in "\\PC{0,30}") {
            let encoded = encode_path(&path);
            prop_assert_eq!(decode(&encoded), path.as_str());
        }

        #[test]
        fn joined_urls_stay_under_their_base(path in "(\\.|%2e|%2f|%25|/|\\\\|\\?|#|;|\t|a|茶){0,10}") {
            let base = url("https://a.example/blog/");
            if let Some(joined) = join(&base, &path, None) {
                prop_assert!(joined.as_str().starts_with(base.as_str()), "{joined}");
            }
        }
    }
}
