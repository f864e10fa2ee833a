//! Clients that stall take nothing from the others.

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::*;
use crate::support::{PATIENCE, request, stateless};

const HALF_A_HEADER: &str = "POST /mcp HTTP/1.1\r\nhost: loc";
const HALF_A_BODY: &str = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: 100\r\n\r\n{";
const HTTP2_PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

async fn stall(address: &str, after: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(after.as_bytes()).await.unwrap();
    stream
}

/// All that the gateway sends before it closes the connection.
async fn until_closed(mut stream: TcpStream) -> String {
    let mut received = Vec::new();
    let _reset = timeout(2 * PATIENCE, stream.read_to_end(&mut received)).await.expect("it stayed open");
    String::from_utf8_lossy(&received).into()
}

const TOKEN: &str = "other-0123456789abcdefghijklmnop";

/// Admits anonymous callers, and as another client whoever has [`TOKEN`].
fn two_clients(site: &Site) -> String {
    site.entry("blog")
        + &format!("[auth]\nanonymous = true\n[[clients]]\nname = \"other\"\ntoken = \"{TOKEN}\"")
}

#[tokio::test]
#[ignore = "waits out the limits of 10, 30 and 75 s"]
async fn stalled_and_idle_connections_are_closed() {
    let gateway = Gateway::ready(&config("")).await;
    let idle = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n";
    let stalls = [HALF_A_BODY, "", HALF_A_HEADER, HTTP2_PREFACE, idle];
    let streams = join_all(stalls.map(|after| stall(gateway.address(), after))).await;
    let received = join_all(streams.into_iter().map(until_closed)).await;
    assert!(
        received[0].starts_with("HTTP/1.1 408") && received[0].contains("limit of 30 s"),
        "{}",
        received[0]
    );
}

#[cfg(unix)]
#[tokio::test]
async fn stalled_connections_make_room_at_the_cap() {
    // With 128 files, the cap is 64 connections.
    let home = Home::new(&config(""));
    let process = start_under_ulimit(&home, "-n 128", &["--transport", "http", "--listen", "127.0.0.1:0"]);
    let client = Client::new(&process.log.url("listening on ", "/mcp").await);
    let _stalled = join_all((0..120).map(|_| stall(client.address(), HALF_A_BODY))).await;
    client.result("ping", json!({})).await;
    assert!(!process.log.text().contains("cannot accept"));
}

#[tokio::test]
async fn subscribers_that_never_read_are_capped_and_others_still_hear() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let gateway = Gateway::ready(&config(&two_clients(&site))).await;
    let wanted = json!({"resourcesListChanged": true});
    let deaf = join_all((0..256).map(|_| gateway.listen(wanted.clone()))).await;
    let one_more = stateless("subscriptions/listen", json!({"notifications": wanted}));
    let (status, refusal) = Client::exchange(gateway.post(&one_more)).await;
    assert!(status == 429 && refusal.to_string().contains("256 open streams"), "{refusal}");

    let mut events = gateway.with_token(TOKEN).listen(wanted).await;
    site.publish(&[("b", "Beta")]);
    assert_eq!(events.next().await.unwrap()["method"], "notifications/resources/list_changed");
    assert_peak_below(gateway.pid(), 300);
    drop(deaf);
    until("the streams are given back", async || {
        gateway.post(&one_more).send().await.unwrap().status() == 200
    })
    .await;
}

#[tokio::test]
async fn answers_that_are_never_read_hold_bounded_memory() {
    let site = site_with_template("").await;
    site.put("files/large", "x".repeat(8 * MIB));
    let gateway = Gateway::ready(&calm_config(&two_clients(&site))).await;
    let read = request("resources/read", json!({"uri": "pdc://blog/files/large"})).to_string();
    let read =
        format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{read}", read.len());
    let (mut unread, mut refused) = (Vec::new(), 0);
    for _ in 0..80 {
        let (mut stream, mut status) = (stall(gateway.address(), &read).await, [0; 12]);
        stream.read_exact(&mut status).await.unwrap();
        refused += usize::from(&status != b"HTTP/1.1 200");
        unread.push(stream);
    }
    assert!((1..80).contains(&refused), "{refused} were refused");
    assert_eq!(gateway.with_token(TOKEN).read("pdc://blog/files/large").await.unwrap().len(), 8 * MIB);
    assert_peak_below(gateway.pid(), 500);
}
