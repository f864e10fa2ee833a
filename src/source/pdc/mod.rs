//! A PDC site: `api/index.json`, and `api/mcp.json` where there is a usable one.

pub mod index;
pub mod manifest;

use super::{Inline, Loaded, Probe, SourceError};
use crate::site::Site;
use crate::upstream::FetchError;
use manifest::ManifestError;

pub async fn load(probe: &mut Probe, previous: Option<&Site>) -> Result<Loaded, SourceError> {
    let index_url = probe.scope.source().file("api/index.json");
    let manifest_url = probe.scope.source().file("api/mcp.json");

    let (index, scope) = (probe.get(&index_url).await?, probe.scope.clone());
    let parsed = probe.fetcher.cpu.run(move || index::parse(&index.text(), &scope)).await?;
    let mut site = parsed.map_err(|problem| probe.unusable(&index_url, problem))?;

    // Whether a manifest that cannot be used now is likely to come back as it was.
    let passing_fault = match probe.get(&manifest_url).await {
        Ok(file) => {
            let scope = probe.scope.clone();
            let outcome;
            (outcome, site) =
                probe.fetcher.cpu.run(move || (manifest::add(&file.text(), &scope, &mut site), site)).await?;
            outcome.err().map(|problem| {
                site.warnings.push(probe.unusable(&manifest_url, &problem).to_string());
                problem != ManifestError::Unrelated
            })
        }
        Err(SourceError::Fetch { error: FetchError::Missing, .. }) => None,
        Err(error) => {
            site.warnings.push(error.to_string());
            Some(true)
        }
    };
    if passing_fault == Some(true) {
        manifest::carry_over(previous, &mut site);
    }

    probe.poll(&index_url);
    probe.poll(&manifest_url);
    let reason = match site.manifest {
        Some(_) => "api/index.json lists posts and api/mcp.json is a manifest",
        None => "api/index.json lists posts; there is no usable manifest",
    };
    Ok(Loaded { site, inline: Inline::new(), reason: reason.into() })
}
