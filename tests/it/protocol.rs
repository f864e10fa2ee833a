//! Versions, batches and bad messages, over HTTP.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Client, Events, Fault, Gateway, Home, STATELESS, Site, request, stateless, until};

async fn outcome(request: reqwest::RequestBuilder) -> (u16, Value) {
    let (status, body) = Client::exchange(request).await;
    (status, body["error"]["code"].clone())
}

#[tokio::test]
async fn initialize_negotiates_down_and_issues_no_session() {
    let gateway = Gateway::demo().await;
    for (asked, agreed) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-06-18", "2025-06-18"),
        (STATELESS, "2025-11-25"),
        ("1999", "2025-11-25"),
    ] {
        let response =
            gateway.post(&request("initialize", json!({"protocolVersion": asked}))).send().await.unwrap();
        assert!(!response.headers().contains_key("mcp-session-id"));
        let result = &serde_json::from_slice::<Value>(&response.bytes().await.unwrap()).unwrap()["result"];
        assert_eq!(result["protocolVersion"], agreed);
        assert_eq!(result["capabilities"]["resources"], json!({"listChanged": true, "subscribe": false}));
    }
}

#[tokio::test]
async fn a_stateless_request_is_held_to_its_versions_rules() {
    let gateway = Gateway::demo().await;
    let read = stateless("resources/read", json!({"uri": "pdc://garden/api/posts/compost-basics.md"}));
    let (status, answer) = Client::exchange(gateway.post(&read)).await;
    let result = &answer["result"];
    assert_eq!(
        (status, &result["resultType"], &result["ttlMs"], &result["cacheScope"]),
        (200, &json!("complete"), &json!(300_000), &json!("public"))
    );

    let bare = |message: &Value| gateway.request(Method::POST, "/mcp").body(message.to_string());
    let versioned = |message: &Value| bare(message).header("mcp-protocol-version", STATELESS);
    let mismatch = (400, json!(-32020));
    assert_eq!(outcome(bare(&read)).await, mismatch);
    assert_eq!(outcome(versioned(&read)).await, mismatch);
    assert_eq!(outcome(versioned(&read).header("mcp-method", "resources/read")).await, mismatch);
    assert_eq!(outcome(gateway.post(&read).header("mcp-name", "pdc://other/")).await, mismatch);
    assert_eq!(outcome(bare(&read).header("mcp-protocol-version", "2025-06-18")).await, mismatch);
    assert_eq!(
        outcome(versioned(&request("tools/list", json!({}))).header("mcp-method", "tools/list")).await,
        (400, json!(-32602))
    );
    assert_eq!(outcome(versioned(&json!([read]))).await, (400, json!(-32600)));
    assert_eq!(outcome(gateway.post(&stateless("ping", json!({})))).await, (404, json!(-32601)));
    assert_eq!(
        outcome(gateway.post(&stateless("resources/read", json!({"uri": "pdc://none/x"})))).await,
        (200, json!(-32602))
    );

    let (status, answer) = Client::exchange(
        bare(&request("tools/list", json!({}))).header("mcp-protocol-version", "2099-01-01"),
    )
    .await;
    assert_eq!(
        (status, &answer["error"]["code"], &answer["error"]["data"]["supported"][0]),
        (400, &json!(-32022), &json!(STATELESS))
    );
}

#[tokio::test]
async fn nothing_is_cacheable_while_a_site_loads_or_if_it_is_random() {
    let site = Site::with_posts(&[("one", "Text")]).await;
    site.fail("", Fault::Hang);
    let own = "[[resources]]\nuri = \"a:///b\"\nname = \"b\"\none_of = [\"c\"]";
    let gateway =
        Gateway::start(&Home::new(&format!("{}refresh = \"90s\"\n{own}", site.entry("blog")))).await;
    let ttl = async |method, params| {
        Client::exchange(gateway.post(&stateless(method, params))).await.1["result"]["ttlMs"].clone()
    };
    assert_eq!(ttl("tools/list", json!({})).await, 0);
    assert_eq!(gateway.get("/readyz").await.status(), 503);
    site.recover();
    gateway.wait_until_ready().await;
    assert_eq!(ttl("tools/list", json!({})).await, 90_000);
    assert_eq!(ttl("resources/read", json!({"uri": "a:///b"})).await, 0);
}

#[tokio::test]
async fn bad_messages_get_their_error_and_batches_their_answers() {
    let gateway = Gateway::demo().await;
    let raw = |body: &str| gateway.request(Method::POST, "/").body(body.to_owned());
    assert_eq!(outcome(raw("{oops")).await, (400, json!(-32700)));
    assert_eq!(outcome(raw(&"[".repeat(100_000))).await, (400, json!(-32700)));
    assert_eq!(outcome(raw("[]")).await, (400, json!(-32600)));
    assert_eq!(outcome(gateway.post(&request("no/such", json!({})))).await, (200, json!(-32601)));
    assert_eq!(outcome(gateway.post(&request("tools/call", json!({"name": 5})))).await, (200, json!(-32602)));
    assert_eq!(
        outcome(gateway.post(&request("tools/call", json!({"name": "search", "arguments": []})))).await,
        (200, json!(-32602))
    );

    let (ping, notification) =
        (request("ping", json!({})), json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    assert_eq!(Client::exchange(gateway.post(&notification)).await, (202, Value::Null));
    assert_eq!(Client::exchange(gateway.post(&json!([notification]))).await, (202, Value::Null));
    let (status, answers) = Client::exchange(gateway.post(&json!([ping, notification, 7]))).await;
    assert_eq!(
        (status, &answers[0]["result"], &answers[1]["error"]["code"], &answers[2]),
        (200, &json!({}), &json!(-32600), &Value::Null)
    );
    let (status, refusal) = Client::exchange(gateway.post(&json!(vec![ping; 101]))).await;
    assert!(
        status == 400 && refusal["error"]["message"].as_str().unwrap().contains("limit of 100"),
        "{refusal}"
    );
}

#[tokio::test]
async fn the_accept_header_picks_json_an_event_or_a_refusal() {
    let gateway = Gateway::demo().await;
    let ping = || gateway.post(&request("ping", json!({})));
    assert_eq!(
        Events::open(ping().header("accept", "text/event-stream")).await.next().await.unwrap()["result"],
        json!({})
    );
    assert_eq!(
        Client::exchange(ping().header("accept", "application/json, text/event-stream")).await.1["result"],
        json!({})
    );
    for path in ["/", "/mcp", "/mcp/", "/sites/garden/mcp"] {
        let get = || gateway.request(Method::GET, path).header("accept", "text/event-stream");
        assert_eq!(get().send().await.unwrap().status(), 405, "{path}");
        assert_eq!(
            get().header("mcp-protocol-version", STATELESS).send().await.unwrap().status(),
            405,
            "{path}"
        );
        Events::open(get().header("mcp-protocol-version", "2025-06-18")).await;
    }
    let (_, about) = Client::exchange(gateway.request(Method::GET, "/")).await;
    assert_eq!((&about["endpoint"], &about["sites"]), (&json!(format!("{}/mcp", gateway.base)), &json!(3)));
}

#[cfg(unix)]
#[tokio::test]
async fn sigterm_answers_what_is_under_way_and_ends_streams() {
    let site = Site::with_posts(&[("slow", "At last")]).await;
    site.fail("api/posts/", Fault::Hang);
    let mut gateway = Gateway::start(&Home::new(&site.entry("blog"))).await;
    let mut events = gateway.listen(json!({"toolsListChanged": true})).await;
    let client = Client::clone(&gateway);
    let reading = tokio::spawn(async move { client.read("pdc://blog/api/posts/unlisted.md").await });
    until("the read is under way", async || site.visits_to("api/posts/unlisted.md") == 1).await;

    gateway.signal("TERM");
    assert_eq!(events.next().await.unwrap()["result"]["resultType"], "complete");
    assert_eq!(events.next().await, None);
    until("it stops accepting", async || tokio::net::TcpStream::connect(gateway.address()).await.is_err())
        .await;
    site.put("api/posts/unlisted.md", "At last");
    site.recover();
    assert_eq!(reading.await.unwrap().unwrap(), "At last");
    assert!(gateway.exit_status().await.success());
}
