//! The gateway as an OAuth resource server.

use serde_json::Value;

use super::issuer::*;
use super::*;
use crate::support::{Gateway, Home, Site, run, until};

fn holding(gateway: &Gateway, bearer: &str) -> Client {
    gateway.with_token(bearer.strip_prefix("Bearer ").unwrap())
}

#[tokio::test]
async fn a_challenge_leads_to_the_metadata() {
    let (issuer, gateway) = start(&Signer::ec(), "").await;
    let path = "/.well-known/oauth-protected-resource";
    let challenge =
        async |request: RequestBuilder| header(&request.send().await.unwrap(), "www-authenticate");
    let expected = format!("Bearer realm=\"pdc-gateway\", resource_metadata=\"{}{path}/mcp\"", gateway.base);
    assert_eq!(challenge(ping(&gateway)).await, expected);
    assert_eq!(challenge(ping(&gateway).header("host", "a\",b=\".localhost")).await.matches('"').count(), 4);
    for path in [path, &format!("{path}/mcp")] {
        let (code, metadata) = Client::exchange(gateway.request(reqwest::Method::GET, path)).await;
        assert_eq!((code, &metadata["resource"]), (200, &json!(AUDIENCE)));
        assert_eq!(metadata["authorization_servers"], json!([issuer.url]));
    }
    assert_eq!(gateway.get("/.well-known/oauth-authorization-server").await.status(), 404);

    let (_issuer, proxied) = start(&Signer::ec(), "[http]\npublic_url = \"https://kb.example/mcp\"\n").await;
    assert!(challenge(ping(&proxied)).await.ends_with(&format!("\"https://kb.example{path}/mcp\"")));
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

#[tokio::test]
async fn each_endpoint_has_metadata_that_a_client_will_take() {
    let key = Signer::ec();
    let issuer = issuer(&key).await;
    let exact = format!("{}/", issuer.url);
    issuer.describe(DISCOVERY, &exact);
    let config = |audience: &str| {
        format!(
            "[http]\npublic_url = 'https://kb.example/hub'\n[auth.oauth]\nissuer = '{}'\naudience = {audience}\n\
            scopes = ['api://kb/read groups', 'offline_access']\n",
            issuer.url
        )
    };
    let gateway = Gateway::ready(&config("'6e74172b'")).await;
    let resources = async || {
        let mut resources = Vec::new();
        for endpoint in ["/", "/mcp", "/sites/any/mcp/"] {
            let challenge = header(&ping(&gateway.at(endpoint)).send().await.unwrap(), "www-authenticate");
            assert!(challenge.ends_with(", scope=\"api://kb/read groups\""), "{challenge}");
            let path = challenge.split('"').nth(3).unwrap().strip_prefix("https://kb.example/hub").unwrap();
            let (_, metadata) = Client::exchange(gateway.request(reqwest::Method::GET, path)).await;
            assert_eq!(metadata["authorization_servers"], json!([exact]));
            assert_eq!(metadata["scopes_supported"], json!(["api://kb/read", "groups"]));
            resources.push(metadata["resource"].as_str().unwrap().replace("https://kb.example", ""));
        }
        resources
    };
    let accepts = async |audience: Value| {
        status(ping(&gateway.with_token(&jwt(&key, &issuer, json!({"aud": audience}))))).await == 200
    };
    assert_eq!(resources().await, ["/hub", "/hub/mcp", "/hub/sites/any/mcp"]);
    assert!(accepts(json!("6e74172b")).await && !accepts(json!("https://kb.example/hub/mcp")).await);
    let by_the_rfc = gateway.request(reqwest::Method::GET, "/.well-known/oauth-protected-resource/hub/mcp");
    assert_eq!(Client::exchange(by_the_rfc).await.1["resource"], "https://kb.example/hub/mcp");

    gateway.reload(&config("['6e74172b', 'https://kb.example/hub/mcp', 'https://kb.example/hub']")).await;
    assert_eq!(resources().await, ["/hub", "/hub/mcp", "/hub"]);
    assert!(accepts(json!("6e74172b")).await && accepts(json!(["x", "https://kb.example/hub"])).await);

    let (_, printed, _) =
        run(&Home::new(&config("'https://kb.example/hub/mcp'")), &["check", "--offline", "-c", "sites.toml"])
            .await;
    assert!(printed.contains("add \"https://kb.example/hub\" to `audience`"), "{printed}");
}

#[tokio::test]
async fn groups_that_cannot_match_are_warned_of_once() {
    let (key, vault) = (Signer::ec(), Site::with_posts(&[("pay", CANARY)]).await);
    let (issuer, gateway) = start(&key, &(vault.entry("vault") + STAFF_ONLY)).await;
    let tokens = [json!({}), json!({"_claim_names": {"groups": "src1"}}), json!({"groups": ["/staff"]})];
    for changes in tokens.iter().chain(&tokens) {
        assert!(namespaces(&gateway.with_token(&jwt(&key, &issuer, changes.clone()))).await.is_empty());
    }
    gateway.log.wait_for("client=\"subject:u1\"", 6).await;
    for warning in ["`groups` claim is missing", "`groups` claim overflowed", "group `/staff` is a path"] {
        assert_eq!(gateway.log.text().matches(warning).count(), 1, "{warning}");
    }
}

#[tokio::test]
async fn check_says_what_is_wrong_with_the_issuer() {
    let key = Signer::ec();
    let issuer = issuer(&key).await;
    let home = Home::new(&(trusting(&issuer) + "client_id = 'hub'\n"));
    let check = async |code, expected: &str| {
        let (found, printed, _) = run(&home, &["check", "-c", "sites.toml"]).await;
        assert!(found == code && printed.contains(expected), "{found}: {printed}");
    };
    issuer.put("/token", json!({"error": "invalid_grant"}));
    check(0, "http://127.0.0.1:8080/sign-in/callback").await;
    issuer.put("/token", json!({"error": "invalid_client", "error_description": "Who?"}));
    check(1, "refuses `client_id` or `client_secret`: invalid_client (Who?)").await;
    issuer.publish(&[Signer::Hmac(vec![1; 32]).jwk("shared")]);
    check(1, "publishes no public key").await;
    issuer.describe(DISCOVERY, "https://id.example/realms/team");
    check(1, "it describes the issuer https://id.example/realms/team").await;

    let (_, printed, _) = run(&home, &["check", "--json", "-c", "sites.toml"]).await;
    let report: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((&report["ok"], report["oauth"]["errors"].as_array().unwrap().len()), (&json!(false), 1));
    assert_eq!(run(&home, &["check", "--offline", "-c", "sites.toml"]).await.0, 0);
}

#[tokio::test]
async fn the_metadata_does_not_wait_for_an_issuer_that_hangs() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", silent.local_addr().unwrap());
    let gateway = Gateway::ready(&format!("[auth.oauth]\nissuer = '{url}'\naudience = 'a'\n")).await;
    let request = gateway.request(reqwest::Method::GET, "/.well-known/oauth-protected-resource");
    assert_eq!(Client::exchange(request).await.1["authorization_servers"], json!([url]));
    assert!(!gateway.log.text().contains("cannot fetch the metadata"));
}
