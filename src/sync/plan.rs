//! Which sites to serve: the configured ones, then directories' members, each kept out of private ones.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use url::Url;

use crate::catalog::DirectoryStatus;
use crate::config::{Config, DirectoryConfig, SiteConfig, Source, first_label};
use crate::digest::{hex, sha256};
use crate::limits;
use crate::location::{host_key, is_web, join, may_be_under, path_under, shown};
use crate::site::Namespace;
use crate::source::directory::Member;

const LABEL_CHARS: usize = 17;

/// `running` tells which base a namespace stands for now.
pub fn sites<'a>(
    config: &Config,
    directories: &[DirectoryStatus],
    running: impl Fn(&Namespace) -> Option<&'a Url>,
) -> Vec<SiteConfig> {
    let mut sites = config.sites.clone();
    sites.extend(members(config, directories, running));
    let private = by_host(sites.iter().filter(|site| site.allow.groups().is_some()), reach);
    let served =
        sites.iter().filter(|site| site.enabled).map(|site| match excluded_prefixes(site, &private) {
            none if none.is_empty() => site.clone(),
            excluded_prefixes => SiteConfig {
                source: Arc::new(Source { excluded_prefixes, ..(*site.source).clone() }),
                ..site.clone()
            },
        });
    served.collect()
}

/// Whether a site could reach pages that `directory` keeps from some of the site's callers.
pub fn may_reach_members_of(site: &SiteConfig, directory: &DirectoryConfig) -> bool {
    !directory.allow.covers(&site.allow) && reach(&site.source).into_iter().any(is_web)
}

fn members<'a>(
    config: &Config,
    directories: &[DirectoryStatus],
    running: impl Fn(&Namespace) -> Option<&'a Url>,
) -> Vec<SiteConfig> {
    let configured = by_host(config.sites.iter(), bases);
    let mut members: Vec<SiteConfig> = Vec::new();
    let mut places: HashMap<String, usize> = HashMap::new();
    for DirectoryStatus { config: directory, progress } in directories {
        let listed = progress.listed.iter().flat_map(|listed| &listed.members);
        for member in listed.filter(|member| !is_excluded(directory, &member.url)) {
            let (identity, site) = member_site(config, directory, member);
            let yields_to = |&(base, other): &(&Url, &SiteConfig)| {
                // Feeds that are known by their own URLs may share a folder.
                let are_two_feeds =
                    site.source.named_feed().zip(other.source.named_feed()).is_some_and(|(a, b)| a != b);
                let is_same = path_under(base, &site.source.base) == Some("") && !are_two_feeds;
                is_same || (!other.allow.covers(&site.allow) && may_be_under(base, &site.source.base))
            };
            if configured.get(&host_key(&site.source.base)).is_some_and(|near| near.iter().any(yields_to)) {
                continue;
            }
            match places.get(&identity) {
                Some(&place) => members[place].allow = members[place].allow.or(&site.allow),
                None => {
                    places.insert(identity, members.len());
                    members.push(site);
                }
            }
        }
    }

    // Six digits can be made to collide, and a namespace must never pass to another site.
    let taken: HashSet<_> = config.sites.iter().map(|site| &site.namespace).collect();
    let mut claims: HashMap<Namespace, usize> = HashMap::new();
    members.iter().for_each(|site| *claims.entry(site.namespace.clone()).or_default() += 1);
    let mut granted = HashSet::new();
    // One that is left out is only disabled, so that its pages stay private.
    for site in &mut members {
        let has_right = claims[&site.namespace] == 1 || running(&site.namespace) == Some(&site.source.base);
        let is_granted =
            has_right && !taken.contains(&site.namespace) && granted.insert(site.namespace.clone());
        if !is_granted {
            let url = shown(&site.source.base);
            tracing::warn!(
                "{url} is left out: another site claims `{}` too; give it a [[sites]] entry",
                site.namespace
            );
        }
        site.enabled = is_granted;
    }
    let room = limits::SITES.saturating_sub(config.sites.len());
    if members.len() > room {
        tracing::warn!(
            "{} directory members are left out: the limit is {} sites",
            members.len() - room,
            limits::SITES
        );
        members[room..].iter_mut().for_each(|site| site.enabled = false);
    }
    members
}

fn is_excluded(directory: &DirectoryConfig, url: &Url) -> bool {
    let bare = url.as_str().trim_end_matches('/');
    directory.exclude.matches(bare) || directory.exclude.matches(&format!("{bare}/"))
}

/// With the normalised URL that names it.
fn member_site(config: &Config, directory: &DirectoryConfig, member: &Member) -> (String, SiteConfig) {
    let typed = Source::from_url(&member.url);
    let identity = typed.feed.as_ref().unwrap_or(&typed.base).to_string();
    let label = Namespace::cleaned(&first_label(&typed.base), LABEL_CHARS);
    let namespace =
        Namespace::new(&format!("{label}-{}", hex(&sha256(identity.as_bytes())[..3]))).unwrap_or(label);
    let source = Source {
        feed: member.feed.clone().or(typed.feed.clone()),
        public_only: !directory.allow_private,
        crawl: (!directory.crawl).then_some(false),
        is_member: true,
        ..typed
    };
    let site = SiteConfig {
        title: Some(member.title.clone()).filter(|title| !title.is_empty()),
        allow: directory.allow.clone(),
        ..SiteConfig::new(namespace, source, config.refresh)
    };
    (identity, site)
}

type ByHost<'a> = HashMap<String, Vec<(&'a Url, &'a SiteConfig)>>;

fn bases(source: &Source) -> Vec<&Url> {
    std::iter::once(&source.base).chain(&source.origin).collect()
}

/// Every place that a site's content is configured to come from.
fn reach(source: &Source) -> Vec<&Url> {
    bases(source).into_iter().chain(&source.also_fetch).chain(&source.feed).collect()
}

fn by_host<'a>(sites: impl Iterator<Item = &'a SiteConfig>, places: fn(&Source) -> Vec<&Url>) -> ByHost<'a> {
    let mut hosts = ByHost::new();
    for site in sites {
        for base in places(&site.source) {
            hosts.entry(host_key(base)).or_default().push((base, site));
        }
    }
    hosts
}

/// The places within this site's reach that some of its callers may not see.
fn excluded_prefixes(site: &SiteConfig, private: &ByHost<'_>) -> Vec<Url> {
    let Source { base, origin, also_fetch, feed, .. } = &*site.source;
    let hosts: HashSet<_> = reach(&site.source).into_iter().map(host_key).collect();
    // What the operator gave to both sites is not private. A directory's word does not count.
    let is_shared = |place: &Url, other: &SiteConfig| {
        let is_given = || feed.as_ref() == Some(place) || also_fetch.contains(place);
        !site.source.is_member && !bases(&other.source).contains(&place) && is_given()
    };
    let near = hosts.iter().filter_map(|host| private.get(host)).flatten();
    let mut excluded_prefixes = Vec::new();
    for &(prefix, _) in
        near.filter(|(place, other)| !other.allow.covers(&site.allow) && !is_shared(place, other))
    {
        // A feed may link any page of its host, but a folder reaches only what it contains.
        let inner = as_subfolder(base, prefix);
        if is_web(prefix) || may_be_under(base, prefix) || inner.is_some() {
            excluded_prefixes.push(prefix.clone());
        }
        excluded_prefixes.extend(inner);
        excluded_prefixes
            .extend(origin.as_ref().and_then(|origin| join(base, path_under(origin, prefix)?, None)));
    }
    excluded_prefixes.sort();
    excluded_prefixes.dedup();
    excluded_prefixes
}

/// `inner` spelled as a path below `folder`, if that is where it lies once symlinks are resolved.
fn as_subfolder(folder: &Url, inner: &Url) -> Option<Url> {
    let path = |url: &Url| url.to_file_path().ok().filter(|_| url.scheme() == "file");
    let (folder, inner) = (path(folder)?, path(inner)?.canonicalize().ok()?);
    Url::from_directory_path(folder.join(inner.strip_prefix(folder.canonicalize().ok()?).ok()?)).ok()
}
