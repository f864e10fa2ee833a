//! A PDC site: `api/index.json`, and `api/mcp.json` where there is a usable one.

pub mod index;
pub mod manifest;

use super::{Inline, Loaded, Probe, SourceError};
use crate::site::Site;
use index::IndexError;

pub const INDEX: &str = "api/index.json";

pub async fn load(probe: &mut Probe, previous: Option<&Site>) -> Result<Loaded, SourceError> {
    let index_url = probe.scope.source().file(INDEX);
    let manifest_url = probe.scope.source().file("api/mcp.json");

    let (index, scope) = (probe.get(&index_url).await?, probe.scope.clone());
    let parsed = probe.fetcher.cpu.run(move || index::parse(&index.text(), &scope)).await?;
    let mut site = parsed.map_err(|problem| match problem {
        IndexError::Syntax(_) => probe.damaged(&index_url, problem),
        _ => probe.unusable(&index_url, problem),
    })?;

    let fault = match probe.get(&manifest_url).await {
        Ok(file) => {
            let scope = probe.scope.clone();
            let outcome;
            (outcome, site) =
                probe.fetcher.cpu.run(move || (manifest::add(&file.text(), &scope, &mut site), site)).await?;
            outcome.err().map(|problem| probe.unusable(&manifest_url, problem))
        }
        Err(error) => Some(error).filter(|error| !error.is_missing()),
    };
    if let Some(fault) = fault {
        site.warnings.push(fault.to_string());
        manifest::carry_over(previous, &mut site);
    }

    probe.rely_on(&index_url);
    probe.poll(&manifest_url);
    let reason = match site.manifest {
        Some(_) => "api/index.json lists posts and api/mcp.json is a manifest",
        None => "api/index.json lists posts; there is no usable manifest",
    };
    Ok(Loaded { site, inline: Inline::new(), reason: reason.into() })
}
