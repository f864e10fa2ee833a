//! Turns written strings into durations, URLs, addresses, paths and secrets, noting each mistake.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use globset::{GlobBuilder, GlobSet};
use ipnet::IpNet;
use jiff::{Span, SpanRelativeTo};
use url::Url;

use super::mistake::{Key, Mistake, Mistakes};
use super::{Secret, written};
use crate::location::is_web;

/// Keeps deadlines far from overflow.
const LONGEST_DURATION: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

#[derive(Debug, Clone, Default)]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.set.is_match(text)
    }

    /// The patterns that match none of `texts`.
    pub fn unmatched(&self, texts: impl Iterator<Item = String>) -> Vec<&str> {
        let mut idle: Vec<_> = self.patterns.iter().map(|pattern| Some(pattern.as_str())).collect();
        texts.flat_map(|text| self.set.matches(text)).for_each(|place| idle[place] = None);
        idle.into_iter().flatten().collect()
    }
}

impl Eq for Globs {}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

/// A method that returns `None` has noted why, unless the value was simply absent.
pub struct Values<'a> {
    pub mistakes: Mistakes<'a>,
    /// What is likely a slip, but does not keep the gateway from running.
    pub warnings: Vec<Mistake>,
    folder: &'a Path,
    environment: &'a BTreeMap<String, String>,
    files: &'a mut Vec<PathBuf>,
}

impl<'a> Values<'a> {
    pub fn new(
        mistakes: Mistakes<'a>,
        folder: &'a Path,
        environment: &'a BTreeMap<String, String>,
        files: &'a mut Vec<PathBuf>,
    ) -> Self {
        Self { mistakes, warnings: Vec::new(), folder, environment, files }
    }

    pub fn refuse<T>(&mut self, key: &Key, problem: impl AsRef<str>, remedy: impl AsRef<str>) -> Option<T> {
        self.mistakes.add(key, problem, remedy);
        None
    }

    pub fn warn(&mut self, key: &Key, problem: impl AsRef<str>, remedy: impl AsRef<str>) {
        self.warnings.push(Mistake::new(self.mistakes.place(key), problem.as_ref(), remedy.as_ref()));
    }

    pub fn required(&mut self, key: &Key, text: Option<String>) -> Option<String> {
        text.filter(|text| !text.trim().is_empty()).or_else(|| {
            self.refuse(key, format!("`{key}` is missing"), format!("add {} = \"…\"", key.last_field()))
        })
    }

    pub fn each<W, T>(
        &mut self,
        key: &Key,
        items: Vec<W>,
        mut read: impl FnMut(&mut Self, &Key, W) -> Option<T>,
    ) -> Vec<T> {
        items.into_iter().enumerate().filter_map(|(i, item)| read(self, &key.item(i), item)).collect()
    }

    pub fn duration(&mut self, key: &Key, text: Option<String>) -> Option<Duration> {
        let text = text?;
        let span = text
            .trim()
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        match span.ok().and_then(|signed| Duration::try_from(signed).ok()) {
            Some(duration) if duration >= Duration::from_secs(1) => Some(duration.min(LONGEST_DURATION)),
            Some(_) => self.refuse(key, format!("`{key}` is too short"), "write at least \"1s\""),
            None => self.refuse(
                key,
                format!("{text:?} is not a duration"),
                "write it as \"30s\", \"5m\", \"2h\" or \"30d\"",
            ),
        }
    }

    /// The text is not repeated in a mistake, since it may hold a password.
    pub fn url(&mut self, key: &Key, text: String) -> Option<Url> {
        match Url::parse(text.trim()) {
            Ok(url) if !url.username().is_empty() || url.password().is_some() => {
                let remedy = "remove it; a site's credentials go in headers = { Authorization = … }";
                self.refuse(key, format!("`{key}` holds a user name or password"), remedy)
            }
            Ok(url) if is_web(&url) => Some(url),
            Err(error) if text.trim().starts_with("http") => self.refuse(
                key,
                format!("`{key}` is not a URL: {error}"),
                "write it as \"https://blog.example\"",
            ),
            _ => self.refuse(key, format!("`{key}` is not a web URL"), "start it with https:// or http://"),
        }
    }

    pub fn socket(&mut self, key: &Key, text: Option<String>) -> Option<SocketAddr> {
        let text = text?;
        let port = text.trim().strip_prefix("localhost:").unwrap_or(text.trim());
        let on_loopback = || port.parse().ok().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
        text.trim().parse().ok().or_else(on_loopback).or_else(|| {
            let remedy = "write \"127.0.0.1:8080\" for this machine only, or \"0.0.0.0:8080\" for all";
            self.refuse(key, format!("{text:?} is not an address and port"), remedy)
        })
    }

    pub fn network(&mut self, key: &Key, text: String) -> Option<IpNet> {
        let single = || text.trim().parse::<IpAddr>().ok().map(IpNet::from);
        let network = text.trim().parse().ok().or_else(single);
        network.or_else(|| {
            self.refuse(key, format!("{text:?} is not a network"), "write it as \"192.0.2.0/24\"")
        })
    }

    pub fn globs(&mut self, key: &Key, patterns: Vec<String>) -> Globs {
        let globs = self.each(key, patterns.clone(), |values, key, pattern| {
            // `drafts/` means all that is in it.
            let whole = if pattern.ends_with('/') { format!("{pattern}**") } else { pattern };
            let relative = whole.trim_start_matches("./").trim_start_matches('/');
            // `private/**` is meant to hide `Private/` too.
            GlobBuilder::new(relative)
                .case_insensitive(true)
                .build()
                .map_or_else(|error| values.refuse(key, error.to_string(), "write it as \"drafts/**\""), Some)
        });
        let set = GlobSet::new(globs)
            .map_or_else(|error| self.refuse(key, error.to_string(), "use fewer patterns"), Some);
        Globs { patterns, set: set.unwrap_or_default() }
    }

    /// Absolute. Symlinks stay unresolved, so that swapping one takes effect.
    pub fn path(&self, text: &str) -> PathBuf {
        let in_home = text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        let joined = in_home.unwrap_or_else(|| self.folder.join(text));
        let absolute = std::path::absolute(Path::new(".").join(&joined)).unwrap_or(joined);
        absolute.components().fold(PathBuf::new(), |mut path, component| {
            if component == Component::ParentDir {
                if path.is_symlink() {
                    path = path.canonicalize().unwrap_or(path);
                }
                path.pop();
            } else {
                path.push(component);
            }
            path
        })
    }

    pub fn note_absent(&mut self, key: &Key, what: &str, path: &Path) {
        let problem = format!("there is no {what} {}", path.display());
        self.warn(key, problem, "relative paths start at the config file");
    }

    pub fn file(&mut self, key: &Key, text: &str) -> Option<Bytes> {
        let path = self.path(text);
        self.files.push(path.clone());
        match std::fs::read(&path) {
            Ok(bytes) => Some(bytes.into()),
            Err(error) => self.refuse(
                key,
                format!("cannot read {}: {error}", path.display()),
                "relative paths start at the config file",
            ),
        }
    }

    pub fn secret(&mut self, key: &Key, secret: written::Secret) -> Option<Secret> {
        let text = match secret {
            written::Secret::Literal(text) => text,
            written::Secret::Elsewhere { env: Some(name), file: None } => match self.environment.get(&name) {
                Some(text) => text.clone(),
                None => {
                    return self.refuse(
                        key,
                        format!("the variable {name} is not set"),
                        "set it where the gateway is started",
                    );
                }
            },
            written::Secret::Elsewhere { env: None, file: Some(path) } => {
                encoding_rs::UTF_8.decode(&self.file(key, &path)?).0.into_owned()
            }
            written::Secret::Elsewhere { .. } => {
                let remedy = "write { env = \"NAME\" } or { file = \"path\" }";
                return self.refuse(&key.field("env"), format!("`{key}` needs one source"), remedy);
            }
        };
        match text.trim() {
            "" => self.refuse(key, format!("`{key}` is empty"), "give it a value"),
            text if text.contains(char::is_control) => self.refuse(
                key,
                format!("`{key}` has a line break or control character"),
                "keep it to one line",
            ),
            text => Some(Secret::new(text)),
        }
    }
}
