//! Runs `git` so that it asks nobody anything and runs nothing of a repository's.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use super::error::GitError;
use crate::config::Secret;

/// These win over the user's own config, which is read for its credentials, proxy and certificates.
const SETTINGS: [&str; 12] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.logAllRefUpdates=false",
    "credential.interactive=false",
    "submodule.recurse=false",
    "log.showSignature=false",
    "log.showRoot=true",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    // A transfer that stalls ends by itself, even if the gateway has been killed.
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

const VARIABLES: [(&str, &str); 6] = [
    ("LC_ALL", "C"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    // ssh puts its questions to a program that declines them, and not to the terminal.
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

/// The starts of variables that would point git at another repository, or have it log its requests.
const REMOVED_VARIABLES: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE",
    "GIT_NAMESPACE",
    "GIT_TRACE",
    "GIT_CURL_VERBOSE",
];

/// git, for the clone in one folder.
pub struct Git<'a> {
    pub folder: &'a Path,
    pub headers: &'a BTreeMap<String, Secret>,
}

impl Git<'_> {
    /// Gives its output.
    pub async fn run(&self, arguments: &[&str], limit: Duration) -> Result<String, GitError> {
        let ended = tokio::time::timeout(limit, self.command().args(arguments).output()).await;
        let output =
            ended.map_err(|_| GitError::Timeout(limit.as_secs()))?.map_err(|error| match error.kind() {
                ErrorKind::NotFound => GitError::NotInstalled,
                _ => GitError::Failed(error.to_string()),
            })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let secrets: Vec<_> = self.headers.values().map(Secret::expose).collect();
        Err(GitError::from_message(&String::from_utf8_lossy(&output.stderr), &secrets))
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(self.folder).arg("--git-dir=history");
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        for (name, _) in std::env::vars_os() {
            if REMOVED_VARIABLES.iter().any(|start| name.to_string_lossy().starts_with(start)) {
                command.env_remove(name);
            }
        }
        command.envs(VARIABLES).stdin(Stdio::null()).kill_on_drop(true);
        if !self.headers.is_empty() {
            // git would send them on to wherever a redirect leads.
            command.args(["-c", "http.followRedirects=false"]);
            // Other users can read a process's arguments, but not its environment.
            let mut count =
                std::env::var("GIT_CONFIG_COUNT").ok().and_then(|n| n.parse().ok()).unwrap_or(0_usize);
            for (name, value) in self.headers {
                command.env(format!("GIT_CONFIG_KEY_{count}"), "http.extraHeader");
                command.env(format!("GIT_CONFIG_VALUE_{count}"), format!("{name}: {}", value.expose()));
                count += 1;
            }
            command.env("GIT_CONFIG_COUNT", count.to_string());
        }
        command
    }
}
