//! The binary as a desktop assistant runs it.

use std::process::ExitStatus;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use super::gateway::Log;
use super::{Home, PATIENCE, command};

pub struct Stdio {
    pub log: Log,
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Stdio {
    pub fn start(home: &Home, args: &[&str]) -> Self {
        Self::spawn(&mut command(home, args))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
        Self {
            log: Log::follow(child.stderr.take().unwrap()),
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
        }
    }

    pub async fn write(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).await.unwrap();
    }

    pub async fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n").as_bytes()).await;
    }

    /// The next message, or `None` once stdout has ended.
    pub async fn next(&mut self) -> Option<Value> {
        let line = timeout(PATIENCE, self.lines.next_line()).await.expect("no message came").unwrap()?;
        Some(serde_json::from_str(&line).unwrap())
    }

    pub async fn ask(&mut self, message: &Value) -> Value {
        self.send(message).await;
        self.next().await.unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.child.id().unwrap()
    }

    pub fn close_stdin(&mut self) {
        drop(self.child.stdin.take());
    }

    /// Ends stdin, and gives the messages still to come.
    pub async fn finish(mut self) -> (Vec<Value>, ExitStatus) {
        self.close_stdin();
        let mut rest = Vec::new();
        while let Some(message) = self.next().await {
            rest.push(message);
        }
        (rest, self.child.wait().await.unwrap())
    }
}
