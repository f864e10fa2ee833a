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

/// With a small buffer, most of a large answer stays with the gateway until it is read.
async fn connect(gateway: &Gateway) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(64 * 1024).unwrap();
    socket.connect(gateway.address().parse().unwrap()).await.unwrap()
}

/// Sends a POST's head, and waits until the gateway asks for the body.
async fn begin_post(gateway: &Gateway, length: usize) -> TcpStream {
    let mut stream = connect(gateway).await;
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
async fn an_http2_client_that_writes_while_it_downloads_gets_the_end_of_the_answer() {
    const DATA: u8 = 0;
    const HEADERS: u8 = 1;
    const SETTINGS: u8 = 4;
    const PING: u8 = 6;
    const WINDOW_UPDATE: u8 = 8;
    let frame = |kind: u8, flags: u8, stream: u8, payload: &[u8]| {
        [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags, 0, 0, 0, stream], payload].concat()
    };
    let (_site, mut gateway, read) = with_a_large_file().await;
    let mut stream = connect(&gateway).await;
    let opening = [
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec(),
        // Both windows are 16 MiB.
        frame(SETTINGS, 0, 0, &[0, 4, 1, 0, 0, 0]),
        frame(WINDOW_UPDATE, 0, 0, &[1, 0, 0, 0]),
        // POST http://localhost/
        frame(HEADERS, 4, 1, b"\x83\x86\x84\x01\x09localhost"),
        frame(DATA, 1, 1, read.as_bytes()),
    ];
    stream.write_all(&opening.concat()).await.unwrap();
    let mut received = 0;
    while received < LARGE_BYTES {
        let mut head = [0; 9];
        stream.read_exact(&mut head).await.unwrap();
        let mut payload = vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize];
        stream.read_exact(&mut payload).await.unwrap();
        match head[3] {
            HEADERS => gateway.signal("TERM"),
            PING => stream.write_all(&frame(PING, 1, 0, &payload)).await.unwrap(),
            DATA => {
                received += payload.iter().filter(|&&byte| byte == b'~').count();
                stream.write_all(&frame(WINDOW_UPDATE, 0, 0, &[0, 0, 0, 1])).await.unwrap();
                sleep(Duration::from_millis(3)).await;
            }
            _ => {}
        }
    }
    drop(stream);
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
