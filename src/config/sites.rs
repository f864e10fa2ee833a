//! `[[sites]]` and `[[directories]]`, validated.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use url::Url;

use super::filter::{self, PostFilter};
use super::mistake::Key;
use super::page_url::PageUrl;
use super::values::{Globs, Values};
use super::written::{self, SiteKind};
use super::{Allow, Secret, Source, repository};
use crate::limits;
use crate::location::{as_base, is_web};
use crate::site::{Format, Kind, Namespace, Post};
use crate::text::one_line;

const DEMO_SITES: [&str; 3] = ["garden", "chaguan", "handbook"];

#[derive(Debug, Clone, PartialEq)]
pub struct SiteConfig {
    pub namespace: Namespace,
    pub source: Arc<Source>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub language: Option<String>,
    pub refresh: Duration,
    pub include: Option<Globs>,
    pub exclude: Globs,
    pub allow: Allow,
    /// A disabled site is not served, but it still keeps a directory from adding it.
    pub enabled: bool,
    pub webhook_secret: Option<Secret>,
}

impl SiteConfig {
    pub fn new(namespace: Namespace, source: Source, refresh: Duration) -> Self {
        Self {
            namespace,
            source: Arc::new(source),
            title: None,
            description: None,
            language: None,
            refresh,
            include: None,
            exclude: Globs::default(),
            allow: Allow::default(),
            enabled: true,
            webhook_secret: None,
        }
    }

    pub fn is_filtered(&self) -> bool {
        self.include.is_some() || !self.exclude.is_empty()
    }

    pub fn serves(&self, post: &Post) -> bool {
        !self.is_filtered() || filter::admits(self.include.as_ref(), &self.exclude, post, &self.source.base)
    }

    /// Warnings of the patterns that match none of the posts that it has.
    pub fn idle_patterns(&self, posts: &[Arc<Post>]) -> Vec<String> {
        filter::idle_patterns(self.include.as_ref(), &self.exclude, posts, &self.source.base)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct DirectoryConfig {
    /// The list itself; a local one is a `file:` URL.
    pub url: Url,
    pub exclude: Globs,
    pub allow_private: bool,
    pub crawl: bool,
    pub allow: Allow,
}

pub fn first_label(url: &Url) -> String {
    url.host_str().and_then(|host| host.split('.').next()).unwrap_or_default().to_owned()
}

pub fn sites(
    written: Vec<written::Site>,
    refresh: Duration,
    demo: bool,
    values: &mut Values<'_>,
) -> Vec<SiteConfig> {
    let key = Key::of("sites");
    if written.len() > limits::SITES {
        let problem = format!("there are more than the limit of {} sites", limits::SITES);
        values.mistakes.add(&key.item(limits::SITES), problem, "spread them over several gateways");
        return Vec::new();
    }
    let mut first_use = HashMap::new();
    let mut sites = values.each(&key, written, |values, key, mut written| {
        let name_key = key.field("namespace");
        let namespace = namespace(values, &name_key, written.namespace.take());
        if let Some(namespace) = namespace.as_ref().filter(|_| written.enabled != Some(false))
            && let Some(first) = first_use.insert(namespace.clone(), name_key.clone())
        {
            let problem =
                format!("the namespace `{namespace}` is already used at {}", values.mistakes.place(&first));
            values.mistakes.add(&name_key, problem, "give each site its own");
        }
        site(values, key, written, namespace, refresh)
    });
    let samples =
        DEMO_SITES.iter().filter(|name| demo && !first_use.contains_key(**name)).filter_map(|name| {
            Some(SiteConfig::new(
                Namespace::new(name)?,
                Source::at(format!("demo://{name}/").parse().ok()?),
                refresh,
            ))
        });
    sites.extend(samples);
    sites
}

fn namespace(values: &mut Values<'_>, key: &Key, text: Option<String>) -> Option<Namespace> {
    let text = values.required(key, text)?;
    Namespace::new(&text).or_else(|| {
        let cleaned = Namespace::cleaned(&text, Namespace::MAX_LEN);
        let remedy = format!("use a lowercase letter, then up to 23 of a-z, 0-9 and -, as in \"{cleaned}\"");
        values.refuse(key, format!("{text:?} cannot be a namespace"), remedy)
    })
}

fn site(
    values: &mut Values<'_>,
    key: &Key,
    mut written: written::Site,
    namespace: Option<Namespace>,
    refresh: Duration,
) -> Option<SiteConfig> {
    let enabled = written.enabled.unwrap_or(true);
    let (is_git, in_git) = (written.git.is_some(), git_source(values, key, &mut written));
    let place = if is_git { None } else { place(values, key, written.url, written.path) };
    let source = match place {
        Some(Place::Web(url)) => Some(Source::from_url(&url)),
        Some(Place::Local(path)) if path.is_file() => {
            values.refuse(&key.field("path"), "`path` is a file", "give the site's folder")
        }
        Some(Place::Local(path)) => {
            if enabled && !path.is_dir() {
                values.note_absent(&key.field("path"), "folder", &path);
            }
            Url::from_directory_path(path).ok().map(Source::at)
        }
        None => in_git,
    };
    let kind = match written.kind {
        SiteKind::Auto => None,
        SiteKind::Pdc => Some(Kind::Pdc),
        SiteKind::LlmsTxt => Some(Kind::LlmsTxt),
        SiteKind::Feed => Some(Kind::Feed),
        SiteKind::Pages if written.crawl == Some(false) => {
            values.refuse(&key.field("crawl"), "a site of kind `pages` can only be crawled", "remove `crawl`")
        }
        SiteKind::Pages => Some(Kind::Pages),
        SiteKind::Markdown if source.as_ref().is_some_and(|source| !source.is_local()) => values.refuse(
            &key.field("kind"),
            "a Markdown site is a local folder",
            "give `path` in place of `url`",
        ),
        SiteKind::Markdown => Some(Kind::Markdown),
    };
    let unpublished = written.unpublished == Some(true);
    if unpublished && source.as_ref().is_some_and(|source| !source.is_local()) {
        let problem = "only a Markdown folder has unpublished posts to serve";
        values.mistakes.add(
            &key.field("unpublished"),
            problem,
            "remove it, or give `path` in place of `url`",
        );
    }
    let origin = written.origin.and_then(|text| values.url(&key.field("origin"), text));
    let page_url =
        written.page_url.and_then(|text| page_url(values, &key.field("page_url"), &text, source.as_ref()?));
    let also_fetch = values.each(&key.field("also_fetch"), written.also_fetch, Values::url);
    // A site that is switched off need not have its secrets at hand.
    let headers =
        if enabled { headers(values, &key.field("headers"), written.headers) } else { BTreeMap::new() };
    let webhook_secret = written.webhook_secret.filter(|_| enabled);
    let webhook_secret =
        webhook_secret.and_then(|secret| values.secret(&key.field("webhook_secret"), secret));
    let refresh = values.duration(&key.field("refresh"), written.refresh).unwrap_or(refresh);
    let include = written.include.map(|patterns| values.globs(&key.field("include"), patterns));
    let exclude = values.globs(&key.field("exclude"), written.exclude);

    let is_scanned = kind.is_none_or(|kind| kind.traits().is_scanned)
        && source.as_ref().is_none_or(|source| !is_web(&source.base));
    let formats = written.formats.and_then(|names| formats(values, &key.field("formats"), names, is_scanned));

    let source = source?;
    let filter = (is_scanned && (include.is_some() || !exclude.is_empty()))
        .then(|| PostFilter { include: include.clone(), exclude: exclude.clone() });
    let source = Source {
        kind: kind.or(source.kind),
        origin: origin.map(|url| Source::from_url(&url).base),
        page_url,
        also_fetch: also_fetch.iter().map(as_base).collect(),
        headers,
        unpublished,
        filter,
        formats,
        crawl: written.crawl,
        max_pages: written.max_pages.map_or(source.max_pages, |count| count as usize),
        ..source
    };
    Some(SiteConfig {
        title: written.title.map(|text| one_line(&text, limits::TITLE_CHARS)),
        description: written.description.map(|text| one_line(&text, limits::DESCRIPTION_CHARS)),
        language: written.language.map(|text| one_line(&text, 35)),
        include,
        exclude,
        allow: written.allow.into(),
        enabled,
        webhook_secret,
        ..SiteConfig::new(namespace?, source, refresh)
    })
}

/// `None` if the site is not in git, or after a mistake.
fn git_source(values: &mut Values<'_>, key: &Key, written: &mut written::Site) -> Option<Source> {
    let Some(remote) = written.git.take() else {
        let stray = written.branch.as_ref().map(|_| "branch").or(written.dir.as_ref().map(|_| "dir"))?;
        let remedy = "remove it, or give `git` in place of `url` or `path`";
        return values.refuse(&key.field(stray), format!("`{stray}` is only for a git repository"), remedy);
    };
    if written.url.is_some() || written.path.is_some() {
        let remedy = "keep one; a folder in the repository goes in `dir`, and its public URL in `origin`";
        return values.refuse(&key.field("git"), "there is both `git` and a `url` or `path`", remedy);
    }
    let repository = repository::validate(values, key, remote, written.branch.take(), written.dir.take())?;
    if !written.headers.is_empty() && !repository.is_over_http() {
        let problem = "`headers` are only sent to a repository over http or https";
        return values.refuse(&key.field("headers"), problem, "remove them, or give its https address");
    }
    let base = repository.served.clone();
    Some(Source { repository: Some(repository), ..Source::at(base) })
}

fn page_url(values: &mut Values<'_>, key: &Key, text: &str, source: &Source) -> Option<PageUrl> {
    if source.hosting() == super::Hosting::Web {
        return values.refuse(
            key,
            "the pages of a site with a `url` have their own addresses",
            "remove `page_url`",
        );
    }
    let remedy = "write it as \"https://docs.example/{stem}.html\", with {path}, {stem} or {slug}";
    PageUrl::parse(text).map_or_else(
        |problem| values.refuse(key, format!("`page_url` cannot be used: {problem}"), remedy),
        Some,
    )
}

fn formats(
    values: &mut Values<'_>,
    key: &Key,
    names: Vec<String>,
    is_scanned: bool,
) -> Option<BTreeSet<Format>> {
    let remedy = format!("choose among {}", Format::ALL.map(Format::name).join(", "));
    if !is_scanned {
        let problem =
            "`formats` chooses among the files of a folder or repository, and this site is read another way";
        return values.refuse(key, problem, "remove it, or give `path` or `git` and no `kind`");
    } else if names.is_empty() {
        return values.refuse(key, "`formats` is empty", remedy);
    }
    let formats = values.each(key, names, |values, key, name| {
        Format::of_extension(name.trim().trim_start_matches(['*', '.']))
            .or_else(|| values.refuse(key, format!("{name:?} is not a format that can be read"), &remedy))
    });
    Some(formats.into_iter().collect())
}

fn headers(
    values: &mut Values<'_>,
    key: &Key,
    written: BTreeMap<String, written::Secret>,
) -> BTreeMap<String, Secret> {
    let header = |(name, secret): (String, written::Secret)| {
        let key = key.field(&name);
        let secret = values.secret(&key, secret)?;
        match (HeaderName::try_from(&name), HeaderValue::from_str(secret.expose())) {
            (Ok(name), Ok(_)) => Some((name.to_string(), secret)),
            _ => values.refuse(
                &key,
                "this is not a valid HTTP header",
                "use letters, digits and - in its name",
            ),
        }
    };
    written.into_iter().filter_map(header).collect()
}

pub fn directory(values: &mut Values<'_>, key: &Key, written: written::Directory) -> Option<DirectoryConfig> {
    let exclude = values.globs(&key.field("exclude"), written.exclude);
    let url = match place(values, key, written.url, written.path)? {
        Place::Web(url) => url,
        Place::Local(path) => {
            if !path.is_file() {
                values.note_absent(&key.field("path"), "file", &path);
            }
            Url::from_file_path(path).ok()?
        }
    };
    Some(DirectoryConfig {
        url,
        exclude,
        allow_private: written.allow_private == Some(true),
        crawl: written.crawl != Some(false),
        allow: written.allow.into(),
    })
}

enum Place {
    Web(Url),
    Local(std::path::PathBuf),
}

fn place(values: &mut Values<'_>, key: &Key, url: Option<String>, path: Option<String>) -> Option<Place> {
    match (url, path) {
        (Some(url), None) => values.url(&key.field("url"), url).map(Place::Web),
        (None, Some(path)) if path.contains("://") => {
            values.refuse(&key.field("path"), "`path` is a URL", "write it as `url`")
        }
        (None, Some(path)) => {
            values.required(&key.field("path"), Some(path)).map(|path| Place::Local(values.path(&path)))
        }
        (Some(_), Some(_)) => {
            let remedy = "keep one; the public URL of a local copy goes in `origin`";
            values.refuse(&key.field("path"), "there is both a `url` and a `path`", remedy)
        }
        (None, None) => values.refuse(
            &key.field("url"),
            "there is no `url` or `path`",
            "add url = \"https://…\" or path = \"…\"",
        ),
    }
}
