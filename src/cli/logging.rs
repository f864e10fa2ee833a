//! Logs go to stderr through a buffer and a thread, so that a reader who stalls cannot stall requests.
//!
//! tracing-appender's `non_blocking` does not fit. It bounds lines, not bytes, and when its queue is full at
//! exit it prints a complaint to stdout, which is the MCP channel. `tests/it/logs.rs` tests both cases.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::args::{Args, LogFormat};
use super::log_line::TextLine;
use crate::blocking::lock;
use crate::limits::MIB;

const BUFFER_BYTES: usize = 8 * MIB;
/// Under load, one write then carries many lines.
const PAUSE: Duration = Duration::from_millis(10);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// The lines on their way to stderr. Past `BUFFER_BYTES` they are dropped and counted.
pub struct Logs {
    /// A blocking mutex, since lines come from any thread. It is held to copy a line, never during a write.
    queue: Mutex<Queue>,
    /// Each message has the thread write the queue. A sender inside it is dropped once that is done.
    wake_ups: SyncSender<Option<SyncSender<()>>>,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    dropped_lines: u64,
}

pub fn start(args: &Args) -> Arc<Logs> {
    // Only the first line after a write sends one, so few ever wait.
    let (wake_ups, woken) = sync_channel(4);
    let logs = Arc::new(Logs { queue: Mutex::default(), wake_ups });
    let level =
        args.log_level.unwrap_or(if args.command.is_none() { LevelFilter::INFO } else { LevelFilter::ERROR });
    // Libraries' own lines can hold headers and URLs with secrets.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level).with_target("audit", level);
    let lines = tracing_subscriber::fmt().with_writer(logs.clone()).with_target(false).with_max_level(level);
    let has_colour = anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never;
    let _ = match args.log_format {
        LogFormat::Text => lines.event_format(TextLine { has_colour }).finish().with(ours).try_init(),
        LogFormat::Json => lines.json().flatten_event(true).finish().with(ours).try_init(),
    };
    let writer = logs.clone();
    let _ = std::thread::Builder::new().name("stderr".into()).spawn(move || writer.write_forever(woken));
    logs
}

impl Logs {
    fn write_forever(&self, woken: Receiver<Option<SyncSender<()>>>) {
        let mut taken = Vec::new();
        for waiter in woken {
            let mut queue = lock(&self.queue);
            std::mem::swap(&mut taken, &mut queue.bytes);
            let dropped = std::mem::take(&mut queue.dropped_lines);
            drop(queue);
            let _ = io::stderr().write_all(&taken);
            taken.clear();
            taken.shrink_to(MIB / 4);
            if dropped > 0 {
                tracing::warn!("{dropped} log lines were dropped, since stderr is not being read");
            }
            if waiter.is_none() {
                std::thread::sleep(PAUSE);
            } else if dropped > 0 {
                // A flush waits for that warning too.
                let _ = self.wake_ups.try_send(waiter);
            }
        }
    }

    /// Waits until every line so far is written, but not for a reader who has stalled.
    pub fn flush(&self) {
        let (waiter, written) = sync_channel(0);
        let _ = self.wake_ups.try_send(Some(waiter));
        let _ = written.recv_timeout(FLUSH_TIMEOUT);
    }
}

/// Each call brings one whole line.
impl Write for &Logs {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut queue = lock(&self.queue);
        if queue.bytes.is_empty() {
            let _ = self.wake_ups.try_send(None);
        }
        if queue.bytes.len() > BUFFER_BYTES {
            queue.dropped_lines += 1;
        } else {
            queue.bytes.extend_from_slice(line);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
