//! `POST /sites/NAMESPACE/refresh`, which a deploy script or a forge's webhook sends once a site has changed.

use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};

use super::peer::Peer;
use super::response::{self, JSON, Response};
use super::{admission, body, pages};
use crate::access::{Audience, Caller, Denied, SignatureCheck};
use crate::catalog::ServedSite;
use crate::limits;

pub async fn respond(peer: &Peer, namespace: &str, request: &Parts, body: Incoming) -> Response {
    if request.method != Method::POST {
        return response::not_allowed("POST, OPTIONS", "Use POST to have the site refreshed.");
    }
    let server = &peer.http.server;
    let any_site = || server.catalog.view(&Audience::Everything).site(namespace).cloned();
    let secret = any_site().and_then(|site| site.config.webhook_secret.clone());
    let mut check = SignatureCheck::new(&request.headers, secret.as_ref());
    let read = body::scan(peer, body, limits::WEBHOOK_BYTES, |piece| {
        check.iter_mut().for_each(|check| check.update(piece))
    });
    if let Err(refusal) = read.await {
        return refusal;
    }

    // The config may have changed while the body came, so all that follows goes by the newest.
    let is_signed = check.map(SignatureCheck::passes);
    if is_signed == Some(true)
        && let Some(site) = any_site().filter(|site| site.config.webhook_secret == secret)
    {
        let caller = Caller::webhook(namespace);
        return pages::charged(peer, &caller, request, async { accept(peer, &site) }).await;
    }
    let wrong_signature = || {
        let denied = server.gate.refuse_signature(peer.address, &request.headers);
        admission::refuse(peer, request, denied, false)
    };
    let pinned = server.catalog.pin();
    let caller = match admission::identify(peer, pinned.config(), request, false).await {
        Ok(caller) => caller,
        Err(Denied::NoCredentials) if is_signed.is_some() => return wrong_signature(),
        Err(denied) => return admission::refuse(peer, request, denied, false),
    };
    let view = pinned.view(&caller);
    // Whoever sees the site needs no signature, so a wrong one does not count against them.
    if is_signed.is_some() && view.site(namespace).is_none() {
        return wrong_signature();
    }
    let answer = async {
        match view.at_endpoint(Some(namespace)).await.as_ref().and_then(|view| view.site(namespace)) {
            Some(site) => accept(peer, site),
            None => response::refusal(StatusCode::NOT_FOUND, "There is no such site."),
        }
    };
    pages::charged(peer, &caller, request, answer).await
}

fn accept(peer: &Peer, site: &ServedSite) -> Response {
    peer.http.server.supervisor.refresh_now(site);
    let answer = serde_json::json!({"site": site.namespace().as_str(), "refresh": "accepted"});
    response::full(StatusCode::ACCEPTED, JSON, format!("{answer}\n"))
}
