//! Reads the files of a local site or a built-in sample. Everything here blocks.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use include_dir::{Dir, include_dir};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::{FetchError, Fetched, Scope, SizeLimit, Validators};
use crate::location::decode;

static SAMPLES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/examples/sites");

/// A file this new may change again without its time changing.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

/// The built-in sample that a `demo://NAME/` URL names.
pub fn sample(url: &Url) -> Option<&'static Dir<'static>> {
    SAMPLES.get_dir(url.host_str().filter(|_| url.scheme() == "demo")?)
}

pub fn read_file(scope: &Scope, url: &Url, limit: SizeLimit) -> Result<Fetched, FetchError> {
    read_if_changed(scope, url, limit, &Validators::default())?.ok_or(FetchError::Missing)
}

pub(super) fn read_if_changed(
    scope: &Scope,
    url: &Url,
    limit: SizeLimit,
    held: &Validators,
) -> Result<Option<Fetched>, FetchError> {
    let fetched = |bytes, etag| {
        let validators = Validators { etag, ..Validators::default() };
        Ok(Some(Fetched { url: url.clone(), bytes, content_type: None, validators }))
    };
    if let Some(site) = sample(url) {
        let path = site.path().join(decode(url.path().trim_start_matches('/')).as_ref());
        return fetched(Bytes::from_static(site.get_file(path).ok_or(FetchError::Missing)?.contents()), None);
    }

    // Find the file that a static host would serve for this URL.
    let mut spellings = ["", "/index.html", ".html"].into_iter();
    let (path, metadata) = loop {
        let mut spelled = url.clone();
        let ending = spellings.next().ok_or(FetchError::Missing)?;
        spelled.set_path(&format!("{}{ending}", url.path().trim_end_matches('/')));
        match real_path(scope, &spelled).and_then(|path| Ok((fs::metadata(&path).map_err(io_error)?, path))) {
            Ok((metadata, path)) if metadata.is_file() => break (path, metadata),
            Ok(_) | Err(FetchError::Missing) => {}
            Err(error) => return Err(error),
        }
    };

    let settled = metadata.modified().ok().filter(|time| time.elapsed().is_ok_and(|age| age > CLOCK_GRAIN));
    let modified = settled.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    // Two releases behind one symlink may give their files the same times and sizes.
    let place = xxh3_64(path.as_os_str().as_encoded_bytes());
    let etag = modified.map(|time| format!("{}-{}-{place:x}", time.as_nanos(), metadata.len()));
    if etag.is_some() && etag == held.etag {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit.bytes() as u64 + 1).read_to_end(&mut bytes))
        .map_err(io_error)?;
    if bytes.len() > limit.bytes() {
        return Err(FetchError::TooLarge(limit));
    }
    fetched(bytes.into(), etag)
}

/// The path behind a `file:` URL with symlinks resolved, if that is still the site's own.
pub fn real_path(scope: &Scope, url: &Url) -> Result<PathBuf, FetchError> {
    let resolve =
        |url: &Url| url.to_file_path().map_err(|()| FetchError::outside())?.canonicalize().map_err(io_error);
    // Resolved on every read, since a deploy may swap the folder's own symlink.
    let root = resolve(scope.base()).map_err(|error| match error {
        FetchError::Missing => FetchError::Unreachable("the folder does not exist".into()),
        other => other,
    })?;
    let path = resolve(url)?;
    let excluded_prefixes =
        scope.source().excluded_prefixes.iter().filter(|prefix| prefix.scheme() == "file");
    // A prefix around the whole folder is a site that contains this one, which hides nothing here.
    let mut inner_prefixes = excluded_prefixes
        .filter_map(|prefix| resolve(prefix).ok())
        .filter(|prefix| !root.starts_with(prefix));
    if !path.starts_with(&root) || inner_prefixes.any(|prefix| path.starts_with(prefix)) {
        return Err(FetchError::outside());
    }
    Ok(path)
}

fn io_error(error: io::Error) -> FetchError {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match error.kind() {
        NotFound | NotADirectory | InvalidFilename => FetchError::Missing,
        _ => FetchError::Unreachable(error.to_string()),
    }
}
