//! A subscription as server-sent events. The next is made only when the last has been taken.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{Either, StreamBody};
use hyper::StatusCode;
use hyper::body::Frame;
use hyper::http::request::Parts;
use jiff::Timestamp;

use super::admission;
use super::budget::Claim;
use super::peer::Peer;
use super::response::{self, EVENT_STREAM, JSON, Response, event, with_fixed};
use super::watchdog::Busy;
use crate::access::Caller;
use crate::limits;
use crate::mcp::{self, RpcError};
use crate::server::{Refusal, Subscription};

/// Keeps proxies from closing a quiet stream, and finds clients that have gone.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: &[u8] = b":\n\n";

/// An open event stream, with all that it needs after the request that opened it has been answered.
struct Stream {
    peer: Arc<Peer>,
    /// Admitted again before each event, so that a revoked caller hears no more.
    request: Parts,
    expires: Option<Timestamp>,
    site: Option<String>,
    subscription: Box<Subscription>,
    _held: (Claim, Busy),
}

pub fn open(
    peer: &Arc<Peer>,
    caller: &Caller,
    site: Option<&str>,
    request: &Parts,
    subscription: Box<Subscription>,
    first: Option<Vec<u8>>,
) -> Response {
    let Some(claim) = peer.http.streams.claim(caller, 1) else {
        peer.http.server.metrics.count_refusal(Refusal::Limit);
        let limit = format!(
            "The limit is {} open streams a client and {} in all",
            limits::STREAMS_PER_CLIENT,
            limits::STREAMS
        );
        let error = mcp::error_response(subscription.id(), &RpcError::over_quota(&limit, KEEP_ALIVE));
        return response::with_retry_after(
            response::full(StatusCode::TOO_MANY_REQUESTS, JSON, error),
            Some(KEEP_ALIVE),
        );
    };
    let state = Stream {
        peer: peer.clone(),
        request: request.clone(),
        expires: caller.expires,
        site: site.map(str::to_owned),
        subscription,
        _held: (claim, peer.activity.work()),
    };
    let first = first.map_or(COMMENT.to_vec(), |message| event(&message));
    let rest = stream::unfold(Some(state), |state| async move { state?.next().await });
    let frames = stream::iter([first]).chain(rest).map(|bytes| Ok(Frame::data(Bytes::from(bytes))));
    let headers =
        [("content-type", EVENT_STREAM), ("cache-control", "no-store"), ("x-accel-buffering", "no")];
    with_fixed(Response::new(Either::Right(StreamBody::new(frames.boxed()))), &headers)
}

impl Stream {
    fn last(&self) -> Option<(Vec<u8>, Option<Self>)> {
        Some((event(&self.subscription.farewell()?), None))
    }

    /// The next bytes, and the stream unless they are its last.
    async fn next(mut self) -> Option<(Vec<u8>, Option<Self>)> {
        let peer = self.peer.clone();
        let http = &peer.http;
        // The beat does not depend on changes, which may be to sites that this caller must not learn of.
        let beat = tokio::time::Instant::now() + KEEP_ALIVE;
        loop {
            let time_left =
                |expires: Timestamp| expires.duration_since(Timestamp::now()).try_into().unwrap_or_default();
            let is_beat = tokio::select! {
                _ = self.subscription.changed(&http.server) => false,
                () = tokio::time::sleep_until(beat) => true,
                () = tokio::time::sleep(self.expires.map_or(Duration::MAX, time_left)) => return None,
                () = http.stopping.cancelled() => return self.last(),
            };
            let (_, view) = admission::again(&peer, &self.request).await.ok()?;
            let Some(view) = view.at_endpoint(self.site.as_deref()).await else {
                return self.last();
            };
            let mut bytes: Vec<u8> =
                self.subscription.news(&view).iter().flat_map(|message| event(message)).collect();
            if is_beat {
                bytes.extend(COMMENT);
            }
            if !bytes.is_empty() {
                return Some((bytes, Some(self)));
            }
        }
    }
}
