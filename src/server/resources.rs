//! Listing and reading resources and their templates.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::call::{Answer, Call};
use super::paging::page;
use crate::catalog::{ServedSite, SiteResources};
use crate::config::OwnResource;
use crate::content::{Body, ReadError};
use crate::mcp::types::{Address, Annotations, List, ReadResourceResult, Resource, ResourceContents};
use crate::mcp::{Code, Era, RpcError};
use crate::site::{Content, Listed};
use crate::text::one_line;

pub const ENCRYPTED_LABEL: &str = "[encrypted]";

pub fn list(call: &Call<'_>) -> Result<Answer, RpcError> {
    let own = call.view.own_resources();
    let page = page(call, SiteResources::resource_count, Some(own.clone().count()))?;
    let mut resources = Vec::new();
    for (site, run) in page.runs {
        let Some(site) = site else {
            resources.extend(own.clone().take(run.end).skip(run.start).map(own_resource));
            continue;
        };
        for (listed, is_encrypted) in run.filter_map(|at| site.resources()?.resource(at)) {
            let mut resource = resource(site, listed, Address::Uri);
            if is_encrypted {
                let labelled = format!("{ENCRYPTED_LABEL} {}", resource.description);
                resource.description = labelled.trim_end().to_owned().into();
            }
            resources.push(resource);
        }
    }
    Ok(call.answer_list(List::Resources(resources), page.next_cursor))
}

pub fn list_templates(call: &Call<'_>) -> Result<Answer, RpcError> {
    let page = page(call, |resources| resources.templates().count(), None)?;
    let templates = page.runs.into_iter().filter_map(|(site, run)| {
        let (site, listed) = (site?, site?.resources()?.templates().take(run.end).skip(run.start));
        Some(listed.map(|listed| resource(site, Cow::Borrowed(listed), Address::UriTemplate)))
    });
    Ok(call.answer_list(List::ResourceTemplates(templates.flatten().collect()), page.next_cursor))
}

fn resource<'a>(site: &ServedSite, listed: Cow<'_, Listed>, address: fn(String) -> Address) -> Resource<'a> {
    let Listed { path, name, title, description, mime_type, modified } = listed.into_owned();
    Resource {
        address: address(format!("pdc://{}/{path}", site.namespace())),
        name: site.namespace().prefix(&name),
        title: title.into(),
        description: description.into(),
        mime_type: mime_type.map(Cow::Owned),
        annotations: modified.map(|date| Annotations { last_modified: date.timestamp() }),
    }
}

fn own_resource(own: &OwnResource) -> Resource<'_> {
    Resource {
        address: Address::Uri(own.uri.clone()),
        name: own.name.clone(),
        title: Cow::default(),
        description: own.description.as_str().into(),
        mime_type: Some(own.mime_type.as_str().into()),
        annotations: None,
    }
}

pub async fn read(call: &Call<'_>, uri: &str) -> Result<Answer, RpcError> {
    if let Some(own) = call.view.own_resource(uri) {
        let choice = fastrand::choice(&own.choices).ok_or_else(|| not_found(call, uri))?;
        let ttl = if own.is_random { Duration::ZERO } else { call.view.ttl() };
        return Ok(contents(call, uri, &own.mime_type, &Arc::new(choice.clone()).into(), Some(ttl)));
    }
    let Some((site, target)) = call.view.resolve(uri) else {
        let absence =
            call.view.owner(uri).filter(|owner| owner.resources().is_none()).and_then(|owner| owner.note());
        return Err(absence
            .map_or_else(|| not_found(call, uri), |note| RpcError::new(Code::Internal, note).with_uri(uri)));
    };
    match site.read(&target).await {
        Ok(body) => {
            let ttl = (call.era == Era::Stateless).then(|| call.view.ttl());
            Ok(contents(call, uri, target.mime_type(), &body, ttl))
        }
        Err(error) if error.is_absence() => Err(not_found(call, uri)),
        Err(error) => Err(unreadable(&one_line(uri, 300), &error).with_uri(uri)),
    }
}

fn contents(call: &Call<'_>, uri: &str, mime_type: &str, body: &Body, ttl: Option<Duration>) -> Answer {
    let (json, is_text) = (body.json(), matches!(*body.content, Content::Text(_)));
    let contents =
        ResourceContents { uri, mime_type, text: is_text.then_some(json), blob: (!is_text).then_some(json) };
    call.answer_sized(&ReadResourceResult { contents: [contents] }, ttl, json.get().len())
}

fn not_found(call: &Call<'_>, uri: &str) -> RpcError {
    let code = if call.era == Era::Stateless { Code::InvalidParams } else { Code::ResourceNotFound };
    RpcError::new(code, format!("Resource not found: {}", one_line(uri, 300))).with_uri(uri)
}

pub fn unreadable(name: &str, error: &ReadError) -> RpcError {
    let code = if *error == ReadError::Encrypted { Code::InvalidParams } else { Code::Internal };
    RpcError::new(code, error.about(name))
}
