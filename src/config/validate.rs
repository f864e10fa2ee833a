//! Builds a [`Config`] from what was written. After a mistake it goes on, to find the others.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::mistake::Key;
use super::values::Values;
use super::{Config, Inputs, Mistake, OwnResource, access, http, search, sites, written};
use crate::limits;
use crate::site::{Content, is_textual};
use crate::text::{nearest, one_line};

const DEFAULT_REFRESH: Duration = Duration::from_secs(5 * 60);
const DEFAULT_MAX_STALE: Duration = Duration::from_secs(30 * 24 * 3600);

pub fn config(file: written::File, inputs: &Inputs, values: &mut Values<'_>) -> Config {
    let written::File { gateway, search, http, rate_limit, auth, clients, sites, directories, resources } =
        file;
    let key = Key::of("gateway");
    let refresh = values.duration(&key.field("refresh"), gateway.refresh).unwrap_or(DEFAULT_REFRESH);
    let ca_roots = gateway.ca_file.and_then(|path| {
        let pem = values.file(&key.field("ca_file"), &path)?;
        let roots: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem).collect();
        if roots.is_ok_and(|roots| !roots.is_empty()) {
            return Some(pem);
        }
        values.refuse(&key.field("ca_file"), "`ca_file` holds no certificate", "give a PEM file")
    });
    let platform_cache =
        || dirs::cache_dir().filter(|_| !inputs.demo).map(|folder| folder.join("pdc-gateway"));

    let http = http::validate(http, values);
    let rate_limit = access::rate_limit(rate_limit, values);
    let mut uris = HashSet::new();
    let default_name = if inputs.demo { "Demo hub" } else { "pdc-gateway" };
    let mut config = Config {
        name: one_line(gateway.name.as_deref().unwrap_or(default_name), limits::TITLE_CHARS),
        description: one_line(&gateway.description.unwrap_or_default(), limits::DESCRIPTION_CHARS),
        join: gateway.join.filter(|text| !text.trim().is_empty()),
        refresh,
        site_tools: gateway.site_tools,
        cache_dir: gateway.cache_dir.map(|path| values.path(&path)).or_else(platform_cache),
        search: search::validate(search, ca_roots.clone(), values),
        ca_roots,
        max_stale: values.duration(&key.field("max_stale"), gateway.max_stale).unwrap_or(DEFAULT_MAX_STALE),
        auth: access::auth(auth, clients, &http, rate_limit.quota, values),
        http,
        rate_limit,
        sites: sites::sites(sites, refresh, inputs.demo, values),
        directories: values.each(&Key::of("directories"), directories, sites::directory),
        resources: values.each(&Key::of("resources"), resources, |values, key, written| {
            let resource = resource(values, key, written)?;
            if !uris.insert(resource.uri.clone()) {
                return values.refuse(&key.field("uri"), "two resources have this URI", "change one of them");
            }
            Some(resource)
        }),
        warnings: std::mem::take(&mut values.warnings),
        inputs: inputs.clone(),
        files: Vec::new(),
    };
    config.warnings.extend(unknown_groups(&config, values));
    config
}

/// With no issuer to hand out groups, one that no client is in lets nobody in.
fn unknown_groups(config: &Config, values: &Values<'_>) -> Vec<Mistake> {
    let known: BTreeSet<_> =
        config.auth.clients.iter().flat_map(|client| client.groups.iter().map(String::as_str)).collect();
    let sites = config.sites.iter().filter(|_| config.auth.oauth.is_none() && !known.is_empty());
    let unknown = sites.enumerate().filter_map(|(place, site)| {
        let group = site.allow.groups()?.iter().find(|group| !known.contains(group.as_str()))?;
        let remedy =
            format!("the nearest that one is in is `{}`", nearest(group, known.iter().copied(), 1).concat());
        let place = values.mistakes.place(&Key::of("sites").item(place).field("allow"));
        Some(Mistake::new(place, format!("no client is in the group `{group}`"), remedy))
    });
    unknown.collect()
}

fn resource(values: &mut Values<'_>, key: &Key, written: written::Resource) -> Option<OwnResource> {
    let uri = values.required(&key.field("uri"), written.uri).and_then(|uri| match url::Url::parse(&uri) {
        Ok(parsed) if parsed.scheme() != "pdc" && !uri.contains(char::is_whitespace) => Some(uri),
        _ => {
            let remedy = "write it as \"hub:///about\", under any scheme but pdc";
            values.refuse(&key.field("uri"), format!("{uri:?} cannot be a resource's URI"), remedy)
        }
    });
    let name = values.required(&key.field("name"), written.name);
    let is_markdown = written.file.as_ref().is_some_and(|path| path.ends_with(".md"));
    let mime_type =
        written.mime_type.unwrap_or_else(|| if is_markdown { "text/markdown" } else { "text/plain" }.into());
    let is_random = written.one_of.is_some();
    let choices = match (written.text, written.file, written.one_of) {
        (Some(text), None, None) => vec![Content::Text(text)],
        (None, None, Some(texts)) if !texts.is_empty() => texts.into_iter().map(Content::Text).collect(),
        (None, Some(path), None) => {
            let bytes = values.file(&key.field("file"), &path)?;
            match encoding_rs::UTF_8.decode(&bytes) {
                _ if !is_textual(&mime_type) => vec![Content::Blob(bytes.to_vec())],
                (text, _, false) => vec![Content::Text(text.into_owned())],
                _ => {
                    let remedy = "save it as UTF-8, or set a mime_type such as \"image/png\"";
                    return values.refuse(&key.field("file"), format!("{path} is not UTF-8 text"), remedy);
                }
            }
        }
        _ => {
            let remedy = "give exactly one of text, file and a one_of that is not empty";
            return values.refuse(&key.field("text"), "this resource's content is unclear", remedy);
        }
    };
    let description = written.description.unwrap_or_default();
    Some(OwnResource {
        uri: uri?,
        name: name?,
        description,
        mime_type,
        choices,
        is_random,
        allow: written.allow.into(),
    })
}
