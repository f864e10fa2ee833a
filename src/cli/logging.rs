//! Logs go to stderr through a buffer and a thread, so that a reader who stalls cannot stall requests.
//!
//! tracing-appender's `non_blocking` does not fit. It bounds lines, not bytes, and when its queue is full at
//! exit it prints a complaint to stdout, which is the MCP channel. `tests/it/logs.rs` tests both cases.

use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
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
#[derive(Default)]
pub struct Logs {
    /// A blocking mutex, since lines come from any thread. It is held to copy a line, never during a write.
    queue: Mutex<Queue>,
    /// Wakes the writing thread for new lines, and `flush` once they are written.
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    dropped_lines: u64,
    /// The thread has lines that are not written yet.
    is_writing: bool,
    /// The thread has to be woken for the next line.
    is_waiting: bool,
}

pub fn start(args: &Args) -> Arc<Logs> {
    let logs = Arc::<Logs>::default();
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
    let _ = std::thread::Builder::new().name("stderr".into()).spawn(move || writer.write_forever());
    logs
}

impl Logs {
    fn write_forever(&self) {
        let mut taken = Vec::new();
        loop {
            let mut queue = lock(&self.queue);
            queue.is_waiting = true;
            queue = self
                .changed
                .wait_while(queue, |queue| queue.bytes.is_empty())
                .unwrap_or_else(PoisonError::into_inner);
            (queue.is_writing, queue.is_waiting) = (true, false);
            std::mem::swap(&mut taken, &mut queue.bytes);
            let dropped = std::mem::take(&mut queue.dropped_lines);
            drop(queue);
            let _ = io::stderr().write_all(&taken);
            taken.clear();
            taken.shrink_to(MIB / 4);
            if dropped > 0 {
                tracing::warn!("{dropped} log lines were dropped, since stderr is not being read");
            }
            lock(&self.queue).is_writing = false;
            self.changed.notify_all();
            std::thread::sleep(PAUSE);
        }
    }

    pub fn flush(&self) {
        let is_pending = |queue: &mut Queue| queue.is_writing || !queue.bytes.is_empty();
        drop(self.changed.wait_timeout_while(lock(&self.queue), FLUSH_TIMEOUT, is_pending));
    }
}

/// Each call brings one whole line.
impl Write for &Logs {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut queue = lock(&self.queue);
        if queue.bytes.len() > BUFFER_BYTES {
            queue.dropped_lines += 1;
        } else {
            queue.bytes.extend_from_slice(line);
        }
        if std::mem::take(&mut queue.is_waiting) {
            self.changed.notify_all();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
