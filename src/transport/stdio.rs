//! One JSON message a line, on stdin and stdout. Each has a thread, since their calls cannot be cancelled.

use std::io::{self, BufRead, BufWriter, Read, Write};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::access::Caller;
use crate::limits;
use crate::mcp::{self, Notice, RpcError};
use crate::server::{Exchange, Server, Session, Subscription};

/// Past this much in requests and answers under way, stdin is left unread.
const HELD_BYTES: usize = 64 * limits::MIB;
/// Roughly what a waiting call weighs besides its text.
const CALL_BYTES: usize = 8 * 1024;
const QUEUED_LINES: usize = 16;

/// `None` is a line past the limit.
type Line = Option<Vec<u8>>;

/// Serves until stdin ends or `stopping` is cancelled, and answers all that was read. Gives whether a client spoke.
pub async fn serve(server: &Server, stopping: &CancellationToken) -> io::Result<bool> {
    let (line_sender, mut lines) = mpsc::channel(QUEUED_LINES);
    let (output, queue) = mpsc::channel(QUEUED_LINES);
    let (writing, written) = oneshot::channel::<()>();
    std::thread::Builder::new()
        .name("stdin".into())
        .spawn(move || read_lines(io::stdin().lock(), &line_sender))?;
    std::thread::Builder::new().name("stdout".into()).spawn(move || drop((write_lines(queue), writing)))?;

    let connection = Connection {
        server,
        caller: Caller::local(),
        session: Session::default(),
        output,
        held: AtomicUsize::new(0),
        ending: CancellationToken::new(),
    };
    let (mut calls, mut streams) = (FuturesUnordered::new(), FuturesUnordered::new());
    let (mut is_open, mut has_spoken) = (true, false);
    while is_open || !calls.is_empty() || !streams.is_empty() {
        if !is_open && calls.is_empty() {
            connection.ending.cancel();
        }
        tokio::select! {
            line = lines.recv(), if is_open && connection.held.load(Relaxed) < HELD_BYTES => {
                (is_open, has_spoken) = (line.is_some(), has_spoken || line.is_some());
                calls.extend(line.map(|line| connection.answer(line)));
            }
            Some(subscription) = calls.next() => {
                let has_room = streams.len() < limits::STREAMS_PER_CLIENT;
                streams.extend(subscription.map(|subscription| connection.notify(subscription, has_room)));
            }
            Some(()) = streams.next() => {}
            () = stopping.cancelled(), if is_open => is_open = false,
            () = connection.output.closed() => break,
        }
    }
    drop((calls, streams));
    drop(connection);
    let _ = written.await;
    Ok(has_spoken)
}

/// The one stdio client. Its calls run concurrently within one task and share this by reference.
struct Connection<'a> {
    server: &'a Server,
    caller: Caller,
    session: Session,
    output: mpsc::Sender<Vec<u8>>,
    held: AtomicUsize,
    ending: CancellationToken,
}

impl Connection<'_> {
    async fn answer(&self, line: Line) -> Option<Box<Subscription>> {
        let Some(line) = line else {
            self.send([mcp::error_response(None, &RpcError::too_large())]).await;
            return None;
        };
        let exchange = Exchange {
            caller: &self.caller,
            view: &self.server.catalog.view(&self.caller.audience),
            site: None,
            headers: None,
            session: Some(&self.session),
            traceparent: None,
        };
        self.held.fetch_add(CALL_BYTES + line.len(), Relaxed);
        let reply = self.server.handle(&line, &exchange).await;
        let answer_bytes = reply.message.as_ref().map_or(0, Vec::len);
        self.held.fetch_add(answer_bytes, Relaxed);
        self.send(reply.message).await;
        self.held.fetch_sub(CALL_BYTES + line.len() + answer_bytes, Relaxed);
        reply.subscription
    }

    async fn notify(&self, mut subscription: Box<Subscription>, has_room: bool) {
        if let Some(id) = subscription.id().filter(|_| !has_room) {
            let error = RpcError::invalid_request(format!(
                "The limit is {} subscriptions at once.",
                limits::STREAMS_PER_CLIENT
            ));
            return self.send([mcp::error_response(Some(id), &error)]).await;
        }
        while let Some(is_wanted) = self.ending.run_until_cancelled(subscription.changed(self.server)).await {
            if !is_wanted {
                return;
            }
            let news = subscription.news(&self.server.catalog.view(&self.caller.audience));
            self.send(news).await;
        }
        let cancelled = |request_id| {
            mcp::notification(
                &Notice::Cancelled { request_id, reason: "The server is stopping." },
                Some(request_id),
            )
        };
        self.send(
            subscription.farewell().into_iter().chain(subscription.id().map(cancelled)).collect::<Vec<_>>(),
        )
        .await;
    }

    async fn send(&self, messages: impl IntoIterator<Item = Vec<u8>>) {
        for message in messages {
            // A closed stdout ends the loop in `serve`.
            let _ = self.output.send(message).await;
        }
    }
}

fn read_lines(mut input: impl BufRead, lines: &mpsc::Sender<Line>) -> io::Result<()> {
    let longest = limits::REQUEST_BYTES + "\r\n".len();
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(longest as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let is_cut = line.len() == longest && !line.ends_with(b"\n");
        let is_too_long = is_cut || line.trim_ascii_end().len() > limits::REQUEST_BYTES;
        let is_blank = !is_too_long && line.trim_ascii().is_empty();
        if !is_blank && lines.blocking_send((!is_too_long).then_some(line)).is_err() {
            return Ok(());
        }
        if is_cut {
            input.skip_until(b'\n')?;
        }
    }
}

fn write_lines(mut queue: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(64 * 1024, io::stdout());
    while let Some(message) = queue.blocking_recv() {
        output.write_all(&message)?;
        output.write_all(b"\n")?;
        if queue.is_empty() {
            output.flush()?;
        }
    }
    Ok(())
}
