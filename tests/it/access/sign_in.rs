//! A browser's way in and out, and the pages that it gets in place of errors.

use std::collections::HashMap;

use reqwest::{Method, Url};
use serde_json::Value;
use url::form_urlencoded::Serializer;

use super::issuer::*;
use super::*;
use crate::support::{Gateway, Home, Site, until};

const PRIVATE: &str = "/posts/vault/pay";

fn open(gateway: &Client, path: &str, cookie: &str) -> RequestBuilder {
    gateway.request(Method::GET, path).header("accept", "text/html,*/*;q=0.8").header("cookie", cookie)
}

fn submit(gateway: &Client, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
    let request = gateway.request(Method::POST, path).header("accept", "text/html");
    let form = Serializer::new(String::new()).extend_pairs(fields).finish();
    request.header("content-type", "application/x-www-form-urlencoded").body(form)
}

/// The status, and the body, which must be a page.
async fn page(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    assert_eq!(header(&response, "content-type"), "text/html; charset=utf-8");
    assert!(header(&response, "content-security-policy").contains("default-src 'none'"));
    (response.status().as_u16(), response.text().await.unwrap())
}

/// The first cookie that is set, as a browser would send it back.
fn cookie(response: &Response) -> String {
    header(response, "set-cookie").split(';').next().unwrap().into()
}

async fn sign_in(gateway: &Client, token: &str) -> String {
    let response = submit(gateway, "/sign-in", &[("token", token)]).send().await.unwrap();
    assert_eq!(response.status(), 303);
    cookie(&response)
}

async fn reads_private(gateway: &Client, cookie: &str) -> bool {
    page(open(gateway, PRIVATE, cookie)).await.1.contains(CANARY)
}

async fn vault() -> (Site, String) {
    let site = Site::with_posts(&[("pay", CANARY)]).await;
    let entry = site.entry("vault") + STAFF_ONLY;
    (site, entry)
}

#[tokio::test]
async fn a_token_in_the_form_opens_pages_until_its_holder_signs_out() {
    let (_site, vault) = vault().await;
    let gateway = Gateway::ready(&format!("[gateway]\nname = '{CANARY}'\n{}{vault}", clients())).await;
    let refused = open(&gateway, PRIVATE, "").send().await.unwrap();
    assert_eq!(header(&refused, "www-authenticate"), "Bearer realm=\"pdc-gateway\"");
    let (code, form) = page(open(&gateway, PRIVATE, "")).await;
    assert!(code == 401 && form.contains("type=\"password\"") && !form.contains(CANARY), "{form}");
    assert!(form.contains(&format!("name=\"next\" value=\"{PRIVATE}\"")));

    let (code, again) =
        page(submit(&gateway, "/sign-in", &[("token", "a-wrong-one"), ("next", PRIVATE)])).await;
    assert!(code == 401 && again.contains("the token is not known") && again.contains(PRIVATE), "{again}");
    assert!(!again.contains("a-wrong-one"));

    let pasted = format!(" bearer {INSIDER}\n");
    let response =
        submit(&gateway, "/sign-in", &[("token", &pasted), ("next", PRIVATE)]).send().await.unwrap();
    assert_eq!((response.status().as_u16(), header(&response, "location")), (303, PRIVATE.into()));
    let (session, attributes) = (cookie(&response), header(&response, "set-cookie"));
    assert!(attributes.contains("; HttpOnly; SameSite=Lax; Path=/; Max-Age=28"), "{attributes}");

    let private = open(&gateway, PRIVATE, &format!("other=1; {session}")).send().await.unwrap();
    assert_eq!(header(&private, "cache-control"), "private, no-store");
    let text = private.text().await.unwrap();
    assert!(text.contains(">insider</bdi>") && text.contains("Sign out"), "{text}");
    for endpoint in ["/", "/mcp", "/sites/vault/mcp", "/sites/vault/refresh"] {
        assert_eq!(status(ping(&gateway.at(endpoint)).header("cookie", &session)).await, 401, "{endpoint}");
    }

    let (code, text) = page(open(&gateway, "/sign-out", &session)).await;
    assert!(code == 405 && text.contains(">Sign out</button>"), "{text}");
    let out = submit(&gateway, "/sign-out", &[]).header("cookie", &session).send().await.unwrap();
    assert!(cookie(&out) == "pdc-session=" && header(&out, "set-cookie").contains("Max-Age=0"));
    assert!(page(open(&gateway, &header(&out, "location"), "")).await.1.contains("You have signed out"));
    let (code, text) = page(open(&gateway, PRIVATE, &session)).await;
    assert!(code == 401 && text.contains("Your session has ended"), "{text}");
    gateway.log.wait_for("client=\"client:insider\" method=\"POST\" target=\"/sign-", 2).await;
    assert!(!gateway.log.text().contains(INSIDER));
}

#[tokio::test]
async fn a_session_follows_the_config_and_works_wherever_its_secret_is() {
    let (_site, vault) = vault().await;
    let home = Home::new(&(clients() + &vault));
    let first = Gateway::start(&home).await;
    let session = sign_in(&first, INSIDER).await;
    first.kill().await;
    let gateway = Gateway::start(&home).await;
    assert!(reads_private(&gateway, &session).await);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mut files = walkdir::WalkDir::new(home.path("")).into_iter().map(Result::unwrap);
        let file = files.find(|file| file.file_name() == "session-secret").unwrap();
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    let shared = format!("[auth]\nsession_secret = '{}'\n{vault}", "s".repeat(32));
    let replica = Gateway::ready(&(shared.clone() + &clients())).await;
    gateway.reload(&(shared.clone() + &clients())).await;
    assert!(!reads_private(&gateway, &session).await && !reads_private(&replica, &session).await);
    let session = sign_in(&gateway, INSIDER).await;
    assert!(reads_private(&replica, &session).await);

    let changes = [
        (404, client_entry("insider", INSIDER, "guests")),
        (401, client_entry("insider", "a-new-token-for-the-same-client", "staff")),
        (401, client_entry("outsider", OUTSIDER, "staff")),
    ];
    replica.reload(&(shared.clone() + &client_entry("insider", INSIDER, "others"))).await;
    assert!(page(open(&replica, "/", &session)).await.1.contains("open to your groups"));
    for (expected, clients) in changes {
        replica.reload(&(shared.clone() + &clients)).await;
        assert_eq!(page(open(&replica, PRIVATE, &session)).await.0, expected, "{clients}");
    }
}

#[tokio::test]
async fn a_form_is_taken_only_from_the_hubs_own_pages_and_leads_nowhere_else() {
    let http =
        "[http]\npublic_url = 'https://kb.example/hub'\nallowed_origins = ['*']\nallowed_hosts = ['kb']\n";
    let gateway = Gateway::ready(&format!("{http}{}", clients())).await;
    let cases: [(u16, &[(&str, &str)]); 9] = [
        (303, &[("origin", "https://kb.example"), ("sec-fetch-site", "same-origin")]),
        (303, &[("origin", "http://kb:81"), ("host", "kb:81")]),
        (303, &[("origin", "null"), ("sec-fetch-site", "same-origin")]),
        (403, &[("origin", "null")]),
        (403, &[("origin", "https://other.example")]),
        (403, &[("origin", "http://kb.example")]),
        (403, &[("origin", "http://127.0.0.1")]),
        (403, &[("sec-fetch-site", "same-site")]),
        (403, &[("origin", "http://rebound.example"), ("host", "rebound.example")]),
    ];
    for path in ["/sign-in", "/sign-out"] {
        for (expected, headers) in cases {
            let request = submit(&gateway, path, &[("token", INSIDER), ("next", "//other.example")]);
            let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
            let response = request.send().await.unwrap();
            assert_eq!(response.status(), expected, "{path} {headers:?}");
            let cookie = header(&response, "set-cookie");
            let is_strict = cookie.starts_with("__Secure-") && cookie.contains("; Secure; Path=/hub/;");
            assert!(if expected == 303 { is_strict } else { cookie.is_empty() }, "{cookie}");
            assert!(["", "/hub/", "/hub/sign-in?signed-out"].contains(&&*header(&response, "location")));
        }
    }
    assert_eq!(page(submit(&gateway, "/sign-in", &[("token", &"t".repeat(70_000))])).await.0, 413);
}

#[tokio::test]
async fn a_browser_gets_a_page_for_every_refusal_and_its_style_for_nothing() {
    let (_site, vault) = vault().await;
    let config = format!("[gateway]\nname = '{CANARY}'\n{OPEN}[rate_limit]\nper_minute = 1\nburst = 5\n");
    let gateway = Gateway::ready(&(config + &clients() + &vault)).await;
    let hidden = page(open(&gateway, PRIVATE, "")).await;
    assert!(hidden.0 == 404 && hidden.1.contains("href=\"/sign-in\">sign in<"), "{hidden:?}");
    assert_eq!(hidden, page(open(&gateway, "/posts/nowhere/else", "")).await);
    let followed = open(&gateway, "/sign-in", "").header("referer", format!("{}{PRIVATE}", gateway.base));
    assert!(page(followed).await.1.contains(&format!("name=\"next\" value=\"{PRIVATE}\"")));

    let refusals = [
        (404, "for members only", open(&gateway, "/nothing", "")),
        (404, "no such page", open(&gateway, "/.well-known/nothing", "")),
        (405, "is for assistants", open(&gateway, "/mcp", "")),
        (405, "This is a page", submit(&gateway, "/search", &[])),
        (401, "the token is not known", open(&gateway, "/", "").basic_auth("", Some("wrong"))),
        (403, "http.allowed_origins", open(&gateway, "/", "").header("origin", "https://other.example")),
    ];
    for (expected, words, request) in refusals {
        let (code, text) = page(request).await;
        assert!(code == expected && text.contains(words), "{code}: {text}");
    }
    let (code, text) = page(open(&gateway, "/", "").header("host", "rebound.example")).await;
    assert!(code == 403 && text.contains("http.allowed_hosts") && !text.contains(CANARY), "{text}");

    for asset in ["/hub.css", "/copy.js", "/icon.svg", "/favicon.ico"].repeat(3) {
        assert_eq!(gateway.with_token("wrong").get(asset).await.status(), 200);
    }
    assert_eq!(page(open(&gateway, "/", "")).await.0, 200);
    let spent = open(&gateway, "/", "").send().await.unwrap();
    let wait = format!("Wait {} s, then reload", header(&spent, "retry-after"));
    assert!(spent.status() == 429 && spent.text().await.unwrap().contains(&wait));
    assert!(reads_private(&gateway, &sign_in(&gateway, INSIDER).await).await);
    for expected in [303, 303, 303, 429] {
        assert_eq!(status(submit(&gateway, "/sign-in", &[("token", INSIDER)])).await, expected);
    }
    let program = Client::exchange(ping(&gateway).header("accept", "text/html, */*")).await.1;
    assert_eq!(program["error"]["code"], 429);
}

#[tokio::test]
async fn a_feed_reader_is_still_challenged_for_a_password() {
    let gateway = Gateway::ready(&clients()).await;
    let is_challenged = async |request: RequestBuilder| {
        header(&request.send().await.unwrap(), "www-authenticate").contains("Basic")
    };
    assert!(is_challenged(gateway.request(Method::GET, "/sites")).await);
    assert!(is_challenged(open(&gateway, "/feed.xml", "").header("sec-fetch-dest", "empty")).await);
    assert!(!is_challenged(open(&gateway, "/feed.xml", "").header("sec-fetch-dest", "document")).await);
    let (_, text) = page(open(&gateway, "/", "").basic_auth("", Some(INSIDER))).await;
    assert!(text.contains(">insider</bdi>") && !text.contains("Sign out"), "{text}");
}

#[tokio::test]
async fn a_session_from_a_pasted_jwt_ends_with_it() {
    let (key, (_site, vault)) = (Signer::ec(), vault().await);
    let (issuer, gateway) = start(&key, &vault).await;
    let token = |seconds| jwt(&key, &issuer, json!({"groups": ["staff"], "exp": now() + seconds}));
    assert!(reads_private(&gateway, &sign_in(&gateway, &token(600)).await).await);
    let session = sign_in(&gateway, &token(4)).await;
    until("the session ends", async || !reads_private(&gateway, &session).await).await;
}

/// Goes to the issuer, which answers with an ID token that has `changes`, and comes back with `more` in the query.
async fn through_issuer(
    gateway: &Client,
    issuer: &MockIssuer,
    key: &Signer,
    changes: Value,
    more: &str,
) -> Response {
    let away = open(gateway, &format!("/sign-in/issuer?next={PRIVATE}"), "").send().await.unwrap();
    let url = Url::parse(&header(&away, "location")).unwrap();
    let asked: HashMap<_, _> = url.query_pairs().collect();
    assert_eq!(
        [&asked["tenant"], &asked["scope"], &asked["code_challenge_method"]],
        ["1", "openid profile kb", "S256"]
    );
    let groups: Vec<_> = (0..500).map(|number| format!("group-{number}")).chain(["staff".into()]).collect();
    let mut good = json!({"aud": "hub", "nonce": asked["nonce"], "name": "<b>Member", "groups": groups});
    good.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let access_token = jwt(key, issuer, json!({"groups": ["staff"]}));
    issuer.put("/token", json!({"id_token": jwt(key, issuer, good), "access_token": access_token}));
    let back = format!("/sign-in/callback?code=1&state={}{more}", asked["state"]);
    open(gateway, &back, &cookie(&away)).send().await.unwrap()
}

#[tokio::test]
async fn only_the_issuers_answer_to_this_browser_starts_a_session() {
    let (key, (_site, vault)) = (Signer::ec(), vault().await);
    let client = format!("client_id = 'hub'\nscopes = ['kb', 'openid']\n{vault}");
    let (issuer, gateway) = start(&key, &client).await;
    let faults = [
        (400, json!({}), "&state=another"),
        (403, json!({}), "&error=access_denied&error_description=%3Cb%3E"),
        (502, json!({}), "&iss=https://other.example&error=access_denied"),
        (502, json!({"nonce": "another"}), ""),
        (502, json!({"nonce": null}), ""),
        (502, json!({"aud": AUDIENCE}), ""),
        (502, json!({"aud": ["hub", "other"], "azp": "other"}), ""),
        (502, json!({"iss": "https://other.example"}), ""),
        (502, json!({"exp": now() - 1}), ""),
    ];
    for (expected, changes, more) in faults {
        let response = through_issuer(&gateway, &issuer, &key, changes.clone(), more).await;
        assert_eq!(
            (response.status().as_u16(), cookie(&response)),
            (expected, String::new()),
            "{changes} {more}"
        );
        let text = response.text().await.unwrap();
        assert!(text.contains(PRIVATE) && !text.contains("<b>"), "{text}");
        assert_eq!(text.contains("access_denied"), expected == 403);
    }
    assert_eq!(through_issuer(&gateway, &issuer, &Signer::ec(), json!({}), "").await.status(), 502);
    assert_eq!(page(open(&gateway, "/sign-in/callback?code=1&state=1", "")).await.0, 400);

    // The access token's groups count where the ID token has none, and only for the same person.
    for (changes, reads) in [(json!({"groups": null}), true), (json!({"groups": null, "sub": "u2"}), false)] {
        let session = cookie(&through_issuer(&gateway, &issuer, &key, changes, "").await);
        assert_eq!(reads_private(&gateway, &session).await, reads);
    }
    let response = through_issuer(&gateway, &issuer, &key, json!({}), "").await;
    let session = cookie(&response);
    assert_eq!(header(&response, "location"), PRIVATE);
    let (_, text) = page(open(&gateway, PRIVATE, &session)).await;
    assert!(text.contains(CANARY) && text.contains("&#60;b&#62;Member"), "{text}");
    let (_, front) = page(open(&gateway, "/", &session)).await;
    assert!(front.contains("will ask you to sign in") && !front.contains("YOUR_TOKEN"), "{front}");
    gateway.reload(&(trusting(&issuer) + &client.replace("'hub'", "'another'"))).await;
    assert!(!reads_private(&gateway, &session).await);
}
