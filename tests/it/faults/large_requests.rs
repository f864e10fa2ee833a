//! The limits on what a client sends.

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::support::{Stdio, request};

fn ping_of(bytes: usize) -> Vec<u8> {
    let mut ping = request("ping", json!({})).to_string().into_bytes();
    ping.resize(bytes, b' ');
    ping
}

#[tokio::test]
async fn a_request_a_batch_and_a_query_are_served_up_to_their_limits() {
    let gateway = Gateway::ready(&config("")).await;
    let post = |body| Client::exchange(gateway.request(reqwest::Method::POST, "/mcp").body::<Vec<u8>>(body));
    assert_eq!(post(ping_of(4 * MIB)).await.0, 200);
    let (status, refusal) = post(ping_of(4 * MIB + 1)).await;
    assert!(status == 413 && refusal.to_string().contains("limit of 4 MiB"), "{refusal}");

    let batch = |members| Value::from(vec![request("ping", json!({})); members]).to_string().into_bytes();
    assert_eq!(post(batch(100)).await.1.as_array().unwrap().len(), 100);
    assert!(post(batch(101)).await.1.to_string().contains("limit of 100"));

    let search = |chars| gateway.call("search", json!({"query": "茶".repeat(chars)}));
    search(1_000).await.unwrap();
    assert!(search(1_001).await.unwrap_err().contains("limit of 1000"));

    assert_eq!(post(b"[".repeat(MIB)).await.0, 400);
    let long_header = gateway.post(&request("ping", json!({}))).header("x-long", "x".repeat(70_000));
    assert_eq!(long_header.send().await.unwrap().status(), 431);
}

#[tokio::test]
async fn an_endless_request_is_refused_while_it_is_still_being_sent() {
    let gateway = Gateway::ready(&config("")).await;
    let (mut reading, mut writing) = TcpStream::connect(gateway.address()).await.unwrap().into_split();
    let sending = async {
        writing
            .write_all(b"POST /mcp HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n")
            .await
            .unwrap();
        let chunk = format!("10000\r\n{}\r\n", " ".repeat(0x10000));
        while writing.write_all(chunk.as_bytes()).await.is_ok() {}
    };
    let mut status = [0; 12];
    tokio::join!(sending, reading.read_exact(&mut status)).1.unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
    assert_peak_below(gateway.pid(), 200);
}

#[tokio::test]
async fn the_line_after_an_endless_one_is_served() {
    let home = Home::new(&config(""));
    let mut process = Stdio::start(&home, &["-c", "sites.toml"]);
    let chunk = vec![b'x'; MIB];
    for _ in 0..300 {
        process.write(&chunk).await;
    }
    assert!(process.next().await.unwrap().to_string().contains("limit of 4 MiB"));
    process.write(b"\n").await;
    assert_eq!(process.ask(&request("ping", json!({}))).await["result"], json!({}));
    assert_peak_below(process.pid(), 200);
}
