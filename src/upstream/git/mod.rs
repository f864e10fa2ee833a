//! Keeps a clone of a repository up to date, with the `git` program.
//!
//! A clone's folder holds `history` (a bare repository), `files` (one commit's) and `revision.json`, which says
//! which commit that is. It is there only while `files` is whole.

mod error;
mod folder;
mod history;
mod program;

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use error::GitError;
pub use folder::remove_unused;

use crate::config::{Repository, Secret};
use crate::limits::{FETCH_TIMEOUT, GIT_TIMEOUT};
use crate::site::PostDate;
use program::Git;

const REVISION_FILE: &str = "revision.json";
const FETCHED: &str = "refs/fetched";
/// Wins over a repository's `.gitattributes`, which could name a filter such as LFS.
const NO_CONVERSIONS: &str = "* -filter -text -ident -working-tree-encoding\n";
const LOCK_RETRY: Duration = Duration::from_millis(50);

#[derive(Default, Serialize, Deserialize)]
pub struct Revision {
    /// What the remote's reference named: a commit, or a tag of one.
    pub id: String,
    /// The time of each file's last commit, as git writes it.
    dates: HashMap<String, String>,
}

impl Revision {
    pub fn date_of(&self, path: &str) -> Option<PostDate> {
        PostDate::parse(self.dates.get(path)?)
    }
}

/// A clone that is up to date. No process changes its files until this is dropped.
pub struct Checkout {
    /// What it follows, such as `refs/heads/main`.
    pub reference: String,
    pub revision: Revision,
    pub has_submodules: bool,
    _lock: File,
}

/// Clones the repository, or fetches what is new. A remote that fails leaves the files as they were.
pub async fn update(
    repository: &Repository,
    headers: &BTreeMap<String, Secret>,
) -> Result<Checkout, GitError> {
    let (folder, files) = (repository.clone_folder.as_deref().zip(repository.work_tree()))
        .ok_or_else(|| GitError::Disk("it has no folder".into()))?;
    let lock = tokio::time::timeout(GIT_TIMEOUT, lock(folder)).await;
    let lock = lock.map_err(|_| GitError::Timeout(GIT_TIMEOUT.as_secs()))??;
    let git = Git { folder, headers };
    let mut held = on_disk(folder, read_revision).await?;
    if held.is_none() {
        create(&git).await?;
    }
    let (reference, id) = find_reference(&git, repository).await?;
    let revision = match held.take_if(|held| held.id == id) {
        Some(current) => current,
        None => advance(&git, repository, &reference, held).await?,
    };

    let dir = repository.path_of(&repository.served).unwrap_or_default();
    let inner = dir.clone();
    let (has_dir, has_submodules) = on_disk(&files, move |files| {
        // Through a symlink, a restricted site's folder would have a second name that nothing guards.
        let has_dir = files.join(&inner).canonicalize().ok() == Some(files.canonicalize()?.join(&inner));
        Ok((has_dir, files.join(".gitmodules").symlink_metadata().is_ok()))
    })
    .await?;
    if !has_dir {
        return Err(GitError::NoFolder(dir.trim_end_matches('/').into()));
    }
    Ok(Checkout { reference, revision, has_submodules, _lock: lock })
}

async fn lock(folder: &Path) -> Result<File, GitError> {
    loop {
        if let Some(lock) = on_disk(folder, folder::try_lock).await? {
            return Ok(lock);
        }
        tokio::time::sleep(LOCK_RETRY).await;
    }
}

fn read_revision(folder: &Path) -> io::Result<Option<Revision>> {
    let is_whole = folder.join("files").is_dir() && folder.join("history/HEAD").is_file();
    let bytes = fs::read(folder.join(REVISION_FILE)).ok().filter(|_| is_whole);
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

/// Starts an empty clone, in place of whatever an interrupted one left.
async fn create(git: &Git<'_>) -> Result<(), GitError> {
    on_disk(git.folder, |folder| {
        [REVISION_FILE, "history", "files"].iter().try_for_each(|name| folder::remove(&folder.join(name)))
    })
    .await?;
    git.run(&["init", "--quiet", "--bare", "--template="], FETCH_TIMEOUT).await?;
    on_disk(git.folder, |folder| {
        fs::create_dir_all(folder.join("history/info"))?;
        fs::write(folder.join("history/info/attributes"), NO_CONVERSIONS)
    })
    .await
}

/// The full name of what is followed, and its id on the remote. A branch wins over a tag of the same name.
async fn find_reference(git: &Git<'_>, repository: &Repository) -> Result<(String, String), GitError> {
    let names = match &repository.branch {
        Some(name) if name == "HEAD" || name.starts_with("refs/") => vec![name.clone()],
        Some(name) => vec![format!("refs/heads/{name}"), format!("refs/tags/{name}")],
        None => vec!["HEAD".into()],
    };
    let mut arguments = vec!["ls-remote", "--symref", "--", &repository.remote];
    arguments.extend(names.iter().map(String::as_str));
    let listed = git.run(&arguments, FETCH_TIMEOUT).await?;
    let found = names.iter().find_map(|name| {
        let values =
            || listed.lines().filter_map(|line| line.strip_suffix(name.as_str())?.strip_suffix('\t'));
        let id = values().find(|value| !value.starts_with("ref: "))?;
        let target = values().find_map(|value| value.strip_prefix("ref: "));
        Some((target.filter(|target| target.starts_with("refs/")).unwrap_or(name).to_owned(), id.to_owned()))
    });
    found.ok_or_else(|| repository.branch.clone().map_or(GitError::NoDefaultBranch, GitError::NoBranch))
}

async fn advance(
    git: &Git<'_>,
    repository: &Repository,
    reference: &str,
    held: Option<Revision>,
) -> Result<Revision, GitError> {
    on_disk(git.folder, |folder| folder::remove_leftovers(&folder.join("history"))).await?;
    let mapping = format!("+{reference}:{FETCHED}");
    let options =
        ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow"];
    git.run(&[&["fetch"], &options[..], &["--", &repository.remote, &mapping]].concat(), GIT_TIMEOUT).await?;

    // From here on, a failure or a kill has the next refresh clone anew.
    on_disk(git.folder, |folder| {
        folder::remove(&folder.join(REVISION_FILE))?;
        fs::create_dir_all(folder.join("files"))
    })
    .await?;
    let id = git.run(&["rev-parse", "--verify", FETCHED], FETCH_TIMEOUT).await?.trim().to_owned();
    let (range, mut dates) = match held {
        Some(held) if is_ancestor(git, &held.id).await => (format!("{}..{FETCHED}", held.id), held.dates),
        Some(_) => {
            tracing::warn!("{} has had its history rewritten; the new one is followed", repository.remote);
            (FETCHED.into(), HashMap::new())
        }
        None => (FETCHED.into(), HashMap::new()),
    };
    let log = async |options: &[&str]| {
        git.run(&[&history::LOG[..], options, &[&range, "--"]].concat(), GIT_TIMEOUT).await
    };
    let (changes, merges) = (log(&["--diff-merges=first-parent"]).await?, log(&["--merges", "-c"]).await?);
    // This writes only the files that differ, so the others keep their times and are not converted again.
    git.run(&["--work-tree=files", "read-tree", "--reset", "-u", FETCHED], GIT_TIMEOUT).await?;
    on_disk(git.folder, move |folder| {
        dates.extend(
            history::last_commits(&changes, &merges)
                .into_iter()
                .map(|(path, date)| (path.into(), date.into())),
        );
        let revision = Revision { id, dates };
        fs::write(folder.join(REVISION_FILE), serde_json::to_vec(&revision)?)?;
        Ok(revision)
    })
    .await
}

async fn is_ancestor(git: &Git<'_>, id: &str) -> bool {
    git.run(&["merge-base", "--is-ancestor", "--", id, FETCHED], GIT_TIMEOUT).await.is_ok()
}

async fn on_disk<T: Send + 'static>(
    folder: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, GitError> {
    let folder = PathBuf::from(folder);
    Ok(tokio::task::spawn_blocking(move || work(&folder)).await.map_err(io::Error::other)??)
}
