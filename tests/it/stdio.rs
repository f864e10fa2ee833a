//! The stdio transport, alone and beside HTTP.

use serde_json::{Value, json};

use crate::support::{Client, Fault, Home, Site, Stdio, command, request, stateless};

fn with_id(id: impl Into<Value>, mut message: Value) -> Value {
    message["id"] = id.into();
    message
}

fn get_post(namespace: &str) -> Value {
    request("tools/call", json!({"name": format!("{namespace}__get_post"), "arguments": {"slug": "one"}}))
}

fn cancel(id: &str) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

#[tokio::test]
async fn one_piped_line_is_answered_although_stdin_has_ended() {
    let site = Site::with_posts(&[("one", "Text")]).await;
    let home = Home::empty();
    let mut gateway = Stdio::spawn(command(&home, &[]).env("SITE_URL", format!("{}/llms.txt", site.url)));
    let call = request("tools/call", json!({"name": "search_posts", "arguments": {"query": "ONE"}}));
    gateway.write(format!("\u{feff}{call}").as_bytes()).await;
    let (answers, status) = gateway.finish().await;
    assert!(answers[0]["result"]["content"][0]["text"].as_str().unwrap().starts_with("Found 1 posts:"));
    assert_eq!((answers.len(), status.code()), (1, Some(0)));
}

#[tokio::test]
async fn a_bare_slug_waits_for_the_only_site() {
    let home = Home::empty();
    home.write("notes/one.md", "Text");
    let mut gateway = Stdio::start(&home, &["--site", "notes"]);
    let fetched =
        gateway.ask(&request("tools/call", json!({"name": "fetch", "arguments": {"id": "one#top"}}))).await;
    assert_eq!(fetched["result"]["structuredContent"]["text"], "Text");
}

#[tokio::test]
async fn a_slow_call_holds_up_no_other_and_can_be_cancelled() {
    let (slow, quick) =
        (Site::with_posts(&[("one", "Slow")]).await, Site::with_posts(&[("one", "Quick")]).await);
    slow.fail("", Fault::Hang);
    let home = Home::new(
        &("[rate_limit]\nenabled = false\n".to_owned() + &slow.entry("slow") + &quick.entry("quick")),
    );
    let mut gateway = Stdio::start(&home, &[]);
    gateway.send(&with_id("kept", get_post("slow"))).await;
    let dropped: Vec<_> = (0..1_000).map(|n| n.to_string()).collect();
    for message in dropped
        .iter()
        .map(|id| with_id(id.as_str(), get_post("slow")))
        .chain(dropped.iter().map(|id| cancel(id)))
    {
        gateway.send(&message).await;
    }
    gateway.write(b"\r\nnot json\r\n").await;
    assert_eq!(gateway.next().await.unwrap()["error"]["code"], -32700);
    assert_eq!(gateway.ask(&get_post("quick")).await["result"]["content"][0]["text"], "Quick");

    slow.recover();
    let (answers, _) = gateway.finish().await;
    assert_eq!(answers.iter().map(|answer| &answer["id"]).collect::<Vec<_>>(), ["kept"]);
}

#[tokio::test]
async fn an_older_client_hears_of_changes_after_initialize() {
    let site = Site::with_posts(&[("one", "Before")]).await;
    let home = Home::new(&(site.entry("blog") + "refresh = \"1s\""));
    let mut gateway = Stdio::start(&home, &[]);
    let uri = json!({"uri": "pdc://blog/api/posts/one.md"});
    gateway.ask(&request("resources/list", json!({}))).await;
    assert_eq!(
        gateway.ask(&json!([request("resources/subscribe", uri.clone())])).await[0]["result"],
        json!({})
    );
    let hello = gateway.ask(&request("initialize", json!({"protocolVersion": "2025-06-18"}))).await;
    assert_eq!(hello["result"]["capabilities"]["resources"]["subscribe"], true);

    site.publish(&[("one", "After"), ("two", "New")]);
    let mut heard = [gateway.next().await.unwrap(), gateway.next().await.unwrap()];
    heard.sort_by_key(|message| message["method"].to_string());
    assert_eq!(heard[0]["method"], "notifications/resources/list_changed");
    assert_eq!(
        heard[1],
        json!({"jsonrpc": "2.0", "method": "notifications/resources/updated", "params": uri})
    );
    assert_eq!(gateway.ask(&request("resources/read", uri)).await["result"]["contents"][0]["text"], "After");
}

#[tokio::test]
async fn subscriptions_share_the_pipe_and_end_with_it() {
    let site = Site::with_posts(&[("one", "Text")]).await;
    let home = Home::new(&site.entry("a"));
    let mut gateway = Stdio::start(&home, &[]);
    let listen = stateless(
        "subscriptions/listen",
        json!({"notifications": {"toolsListChanged": true, "unknown": true}}),
    );
    for id in ["kept", "dropped"] {
        let acknowledged = gateway.ask(&with_id(id, listen.clone())).await;
        let params = json!({"notifications": {"toolsListChanged": true}, "_meta": {"io.modelcontextprotocol/subscriptionId": id}});
        assert_eq!(acknowledged["params"], params);
    }
    gateway.send(&cancel("dropped")).await;
    gateway.ask(&request("ping", json!({}))).await;

    home.write_config(&site.entry("b"));
    let heard = gateway.next().await.unwrap();
    assert_eq!(heard["method"], "notifications/tools/list_changed");
    assert_eq!(heard["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], "kept");
    let (rest, _) = gateway.finish().await;
    assert_eq!(
        (rest.len(), &rest[0]["id"], &rest[1]["params"]["requestId"]),
        (2, &json!("kept"), &json!("kept"))
    );
}

#[tokio::test]
async fn beside_http_the_end_of_stdin_stops_it_only_if_a_client_spoke() {
    let (home, args) = (Home::empty(), ["--demo", "--listen", "127.0.0.1:0"]);
    let mut service = Stdio::start(&home, &args);
    service.close_stdin();
    let client = Client::new(&service.log.url("listening on ", "/mcp").await);
    client.wait_until_ready().await;
    assert_eq!(client.result("ping", json!({})).await, json!({}));

    let mut desktop = Stdio::start(&home, &args);
    desktop.send(&request("ping", json!({}))).await;
    let (answers, status) = desktop.finish().await;
    assert_eq!((answers.len(), status.code()), (1, Some(0)));
}
