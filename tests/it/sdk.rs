//! The official Rust SDK as a client, on both transports and in both generations of the protocol.

use rmcp::model::{ProtocolVersion, ServerNotification, SubscriptionFilter};
use rmcp::service::{NotificationContext, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient};
use serde_json::{Value, from_value, json, to_value};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::support::{Gateway, Home, PATIENCE, Site, command};

#[derive(Default)]
struct Listener(Notify);

impl ClientHandler for Listener {
    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

const POSTS: [(&str, &str); 2] = [("绿茶", "正文"), ("prompt-greet", "<prompt>\nGreet {{NAME}}.\n</prompt>")];

fn lifecycle(is_stateless: bool) -> ClientLifecycleMode {
    match is_stateless {
        true => ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] },
        false => ClientLifecycleMode::Initialize,
    }
}

async fn exercise(client: RunningService<RoleClient, Listener>, site: &Site, is_stateless: bool) {
    fn at(result: impl serde::Serialize, pointer: &str) -> Value {
        to_value(result).unwrap().pointer(pointer).cloned().unwrap_or_default()
    }
    assert_eq!(client.list_all_tools().await.unwrap().len(), 10);
    assert_eq!(at(client.list_all_prompts().await.unwrap(), "/0/name"), "blog__prompt-greet");
    assert_eq!(
        at(client.list_all_resource_templates().await.unwrap(), "/0/uriTemplate"),
        "pdc://blog/api/posts/{slug}.md"
    );
    assert_eq!(client.list_all_resources().await.unwrap().len(), 2);

    let called = client
        .call_tool(from_value(json!({"name": "search", "arguments": {"query": "正文"}})).unwrap())
        .await;
    assert_eq!(at(called.unwrap(), "/structuredContent/results/0/id"), "blog/绿茶");
    let read =
        client.read_resource(from_value(json!({"uri": "pdc://blog/api/posts/绿茶.md"})).unwrap()).await;
    assert_eq!(at(read.unwrap(), "/contents/0/text"), "正文");
    let prompt = client
        .get_prompt(from_value(json!({"name": "blog__prompt-greet", "arguments": {"name": "you"}})).unwrap())
        .await;
    assert_eq!(at(prompt.unwrap(), "/messages/0/content/text"), "Greet you.");

    if is_stateless {
        let mut subscription =
            client.listen(SubscriptionFilter::builder().resources_list_changed().build()).await.unwrap();
        site.publish(&POSTS[..1]);
        let heard = timeout(PATIENCE, subscription.next()).await.unwrap().unwrap();
        assert!(matches!(heard, Some(ServerNotification::ResourceListChangedNotification(_))), "{heard:?}");
    } else {
        site.publish(&POSTS[..1]);
        timeout(PATIENCE, client.service().0.notified()).await.unwrap();
    }
    assert_eq!(client.list_all_resources().await.unwrap().len(), 1);
    client.cancel().await.unwrap();
}

#[tokio::test]
async fn over_stdio() {
    for is_stateless in [false, true] {
        let site = Site::with_posts(&POSTS).await;
        let home = Home::new(&(site.entry("blog") + "refresh = \"1s\""));
        let transport = TokioChildProcess::new(command(&home, &["--log-level", "error"])).unwrap();
        let client =
            Listener::default().serve_with_lifecycle(transport, lifecycle(is_stateless)).await.unwrap();
        exercise(client, &site, is_stateless).await;
    }
}

#[tokio::test]
async fn over_http() {
    for is_stateless in [false, true] {
        let site = Site::with_posts(&POSTS).await;
        let config =
            format!("[http]\nsession_ids = {}\n{}refresh = \"1s\"", !is_stateless, site.entry("blog"));
        let gateway = Gateway::ready(&config).await;
        let endpoint = StreamableHttpClientTransportConfig::with_uri(format!("{}/mcp", gateway.base));
        let transport = StreamableHttpClientTransport::with_client(gateway.http.clone(), endpoint);
        let client =
            Listener::default().serve_with_lifecycle(transport, lifecycle(is_stateless)).await.unwrap();
        if !is_stateless {
            gateway.log.wait_for("method=\"GET\"", 1).await;
        }
        exercise(client, &site, is_stateless).await;
    }
}
