//! Separates a page's title from its site's name.

use std::fmt;

use super::candidate::Candidate;
use super::shared::Tally;
use crate::convert::facts::PageFacts;

const SEPARATORS: [&str; 16] = [
    " | ", " - ", " – ", " — ", " · ", " • ", " :: ", " » ", " « ", " › ", " ‹ ", " / ", " // ", ": ", "｜",
    "|",
];

pub struct SiteName<'a> {
    /// What most titles end or start with.
    suffix: Option<&'a str>,
    prefix: Option<&'a str>,
    declared: Option<&'a str>,
    home: Option<&'a str>,
    /// The title of most pages, where a theme gives them all one.
    only_title: Option<&'a str>,
    /// Likewise their heading.
    only_heading: Option<&'a str>,
}

impl<'a> SiteName<'a> {
    pub fn of(pages: &[Candidate<'a>]) -> Self {
        let facts = || pages.iter().map(|page| page.facts);
        let is_most = |count: usize| count > 1 && count * 2 > pages.len();
        let of_most = |field: fn(&'a PageFacts) -> &'a String| {
            let values =
                Tally::of(facts().map(|facts| field(facts).as_str()).filter(|value| !value.is_empty()));
            values.commonest().filter(|(_, count)| is_most(*count)).map(|(value, _)| value)
        };
        // A site's name may itself have a separator, so of the parts that are about as common, the longest counts.
        let shared = |part: fn((&'a str, &'a str)) -> &'a str| {
            let parts = || facts().flat_map(|facts| splits(&facts.title)).map(part);
            let tally = Tally::of(parts());
            let (_, most) = tally.commonest().filter(|(_, count)| *count > 1 && count * 3 > pages.len())?;
            parts().filter(|part| tally.count(part) * 10 >= most * 9).max_by_key(|part| part.len())
        };
        let home = pages.iter().find(|page| page.is_home).map(|page| page.facts);
        let suffix = shared(|(_, end)| end);
        // Posts of one series start alike too.
        let prefix = shared(|(start, _)| start)
            .filter(|start| suffix.is_none() && home.is_none_or(|home| home.title.contains(start)));
        Self {
            suffix,
            prefix,
            declared: home
                .into_iter()
                .chain(facts())
                .map(|facts| &*facts.site_name)
                .find(|name| !name.is_empty()),
            home: home.map(|home| home.title.as_str()).filter(|title| !title.is_empty()),
            only_title: of_most(|facts| &facts.title),
            only_heading: of_most(|facts| &facts.heading),
        }
    }

    fn names(&self) -> impl Iterator<Item = &'a str> {
        [self.declared, self.suffix, self.prefix, self.home].into_iter().flatten()
    }

    pub fn title_of(&self, facts: &PageFacts) -> String {
        let (title, heading) = (facts.title.as_str(), facts.heading.as_str());
        let is_name = |text: &str| self.names().any(|name| name == text);
        let less_suffix = splits(title).filter(|(_, end)| is_name(end)).map(|(start, _)| start);
        let less_prefix = splits(title).filter(|(start, _)| is_name(start)).map(|(_, end)| end);
        let bare =
            less_suffix.min_by_key(|rest| rest.len()).or_else(|| less_prefix.min_by_key(|rest| rest.len()));

        let has_heading = !heading.is_empty() && self.only_heading != Some(heading);
        let is_sites_title = title.is_empty() || is_name(title) || self.only_title == Some(title);
        // What else the title has is the site's name or a section's, unless that has been taken off already.
        let is_part = || splits(title).any(|(start, end)| start == heading || end == heading);
        let prefers_heading = is_sites_title || (bare.is_none() && !is_name(heading) && is_part());
        if has_heading && prefers_heading { heading } else { bare.unwrap_or(title) }.to_owned()
    }
}

impl fmt::Display for SiteName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.names().next().unwrap_or_default())
    }
}

/// Each way to cut a title in two at a separator.
fn splits(title: &str) -> impl Iterator<Item = (&str, &str)> {
    let cuts = SEPARATORS.iter().flat_map(|separator| title.match_indices(separator));
    // A bare bar is also found within a spaced one.
    cuts.map(|(at, separator)| (&title[..at], &title[at + separator.len()..]))
        .filter(|(start, end)| !start.ends_with(' ') && !end.starts_with(' '))
        .filter(|(start, end)| !start.is_empty() && !end.is_empty())
}
