use futures_util::FutureExt;
use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::mock_issuer::{MockIssuer, Signer};
use super::*;

const RFC_8414: &str = "/.well-known/oauth-authorization-server";

fn trusting(issuer: &str, more: &str) -> Arc<Config> {
    config(&format!("{OPEN}[auth.oauth]\nissuer = '{issuer}'\naudience = 'https://hub.example'\n{more}"))
}

async fn setup(keys: &[Value]) -> (MockIssuer, Gate) {
    let issuer = MockIssuer::start(None).await;
    issuer.describe(RFC_8414, &issuer.url);
    issuer.publish(keys);
    let gate = Gate::new(&trusting(&issuer.url, CI));
    (issuer, gate)
}

/// Good claims, but for `changes`; a null removes one.
fn claims(issuer: &str, changes: Value) -> Value {
    let mut claims =
        json!({"iss": issuer, "aud": "https://hub.example", "sub": "u1", "exp": in_seconds(600)});
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    claims
}

fn in_seconds(seconds: i64) -> i64 {
    Timestamp::now().as_second() + seconds
}

/// Moves the clock on and lets it run again, since a stopped one would time out real sockets.
async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_jwt_gives_a_subject_groups_and_an_expiry() {
    let (rsa, ec, ed) = (Signer::rsa(), Signer::ec(), Signer::ed());
    let (issuer, gate) =
        setup(&[json!({"kty": "new"}), json!(7), rsa.jwk("r"), ec.jwk("e"), ed.jwk("d")]).await;
    let claims = claims(&issuer.url, json!({"sub": "u1\nclient:ci\u{1b}", "groups": ["eng"]}));
    for (signer, algorithm, id) in
        [(&rsa, "RS256", "r"), (&ec, "ES256", "e"), (&ed, "EdDSA", "d"), (&ec, "ES256", "")]
    {
        let caller = with(&gate, &signer.bearer(algorithm, id, &claims)).await.unwrap();
        assert_eq!(caller.to_string(), "subject:u1 client:ci");
        assert_eq!(caller.expires.map(Timestamp::as_second), claims["exp"].as_i64());
        assert!(sees(&caller, "eng") && !sees(&caller, "hr") && !caller.is_anonymous());
    }
    assert_eq!(with(&gate, CI_BEARER).await.unwrap().to_string(), "client:ci");
    assert_eq!(issuer.key_fetches(), 1);
}

#[tokio::test]
async fn every_claim_is_checked() {
    let key = Signer::ec();
    let (issuer, gate) = setup(&[key.jwk("k")]).await;
    let incomplete = Some("the token must have iss, aud and exp");
    for (changes, reason) in [
        (json!({"aud": ["other", "https://hub.example/"], "nbf": in_seconds(20)}), None),
        (json!({"sub": null, "client_id": "robot", "exp": 1e18}), None),
        (json!({"exp": in_seconds(0)}), Some("the token has expired")),
        (json!({"exp": in_seconds(-600)}), Some("the token has expired")),
        (json!({"nbf": in_seconds(300)}), Some("the token is not valid yet")),
        (json!({"aud": "https://hub.example.org"}), Some("the token is for another audience")),
        (json!({"aud": []}), Some("the token is for another audience")),
        (json!({"iss": format!("{}/other", issuer.url)}), Some("the token is from another issuer")),
        (json!({"sub": ""}), Some("the token has no subject")),
        (json!({"exp": null}), incomplete),
        (json!({"exp": "never"}), incomplete),
        (json!({"aud": null}), incomplete),
        (json!({"iss": null}), incomplete),
    ] {
        let outcome = with(&gate, &key.bearer("ES256", "k", &claims(&issuer.url, changes.clone()))).await;
        assert_eq!(outcome.err(), reason.map(Denied::Invalid), "{changes}");
    }
}

#[tokio::test]
async fn only_the_issuers_signing_keys_count() {
    let (rsa, secret) = (Signer::rsa(), Signer::Hmac(vec![7; 32]));
    let limited = |id, field: &str, value| {
        let mut key = rsa.jwk(id);
        key[field] = json!(value);
        key
    };
    let keys = [rsa.jwk("r"), secret.jwk("h"), limited("enc", "use", "enc"), limited("pss", "alg", "PS256")];
    let (issuer, gate) = setup(&keys).await;
    let claims = claims(&issuer.url, json!({}));
    assert!(with(&gate, &rsa.bearer("RS256", "r", &claims)).await.is_ok());
    for (signer, algorithm, id) in [
        (&Signer::Nobody, "none", "r"),
        (&Signer::Nobody, "RS256", "r"),
        (&Signer::Hmac(rsa.public().into()), "HS256", "r"),
        (&secret, "HS256", "h"),
        (&Signer::ec(), "ES256", "r"),
        (&Signer::ec(), "ES256", ""),
        (&Signer::rsa(), "RS256", "r"),
        (&rsa, "ES256", "r"),
        (&rsa, "RS256", "enc"),
        (&rsa, "RS256", "pss"),
    ] {
        let outcome = with(&gate, &signer.bearer(algorithm, id, &claims)).await;
        assert!(matches!(outcome, Err(Denied::Invalid(_))), "{algorithm} {id}: {outcome:?}");
    }
}

#[tokio::test]
async fn an_expired_token_is_told_so_even_among_guesses() {
    let key = Signer::ec();
    let (issuer, gate) = setup(&[key.jwk("k")]).await;
    eventually(async || matches!(with(&gate, "Bearer guess").await, Err(Denied::TooManyFailures(_)))).await;
    let expired = key.bearer("ES256", "k", &claims(&issuer.url, json!({"exp": 1})));
    assert_eq!(with(&gate, &expired).await.unwrap_err(), Denied::Invalid("the token has expired"));
    assert!(with(&gate, &key.bearer("ES256", "k", &claims(&issuer.url, json!({})))).await.is_ok());
}

#[tokio::test]
async fn keys_are_found_by_either_discovery_or_by_their_url() {
    let key = Signer::ec();
    for (path, metadata) in [
        ("/", "/.well-known/openid-configuration"),
        ("/team", "/.well-known/oauth-authorization-server/team"),
        ("/team", "/.well-known/openid-configuration/team"),
        ("/team/", "/team/.well-known/openid-configuration"),
        ("", ""),
    ] {
        let issuer = MockIssuer::start(None).await;
        let name = format!("{}{path}", issuer.url);
        issuer.describe(metadata, &name);
        issuer.publish(&[key.jwk("k")]);
        issuer.put("/moved", "-> /keys");
        let jwks_url = if metadata.is_empty() { format!("jwks_url = '{name}/moved'") } else { String::new() };
        let gate = Gate::new(&trusting(name.trim_end_matches('/'), &jwks_url));
        assert!(
            with(&gate, &key.bearer("ES256", "k", &claims(&name, json!({})))).await.is_ok(),
            "{metadata}"
        );
    }
}

#[tokio::test]
async fn a_doubtful_key_set_is_not_used_and_the_log_says_why() {
    let (key, (log, _capturing)) = (Signer::ec(), Log::capture());
    let (elsewhere, _) = setup(&[key.jwk("k")]).await;
    let foreign = json!({"issuer": elsewhere.url, "jwks_uri": format!("{}/keys", elsewhere.url)});
    for (path, body, why) in [
        (RFC_8414, foreign.to_string(), "it describes the issuer"),
        ("/keys", format!("-> {}/keys", elsewhere.url), "302 Found"),
        (
            "/keys",
            json!({"keys": [key.jwk("k")], "padding": " ".repeat(1 << 20)}).to_string(),
            "larger than 1 MiB",
        ),
        ("/keys", "{}".into(), "missing field `keys`"),
    ] {
        let (issuer, gate) = setup(&[key.jwk("k")]).await;
        issuer.put(path, body);
        for _ in 0..2 {
            let outcome = with(&gate, &key.bearer("ES256", "k", &claims(&issuer.url, json!({})))).await;
            assert_eq!((outcome.unwrap_err(), log.count(why)), (Denied::IssuerUnreachable, 1), "{why}");
            skip(5).await;
        }
    }
    assert_eq!(elsewhere.key_fetches(), 0);
}

#[tokio::test]
async fn an_unknown_key_causes_one_fetch_however_many_ask() {
    let (old, new) = (Signer::ec(), Signer::ec());
    let (issuer, gate) = setup(&[old.jwk("old")]).await;
    let claims = claims(&issuer.url, json!({}));
    let (old_token, new_token) = (old.bearer("ES256", "old", &claims), new.bearer("ES256", "new", &claims));
    assert!(with(&gate, &old_token).await.is_ok());

    issuer.publish(&[new.jwk("new")]);
    gate.reconfigure(&trusting(&issuer.url, "groups_claim = 'roles'"));
    assert!(with(&gate, &new_token).await.is_err() && with(&gate, &old_token).await.is_ok());
    assert_eq!(issuer.key_fetches(), 1);

    skip(5).await;
    assert!(with(&gate, &new_token).now_or_never().is_none(), "a caller who hangs up");
    assert!(join_all((0..20).map(|_| with(&gate, &new_token))).await.iter().all(Result::is_ok));
    assert!(matches!(with(&gate, &old_token).await, Err(Denied::Invalid(_))));
    assert_eq!(issuer.key_fetches(), 2);
}

#[tokio::test]
async fn a_withdrawn_key_stops_working_unprompted() {
    let key = Signer::ec();
    let (issuer, gate) = setup(&[key.jwk("k")]).await;
    let token = key.bearer("ES256", "k", &claims(&issuer.url, json!({})));
    maintained(&gate, async {
        assert!(with(&gate, &token).await.is_ok());
        issuer.publish(&[]);
        skip(5 * 60).await;
        eventually(async || matches!(with(&gate, &token).await, Err(Denied::Invalid(_)))).await;
    })
    .await;
}

#[tokio::test]
async fn held_keys_outlast_an_outage_for_a_day() {
    let key = Signer::ec();
    let (issuer, gate) = setup(&[key.jwk("k")]).await;
    let token = |id| key.bearer("ES256", id, &claims(&issuer.url, json!({})));
    assert!(with(&gate, &token("k")).await.is_ok());
    issuer.put("/keys", "<h1>Back soon</h1>");
    skip(23 * 3600).await;
    assert_eq!(with(&gate, &token("next")).await.unwrap_err(), Denied::IssuerUnreachable);
    assert!(with(&gate, &token("k")).await.is_ok());
    skip(3600).await;
    assert_eq!(with(&gate, &token("k")).await.unwrap_err(), Denied::IssuerUnreachable);
    issuer.publish(&[key.jwk("k")]);
    skip(5).await;
    assert!(with(&gate, &token("k")).await.is_ok());
}

#[tokio::test]
async fn an_issuer_under_a_private_root_needs_the_ca_file() {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let private = own.signing_key.serialize_der().try_into().unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let tls = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let tls = tls.unwrap().with_no_client_auth();
    let issuer =
        MockIssuer::start(Some(tls.with_single_cert(vec![own.cert.der().clone()], private).unwrap())).await;
    let key = Signer::ec();
    issuer.describe(RFC_8414, &issuer.url);
    issuer.publish(&[key.jwk("k")]);
    let token = key.bearer("ES256", "k", &claims(&issuer.url, json!({})));

    let config = trusting(&issuer.url, "");
    let gate = Gate::new(&config);
    assert_eq!(with(&gate, &token).await.unwrap_err(), Denied::IssuerUnreachable);
    gate.reconfigure(&Config { ca_roots: Some(own.cert.pem().into()), ..(*config).clone() }.into());
    assert!(with(&gate, &token).await.is_ok());
}
