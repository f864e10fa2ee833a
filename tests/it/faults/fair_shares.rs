//! One caller's backlog of heavy work does not go before another caller's request.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::{Method, RequestBuilder};

use super::*;
use crate::support::request;

const TOKEN: &str = "other-0123456789abcdefghijklmnop";

fn tool(client: &Client, name: &str, arguments: serde_json::Value) -> RequestBuilder {
    client.post(&request("tools/call", json!({"name": name, "arguments": arguments})))
}

async fn answered(request: RequestBuilder) {
    let response = request.send().await.unwrap();
    let (status, text) = (response.status(), response.text().await.unwrap());
    assert!(status == 200 && !text.contains("\"error\"") && !text.contains("\"isError\":true"), "{text}");
}

/// Sends many of `heavy`. Once they are all waiting, another client searches, and must not come last.
async fn assert_overtaken(gateway: &Gateway, what: &str, heavy: impl Fn() -> RequestBuilder) {
    let count = 30 * std::thread::available_parallelism().unwrap().get().min(16);
    let mut backlog: FuturesUnordered<_> = (0..count).map(|_| answered(heavy())).collect();
    for _ in 0..count / 10 {
        backlog.next().await;
    }
    let other = gateway.with_token(TOKEN);
    tokio::select! {
        found = other.search("walrus") => assert_eq!(found, ["small/a"]),
        () = async { while backlog.len() > count / 4 { backlog.next().await; } } => {
            panic!("a search waited behind another caller's {what}")
        }
    }
}

async fn hub(large: &Site, small: &Site) -> Gateway {
    let clients = format!("[auth]\nanonymous = true\n[[clients]]\nname = \"other\"\ntoken = \"{TOKEN}\"");
    Gateway::ready(&calm_config(&format!("{}{}{clients}", large.entry("large"), small.entry("small")))).await
}

#[tokio::test]
async fn a_backlog_of_searches_or_renderings_does_not_hold_up_another_caller() {
    let mut random = fastrand::Rng::with_seed(7);
    let words: Vec<_> = (0..130).map(|number| format!("w{number}")).collect();
    let mut prose = |count| -> String {
        (0..count).map(|_| format!("{} ", words[random.usize(..words.len())])).collect()
    };
    let mut posts: Vec<_> = (0..50).map(|number| (format!("p{number}"), prose(600))).collect();
    posts.push(("long".into(), "## Part\n\nSome *text* and `code`.\n\n".repeat(1_500)));
    let (large, small) = (Site::empty().await, Site::with_posts(&[("a", "walrus")]).await);
    large.publish(&posts.iter().map(|(slug, body)| (slug.as_str(), body.as_str())).collect::<Vec<_>>());
    let gateway = hub(&large, &small).await;

    let search = json!({"query": words.join(" "), "limit": 50});
    assert_overtaken(&gateway, "searches", || tool(&gateway, "search", search.clone())).await;
    for path in [format!("/search?q={}", words.join("+")), "/posts/large/long".into()] {
        assert_overtaken(&gateway, &path, || gateway.request(Method::GET, &path)).await;
    }
}

#[tokio::test]
async fn a_backlog_of_filtered_listings_does_not_hold_up_another_caller() {
    let tag = |number: usize| format!("{}{number}", "t".repeat(60));
    let tags: Vec<_> = (0..60).map(tag).collect();
    let post = |number| json!({"slug": format!("p{number}"), "title": "Post", "categories": tags, "encrypted": true});
    let (large, small) = (Site::empty().await, Site::with_posts(&[("a", "walrus")]).await);
    large.put_json(INDEX, &json!({"posts": (0..100).map(post).collect::<Vec<_>>()}));
    let gateway = hub(&large, &small).await;

    for name in ["recent_posts", "large__search_posts"] {
        assert_overtaken(&gateway, name, || tool(&gateway, name, json!({"category": tag(99)}))).await;
    }
}
