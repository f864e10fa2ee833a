//! Who a caller is and what they see come from one config, also while it is being replaced.

use std::cell::Cell;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::support::{Events, Fault, Gateway, Home, Site, stateless, until};

const PAY: &str = "pdc://vault/api/posts/pay.md";
const CLOSED: &str = "[auth]\nanonymous = false\n";
const UNLIMITED: &str = "[rate_limit]\nenabled = false\n";
const PARTNER: &str = "https://partner.example";

/// Every text that it gives out holds the canary.
async fn vault() -> Site {
    let site = Site::empty().await;
    let post = json!({"slug": "pay", "title": format!("Pay {CANARY}"), "date": "2024-01-01"});
    site.put_json("api/index.json", &json!({"posts": [post]}));
    site.put("api/posts/pay.md", format!("Pay {CANARY}"));
    site
}

/// Anonymous callers are kept from the vault by the first at the door, and by the second at the site.
fn closed_and_open(vault: &Site) -> [String; 2] {
    let rest = clients() + &vault.entry("vault");
    [format!("{CLOSED}{rest}"), format!("{OPEN}{rest}{STAFF_ONLY}")]
}

fn tool(name: &str, arguments: Value) -> Value {
    request("tools/call", json!({"name": name, "arguments": arguments}))
}

/// One request for each way to the vault's text.
fn ways_in(client: &Client) -> Vec<RequestBuilder> {
    let read = request("resources/read", json!({"uri": PAY}));
    let messages = [
        json!([read, read]),
        read,
        stateless("resources/list", json!({})),
        tool("search", json!({"query": "pay"})),
        tool("fetch", json!({"id": "vault/pay"})),
        tool("recent_posts", json!({})),
    ];
    let own_endpoint = client.at("/sites/vault/mcp").post(&tool("get_post", json!({"slug": "pay"})));
    let pages = ["/", "/search?q=pay", "/sites/vault", "/posts/vault/pay", "/feed.xml"];
    let pages = pages.map(|path| client.request(Method::GET, path).header("accept", "text/html"));
    messages.iter().map(|message| client.post(message)).chain([own_endpoint]).chain(pages).collect()
}

async fn text(request: RequestBuilder) -> String {
    request.send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn no_answer_during_random_reloads_is_one_that_no_config_allows() {
    let (vault, other) = (vault().await, Site::with_posts(&[("a", "Alpha")]).await);
    // Many sites make a reload take long enough for requests to fall inside it.
    let others: String = (0..300).map(|number| other.entry(&format!("s{number}"))).collect();
    let swapped = client_entry("insider", INSIDER, "guests") + &client_entry("outsider", OUTSIDER, "staff");
    let for_guests = format!("{OPEN}{swapped}{}allow = [\"guests\"]\n", vault.entry("vault"));
    let without_outsider =
        CLOSED.to_owned() + &client_entry("insider", INSIDER, "staff") + &vault.entry("vault");
    let [_, for_staff] = closed_and_open(&vault);
    // Under each, the insider alone may read the vault. Any two of them mixed let someone else in.
    let configs =
        [for_staff, for_guests, without_outsider].map(|config| format!("{UNLIMITED}{config}{others}"));
    let gateway = Gateway::ready(&configs[0]).await;
    let (insider, is_over) = (gateway.with_token(INSIDER), Cell::new(false));
    for way in ways_in(&insider) {
        let answer = text(way).await;
        assert!(answer.contains(CANARY), "{answer}");
    }

    let reloading = async {
        let (mut random, mut current) = (fastrand::Rng::with_seed(11), 0);
        for _ in 0..16 {
            current = (current + random.usize(1..configs.len())) % configs.len();
            gateway.reload(&configs[current]).await;
        }
        is_over.set(true);
    };
    let strangers = [Client::clone(&gateway), gateway.with_token(OUTSIDER)];
    let asking = async |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        while !is_over.get() {
            let mut ways = ways_in(&strangers[random.usize(..strangers.len())]);
            let answer = text(ways.swap_remove(random.usize(..ways.len()))).await;
            assert!(!answer.contains(CANARY), "{answer}");
        }
    };
    let reading = async {
        while !is_over.get() {
            // Its listing is reloaded when its `allow` changes, but it is never hidden.
            assert_eq!(insider.site("vault").await["namespace"], "vault");
        }
    };
    let listening = async |client: &Client| {
        let listen =
            stateless("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": [PAY]}}));
        while !is_over.get() {
            let mut response = client.post(&listen).send().await.unwrap();
            while let Some(chunk) = response.chunk().await.unwrap() {
                assert!(!String::from_utf8_lossy(&chunk).contains("resources/updated"));
            }
        }
    };
    tokio::select! {
        _ = async { tokio::join!(reloading, reading, join_all((0..8).map(&asking))) } => {}
        _ = join_all(strangers.iter().map(&listening)) => {}
    }
}

#[tokio::test]
async fn a_body_that_arrives_after_a_reload_is_admitted_anew() {
    let vault = vault().await;
    let [closed, open] = closed_and_open(&vault);
    let gateway = Gateway::ready(&open).await;
    let body = request("resources/read", json!({"uri": PAY})).to_string();
    let mut streams = Vec::new();
    for credentials in [String::new(), format!("authorization: Bearer {INSIDER}\r\n")] {
        let mut stream = TcpStream::connect(gateway.address()).await.unwrap();
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\nexpect: 100-continue\r\n\
             {credentials}content-length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all(head.as_bytes()).await.unwrap();
        // It is asked for its body once it has been admitted.
        stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
        streams.push(stream);
    }
    gateway.reload(&closed).await;
    for (mut stream, expected) in streams.into_iter().zip([("HTTP/1.1 401", false), ("HTTP/1.1 200", true)]) {
        let mut answer = String::new();
        stream.write_all(body.as_bytes()).await.unwrap();
        stream.read_to_string(&mut answer).await.unwrap();
        assert_eq!((&answer[..12], answer.contains(CANARY)), expected, "{answer}");
    }
}

#[tokio::test]
async fn a_call_that_waits_for_a_site_keeps_to_the_config_that_admitted_it() {
    let (vault, slow) = (vault().await, Site::with_posts(&[("a", "Alpha")]).await);
    slow.fail("", Fault::Hang);
    let [closed, open] = closed_and_open(&vault).map(|config| config + &slow.entry("slow"));
    let gateway = Gateway::start(&Home::new(&open)).await;
    let insider = gateway.with_token(INSIDER);
    until("the vault has loaded", async || insider.read(PAY).await.is_ok()).await;

    // A search waits for every site in sight, for the first 10 s.
    let search = text(gateway.post(&tool("search", json!({"query": "pay"}))));
    let change = async {
        gateway.reload(&closed).await;
        slow.recover();
    };
    let (answer, ()) = tokio::join!(search, change);
    assert!(!answer.contains(CANARY), "{answer}");
}

#[tokio::test]
async fn a_stream_ends_when_its_origin_is_no_longer_allowed() {
    let vault = vault().await;
    let rest = format!("{OPEN}{}{}", clients(), vault.entry("vault"));
    let gateway =
        Gateway::ready(&format!("[http]\nallowed_origins = [\"{PARTNER}\"]\n{rest}{STAFF_ONLY}")).await;
    let listen =
        stateless("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": [PAY]}}));
    let mut events = Events::open(gateway.post(&listen).header("origin", PARTNER)).await;
    events.next().await.unwrap();
    gateway.reload(&rest).await;
    assert_eq!(events.next().await, None);
}

#[tokio::test]
async fn a_private_site_that_was_just_removed_has_no_effect_on_search() {
    let (home, vault) = (Home::empty(), Site::empty().await);
    let slugs: Vec<_> = (0..30).map(|number| format!("pay-{number}")).collect();
    vault.publish(&slugs.iter().map(|slug| (slug.as_str(), "Pay pay pay")).collect::<Vec<_>>());
    // A site on the vault's host would load afresh, and the search would wait for that.
    home.write("blog/a.md", "# Notes\n\nOne line of these notes is about pay.");
    let without = format!("{OPEN}{}[[sites]]\nnamespace = \"blog\"\npath = \"blog\"\n", clients());
    home.write_config(&format!("{without}{}{STAFF_ONLY}", vault.entry("vault")));
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    gateway.reload(&without).await;
    assert_eq!(gateway.search("pay").await, ["blog/a"]);
}
