//! A site's robots.txt (RFC 9309). It governs crawling only: what a site lists is read regardless.

use texting_robots::Robot;
use url::Url;

use super::record::Robots;
use crate::convert::outlinks::CRAWLER_NAME;
use crate::convert::text::file_text;
use crate::location::is_web;
use crate::source::error::SourceError;
use crate::upstream::{FetchError, Fetcher, Scope, SizeLimit};

const FILE: &str = "robots.txt";
/// The least that the RFC has crawlers read.
const MAX_BYTES: usize = 500 * 1024;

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
        Err(error) if error.is_outage() || matches!(error, FetchError::TooLarge(_)) => {
            let unknown = || SourceError::Fetch { file: FILE.into(), error: error.clone() };
            return before.map(|_| kept(error.to_string())).ok_or_else(unknown);
        }
        Err(_) => return Ok(Robots::default()),
    };
    let read = move || {
        let mut text = file_text(&file, false).map_err(|error| error.to_string())?;
        let is_cut = text.len() > MAX_BYTES;
        if is_cut {
            text.truncate(text[..text.floor_char_boundary(MAX_BYTES)].rfind('\n').unwrap_or_default());
        }
        Robot::new(CRAWLER_NAME, text.as_bytes()).map_err(|_| "its rules cannot be read".to_owned())?;
        let problem = is_cut.then(|| format!("{FILE}: only its first {} KiB are read", MAX_BYTES / 1024));
        Ok(Robots { text: text.into(), validators: file.validators, problem })
    };
    Ok(fetcher.cpu.run(read).await?.unwrap_or_else(kept))
}
