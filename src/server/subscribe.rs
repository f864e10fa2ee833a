//! The requests that start or change a subscription.

use serde::Deserialize;

use super::call::{Answer, Call};
use super::session::{Session, WatchedUris};
use super::subscription::{LONGEST_TEXT, Subscription, watch_uri};
use crate::blocking::lock;
use crate::mcp::types::{Empty, SubscriptionFilter};
use crate::mcp::{self, Method, Notice, RpcError};

pub fn listen(call: &Call<'_>) -> Result<Answer, RpcError> {
    #[derive(Deserialize)]
    struct Params {
        notifications: SubscriptionFilter,
    }
    let filter = call.request.params::<Params>()?.notifications;
    if call.id.0.get().len() > LONGEST_TEXT {
        return Err(RpcError::invalid_request(format!(
            "A subscription's id is longer than the limit of {LONGEST_TEXT} bytes."
        )));
    }
    let uris = WatchedUris::default();
    filter.resource_subscriptions.iter().flatten().try_for_each(|uri| watch_uri(&uris, &call.view, uri))?;
    let acknowledged = mcp::notification(&Notice::Acknowledged { notifications: &filter }, Some(call.id));
    let subscription = Subscription::to_lists(call.server, &call.view, uris).for_request(call.id, filter);
    Ok(Answer { subscription: Some(Box::new(subscription)), ..acknowledged.into() })
}

/// An older client's `resources/subscribe` or `resources/unsubscribe`.
pub fn change_uris(call: &Call<'_>, session: &Session) -> Result<Answer, RpcError> {
    let uri = call.request.required_subject()?;
    if call.request.method == Method::Unsubscribe {
        lock(&session.uris).remove(&*uri);
        return Ok(call.answer(&Empty {}));
    }
    watch_uri(&session.uris, &call.view, &uri)?;
    Ok(Answer { subscription: first_of(call, session), ..call.answer(&Empty {}) })
}

/// An older stdio client's one subscription, unless an earlier request has started it.
pub fn first_of(call: &Call<'_>, session: &Session) -> Option<Box<Subscription>> {
    session.begin().then(|| Box::new(Subscription::to_lists(call.server, &call.view, session.uris.clone())))
}
