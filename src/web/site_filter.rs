//! The `site` field of a form, in which a visitor may name sites by their titles.

use std::collections::HashSet;
use std::sync::Arc;

use crate::catalog::{ServedSite, View};
use crate::limits;
use crate::markdown::links::folded;
use crate::text::{nearest, one_line, suggestion};

/// Past this, a menu is no help, and a site is named by typing.
const SITES_IN_MENU: usize = 100;

/// How the field is shown.
pub enum SiteField<'a> {
    /// Each site, with whether it is the chosen one.
    Menu(Vec<(&'a ServedSite, bool)>),
    Text(&'a str),
}

impl<'a> SiteField<'a> {
    pub fn new(view: &'a View<'_>, value: &'a str) -> Self {
        let chosen = view.site(value);
        if view.sites().len() <= SITES_IN_MENU && (value.is_empty() || chosen.is_some()) {
            return Self::Menu(
                view.sites().map(|site| (&**site, site.namespace().as_str() == value)).collect(),
            );
        }
        // A title that another site shares would widen the next search.
        let means_the_same = |title: &&str| namespaces(view, title).is_ok_and(|named| named == value);
        Self::Text(chosen.map(|site| site.title()).filter(means_the_same).unwrap_or(value))
    }
}

/// The namespaces, split by commas, of the sites that were typed. The error is a sentence for the visitor.
pub fn namespaces(view: &View<'_>, typed: &str) -> Result<String, String> {
    // A title may hold a comma too.
    let mut sites = named(view, typed);
    if sites.is_empty() {
        for name in typed.split(',').filter(|name| !name.trim().is_empty()) {
            match named(view, name) {
                none if none.is_empty() => return Err(no_such_site(view, name)),
                found => sites.extend(found),
            }
        }
    }
    Ok(sites.iter().map(|site| site.namespace().as_str()).collect::<Vec<_>>().join(","))
}

/// The site with this namespace, else all with this title.
fn named<'a>(view: &'a View<'_>, name: &str) -> Vec<&'a Arc<ServedSite>> {
    let name = folded(name.trim());
    match view.site(&name) {
        Some(site) => vec![site],
        None => view.sites().filter(|site| folded(site.title()) == name).collect(),
    }
}

fn no_such_site(view: &View<'_>, name: &str) -> String {
    let names = view.sites().flat_map(|site| [site.title(), site.namespace().as_str()]);
    let mut seen = HashSet::new();
    let known =
        nearest(name, names, 3).into_iter().map(|name| view.site(name).map_or(name, |site| site.title()));
    let known = known.filter(|title| seen.insert(*title));
    format!("There is no site `{}`.{}", one_line(name, limits::TITLE_CHARS), suggestion(known, ""))
}
