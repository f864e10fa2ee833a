//! Tells one client what changed in its own view. Nothing is queued: each wake compares digests, so a
//! client that never reads costs no memory, and a site that it may not see causes no message.

use std::time::Duration;

use serde_json::value::RawValue;
use tokio::sync::watch;

use super::session::{Cancellation, Seen, WatchedUris, cancelled};
use super::{Server, tools};
use crate::blocking::lock;
use crate::catalog::{Need, SiteResources, Target, View, split_uri};
use crate::digest::fingerprint;
use crate::limits;
use crate::mcp::types::{Empty, SubscriptionFilter};
use crate::mcp::{self, Notice, RequestId, RpcError, Stamp};

/// Changes come in bursts, and one message should cover each.
const COALESCING: Duration = Duration::from_millis(100);
pub const LONGEST_TEXT: usize = 2_048;

/// What one client wants to hear of, and digests of those things as it last heard of them.
pub struct Subscription {
    /// `None` for an older client, whose notifications belong to no request.
    id: Option<Box<RawValue>>,
    filter: SubscriptionFilter,
    changes: watch::Receiver<()>,
    /// Whether anything has changed since the last look.
    is_due: bool,
    tools: u64,
    /// Of prompts and of resources; `None` while a client could not yet have listed them.
    lists: Option<(u64, u64)>,
    uris: WatchedUris,
    pub(super) cancellation: Option<Cancellation>,
}

/// Any URI is accepted, since a post may come later and a refusal would tell what exists.
pub fn watch_uri(uris: &WatchedUris, view: &View<'_>, uri: &str) -> Result<(), RpcError> {
    let mut uris = lock(uris);
    // A URL has to be tried against every site, on every change.
    let is_url = |uri: &str| split_uri(uri).is_none() && view.own_resource(uri).is_none();
    let (most, most_urls) = (limits::URIS_PER_SUBSCRIPTION, limits::URLS_PER_SUBSCRIPTION);
    let has_room =
        uris.len() < most && (!is_url(uri) || uris.keys().filter(|known| is_url(known)).count() < most_urls);
    if uri.len() > LONGEST_TEXT || !(has_room || uris.contains_key(uri)) {
        return Err(RpcError::invalid_params(format!(
            "The limit is {most} subscribed URIs of {LONGEST_TEXT} bytes each, {most_urls} of them web URLs."
        )));
    }
    uris.entry(uri.to_owned()).or_insert_with(|| seen_at(view, uri));
    Ok(())
}

impl Subscription {
    /// To all three lists, and to whatever `uris` holds now or later.
    pub fn to_lists(server: &Server, view: &View<'_>, uris: WatchedUris) -> Self {
        let mut changes = server.catalog.changes();
        // The view may be older than this receiver.
        changes.mark_changed();
        let on = Some(true);
        Self {
            id: None,
            filter: SubscriptionFilter {
                tools_list_changed: on,
                prompts_list_changed: on,
                resources_list_changed: on,
                resource_subscriptions: None,
            },
            changes,
            is_due: false,
            tools: tools_digest(view),
            lists: view.meets(Need::Lists).then(|| lists_digest(view)),
            uris,
            cancellation: None,
        }
    }

    /// Narrows it to the lists that a `subscriptions/listen` request asked for.
    pub fn for_request(self, id: RequestId<'_>, filter: SubscriptionFilter) -> Self {
        let filter = SubscriptionFilter { resource_subscriptions: None, ..filter };
        Self { id: Some(id.0.to_owned()), filter, ..self }
    }

    pub fn id(&self) -> Option<RequestId<'_>> {
        self.id.as_deref().map(RequestId)
    }

    /// Resolves when [`Self::news`] is worth asking; `false` if the client has cancelled.
    pub async fn changed(&mut self, server: &Server) -> bool {
        let woken = async {
            if self.lists.is_none() {
                // The first digests are taken at the moment when waiting lists are answered.
                let _ =
                    tokio::time::timeout_at(server.catalog.end_of_list_wait(), self.changes.changed()).await;
                self.is_due = true;
                return;
            }
            let _ = self.changes.changed().await;
            self.is_due = true;
            tokio::time::sleep(COALESCING).await;
            self.changes.mark_unchanged();
        };
        tokio::select! { () = woken => true, () = cancelled(self.cancellation.as_ref()) => false }
    }

    /// One message for each thing that differs from when it was last asked.
    pub fn news(&mut self, view: &View<'_>) -> Vec<Vec<u8>> {
        if !std::mem::take(&mut self.is_due) {
            return Vec::new();
        }
        let mut notices = Vec::new();
        let tools = tools_digest(view);
        if std::mem::replace(&mut self.tools, tools) != tools {
            notices.push((self.filter.tools_list_changed, Notice::ToolsChanged {}));
        }
        if self.lists.is_some() || view.meets(Need::Lists) {
            let now = lists_digest(view);
            let before = self.lists.replace(now).unwrap_or(now);
            notices.extend(
                (before.0 != now.0).then_some((self.filter.prompts_list_changed, Notice::PromptsChanged {})),
            );
            notices.extend(
                (before.1 != now.1)
                    .then_some((self.filter.resources_list_changed, Notice::ResourcesChanged {})),
            );
        }
        let mut uris = lock(&self.uris);
        for (uri, seen) in uris.iter_mut() {
            let now = seen_at(view, uri);
            let is_first_sight =
                matches!((*seen, now), (Seen::Pending, _) | (Seen::ListedAt(_), Seen::Digest(_)));
            if std::mem::replace(seen, now) != now && !is_first_sight {
                notices.push((Some(true), Notice::ResourceUpdated { uri }));
            }
        }
        let wanted = notices.iter().filter(|(is_wanted, _)| *is_wanted == Some(true));
        wanted.map(|(_, notice)| mcp::notification(notice, self.id())).collect()
    }

    /// The result that tells a 2026-07-28 client that the server, not the network, ended its stream.
    pub fn farewell(&self) -> Option<Vec<u8>> {
        self.id().map(|id| mcp::result_response(id, &Empty {}, Some(Stamp::new(None, Some(id))), 0))
    }
}

fn tools_digest(view: &View<'_>) -> u64 {
    fingerprint(tools::listed(view).get())
}

fn lists_digest(view: &View<'_>) -> (u64, u64) {
    let resources: Vec<&SiteResources> = view.sites().filter_map(|site| site.resources()).collect();
    let prompts: Vec<_> =
        resources.iter().map(|resources| resources.prompts_digest).filter(|&digest| digest != 0).collect();
    let resources: Vec<_> = resources.iter().map(|resources| resources.resources_digest).collect();
    let own: Vec<_> =
        view.own_resources().map(|own| (&own.uri, &own.name, &own.description, &own.mime_type)).collect();
    (fingerprint(&prompts), fingerprint(&(resources, own)))
}

fn seen_at(view: &View<'_>, uri: &str) -> Seen {
    if let Some(own) = view.own_resource(uri) {
        return Seen::Digest(fingerprint(&own.choices));
    }
    match view.resolve(uri) {
        Some((_, Target::Post(post))) if post.encrypted => Seen::Absent,
        Some((site, target)) => {
            site.digest_of(target.document()).map_or(Seen::ListedAt(site.listed_at()), Seen::Digest)
        }
        None if view.owner(uri).is_some_and(|owner| owner.awaits_listing()) => Seen::Pending,
        None => Seen::Absent,
    }
}
