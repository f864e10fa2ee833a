//! Gets a model from Hugging Face, once, into the cache that Python's `huggingface_hub` uses too.

mod blob;
mod cache;
mod client;
pub(super) mod environment;

use std::path::PathBuf;

use super::error::ModelError;
use super::settings::{self, CONFIG, MODULES, OPTIONAL_FILES, Settings, TOKENIZER, WEIGHTS};
use cache::Cache;
use client::{Client, Remote};
use environment::Environment;

/// The folder of a Hugging Face model, which is downloaded unless it is there already.
///
/// `progress` gets the bytes done and their total. If the future is dropped or the process is killed, the next
/// call goes on from there.
pub async fn download(
    name: &str,
    progress: impl Fn(u64, u64) + Send + Sync + 'static,
) -> Result<PathBuf, ModelError> {
    download_in(&Environment::of_process()?, name, &progress).await
}

pub(super) async fn download_in(
    environment: &Environment,
    name: &str,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<PathBuf, ModelError> {
    let cache = Cache::new(&environment.cache, name)?;
    if let Some(folder) = cache.complete_snapshot() {
        return Ok(folder);
    }
    if environment.is_offline {
        return Err(ModelError::Offline { name: name.into(), cache: environment.cache.clone() });
    }
    let client = Client::new(environment, name).await?;
    // The other files are taken from this one's commit, in case the model changes meanwhile.
    let config = client.describe("main", CONFIG).await?.ok_or_else(|| client.not_offered(404))?;
    let commit = &config.commit;
    let folder = cache.snapshot(commit);
    let required = async |file: &str| {
        let missing = || ModelError::Missing { place: name.into(), file: file.into() };
        client.describe(commit, file).await?.ok_or_else(missing)
    };
    let fetch = async |remote: &Remote, progress: &(dyn Fn(u64) + Sync)| {
        blob::fetch(&client, &cache, remote, progress).await?;
        cache.link(commit, &remote.file, &remote.etag)
    };

    fetch(&config, &|_| ()).await?;
    fetch(&required(MODULES).await?, &|_| ()).await?;
    fetch(&required(&settings::pooling_file(&folder)?).await?, &|_| ()).await?;
    for file in OPTIONAL_FILES {
        match client.describe(commit, file).await? {
            Some(remote) => fetch(&remote, &|_| ()).await?,
            None => cache.note_absent(commit, file)?,
        }
    }
    // A model that cannot be run is refused before its large files are fetched.
    Settings::read(&folder)?;

    let (tokenizer, weights) = (required(TOKENIZER).await?, required(WEIGHTS).await?);
    let total = tokenizer.size.saturating_add(weights.size);
    progress(0, total);
    fetch(&tokenizer, &|done| progress(done, total)).await?;
    fetch(&weights, &|done| progress(tokenizer.size + done, total)).await?;
    cache.set_main(commit)?;
    Ok(folder)
}
