//! What a reload takes away, and what open streams hear.

use reqwest::Method;
use serde_json::Value;

use super::*;
use crate::support::{Events, Gateway, Site, stateless, until};

const PAY: &str = "pdc://vault/api/posts/pay.md";
const NEWS: &str = "pdc://blog/api/posts/news.md";

fn everything() -> Value {
    json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true,
        "resourceSubscriptions": [PAY, NEWS, "team:///rota"]})
}

async fn older_stream(client: &Client, path: &str) -> Events {
    let get = client.request(Method::GET, path).header("accept", "text/event-stream");
    Events::open(get.header("mcp-protocol-version", "2025-11-25")).await
}

#[tokio::test]
async fn a_private_change_is_announced_to_insiders_alone() {
    let (blog, vault) = (Site::with_posts(&[("a", "A")]).await, Site::with_posts(&[("pay", "Old")]).await);
    let config = format!("[gateway]\nrefresh = \"1s\"\n{OPEN}{}{}", clients(), blog.entry("blog"));
    let config = config + &vault.entry("vault") + STAFF_ONLY;
    let gateway = Gateway::ready(&config).await;
    let (insider, outsider) = (gateway.with_token(INSIDER), gateway.with_token(OUTSIDER));
    let mut inside = insider.listen(everything()).await;
    let outside = [gateway.listen(everything()).await, outsider.listen(everything()).await];
    let mut older = older_stream(&outsider, "/mcp").await;

    vault.publish(&[("pay", "New"), ("prompt-new", "<prompt>\nHello\n</prompt>\n")]);
    while inside.next().await.unwrap()["params"]["uri"] != PAY {}
    let rota = "[[resources]]\nuri = \"team:///rota\"\nname = \"rota\"\ntext = \"Rota\"\n";
    gateway.reload(&format!("{config}{rota}{STAFF_ONLY}{}{STAFF_ONLY}", vault.entry("second"))).await;
    while inside.next().await.unwrap()["params"]["uri"] != "team:///rota" {}

    // All that the others were sent comes before the end of their streams.
    gateway.signal("TERM");
    for mut events in outside {
        assert!(events.next().await.unwrap()["result"].is_object());
    }
    assert_eq!(older.next().await, None);
}

#[tokio::test]
async fn removing_a_client_ends_its_streams_and_its_calls() {
    let gateway = Gateway::ready(&format!("{OPEN}{}", clients())).await;
    let insider = gateway.with_token(INSIDER);
    let streams = [insider.listen(everything()).await, older_stream(&insider, "/mcp").await];
    gateway.reload(&format!("{OPEN}{}", client_entry("outsider", OUTSIDER, "guests"))).await;
    assert_eq!(status(ping(&insider)).await, 401);
    assert_eq!(status(ping(&gateway.with_token(OUTSIDER))).await, 200);
    for mut events in streams {
        assert_eq!(events.next().await, None);
    }
}

#[tokio::test]
async fn removing_a_grant_hides_the_site_from_calls_and_open_streams() {
    let vault = Site::with_posts(&[("pay", CANARY)]).await;
    let granted = format!("{}{}{STAFF_ONLY}", clients(), vault.entry("vault"));
    let from_the_client = granted.replace("groups = [\"staff\"]", "groups = []");
    for withdrawn in [from_the_client, granted.replace(STAFF_ONLY, "allow = [\"board\"]\n")] {
        let gateway = Gateway::ready(&granted).await;
        let insider = gateway.with_token(INSIDER);
        assert_eq!(insider.read(PAY).await.unwrap(), CANARY);
        let mut merged = insider.listen(json!({"toolsListChanged": true})).await;
        let single = [
            insider.at("/sites/vault/mcp").listen(everything()).await,
            older_stream(&insider, "/sites/vault/mcp").await,
        ];

        gateway.reload(&withdrawn).await;
        assert_eq!(insider.read(PAY).await.unwrap_err()["code"], -32002);
        assert!(insider.search(CANARY).await.is_empty());
        let tools = Client::exchange(insider.post(&stateless("tools/list", json!({})))).await.1;
        assert!(!tools.to_string().contains("vault"));
        assert_eq!(merged.next().await.unwrap()["method"], "notifications/tools/list_changed");
        for mut events in single {
            assert!(
                events.next().await.is_none_or(|farewell| farewell["result"]["resultType"] == "complete")
            );
            assert_eq!(events.next().await, None);
        }
    }
}

#[tokio::test]
async fn a_reload_admits_anonymous_callers_only_if_that_is_written() {
    let gateway = Gateway::ready(&clients()).await;
    for (config, expected) in
        [("[gateway]\nname = \"A\"\n", 401), ("[gateway]\nname = \"B\"\n", 401), (OPEN, 200)]
    {
        gateway.reload(config).await;
        assert_eq!(status(ping(&gateway)).await, expected, "{config}");
    }
    let mut events = gateway.listen(everything()).await;
    gateway.reload(&clients()).await;
    assert_eq!((status(ping(&gateway)).await, events.next().await), (401, None));
}

#[tokio::test]
async fn a_token_in_a_file_is_replaced_with_the_file() {
    let home = crate::support::Home::new("[[clients]]\nname = \"ci\"\ntoken = { file = \"token\" }\n");
    home.write("token", format!("{INSIDER}\r\n"));
    let gateway = Gateway::start(&home).await;
    assert_eq!(status(ping(&gateway.with_token(INSIDER))).await, 200);
    home.write("token", OUTSIDER);
    until("the old token is refused", async || status(ping(&gateway.with_token(INSIDER))).await == 401).await;
    assert_eq!(status(ping(&gateway.with_token(OUTSIDER))).await, 200);
}
