//! A site's robots.txt (RFC 9309). It governs crawling only: what a site lists is read regardless.

use texting_robots::Robot;
use url::Url;

use super::record::Robots;
use crate::convert::outlinks::CRAWLER_NAME;
use crate::convert::text::is_html_document;
use crate::location::is_web;
use crate::source::error::SourceError;
use crate::upstream::{FetchError, Fetcher, Scope, SizeLimit};

const FILE: &str = "robots.txt";
/// The least that the RFC has crawlers read.
const MAX_BYTES: usize = 500 * 1024;
/// The parser refuses a whole file for one rule that is too long. Cut, such a rule only covers more.
const MAX_RULE_BYTES: usize = 200;

pub struct Rules {
    robot: Option<Robot>,
}

impl Rules {
    pub fn of(robots: Option<&Robots>) -> Self {
        Self { robot: robots.and_then(|robots| Robot::new(CRAWLER_NAME, robots.text.as_bytes()).ok()) }
    }

    pub fn allow(&self, scope: &Scope, url: &Url) -> bool {
        let Some(robot) = &self.robot else { return true };
        // A folder's rules are written for the address that it is published at.
        match Some(url.clone()).filter(is_web).or_else(|| scope.public_url(url)) {
            Some(public) => robot.allowed(public.as_str()),
            None => robot.allowed(&format!("/{}", scope.path_of(url).unwrap_or_default())),
        }
    }

    pub fn sitemaps(&self) -> &[String] {
        self.robot.as_ref().map_or(&[], |robot| &robot.sitemaps)
    }
}

/// The rules as they are now. A file that fails or is broken leaves those `before` in force; with none before,
/// nothing may be crawled.
pub async fn fetch(fetcher: &Fetcher, scope: &Scope, before: Option<&Robots>) -> Result<Robots, SourceError> {
    let at_root = scope.base().join("/robots.txt").ok().filter(is_web);
    let url = at_root.unwrap_or_else(|| scope.source().file(FILE));
    let known = before.cloned().unwrap_or_default();
    let (host, validators) = (scope.clone().with_whole_host(), &known.validators);
    let kept = |problem: String| {
        let effect = if known.text.is_empty() { "it sets no rules" } else { "its last rules still hold" };
        Robots {
            problem: Some(format!("{FILE}: {problem}; {effect}")),
            validators: Default::default(),
            ..known.clone()
        }
    };
    let file = match fetcher.get_if_changed(&host, &url, SizeLimit::Listing, validators).await {
        Ok(Some(file)) => file,
        Ok(None) => return Ok(known),
        // Where it belongs to a restricted site around this one, it is not this site's to read.
        Err(_) if host.locate(&url).is_none() => return Ok(Robots::default()),
        Err(FetchError::Missing) => return Ok(Robots::default()),
        Err(error @ FetchError::Status { .. }) if !error.is_outage() && known.text.is_empty() => {
            return Ok(Robots::default());
        }
        Err(error) => {
            let unknown = || SourceError::Fetch { file: FILE.into(), error: error.clone() };
            return before.map(|_| kept(error.to_string())).ok_or_else(unknown);
        }
    };
    let read = move || {
        let mut text = file.text().into_owned();
        if is_html_document(&text) {
            return Err("the site answered with an HTML page".to_owned());
        }
        let is_cut = text.len() > MAX_BYTES;
        if is_cut {
            text.truncate(text[..text.floor_char_boundary(MAX_BYTES)].rfind('\n').unwrap_or_default());
        }
        let text = text.split(['\n', '\r', '\0']).map(normalized).collect::<Vec<_>>().join("\n");
        Robot::new(CRAWLER_NAME, text.as_bytes()).map_err(|_| "its rules cannot be read".to_owned())?;
        let problem = is_cut.then(|| format!("{FILE}: only its first {} KiB are read", MAX_BYTES / 1024));
        Ok(Robots { text: text.into(), validators: file.validators, problem })
    };
    Ok(fetcher.cpu.run(read).await?.unwrap_or_else(kept))
}

/// The parser compares as written, so an agent's version is dropped, and escapes that mean nothing are undone.
fn normalized(line: &str) -> String {
    let line = line.trim();
    let is = |field: &str| line.get(..field.len()).is_some_and(|start| start.eq_ignore_ascii_case(field));
    if is("user-agent") {
        return line.split('/').next().unwrap_or(line).into();
    } else if line.len() > MAX_RULE_BYTES && line.contains(['*', '$']) && !is("sitemap") {
        return if is("disallow") {
            line[..line.floor_char_boundary(MAX_RULE_BYTES)].into()
        } else {
            String::new()
        };
    }
    let mut parts = line.split('%');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |line, part| match part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
        Some(byte) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
            line + &char::from(byte).to_string() + &part[2..]
        }
        _ => line + "%" + part,
    })
}
