//! Which posts a search page and its feed are about, and what the two are called.

use super::form::Form;
use super::site_filter;
use crate::catalog::{Need, Selection, View};

/// Waits for the sites that the form asks about, and puts their namespaces in place of any titles in `form` and
/// `selection`. The error is a sentence for the visitor.
pub async fn find_sites(
    view: &mut View<'_>,
    form: &mut Form,
    selection: &mut Selection,
) -> Result<(), String> {
    if view.ready(need(form, selection)).await.selected(selection).is_err() {
        // A site's title is known only once it has loaded.
        form.site = site_filter::namespaces(view.ready(Need::Lists).await, &form.site)?;
        selection.sites.clone_from(&form.site);
        view.ready(need(form, selection)).await;
    }
    Ok(())
}

fn need<'a>(form: &Form, selection: &'a Selection) -> Need<'a> {
    if form.q.is_empty() { Need::recent(selection) } else { Need::Search(selection) }
}

/// Such as `“kettle” · Tag: tea · The Garden`. `None` for the list of all posts.
pub fn title(view: &View<'_>, form: &Form) -> Option<String> {
    let part = |before: &str, value: &str, after: &str| {
        (!value.is_empty()).then(|| format!("{before}{value}{after}"))
    };
    let sites = form.site.split(',').filter_map(|name| view.site(&name.trim().to_lowercase()));
    let parts = [
        part("“", &form.q, "”"),
        part("Category: ", &form.category, ""),
        part("Tag: ", &form.tag, ""),
        part("", &sites.map(|site| site.title()).collect::<Vec<_>>().join(", "), ""),
        part("Since ", &form.since, ""),
        part("Until ", &form.until, ""),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(" · "))
}
