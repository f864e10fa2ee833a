//! A page's query string: the words, the filters and the page number.

use jiff::Timestamp;
use url::form_urlencoded;

use super::links::Links;
use crate::catalog::Selection;
use crate::limits;
use crate::search::Filter;
use crate::site::Namespace;
use crate::text::one_line;

pub const POSTS_PER_PAGE: usize = 20;
/// Deep enough for the largest site. Reaching a page costs as much as all those before it.
const LAST_PAGE: usize = limits::POSTS_PER_SITE / POSTS_PER_PAGE;

/// The fields of a page's query string, as the visitor typed them.
#[derive(Debug, Default)]
pub struct Form {
    pub q: String,
    pub site: String,
    pub category: String,
    pub tag: String,
    pub since: String,
    pub until: String,
    page: String,
}

/// The links to the other pages of a list.
pub struct Pager {
    pub number: usize,
    /// Unknown for a search, which stops counting once its page is full.
    pub last: Option<usize>,
    pub first: String,
    pub previous: Option<String>,
    pub next: Option<String>,
}

/// Errors are sentences for the visitor.
impl Form {
    pub fn parse(query: &str) -> Self {
        let mut form = Self::default();
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            let field = match &*name {
                "q" => &mut form.q,
                "site" => &mut form.site,
                "category" => &mut form.category,
                "tag" => &mut form.tag,
                "since" => &mut form.since,
                "until" => &mut form.until,
                "page" => &mut form.page,
                _ => continue,
            };
            // One over, so that a query past the limit is refused and not quietly cut.
            *field = one_line(&value, limits::QUERY_CHARS + 1);
        }
        form
    }

    pub fn for_site(namespace: &Namespace) -> Self {
        Self { site: namespace.to_string(), ..Self::default() }
    }

    fn filters(&self) -> [(&str, &str); 5] {
        let Self { site, category, tag, since, until, .. } = self;
        [("site", site), ("category", category), ("tag", tag), ("since", since), ("until", until)]
    }

    pub fn filter_count(&self) -> usize {
        self.filters().iter().filter(|(_, value)| !value.is_empty()).count()
    }

    /// The words and the filters.
    fn subject(&self) -> impl Iterator<Item = (&str, &str)> {
        [("q", &*self.q)].into_iter().chain(self.filters())
    }

    /// `path` with these words and filters, and no page number.
    pub fn link(&self, links: &Links, path: &str) -> String {
        links.with_query(path, self.subject())
    }

    /// The first `limit` posts that pass the filters, whatever the page number.
    pub fn first(&self, limit: usize) -> Result<Selection, String> {
        let [category, tag, since, until] = [&self.category, &self.tag, &self.since, &self.until]
            .map(|text| (!text.is_empty()).then(|| text.clone()));
        let labels = Filter { category, tag, ..Filter::default() };
        let filter = labels.between(since.as_deref(), until.as_deref(), Timestamp::now())?;
        Ok(Selection { sites: self.site.clone(), filter, limit, offset: 0 })
    }

    pub fn selection(&self) -> Result<Selection, String> {
        let first = self.first(POSTS_PER_PAGE)?;
        Ok(Selection { offset: (self.page_number()? - 1) * POSTS_PER_PAGE, ..first })
    }

    pub fn page_number(&self) -> Result<usize, String> {
        if self.page.is_empty() {
            return Ok(1);
        }
        let number = self.page.parse().ok().filter(|number| (1..=LAST_PAGE).contains(number));
        number.ok_or_else(|| format!("`page` must be a number from 1 to {LAST_PAGE}."))
    }

    pub fn pager(&self, links: &Links, path: &str, has_more: bool) -> Pager {
        let number = self.page_number().unwrap_or(1);
        let to = |number: usize| {
            let page = if number == 1 { String::new() } else { number.to_string() };
            links.with_query(path, self.subject().chain([("page", &*page)]))
        };
        Pager {
            number,
            last: None,
            first: to(1),
            previous: (number > 1).then(|| to(number - 1)),
            next: (has_more && number < LAST_PAGE).then(|| to(number + 1)),
        }
    }

    /// One page of a list whose length is known.
    pub fn page_of<'a, T>(
        &self,
        all: &'a [T],
        size: usize,
        links: &Links,
        path: &str,
    ) -> Result<(&'a [T], Pager), String> {
        let (number, last) = (self.page_number()?, all.len().div_ceil(size));
        let pager = Pager { last: Some(last), ..self.pager(links, path, number < last) };
        Ok((all.chunks(size).nth(number - 1).unwrap_or_default(), pager))
    }
}
