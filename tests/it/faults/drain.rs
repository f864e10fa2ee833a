//! After SIGTERM, a transfer that is under way has the whole drain to finish.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::sleep;

use super::*;
use crate::support::request;

/// Longer than a stalled connection is given at other times, and well inside the drain.
const PAUSE: Duration = Duration::from_secs(3);
const LARGE_BYTES: usize = 8 * MIB - 1;

/// Sends a POST's head, and waits until the gateway asks for the body.
async fn begin_post(gateway: &Gateway, length: usize) -> TcpStream {
    // With a small buffer, most of a large answer stays with the gateway until it is read.
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(64 * 1024).unwrap();
    let mut stream = socket.connect(gateway.address().parse().unwrap()).await.unwrap();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\ncontent-length: {length}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
    stream
}

async fn rest_of(mut stream: TcpStream) -> String {
    let mut received = String::new();
    stream.read_to_string(&mut received).await.unwrap();
    received
}

async fn with_a_large_file() -> (Site, Gateway, String) {
    let site = site_with_template("").await;
    site.put("files/large", "~".repeat(LARGE_BYTES));
    let gateway = Gateway::ready(&calm_config(&site.entry("blog"))).await;
    (site, gateway, request("resources/read", json!({"uri": "pdc://blog/files/large"})).to_string())
}

#[tokio::test]
async fn a_slow_upload_finishes() {
    let mut gateway = Gateway::ready(&config("")).await;
    let ping = request("ping", json!({})).to_string();
    let mut upload = begin_post(&gateway, ping.len()).await;
    upload.write_all(&ping.as_bytes()[..5]).await.unwrap();
    gateway.signal("TERM");
    sleep(PAUSE).await;
    upload.write_all(&ping.as_bytes()[5..]).await.unwrap();
    assert!(rest_of(upload).await.starts_with("HTTP/1.1 200"));
    assert!(gateway.exit_status().await.success());
}

#[tokio::test]
async fn a_slow_download_finishes() {
    let (_site, mut gateway, read) = with_a_large_file().await;
    let mut download = begin_post(&gateway, read.len()).await;
    download.write_all(read.as_bytes()).await.unwrap();
    download.read_exact(&mut [0; 12]).await.unwrap();
    gateway.signal("TERM");
    sleep(PAUSE).await;
    assert_eq!(rest_of(download).await.matches('~').count(), LARGE_BYTES);
    assert!(gateway.exit_status().await.success());
}

#[tokio::test]
async fn a_slow_download_finishes_over_http2() {
    let (_site, mut gateway, read) = with_a_large_file().await;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).http2_prior_knowledge();
    let post = client.build().unwrap().post(format!("{}/mcp", gateway.base)).body(read);
    let download = post.send().await.unwrap();
    gateway.signal("TERM");
    sleep(PAUSE).await;
    assert_eq!(download.text().await.unwrap().matches('~').count(), LARGE_BYTES);
    assert!(gateway.exit_status().await.success());
}

#[tokio::test]
async fn idle_connections_do_not_use_up_the_drain() {
    let mut gateway = Gateway::ready(&config("")).await;
    let _silent = join_all((0..3).map(|_| TcpStream::connect(gateway.address()))).await;
    gateway.result("ping", json!({})).await;
    gateway.signal("TERM");
    assert!(gateway.exit_status().await.success());
    gateway.log.wait_for("stopping", 1).await;
    assert!(!gateway.log.text().contains("unanswered"));
}

#[tokio::test]
#[ignore = "waits out the limit of 10 s"]
async fn an_upload_that_never_ends_is_cut_when_the_drain_does() {
    let mut gateway = Gateway::ready(&config("")).await;
    let _stalled = begin_post(&gateway, 100).await;
    gateway.signal("TERM");
    gateway.log.wait_for("unanswered after 10 s", 1).await;
    assert!(gateway.exit_status().await.success());
}
