//! The `site` field of a form, in which a visitor may name sites by their titles.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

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
    // Built once, since a field can hold hundreds of names and a hub thousands of sites.
    let by_title = LazyCell::new(|| {
        let mut by_title: HashMap<_, Vec<_>> = HashMap::new();
        view.sites().for_each(|site| by_title.entry(folded(site.title())).or_default().push(site));
        by_title
    });
    // The site with this namespace, else all with this title.
    let named = |name: &str| view.site(name).map(|site| vec![site]).or_else(|| by_title.get(name).cloned());

    // A title may hold a comma too.
    let whole = folded(typed);
    let names =
        if !whole.is_empty() && named(&whole).is_some() { vec![typed] } else { typed.split(',').collect() };
    let (mut seen, mut namespaces) = (HashSet::new(), Vec::new());
    for name in names {
        let key = folded(name);
        if !key.is_empty() && seen.insert(key.clone()) {
            let sites = named(&key).ok_or_else(|| no_such_site(view, name))?;
            namespaces.extend(sites.iter().map(|site| site.namespace().as_str()));
        }
    }
    Ok(namespaces.join(","))
}

fn no_such_site(view: &View<'_>, name: &str) -> String {
    let names = view.sites().flat_map(|site| [site.title(), site.namespace().as_str()]);
    let mut seen = HashSet::new();
    let known =
        nearest(name, names, 3).into_iter().map(|name| view.site(name).map_or(name, |site| site.title()));
    let known = known.filter(|title| seen.insert(*title));
    format!("There is no site `{}`.{}", one_line(name, limits::TITLE_CHARS), suggestion(known, ""))
}
