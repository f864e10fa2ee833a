//! What the clients for sites and for the OAuth issuer have in common.

use std::error::Error;

use bytes::Bytes;
use reqwest::{Certificate, Client, ClientBuilder};

use crate::limits;
use crate::text::one_line;

const USER_AGENT: &str = concat!("pdc-gateway/", env!("CARGO_PKG_VERSION"));

/// A client for HTTPS, which trusts `roots` beside the system's, or with `None` for plain HTTP only.
///
/// Loading the system's roots is slow, and plain HTTP works where there are none, so build each on first use.
pub async fn build(builder: ClientBuilder, roots: Option<Bytes>) -> Result<Client, String> {
    let builder = builder.user_agent(USER_AGENT).connect_timeout(limits::CONNECT_TIMEOUT);
    let build = move || match roots {
        Some(roots) => builder.tls_certs_merge(Certificate::from_pem_bundle(&roots)?).build(),
        None => builder.tls_certs_only([]).build(),
    };
    tokio::task::spawn_blocking(build).await.map_err(reason)?.map_err(reason)
}

/// The innermost cause says what happened; the outer ones repeat the URL.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}

pub fn reason(error: impl Error + 'static) -> String {
    one_line(&root_cause(&error).to_string(), 200)
}
