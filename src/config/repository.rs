//! A site that is kept in git: the keys `git`, `branch` and `dir`, validated.

use std::path::{Path, PathBuf};

use url::Url;

use super::mistake::Key;
use super::values::Values;
use crate::location::{decode, encode_path, host_key, is_web, join, path_under};

pub const SCHEME: &str = "git";
const TRANSPORTS: [&str; 5] = ["https", "http", "ssh", "git", "file"];

/// Hosts whose software is known for sure, with what goes before a branch and before a tag in a file's address.
const WEB_HOSTS: [(&str, &str, &str); 5] = [
    ("github.com", "blob", "blob"),
    ("gitlab.com", "-/blob", "-/blob"),
    ("codeberg.org", "src/branch", "src/tag"),
    ("gitea.com", "src/branch", "src/tag"),
    ("bitbucket.org", "src", "src"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    /// As git is given it. It holds no password.
    pub remote: String,
    /// A branch or a tag. `None` follows the remote's HEAD.
    pub branch: Option<String>,
    /// The place of its top folder, as `git://HOST/PATH/`. It is the same over every transport and on every
    /// branch, so that a restricted folder stays restricted however another site names the repository.
    pub top: Url,
    /// The place of the folder that is served.
    pub served: Url,
    /// Where its clone is kept. The supervisor sets it.
    pub clone_folder: Option<PathBuf>,
}

impl Repository {
    pub fn is_over_http(&self) -> bool {
        Url::parse(&self.remote).is_ok_and(|url| is_web(&url))
    }

    /// The path in the repository of the file or folder at `url`.
    pub fn path_of(&self, url: &Url) -> Option<String> {
        path_under(&self.top, url).map(|path| decode(path).into_owned())
    }

    /// Where its files are checked out.
    pub fn work_tree(&self) -> Option<PathBuf> {
        Some(self.clone_folder.as_ref()?.join("files"))
    }

    /// The page that shows the file at `path` on the repository's web host. `reference` starts with `refs/`.
    pub fn web_page_of(&self, reference: &str, path: &str) -> Option<Url> {
        let (host, of_branch, of_tag) =
            WEB_HOSTS.iter().find(|known| self.top.host_str() == Some(known.0))?;
        let (view, name) = match reference.strip_prefix("refs/heads/") {
            Some(branch) => (of_branch, branch),
            None => (of_tag, reference.strip_prefix("refs/tags/")?),
        };
        // Bitbucket reads all that follows a name's first `/` as the path.
        if *host == "bitbucket.org" && name.contains('/') {
            return None;
        }
        let home = Url::parse(&format!("https://{host}{}", self.top.path())).ok()?;
        join(&home, &encode_path(&format!("{view}/{name}/{path}")), None)
    }
}

/// The repository's name, if a `--site` is one: it ends in `.git`, and is not some other folder of that name.
pub fn name_in(target: &str) -> Option<&str> {
    let path = target.trim().trim_end_matches('/').strip_suffix(".git")?.trim_end_matches('/');
    let folder = Path::new(target);
    path.rsplit(['/', ':']).next().filter(|_| !folder.is_dir() || folder.join("HEAD").is_file())
}

/// Whether git takes `remote` for a path. `host:path` is ssh.
pub fn is_path(remote: &str) -> bool {
    Path::new(remote).is_absolute() || remote.split_once(':').is_none_or(|(host, _)| host.contains('/'))
}

pub fn validate(
    values: &mut Values<'_>,
    key: &Key,
    remote: String,
    branch: Option<String>,
    dir: Option<String>,
) -> Option<Repository> {
    let branch = branch.map(|name| name.trim().to_owned());
    if branch.as_deref().is_some_and(|name| !is_reference_name(name)) {
        let problem = "`branch` is not the name of a branch or a tag";
        values.mistakes.add(&key.field("branch"), problem, "write it as \"main\" or \"v1.2\"");
    }
    let remote = values.required(&key.field("git"), Some(remote))?.trim().to_owned();
    let remote = if is_path(&remote) { values.path(&remote).display().to_string() } else { remote };
    // The text is not repeated in a mistake, since it may hold a password.
    let top = match top_of(&remote) {
        Ok(top) => top,
        Err((problem, remedy)) => return values.refuse(&key.field("git"), problem, remedy),
    };
    let dir = dir.unwrap_or_default();
    let names = dir.trim().split(['/', '\\']).filter(|name| !matches!(*name, "" | "."));
    let dir: String = names.flat_map(|name| [name, "/"]).collect();
    let Some(served) = join(&top, &encode_path(&dir), None) else {
        return values.refuse(&key.field("dir"), "`dir` leaves the repository", "write it as \"docs\"");
    };
    Some(Repository { remote, branch, top, served, clone_folder: None })
}

fn is_reference_name(name: &str) -> bool {
    let is_special = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
    !(name.is_empty() || name.starts_with('-') || name.contains("..") || name.contains(is_special))
}

/// The error is a problem and its remedy.
fn top_of(remote: &str) -> Result<Url, (&'static str, &'static str)> {
    let unknown = (
        "`git` is not a repository's address",
        "write it as \"https://git.example/team/docs.git\", \"git@git.example:team/docs.git\" or a path",
    );
    let url = match remote.split_once(':') {
        _ if is_path(remote) => Url::from_file_path(remote).ok(),
        Some((_, rest)) if rest.starts_with("//") => Url::parse(remote).ok(),
        // `name::address` has git run the program `git-remote-name`.
        Some((_, rest)) if rest.starts_with(':') => None,
        Some((_, rest)) if rest.split('/').next().is_some_and(|first| first.contains('@')) => None,
        parts => parts.and_then(|(host, path)| Url::parse(&format!("ssh://{host}/{path}")).ok()),
    };
    let url = url.filter(|url| TRANSPORTS.contains(&url.scheme())).ok_or(unknown)?;
    if url.password().is_some() || (is_web(&url) && !url.username().is_empty()) {
        let remedy = "remove it; use git's own credentials, or headers = { Authorization = … }";
        return Err(("`git` holds a user name or password", remedy));
    }
    let host = host_key(&url).to_lowercase();
    let looks_like_option = host.starts_with('-') || url.username().starts_with('-');
    if looks_like_option || url.query().or(url.fragment()).is_some() || remote.contains(char::is_control) {
        return Err(unknown);
    }
    let path = url.path().trim_end_matches('/');
    let names = path.strip_suffix(".git").unwrap_or(path).split('/').filter(|name| !name.is_empty());
    let path: String = names.flat_map(|name| [name, "/"]).collect();
    Url::parse(&format!("{SCHEME}://{host}/{path}")).map_err(|_| unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_repository_is_one_place() {
        for remote in [
            "https://Git.example/team/docs.git",
            "https://git.example/team/docs/",
            "git@git.example:team/docs.git",
            "ssh://git@GIT.example:2222/team/docs.git",
        ] {
            assert_eq!(top_of(remote).unwrap().as_str(), "git://git.example/team/docs/", "{remote}");
        }
    }

    #[test]
    fn programs_options_and_passwords_are_no_addresses() {
        let refused = "ext::true -oProxyCommand=x:y ssh://-x/y ftp://a.example/x https://token@a.example/x.git \
            https://a.example/x.git?token=1 me:password@a.example:x.git";
        for remote in refused.split_whitespace() {
            assert!(top_of(remote).is_err(), "{remote}");
        }
    }

    #[test]
    fn only_known_hosts_give_a_file_an_address() {
        for (host, reference, view) in [
            ("github.com", "refs/heads/release/2", Some("blob/release/2")),
            ("gitlab.com", "refs/heads/main", Some("-/blob/main")),
            ("codeberg.org", "refs/heads/main", Some("src/branch/main")),
            ("codeberg.org", "refs/tags/v1", Some("src/tag/v1")),
            ("bitbucket.org", "refs/heads/main", Some("src/main")),
            ("bitbucket.org", "refs/heads/release/2", None),
            ("github.com", "HEAD", None),
            ("gitlab.example", "refs/heads/main", None),
        ] {
            let remote = format!("git@{host}:team/docs.git");
            let top = top_of(&remote).unwrap();
            let repository =
                Repository { remote, branch: None, served: top.clone(), top, clone_folder: None };
            assert_eq!(
                repository.web_page_of(reference, "a b/c#.md").map(String::from),
                view.map(|view| format!("https://{host}/team/docs/{view}/a%20b/c%23.md"))
            );
        }
    }
}
