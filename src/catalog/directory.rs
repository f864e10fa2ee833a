//! What is known of a directory of sites.

use std::sync::Arc;

use super::cause::Cause;
use super::status::State;
use crate::config::DirectoryConfig;
use crate::source::directory::Directory;

/// What a directory's task last reported.
#[derive(Clone, Default, PartialEq)]
pub struct DirectoryProgress {
    /// Its last good list.
    pub listed: Option<Arc<Directory>>,
    pub error: Option<String>,
    /// What kind of failure `error` is, while there is one.
    pub cause: Cause,
    /// It has answered this process, or failed.
    pub was_asked: bool,
}

pub struct DirectoryStatus {
    pub config: DirectoryConfig,
    pub progress: DirectoryProgress,
}

impl DirectoryStatus {
    pub fn state(&self) -> State {
        match (&self.progress.listed, &self.progress.error) {
            (None, None) => State::Loading,
            (None, Some(_)) => State::Down,
            (Some(_), None) if self.progress.was_asked => State::Ready,
            (Some(_), _) => State::Stale,
        }
    }
}
