//! The gateway as an OAuth resource server.

#[path = "../../../src/access/tests/mock_issuer.rs"]
mod mock_issuer;

use serde_json::Value;

use super::*;
use crate::support::{Gateway, Site, until};
use mock_issuer::{MockIssuer, Signer};

const AUDIENCE: &str = "https://kb.example";

async fn start(key: &Signer, more: &str) -> (MockIssuer, Gateway) {
    let issuer = MockIssuer::start(None).await;
    issuer.describe("/.well-known/openid-configuration", &issuer.url);
    issuer.publish(&[key.jwk("first")]);
    let config = format!("[auth.oauth]\nissuer = \"{}\"\naudience = \"{AUDIENCE}\"\n{more}", issuer.url);
    (issuer, Gateway::ready(&config).await)
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Good claims, with `changes` laid over them. Null removes a claim.
fn claims(issuer: &MockIssuer, changes: Value) -> Value {
    let mut claims = json!({"iss": issuer.url, "aud": AUDIENCE, "sub": "u1", "exp": now() + 600});
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    claims
}

fn holding(gateway: &Gateway, bearer: &str) -> Client {
    gateway.with_token(bearer.strip_prefix("Bearer ").unwrap())
}

#[tokio::test]
async fn a_challenge_leads_to_the_metadata() {
    let (issuer, gateway) = start(&Signer::ec(), "").await;
    let path = "/.well-known/oauth-protected-resource";
    let challenge =
        async |request: RequestBuilder| header(&request.send().await.unwrap(), "www-authenticate");
    let expected = format!("Bearer realm=\"pdc-gateway\", resource_metadata=\"{}{path}\"", gateway.base);
    assert_eq!(challenge(ping(&gateway)).await, expected);
    assert_eq!(challenge(ping(&gateway).header("host", "a\",b=\".localhost")).await.matches('"').count(), 4);
    for path in [path, &format!("{path}/mcp")] {
        let (code, metadata) = Client::exchange(gateway.request(reqwest::Method::GET, path)).await;
        assert_eq!((code, &metadata["resource"]), (200, &json!(AUDIENCE)));
        assert_eq!(metadata["authorization_servers"], json!([issuer.url]));
    }
    assert_eq!(gateway.get("/.well-known/oauth-authorization-server").await.status(), 404);

    let (_issuer, proxied) = start(&Signer::ec(), "[http]\npublic_url = \"https://kb.example/mcp\"\n").await;
    assert!(challenge(ping(&proxied)).await.ends_with(&format!("\"https://kb.example{path}\"")));
}

#[tokio::test]
async fn only_a_current_token_that_the_issuer_signed_for_us_is_accepted() {
    let (key, vault) = (Signer::rsa(), Site::with_posts(&[("pay", CANARY)]).await);
    let (issuer, gateway) = start(&key, &(vault.entry("vault") + STAFF_ONLY)).await;
    let signed = |changes| key.bearer("RS256", "first", &claims(&issuer, changes));
    let (staff, guest) = (signed(json!({"groups": ["staff"]})), signed(json!({"groups": ["guests"]})));
    assert_eq!(namespaces(&holding(&gateway, &staff)).await, ["vault"]);
    assert!(namespaces(&holding(&gateway, &guest)).await.is_empty());
    gateway.log.wait_for("client=\"subject:u1\"", 2).await;

    let good = claims(&issuer, json!({"groups": ["staff"]}));
    let altered = format!("{}.{}", staff.rsplit_once('.').unwrap().0, guest.rsplit_once('.').unwrap().1);
    let refused = [
        ("expired", signed(json!({"exp": now() - 1}))),
        ("never expiring", signed(json!({"exp": null}))),
        ("not yet valid", signed(json!({"nbf": now() + 500}))),
        ("wrong audience", signed(json!({"aud": "https://other.example"}))),
        ("no audience", signed(json!({"aud": null}))),
        ("wrong issuer", signed(json!({"iss": "https://other.example"}))),
        ("unsigned", Signer::Nobody.bearer("none", "first", &good)),
        ("signature cut off", Signer::Nobody.bearer("RS256", "first", &good)),
        ("HMAC with the public key", Signer::Hmac(key.public().to_vec()).bearer("HS256", "first", &good)),
        ("another algorithm named", key.bearer("ES256", "first", &good)),
        ("a stranger's key", Signer::ed().bearer("EdDSA", "first", &good)),
        ("altered", altered),
    ];
    for (fault, bearer) in &refused {
        let response = ping(&holding(&gateway, bearer)).send().await.unwrap();
        assert_eq!(response.status(), 401, "{fault}");
        let challenge = header(&response, "www-authenticate");
        assert!(
            challenge.contains("error=\"invalid_token\"") && challenge.contains("resource_metadata="),
            "{fault}"
        );
    }
    gateway.log.wait_for("outcome=\"denied\"", refused.len()).await;
    assert!(!gateway.log.text().contains("eyJ"));
}

#[tokio::test]
#[ignore = "waits 5 s for the next fetch of keys"]
async fn a_rotated_key_is_found_without_a_fetch_for_every_token() {
    let (old, new) = (Signer::ec(), Signer::ed());
    let (issuer, gateway) = start(&old, "").await;
    let good = claims(&issuer, json!({}));
    let before = holding(&gateway, &old.bearer("ES256", "first", &good));
    let after = holding(&gateway, &new.bearer("EdDSA", "second", &good));
    assert_eq!(status(ping(&before)).await, 200);
    issuer.publish(&[new.jwk("second")]);
    until("the new key works", async || status(ping(&after)).await == 200).await;
    assert_eq!(issuer.key_fetches(), 2);
    assert_ne!(status(ping(&before)).await, 200);
}

#[tokio::test]
async fn a_stream_ends_with_its_token() {
    let key = Signer::ec();
    let (issuer, gateway) = start(&key, "").await;
    let lasting = |seconds| key.bearer("ES256", "first", &claims(&issuer, json!({"exp": now() + seconds})));
    assert_eq!(status(ping(&holding(&gateway, &lasting(600)))).await, 200);
    let client = holding(&gateway, &lasting(4));
    assert_eq!(client.listen(json!({"toolsListChanged": true})).await.next().await, None);
    assert_eq!(status(ping(&client)).await, 401);
}

#[tokio::test]
async fn an_issuer_without_keys_is_an_outage_and_not_a_wrong_token() {
    let key = Signer::ec();
    let (issuer, gateway) = start(&key, &clients()).await;
    issuer.put("/keys", "<html>");
    let bearer = key.bearer("ES256", "first", &claims(&issuer, json!({})));
    assert_eq!(status(ping(&holding(&gateway, &bearer))).await, 503);
    assert_eq!(status(ping(&gateway.with_token(INSIDER))).await, 200);
}
