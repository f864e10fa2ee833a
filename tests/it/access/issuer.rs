//! A mock OAuth issuer, and a gateway that trusts it.

#[path = "../../../src/access/tests/mock_issuer.rs"]
mod mock_issuer;

use serde_json::{Value, json};

use crate::support::Gateway;
pub use mock_issuer::{MockIssuer, Signer};

pub const AUDIENCE: &str = "https://kb.example";
pub const DISCOVERY: &str = "/.well-known/openid-configuration";

pub async fn issuer(key: &Signer) -> MockIssuer {
    let issuer = MockIssuer::start(None).await;
    let at = |path| format!("{}/{path}", issuer.url);
    let metadata = json!({"issuer": issuer.url, "jwks_uri": at("keys"), "authorization_endpoint": at("ask?tenant=1"),
        "token_endpoint": at("token")});
    issuer.put(DISCOVERY, metadata);
    issuer.publish(&[key.jwk("first")]);
    issuer
}

/// More of its keys may follow it.
pub fn trusting(issuer: &MockIssuer) -> String {
    format!("[auth.oauth]\nissuer = \"{}\"\naudience = \"{AUDIENCE}\"\n", issuer.url)
}

pub async fn start(key: &Signer, more: &str) -> (MockIssuer, Gateway) {
    let issuer = issuer(key).await;
    let gateway = Gateway::ready(&(trusting(&issuer) + more)).await;
    (issuer, gateway)
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Good claims, with `changes` laid over them. Null removes a claim.
pub fn claims(issuer: &MockIssuer, changes: Value) -> Value {
    let mut claims = json!({"iss": issuer.url, "aud": AUDIENCE, "sub": "u1", "exp": now() + 600});
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    claims
}

pub fn jwt(key: &Signer, issuer: &MockIssuer, changes: Value) -> String {
    key.bearer("ES256", "first", &claims(issuer, changes)).replace("Bearer ", "")
}
