//! Reads a request's body, within its limits of size and time.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use super::budget::Claim;
use super::peer::Peer;
use super::response::{self, Response, SMALL_BYTES};
use crate::access::Caller;
use crate::limits;
use crate::mcp::RpcError;

/// Closing on a client that is still sending resets it before it can read why.
const LINGER: Duration = Duration::from_millis(500);

/// A large body comes with its claim on memory.
pub async fn read(
    peer: &Peer,
    caller: &Caller,
    mut body: Incoming,
) -> Result<(Bytes, Option<Claim>), Response> {
    let outcome = timeout(limits::BODY_TIMEOUT, collect(peer, caller, &mut body)).await;
    finish(peer, outcome, body).await
}

/// A form comes from a caller who has not been admitted, so it must be small enough to need no claim.
pub async fn read_form(peer: &Peer, body: Incoming) -> Result<Vec<u8>, Response> {
    let mut form = Vec::new();
    scan(peer, body, SMALL_BYTES, |piece| form.extend_from_slice(piece)).await.map(|()| form)
}

/// Hands a body of up to `limit` bytes to `take` piece by piece, and keeps none of it.
pub async fn scan(
    peer: &Peer,
    mut body: Incoming,
    limit: usize,
    mut take: impl FnMut(&[u8]),
) -> Result<(), Response> {
    let pieces = async {
        let mut size = 0_usize;
        while size.saturating_add(promised(&body)) <= limit {
            let Some(frame) = body.frame().await else { return Ok(()) };
            if let Some(piece) = frame.map_err(unreadable)?.data_ref() {
                size += piece.len();
                take(piece);
            }
        }
        let (count, unit) =
            if limit < limits::MIB { (limit / 1024, "KiB") } else { (limit / limits::MIB, "MiB") };
        let problem = format!("The body is larger than the limit of {count} {unit}.");
        Err(response::over_limit(peer, StatusCode::PAYLOAD_TOO_LARGE, &RpcError::invalid_request(problem)))
    };
    let outcome = timeout(limits::BODY_TIMEOUT, pieces).await;
    finish(peer, outcome, body).await
}

/// How many more bytes the client has said that it will send.
fn promised(body: &Incoming) -> usize {
    usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX)
}

fn unreadable(error: hyper::Error) -> Response {
    response::refusal(StatusCode::BAD_REQUEST, format!("The body cannot be read: {error}."))
}

async fn finish<T>(
    peer: &Peer,
    outcome: Result<Result<T, Response>, Elapsed>,
    mut body: Incoming,
) -> Result<T, Response> {
    let refusal = match outcome {
        Ok(Ok(read)) => return Ok(read),
        Ok(Err(refusal)) => refusal,
        Err(_) => {
            let problem =
                format!("The body took longer than the limit of {} s.", limits::BODY_TIMEOUT.as_secs());
            return Err(response::over_limit(
                peer,
                StatusCode::REQUEST_TIMEOUT,
                &RpcError::invalid_request(problem),
            ));
        }
    };
    let _ = timeout(LINGER, async { while let Some(Ok(_)) = body.frame().await {} }).await;
    Err(refusal)
}

async fn collect(
    peer: &Peer,
    caller: &Caller,
    body: &mut Incoming,
) -> Result<(Bytes, Option<Claim>), Response> {
    let (mut bytes, mut claim) = (BytesMut::new(), None);
    loop {
        let size = bytes.len().saturating_add(promised(body));
        if size > limits::REQUEST_BYTES {
            return Err(response::over_limit(peer, StatusCode::PAYLOAD_TOO_LARGE, &RpcError::too_large()));
        }
        if size > SMALL_BYTES && claim.is_none() {
            let most = if body.size_hint().exact().is_some() { size } else { limits::REQUEST_BYTES };
            claim = Some(
                peer.http
                    .bytes_in_transit
                    .claim(caller, most)
                    .ok_or_else(|| response::too_much_in_transit(peer))?,
            );
        }
        let Some(frame) = body.frame().await else { return Ok((bytes.freeze(), claim)) };
        match frame.map_err(unreadable)?.into_data() {
            Ok(data) if bytes.is_empty() && body.is_end_stream() && data.len() <= limits::REQUEST_BYTES => {
                return Ok((data, claim));
            }
            Ok(data) => bytes.extend_from_slice(&data),
            Err(_trailers) => {}
        }
    }
}
