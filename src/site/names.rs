//! The two validated names: a site's namespace and a post's slug.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::is_hidden;

/// `[a-z][a-z0-9-]{0,23}`. It has no `_`, so a prefixed name splits one way at `__`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub struct Namespace(Arc<str>);

impl Namespace {
    pub const MAX_LEN: usize = 24;

    pub fn new(text: &str) -> Option<Self> {
        let valid = text.len() <= Self::MAX_LEN
            && text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-');
        valid.then(|| Self(text.into()))
    }

    /// The closest namespace of at most `max_len` characters to any text, else `site`.
    pub fn cleaned(text: &str, max_len: usize) -> Self {
        let lower = text.to_ascii_lowercase();
        let words: Vec<_> =
            lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let joined = words.join("-");
        let cut: String = joined.chars().skip_while(|c| !c.is_ascii_lowercase()).take(max_len).collect();
        Self::new(cut.trim_end_matches('-')).unwrap_or_else(|| Self("site".into()))
    }

    pub fn prefix(&self, name: &str) -> String {
        format!("{self}__{name}")
    }

    /// Undoes [`Self::prefix`].
    pub fn split(name: &str) -> Option<(&str, &str)> {
        name.split_once("__")
    }
}

/// A post's name within its site: `/`-separated text that cannot climb out of a folder.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Slug(Arc<str>);

impl Slug {
    const MAX_BYTES: usize = 1024;

    pub fn new(text: &str) -> Option<Self> {
        let valid = text.len() <= Self::MAX_BYTES
            && !text.contains(|c| c == '\\' || is_hidden(c))
            && text.split('/').all(|segment| !matches!(segment, "" | "." | ".."));
        valid.then(|| Self(text.into()))
    }
}

macro_rules! string_like {
    ($($name:ident),*) => {$(
        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

string_like!(Namespace, Slug);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn cleaning_fits_any_text() {
        let clean = |text| Namespace::cleaned(text, Namespace::MAX_LEN).to_string();
        assert_eq!(clean("My_Blog 2"), "my-blog-2");
        assert_eq!(clean("9to5"), "to5");
        assert_eq!(clean("127"), "site");
        assert_eq!(clean("博客"), "site");
    }

    #[test]
    fn slugs_cannot_climb() {
        for bad in ["", "..", "a/../b", "/a", "a/", "a//b", "a\\b", "a\nb"] {
            assert_eq!(Slug::new(bad), None, "{bad:?}");
        }
        assert!(Slug::new("指南/a..b?p=1").is_some());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn prefixed_names_split_back(namespace in "[a-z][a-z0-9-]{0,23}", name in "(_|__|\\PC){0,12}") {
            let prefixed = Namespace::new(&namespace).unwrap().prefix(&name);
            prop_assert_eq!(Namespace::split(&prefixed), Some((namespace.as_str(), name.as_str())));
        }

        #[test]
        fn cleaned_names_are_valid(text in "\\PC{0,40}") {
            prop_assert!(Namespace::new(Namespace::cleaned(&text, 17).as_str()).is_some());
        }
    }
}
