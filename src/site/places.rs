//! Where a post's page can be opened, if that is not at the anchors of its Markdown.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Places {
    /// By a section's anchor, the encoded fragment that opens it instead, or `None` if none is known to.
    pub sections: BTreeMap<String, Option<String>>,
    /// The byte of the Markdown at which each page of a PDF starts, and then its end.
    pub page_starts: Vec<usize>,
}

impl Places {
    /// The bytes that `page=2` stands for. A section that starts on the page is not cut off, since it is cited
    /// by that page. `headings` is where each section starts.
    pub fn page(&self, fragment: &str, headings: &[usize]) -> Option<Range<usize>> {
        let mut parameters = fragment.trim().trim_start_matches('#').split('&');
        let number: usize = parameters.find_map(|it| it.strip_prefix("page="))?.parse().ok()?;
        let page = *self.page_starts.get(number.checked_sub(1)?)?..*self.page_starts.get(number)?;
        if !headings.iter().any(|start| page.contains(start)) {
            return Some(page);
        }
        let next = headings.iter().find(|start| **start >= page.end);
        Some(page.start..*next.or(self.page_starts.last())?)
    }
}
