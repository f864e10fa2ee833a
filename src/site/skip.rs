//! Why something that a site has is not one of its posts.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Skip {
    Draft,
    Future,
    Expired,
    Unlisted,
    /// By its generator's config or naming rules.
    Excluded,
    /// Its generator reads it, but makes no page of it.
    NotAPage,
    GitIgnored,
    /// It lies in the folder of a post that is locked or left out.
    Attachment,
    /// The site's `formats` does not name its format.
    Format,
    Unreadable,
    /// A home, tag, category, archive, paging or search page.
    List,
    ErrorPage,
    /// It may need JavaScript to show any.
    NoText,
    /// Another address of a page that is counted already.
    Duplicate,
    /// It redirects to another site.
    Elsewhere,
    Noindex,
    Robots,
    Dead,
    /// Past `max_pages`, or in a series without end.
    OverLimit,
    Encrypted,
    /// By the site's `include` or `exclude`.
    Filtered,
    /// It is listed, but its page has not been asked for.
    NotFetched,
}

impl fmt::Display for Skip {
    /// By the name that it has in JSON.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How many were left out for each reason.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped(BTreeMap<Skip, usize>);

impl Skipped {
    pub fn add(&mut self, reason: Skip) {
        *self.0.entry(reason).or_default() += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Skip, usize)> {
        self.0.iter().map(|(&reason, &count)| (reason, count))
    }
}

impl FromIterator<(Skip, usize)> for Skipped {
    fn from_iter<T: IntoIterator<Item = (Skip, usize)>>(counts: T) -> Self {
        let mut skipped = Self::default();
        for (reason, count) in counts {
            *skipped.0.entry(reason).or_default() += count;
        }
        skipped
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, (reason, count)) in self.0.iter().enumerate() {
            write!(f, "{}{count} {reason}", if number == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}
