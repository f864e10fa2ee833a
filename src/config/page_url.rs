//! The key `page_url`: where the operator says that a folder's files are published.

use url::Url;

use crate::location::is_web;
use crate::template::Template;

const VARIABLES: [&str; 3] = ["path", "stem", "slug"];

/// An address with variables in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PageUrl {
    /// What stands before the first variable and after the last, which may hold a `?` or `#`.
    around: (String, String),
    template: Template,
}

impl PageUrl {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let start = text.find('{').ok_or("it has no variable")?;
        let end = text.rfind('}').filter(|end| *end > start).ok_or("its braces do not pair up")?;
        let (before, mut middle, after) = (&text[..start], text[start..=end].to_owned(), &text[end + 1..]);
        let has_host = |url: &Url| is_web(url) && before.matches('/').count() >= 3;
        let url = Url::parse(before).ok().filter(has_host).ok_or("it does not start with https://HOST/")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("it holds a user name or password".into());
        }
        let names = middle.split('{').filter_map(|rest| Some(rest.split_once('}')?.0));
        let mut names = names.flat_map(|names| names.trim_start_matches(['+', '/', '?']).split(','));
        if let Some(name) = names.find(|name| !VARIABLES.contains(name)) {
            return Err(format!("`{name}` is not one of its variables"));
        }
        // Whoever writes `{path}` wants its slashes kept.
        for name in VARIABLES {
            middle = middle.replace(&format!("{{{name}}}"), &format!("{{+{name}}}"));
        }
        let template = Template::parse(&middle).map_err(|error| error.to_string())?;
        Ok(Self { around: (before.into(), after.into()), template })
    }

    pub fn expand(&self, path: &str, stem: &str, slug: &str) -> Option<Url> {
        let values =
            VARIABLES.into_iter().zip([path, stem, slug]).map(|(name, value)| (name.into(), value.into()));
        self.surround(&self.template.expand(&values.collect())).parse().ok()
    }

    pub fn text(&self) -> String {
        self.surround(self.template.as_str())
    }

    fn surround(&self, middle: &str) -> String {
        format!("{}{middle}{}", self.around.0, self.around.1)
    }
}
