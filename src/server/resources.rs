//! Listing and reading resources and their templates.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::call::{Answer, Call};
use super::paging::{Part, page};
use crate::catalog::ServedSite;
use crate::config::OwnResource;
use crate::content::{Body, ReadError};
use crate::mcp::types::{
    Address, Annotations, List, ListResult, ReadResourceResult, Resource, ResourceContents,
};
use crate::mcp::{Code, Era, RpcError};
use crate::site::{Content, Listed};
use crate::text::one_line;

pub const ENCRYPTED_LABEL: &str = "[encrypted]";

pub async fn list(call: &mut Call<'_>) -> Result<Answer, RpcError> {
    call.view.wait_for_lists().await;
    let own = call.view.own_resources();
    let of_site = |site| {
        let site: &Arc<ServedSite> = site;
        Part {
            name: site.namespace().as_str(),
            count: site.resources().map_or(0, |resources| resources.resource_count()),
            owner: Some(site),
        }
    };
    let parts =
        call.view.sites().map(of_site).chain([Part { name: "", count: own.clone().count(), owner: None }]);
    let page = page(call.request, parts.collect())?;
    let mut resources = Vec::new();
    for (owner, run) in page.runs {
        match owner {
            Some(site) => resources.extend(run.filter_map(|at| site.resources()?.resource(at)).map(
                |(listed, is_encrypted)| {
                    let mut resource = resource(site, listed, Address::Uri);
                    if is_encrypted {
                        resource.description = format!("{ENCRYPTED_LABEL} {}", resource.description)
                            .trim_end()
                            .to_owned()
                            .into();
                    }
                    resource
                },
            )),
            None => resources.extend(own.clone().take(run.end).skip(run.start).map(own_resource)),
        }
    }
    Ok(call
        .answer_cacheable(&ListResult { list: List::Resources(resources), next_cursor: page.next_cursor }, 0))
}

pub async fn list_templates(call: &mut Call<'_>) -> Result<Answer, RpcError> {
    call.view.wait_for_lists().await;
    let templates_of =
        |site| ServedSite::resources(site).into_iter().flat_map(|resources| resources.templates());
    let parts = call.view.sites().map(|site| Part {
        name: site.namespace().as_str(),
        count: templates_of(site).count(),
        owner: site,
    });
    let page = page(call.request, parts.collect())?;
    let templates = page.runs.into_iter().flat_map(|(site, run)| {
        let listed = templates_of(site).take(run.end).skip(run.start);
        listed.map(|listed| resource(site, Cow::Borrowed(listed), Address::UriTemplate))
    });
    let list = List::ResourceTemplates(templates.collect());
    Ok(call.answer_cacheable(&ListResult { list, next_cursor: page.next_cursor }, 0))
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

pub async fn read(call: &mut Call<'_>) -> Result<Answer, RpcError> {
    let uri = &*call.request.required_subject()?;
    if let Some(own) = call.view.own_resource(uri) {
        let choice = fastrand::choice(&own.choices).ok_or_else(|| not_found(call, uri))?;
        let ttl = if own.is_random { Duration::ZERO } else { call.view.ttl() };
        return Ok(contents(call, uri, &own.mime_type, &Arc::new(choice.clone()).into(), Some(ttl)));
    }
    call.view.wait_for_owner(uri).await;
    let Some((site, target)) = call.view.resolve(uri) else {
        let absence =
            call.view.owner(uri).filter(|owner| owner.resources().is_none()).and_then(|owner| owner.note());
        return Err(absence
            .map_or_else(|| not_found(call, uri), |note| RpcError::new(Code::Internal, note).with_uri(uri)));
    };
    match site.read(&target).await {
        Ok(body) => Ok(contents(
            call,
            uri,
            target.mime_type(),
            &body,
            (call.era == Era::Stateless).then(|| call.view.ttl()),
        )),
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
