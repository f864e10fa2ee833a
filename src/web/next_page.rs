//! The page to come back to after signing in.

use url::{Position, Url};

use super::route::Route;

/// It has to fit in a cookie.
const LONGEST: usize = 2_000;

/// The path and query of one of the hub's own pages, as the gateway sees them. Empty is the front page.
#[derive(Debug, Clone, Default)]
pub struct NextPage(String);

impl NextPage {
    /// Anything but a page of the hub becomes the front page.
    pub fn parse(text: &str) -> Self {
        // Checked as a browser will read it, with `..` and `\` resolved.
        let url = Url::parse(&format!("http://hub{text}")).ok().filter(|_| text.starts_with('/'));
        let url = url.filter(|url| url.path() != "/" && !url.path().starts_with("//"));
        let page = url.filter(|url| Route::of(url.path()).is_some() && url.as_str().len() <= LONGEST);
        Self(page.map(|url| url[Position::BeforePath..].to_owned()).unwrap_or_default())
    }

    pub fn at(path: &str, query: &str) -> Self {
        Self::parse(&format!("{path}{}{query}", if query.is_empty() { "" } else { "?" }))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Its address under `root`, which ends in `/`.
    pub fn under(&self, root: &str) -> String {
        format!("{root}{}", self.0.trim_start_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_page_of_the_hub_is_kept_and_all_else_is_the_front_page() {
        assert_eq!(NextPage::parse("/search?q=茶&tag=a#b").under("/hub/"), "/hub/search?q=%E8%8C%B6&tag=a#b");
        let others = "https://x.example/sites //x.example /\\x.example /posts/a/../..//x.example @x.example/sites \
            /sign-out /mcp sites //";
        for text in others.split(' ') {
            assert_eq!(NextPage::parse(text).under("/"), "/", "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_browser_stays_under_the_hub(text in "(/posts/a/|/|\\\\|\\.\\.|%2e|\t|\r\n|@|:|\\?|#|x.example|\\PC){0,12}") {
            for root in ["/", "/hub/"] {
                let hub = Url::parse("https://kb.example").unwrap().join(root).unwrap();
                let address = NextPage::parse(&text).under(root);
                prop_assert!(hub.join(&address).unwrap().as_str().starts_with(hub.as_str()));
                prop_assert!(hyper::header::HeaderValue::from_str(&address).is_ok());
            }
        }
    }
}
