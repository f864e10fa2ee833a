//! Why git failed, in words that any caller may see.

use std::io;

use crate::limits;
use crate::text::one_line;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GitError {
    #[error("the program `git` is not installed, or not on the gateway's PATH")]
    NotInstalled,
    #[error("the repository's host wants credentials, or refused those it was given")]
    Denied,
    #[error("the host's ssh key is not known, or has changed")]
    UnknownHostKey,
    #[error("there is no repository at that address, or none that these credentials may read")]
    NoRepository,
    #[error("the repository has no branch or tag `{0}`")]
    NoBranch(String),
    #[error("the repository is empty, or its default branch is gone")]
    NoDefaultBranch,
    #[error("the repository has no folder `{0}`, or it is a symlink")]
    NoFolder(String),
    #[error("git did not finish within the limit of {0} s")]
    Timeout(u64),
    #[error("the clone cannot be kept in the cache folder: {0}")]
    Disk(String),
    #[error("git failed: {0}")]
    Failed(String),
}

/// What git, ssh and the large hosts say, in lower case.
const KNOWN_MESSAGES: [(&str, GitError); 10] = [
    ("could not read username", GitError::Denied),
    ("could not read password", GitError::Denied),
    ("unable to get password", GitError::Denied),
    ("authentication failed", GitError::Denied),
    ("permission denied (", GitError::Denied),
    ("returned error: 403", GitError::Denied),
    ("host key verification failed", GitError::UnknownHostKey),
    ("' not found", GitError::NoRepository),
    ("repository not ", GitError::NoRepository),
    ("does not appear to be a git repository", GitError::NoRepository),
];

impl GitError {
    /// Of a message that is not known, only the words that can be no path, address or secret are kept.
    pub(super) fn from_message(message: &str, secrets: &[&str]) -> Self {
        let lower = message.to_lowercase();
        if let Some((_, known)) = KNOWN_MESSAGES.into_iter().find(|(words, _)| lower.contains(words)) {
            return known;
        }
        let is_private = |word: &str| {
            word.contains(['/', '\\', '@'])
                || secrets.iter().flat_map(|secret| secret.split_whitespace()).any(|part| word.contains(part))
        };
        let is_aside = |line: &&str| ["remote:", "hint:", "warning:"].iter().any(|tag| line.starts_with(tag));
        let words = message.lines().filter(|line| !is_aside(line)).take(2).flat_map(str::split_whitespace);
        let words: Vec<_> = words
            .filter(|word| !matches!(*word, "fatal:" | "error:"))
            .map(|word| if is_private(word) { "…" } else { word })
            .collect();
        let said = if words.is_empty() { "it gave no reason".into() } else { words.join(" ") };
        Self::Failed(one_line(&said, limits::TITLE_CHARS))
    }
}

impl From<io::Error> for GitError {
    fn from(error: io::Error) -> Self {
        Self::Disk(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_no_secret_path_or_address() {
        let message =
            "remote: hello\nfatal: unable to access 'https://a.example/x.git/': bad key=s3cret in /srv/x";
        let error = GitError::from_message(message, &["Bearer s3cret"]);
        assert_eq!(error.to_string(), "git failed: unable to access … bad … in …");
    }
}
