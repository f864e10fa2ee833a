//! A loader's way to its site. It notes each file consulted, so that the next refresh can be conditional.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::{Depth, SourceError};
use crate::config::Source;
use crate::location;
use crate::upstream::{FetchError, Fetched, Fetcher, Scope, SizeLimit, Validators};

/// What an unchanged site may cost a refresh.
const POLLED_FILES: usize = 3;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Consulted {
    url: Url,
    /// `None` if the file could not be had.
    digest: Option<u64>,
    validators: Validators,
    polled: bool,
}

pub struct Probe {
    pub fetcher: Fetcher,
    pub scope: Scope,
    /// No file is fetched twice in one refresh.
    answers: HashMap<Url, Result<Fetched, FetchError>>,
    consulted: Vec<Consulted>,
}

impl Probe {
    pub fn new(fetcher: Fetcher, source: Arc<Source>) -> Self {
        Self { fetcher, scope: Scope::new(source), answers: HashMap::new(), consulted: Vec::new() }
    }

    pub async fn get(&mut self, url: &Url) -> Result<Fetched, SourceError> {
        let answer = match self.answers.get(url) {
            Some(answer) => answer.clone(),
            None => self.fetcher.get(&self.scope, url, SizeLimit::Listing).await,
        };
        self.answers.insert(url.clone(), answer.clone());
        if !self.consulted.iter().any(|file| file.url == *url) {
            self.consulted.push(Consulted::new(url, answer.as_ref().ok(), false));
        }
        answer.map_err(|error| SourceError::Fetch { file: self.name_of(url), error })
    }

    /// Has every refresh ask after a file that was got, or found absent. The first three count, and the
    /// rest wait for a sweep. A site that polls nothing is loaded whole each time.
    pub fn poll(&mut self, url: &Url) {
        let has_room = self.consulted.iter().filter(|file| file.polled).count() < POLLED_FILES;
        if let Some(file) = self.consulted.iter_mut().find(|file| has_room && file.url == *url) {
            file.polled = true;
        }
    }

    pub fn unusable(&self, url: &Url, problem: impl ToString) -> SourceError {
        SourceError::Unusable { file: self.name_of(url), problem: problem.to_string() }
    }

    fn name_of(&self, url: &Url) -> String {
        match self.scope.path_of(url) {
            Some("") => "the home page".into(),
            Some(path) => location::decode(path).into_owned(),
            None => location::display(url),
        }
    }

    /// The same files with fresh validators, if none of them changed.
    pub(super) async fn confirm(&mut self, before: &[Consulted], depth: Depth) -> Option<Vec<Consulted>> {
        if !before.iter().any(|file| file.polled) {
            return None;
        }
        let mut after = before.to_vec();
        for file in after.iter_mut().filter(|file| file.polled || depth == Depth::Sweep) {
            // A feed that the home page linked may lie outside the base.
            let scope = match self.scope.locate(&file.url) {
                Some(_) => self.scope.clone(),
                None => self.scope.clone().with_whole_host(),
            };
            let answer =
                self.fetcher.get_if_changed(&scope, &file.url, SizeLimit::Listing, &file.validators).await;
            let Some(answer) = answer.transpose() else { continue };
            let now = Consulted::new(&file.url, answer.as_ref().ok(), file.polled);
            self.answers.insert(file.url.clone(), answer);
            if now.digest != file.digest {
                return None;
            }
            *file = now;
        }
        Some(after)
    }

    pub(super) fn finish(self) -> Vec<Consulted> {
        self.consulted
    }
}

impl Consulted {
    fn new(url: &Url, fetched: Option<&Fetched>, polled: bool) -> Self {
        let validators = fetched.map(|fetched| fetched.validators.clone()).unwrap_or_default();
        Self { url: url.clone(), digest: fetched.map(|fetched| xxh3_64(&fetched.bytes)), validators, polled }
    }
}
