//! Finds the files of the pictures that a post uses. Everything here blocks.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::files::{Files, folders_of, name_of};
use super::includable::{Includable, comparable, joined};
use super::walk::stem;
use super::withheld::Withheld;
use crate::limits;
use crate::location::decode;
use crate::markdown::links::pictures;
use crate::site::Site;
use crate::upstream::SizeLimit;

/// Generators publish these folders' files at the root of the site.
const ROOT_FOLDERS: [&str; 3] = ["", "static/", "public/"];
const MAX_ROOT_DEPTH: usize = 5;

/// A folder's pictures, by the comparable form of their paths and of their names.
pub struct PictureFiles<'a> {
    by_path: HashMap<String, Vec<&'a str>>,
    /// Those nearest to the top come first.
    by_name: HashMap<String, Vec<(String, &'a str)>>,
}

impl<'a> PictureFiles<'a> {
    pub fn new(paths: &'a [String]) -> Self {
        let mut files = Self { by_path: HashMap::new(), by_name: HashMap::new() };
        for path in paths {
            let key = comparable(path);
            files.by_name.entry(name_of(&key).into()).or_default().push((format!("/{key}"), path));
            files.by_path.entry(key).or_default().push(path);
        }
        files.by_name.values_mut().for_each(|named| named.sort_by_key(|(key, _)| key.len()));
        files
    }

    /// The path of each picture in the post at `from`, by how its `text` writes it. In a vault, a name is enough.
    pub fn used_by(&self, text: &str, from: &str, is_vault: bool) -> BTreeMap<String, String> {
        if self.by_path.is_empty() {
            return BTreeMap::new();
        }
        let located = |written: String| {
            let path = decode(written.split(['?', '#']).next()?.trim());
            let file = self.at(&path, from).or_else(|| self.named(&path).filter(|_| is_vault))?;
            Some((written, file.to_owned()))
        };
        pictures(text).into_iter().filter_map(located).collect()
    }

    fn at(&self, written: &str, from: &str) -> Option<&'a str> {
        let in_folder = |folder: &str, rest: &str| {
            let path = joined(folder, rest)?;
            let alike = self.by_path.get(&comparable(&path))?;
            alike.iter().find(|file| **file == path).or(alike.first()).copied()
        };
        let Some(rooted) = written.strip_prefix('/') else {
            // A page is often published as a folder of its file's name, where Hexo also keeps its pictures.
            let beside = folders_of(from).next().unwrap_or_default();
            return in_folder(beside, written).or_else(|| in_folder(stem(from), written));
        };
        // The site's root is one of the folders above the post, and may be published below a path of its own.
        let tops = || {
            [""].into_iter().chain(from.match_indices('/').map(|(at, _)| &from[..=at])).take(MAX_ROOT_DEPTH)
        };
        let below = rooted.split_once('/').map(|(_, rest)| rest).filter(|_| !rooted.starts_with('/'));
        [rooted].into_iter().chain(below).find_map(|rest| {
            let mut roots = tops().flat_map(|top| ROOT_FOLDERS.map(|inner| format!("{top}{inner}")));
            roots.find_map(|root| in_folder(&root, rest))
        })
    }

    fn named(&self, written: &str) -> Option<&'a str> {
        let ending = format!("/{}", comparable(written));
        self.by_name
            .get(name_of(&ending))?
            .iter()
            .find(|(key, _)| key.ends_with(&ending))
            .map(|(_, path)| *path)
    }

    /// Leaves each post only the pictures that the site's readers may see, by their real paths below the site's base.
    pub fn keep_served(
        &self,
        site: &mut Site,
        files: &Files<'_>,
        includable: &mut Includable<'_, '_>,
        withheld: &Withheld<'_>,
    ) {
        let served = files.scope.source().served_prefix();
        let mut real_path = |path: &str| {
            let real = files.real_path(path)?;
            let mut is_open = |path: &str| {
                self.by_path.get(&comparable(path)).is_some_and(|alike| alike.contains(&path))
                    && !withheld.is_attachment(path)
                    && includable.is_open(path)
            };
            (is_open(path) && is_open(&real)).then_some(())?;
            let size =
                files.folder().and_then(|root| root.join(&real).metadata().ok()).map(|file| file.len());
            if size > Some(limits::PICTURE_BYTES as u64) {
                site.warnings
                    .push(format!("{path}: it is not shown, being larger than {}", SizeLimit::Picture));
                return None;
            }
            real.strip_prefix(&served).map(str::to_owned)
        };
        let mut known: HashMap<String, Option<String>> = HashMap::new();
        for post in site.posts.iter_mut().filter(|post| !post.pictures.is_empty()) {
            let pictures = &mut Arc::make_mut(post).pictures;
            let kept = std::mem::take(pictures).into_iter().filter_map(|(written, path)| {
                Some((written, known.entry(path).or_insert_with_key(|path| real_path(path)).clone()?))
            });
            *pictures = kept.collect();
        }
    }
}
