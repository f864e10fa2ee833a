//! Finds every file's last commit in one pass, as `git log -1 -- FILE` would for each. No I/O.

use std::collections::{HashMap, HashSet};

/// The log that is read here: children before parents. A commit's line starts with `/`, as no path does.
pub const LOG: [&str; 6] =
    ["log", "--format=/%cI %H %P", "--name-only", "-z", "--no-renames", "--topo-order"];

struct Commit<'a> {
    date: &'a str,
    id: &'a str,
    parents: Vec<&'a str>,
    paths: Vec<&'a str>,
}

/// The date of each path that has changed. `changes` compares each commit with its first parent, and `merges`
/// lists the paths in which a merge differs from all of its parents.
pub fn last_commits<'a>(changes: &'a str, merges: &'a str) -> Vec<(&'a str, &'a str)> {
    let commits = parse(changes);
    let edited_in_merge: HashSet<_> =
        parse(merges).iter().flat_map(|merge| merge.paths.iter().map(|path| (merge.id, *path))).collect();
    let all: HashSet<_> = commits.iter().flat_map(|commit| commit.paths.iter().copied()).collect();
    // Each path goes back through the parent that its content came from, so a change that a merge dropped dates nothing.
    let mut paths_at: HashMap<_, _> = commits.first().map(|newest| (newest.id, all)).into_iter().collect();
    let mut dates = Vec::new();
    for commit in &commits {
        let Some(mut paths) = paths_at.remove(commit.id) else { continue };
        for &path in commit.paths.iter().filter(|path| paths.remove(**path)) {
            match commit.parents[..] {
                [_, merged] if !edited_in_merge.contains(&(commit.id, path)) => {
                    paths_at.entry(merged).or_default().insert(path);
                }
                _ => dates.push((path, commit.date)),
            }
        }
        if let Some(&first) = commit.parents.first() {
            paths.extend(paths_at.remove(first).unwrap_or_default());
            paths_at.insert(first, paths);
        }
    }
    dates
}

fn parse(log: &str) -> Vec<Commit<'_>> {
    let mut commits = Vec::new();
    for field in log.split('\0').map(|field| field.trim_start_matches('\n')).filter(|field| !field.is_empty())
    {
        if let Some(line) = field.strip_prefix('/') {
            let mut words = line.split_whitespace();
            let (date, id) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
            commits.push(Commit { date, id, parents: words.collect(), paths: Vec::new() });
        } else if let Some(commit) = commits.last_mut() {
            commit.paths.push(field);
        }
    }
    commits
}
