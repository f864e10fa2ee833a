//! From a URI, a URL or a post id to the site and the thing in it.

use std::cmp::Reverse;
use std::sync::Arc;

use url::Url;

use super::post_ref::PostRef;
use super::resources::{SiteResources, Target};
use super::served_site::ServedSite;
use super::view::View;
use crate::location::{decode, is_web, path_under};
use crate::text::{nearest, one_line, suggestion};

/// The namespace and the rest of a `pdc://` URI.
pub fn split_uri(uri: &str) -> Option<(&str, &str)> {
    uri.strip_prefix("pdc://")?.split_once('/')
}

pub(super) fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(is_web)
}

/// The sites whose base `url` is under, best claim first, each with the path and query below that base.
fn owners<'a>(
    sites: impl Iterator<Item = &'a Arc<ServedSite>>,
    url: &Url,
) -> Vec<(&'a Arc<ServedSite>, String)> {
    let mut claims = Vec::new();
    for site in sites {
        let source = &site.config.source;
        let bases =
            [(false, Some(&source.base)), (false, source.origin.as_ref()), (true, site.declared_origin())];
        for (is_declared, base) in bases {
            if let Some(path) = base.and_then(|base| path_under(base, url)) {
                claims.push(((is_declared, Reverse(url.path().len() - path.len())), site, path));
            }
        }
    }
    claims.sort_by_key(|(rank, ..)| *rank);
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    claims.into_iter().map(|(_, site, path)| (site, format!("{path}{query}"))).collect()
}

/// Unlike a read, this takes a PDC post's page too.
pub(super) fn post_at<'a>(
    sites: impl Iterator<Item = &'a Arc<ServedSite>> + Clone,
    url: &Url,
) -> Option<PostRef<'a>> {
    let owners = owners(sites.clone(), url).into_iter().map(|(site, _)| site);
    let mut asked = owners.chain(sites.filter(|site| !site.config.source.is_member));
    asked.find_map(|site| Some(PostRef { site, post: site.resources()?.post_at(url)? }))
}

impl View<'_> {
    /// The site that a URI or URL lies under, whether or not it has the file.
    pub fn owner(&self, uri: &str) -> Option<&Arc<ServedSite>> {
        match split_uri(uri) {
            Some((namespace, _)) => self.site(namespace),
            None => owners(self.sites(), &web_url(uri)?).first().map(|&(site, _)| site),
        }
    }

    pub fn resolve(&self, uri: &str) -> Option<(&Arc<ServedSite>, Target<'_>)> {
        if let Some((namespace, path)) = split_uri(uri) {
            let site = self.site(namespace)?;
            return Some((site, site.resources()?.target(path)?));
        }
        let url = web_url(uri)?;
        let in_owner = owners(self.sites(), &url).into_iter().find_map(|(site, path)| {
            let resources = site.resources()?;
            // Elsewhere `api/posts/` is the gateway's spelling, and the site may have such a folder too.
            let has_api = site.kind().is_some_and(|kind| kind.traits().has_api);
            Some((
                site,
                if has_api { resources.target(&path)? } else { Target::Post(resources.post_at(&url)?) },
            ))
        });
        in_owner.or_else(|| self.in_feed(&url).map(|found| (found.site, Target::Post(found.post))))
    }

    /// A feed's pages may lie anywhere, but a directory member's only on its own host.
    fn in_feed(&self, url: &Url) -> Option<PostRef<'_>> {
        let may_link = |site: &&Arc<ServedSite>| {
            (site.kind().is_some_and(|kind| kind.traits().spans_host)
                || !site.config.source.also_fetch.is_empty())
                && (!site.config.source.is_member || site.config.source.base.host() == url.host())
        };
        self.sites()
            .filter(may_link)
            .find_map(|site| Some(PostRef { site, post: site.resources()?.post_at(url)? }))
    }

    /// The post with this id, URI or URL. The error is for the caller, and names the nearest.
    pub fn find_post(&self, id: &str) -> Result<PostRef<'_>, String> {
        if let Some((site, Target::Post(post))) = self.resolve(id) {
            return Ok(PostRef { site, post });
        }
        if let Some(url) = web_url(id) {
            let unknown = || format!("No post is at {}. Use `search` to find ids.", one_line(id, 300));
            return post_at(self.sites(), &url).ok_or_else(|| {
                self.owner(id)
                    .filter(|owner| !owner.is_served())
                    .and_then(|owner| owner.note())
                    .unwrap_or_else(unknown)
            });
        }
        let in_uri = split_uri(id)
            .map(|(namespace, path)| (namespace, path.strip_prefix("api/posts/").unwrap_or(path)));
        let (namespace, slug) = in_uri.or(id.split_once('/')).unwrap_or((id, ""));
        match (self.site(namespace), self.sole_site()) {
            (Some(site), _) if !slug.is_empty() => site.find_post(slug, true),
            (_, Some(sole)) if in_uri.is_none() => sole.find_post(id, true),
            (Some(_), _) => Err(format!(
                "`{namespace}` is a site. A post's id is `{namespace}/SLUG`; use `search` to find one."
            )),
            (None, _) => Err(format!("{} A post's id is `SITE/SLUG`.", self.no_such_site(namespace))),
        }
    }
}

impl ServedSite {
    /// The error tells the caller why the site is not served.
    pub fn resources_or_note(&self) -> Result<&SiteResources, String> {
        self.resources().ok_or_else(|| self.note().unwrap_or_default())
    }

    /// Forgives a slug's file name, its URL spelling and an anchor. `as_ids` is for the hub's tools, which also take
    /// a name that one post has, and whose errors suggest ids rather than slugs.
    pub fn find_post<'a>(self: &'a Arc<Self>, slug: &str, as_ids: bool) -> Result<PostRef<'a>, String> {
        let resources = self.resources_or_note()?;
        let tidied = || {
            let decoded = decode(slug.trim().trim_matches('/'));
            let bare = decoded.split('#').next().unwrap_or_default();
            resources
                .post(&decoded)
                .or_else(|| resources.post(bare))
                .or_else(|| resources.post(bare.strip_suffix(".md")?))
                .or_else(|| match resources.posts_named(bare)[..] {
                    [only] if as_ids => Some(only),
                    _ => None,
                })
        };
        resources.post(slug).or_else(tidied).map(|post| PostRef { site: self, post }).ok_or_else(|| {
            let prefix = if as_ids { format!("{}/", self.namespace()) } else { String::new() };
            let known = nearest(slug, resources.posts().iter().map(|post| post.slug.as_str()), 5);
            let hint = suggestion(known.iter().map(|slug| format!("{prefix}{slug}")), " It has no posts.");
            format!("Site `{}` has no post `{}`.{hint}", self.namespace(), one_line(slug, 200))
        })
    }
}
