//! What happens when nobody reads stderr.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};
use tokio::time::timeout;

use crate::support::{Home, PATIENCE, command, request};

/// Each is audited in over 2 KB, so together they pass the 8 MiB that may wait.
const CALLS: usize = 4_500;

/// A gateway on stdio that has answered every call while its stderr was left unread.
async fn flooded(home: &Home) -> (Child, Lines<BufReader<ChildStdout>>) {
    let mut child = command(home, &[]).stdin(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    let long = "🍵".repeat(300);
    let call = format!("{}\n", request("tools/call", json!({"name": long, "arguments": {"id": long}})));
    for _ in 0..CALLS {
        child.stdin.as_mut().unwrap().write_all(call.as_bytes()).await.unwrap();
        let answer = timeout(PATIENCE, answers.next_line()).await.unwrap().unwrap().unwrap();
        assert_eq!(serde_json::from_str::<Value>(&answer).unwrap()["id"], 1);
    }
    (child, answers)
}

#[tokio::test]
async fn a_full_log_queue_neither_holds_up_the_exit_nor_reaches_stdout() {
    let home = Home::new("[rate_limit]\nenabled = false");
    let (mut child, mut answers) = flooded(&home).await;
    drop(child.stdin.take());
    assert_eq!(timeout(PATIENCE, answers.next_line()).await.unwrap().unwrap(), None);
    assert!(child.wait().await.unwrap().success());
}

#[tokio::test]
async fn lines_past_the_bound_in_bytes_are_dropped_and_counted() {
    let home = Home::new("[rate_limit]\nenabled = false");
    let (mut child, _answers) = flooded(&home).await;
    let (mut lines, mut written) = (BufReader::new(child.stderr.take().unwrap()).lines(), 0);
    let dropped: usize = loop {
        let line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
        match line.split_once(" log lines were dropped") {
            Some((start, _)) => break start.rsplit(' ').next().unwrap().parse().unwrap(),
            None => written += usize::from(line.contains("tools/call")),
        }
    };
    assert!(written < CALLS && written + dropped >= CALLS, "{written} written, {dropped} dropped");
}
