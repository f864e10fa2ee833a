//! Tokens, passwords, and the Host and Origin checks.

use reqwest::Method;

use super::*;
use crate::support::{Gateway, Home, Site, run};

#[tokio::test]
async fn a_generated_token_admits_its_client_and_nothing_else_does() {
    let (_, printed, hints) = run(&Home::empty(), &["token", "ci"]).await;
    let entry = &printed[printed.find("[[clients]]").unwrap()..];
    let words = printed.split_whitespace().chain(hints.split_whitespace());
    let token = words.filter(|word| !entry.contains(word)).max_by_key(|word| word.len()).unwrap();
    let gateway = Gateway::ready(entry).await;
    assert_eq!(status(ping(&gateway.with_token(token))).await, 200);

    let refused = ping(&gateway).send().await.unwrap();
    assert_eq!(refused.status(), 401);
    assert_eq!(header(&refused, "www-authenticate"), "Bearer realm=\"pdc-gateway\"");
    let hash = entry.split('"').find(|part| part.len() == 64).unwrap();
    for wrong in [hash, &token[1..]] {
        assert_eq!(status(ping(&gateway.with_token(wrong))).await, 401);
    }
    assert_eq!(status(ping(&gateway.at(&format!("/mcp?access_token={token}")))).await, 401);
    for probe in ["/healthz", "/readyz"] {
        assert_eq!(gateway.get(probe).await.status(), 200);
    }
}

#[tokio::test]
async fn wrong_tokens_are_throttled_and_lock_nobody_out() {
    let gateway = Gateway::ready(&format!("{OPEN}{}", clients())).await;
    let guesser = gateway.with_token("guess");
    let mut tries = 0;
    let throttled = loop {
        let response =
            ping(&guesser).header("x-forwarded-for", format!("192.0.2.{tries}")).send().await.unwrap();
        if response.status() != 401 || tries == 200 {
            break response;
        }
        tries += 1;
    };
    assert!(tries >= 30 && throttled.status() == 429, "{tries}");
    assert!(header(&throttled, "retry-after").parse::<u32>().unwrap() >= 1);
    assert_eq!((status(ping(&gateway.with_token(INSIDER))).await, status(ping(&gateway)).await), (200, 200));
}

#[tokio::test]
async fn a_password_opens_pages_and_no_endpoint() {
    let site = Site::with_posts(&[("pay", CANARY)]).await;
    let gateway = Gateway::ready(&format!("{OPEN}{}{}{STAFF_ONLY}", clients(), site.entry("vault"))).await;
    let basic = |method, path, password| gateway.request(method, path).basic_auth("anyone", Some(password));
    let (code, about) = Client::exchange(basic(Method::GET, "/", INSIDER)).await;
    assert_eq!((code, &about["sites"]), (200, &json!(1)));
    assert_eq!(status(basic(Method::GET, "/", "wrong")).await, 401);
    for path in ["/", "/mcp", "/sites/vault/mcp"] {
        let stream = basic(Method::GET, path, INSIDER).header("accept", "text/event-stream");
        for request in [stream, ping(&gateway.at(path)).basic_auth("anyone", Some(INSIDER))] {
            let response = request.send().await.unwrap();
            assert_eq!(response.status(), 401, "{path}");
            assert!(!header(&response, "www-authenticate").contains("Basic"));
        }
    }

    let challenge = gateway.get("/sign-in").await;
    assert_eq!(challenge.status(), 401);
    assert!(header(&challenge, "www-authenticate").contains("| Basic realm="));
    let signed_in = basic(Method::GET, "/sign-in?next=https://other.example", INSIDER).send().await.unwrap();
    assert_eq!(
        (signed_in.status().as_u16(), header(&signed_in, "location")),
        (303, format!("{}/", gateway.base))
    );
}

#[tokio::test]
async fn a_site_gets_its_own_headers_and_none_of_the_callers() {
    let site = Site::with_posts(&[("a", "A")]).await;
    let template = json!({"uriTemplate": format!("{}/files/{{name}}.txt", site.url), "name": "file"});
    site.put_json("api/mcp.json", &json!({"resourceTemplates": [template]}));
    site.put("files/late.txt", "Fetched for the caller");
    let own = "headers = { X-Key = \"the-sites-own\" }\n";
    let gateway = Gateway::ready(&format!("{}{}{own}", clients(), site.entry("blog"))).await;
    assert_eq!(site.visits_to("files/late.txt"), 0);
    let read = request("resources/read", json!({"uri": "pdc://blog/files/late.txt"}));
    let (_, answer) =
        Client::exchange(gateway.with_token(INSIDER).post(&read).header("cookie", INSIDER)).await;
    assert_eq!(answer["result"]["contents"][0]["text"], "Fetched for the caller");
    for visit in site.visits() {
        assert_eq!(visit.headers["x-key"], "the-sites-own");
        assert!(!format!("{} {:?}", visit.path, visit.headers).contains(INSIDER));
    }
}

const EXPOSED: &str = "[http]\npublic_url = \"https://kb.example\"\nallowed_hosts = [\"inner.example\"]\n\
    allowed_origins = [\"https://app.example\"]\n";

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_even_with_a_token() {
    let gateway = Gateway::ready(&format!("{EXPOSED}{}", clients())).await;
    let insider = gateway.with_token(INSIDER);
    let cases = [
        ("host", "kb.example KB.example:443 inner.example:8080 localhost:1 [::1]:9", None),
        (
            "host",
            "other.example kb.example.other.example localhost.other.example",
            Some("http.allowed_hosts"),
        ),
        ("origin", "https://kb.example https://app.example http://localhost:6274", None),
        (
            "origin",
            "null http://kb.example https://app.example:444 https://other.example",
            Some("http.allowed_origins"),
        ),
    ];
    for (name, values, key) in cases {
        for value in values.split(' ') {
            for request in
                [ping(&insider), insider.request(Method::GET, "/"), insider.request(Method::OPTIONS, "/mcp")]
            {
                let response = request.header(name, value).send().await.unwrap();
                let shared_with = header(&response, "access-control-allow-origin");
                assert_eq!(shared_with, if name == "origin" && key.is_none() { value } else { "" });
                assert_eq!(header(&response, "access-control-allow-credentials"), "");
                match key {
                    None => assert!(response.status().is_success(), "{value}"),
                    Some(key) => assert!(
                        response.status() == 403 && response.text().await.unwrap().contains(key),
                        "{value}"
                    ),
                }
            }
        }
    }
    assert_eq!(status(gateway.request(Method::GET, "/healthz").header("host", "other.example")).await, 200);
}

#[tokio::test]
async fn a_browser_client_passes_the_preflight_and_can_read_the_challenge() {
    let gateway = Gateway::ready(&format!("{EXPOSED}{}", clients())).await;
    let asking =
        gateway.request(Method::OPTIONS, "/mcp").header("access-control-request-headers", "authorization");
    let preflight = asking.header("origin", "https://app.example").send().await.unwrap();
    assert_eq!(preflight.status(), 204);
    assert_eq!(header(&preflight, "access-control-allow-headers"), "authorization");
    let refused = ping(&gateway).header("origin", "https://app.example").send().await.unwrap();
    assert_eq!(
        (refused.status().as_u16(), &*header(&refused, "access-control-allow-origin")),
        (401, "https://app.example")
    );
    assert!(header(&refused, "access-control-expose-headers").contains("WWW-Authenticate"));
}
