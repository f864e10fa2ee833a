//! A connection's socket. An HTTP/2 client writes while it downloads, and writing to a closed socket resets it,
//! which loses the part of the answer that is still on its way. So in the drain, such a client closes first.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::HttpState;
use super::watchdog::Activity;

/// A TCP stream whose shutdown, during the drain, waits for an HTTP/2 client to close its side.
pub struct Socket {
    stream: TcpStream,
    http: Arc<HttpState>,
    activity: Arc<Activity>,
    is_shut: bool,
}

impl Socket {
    pub fn new(stream: TcpStream, http: Arc<HttpState>, activity: Arc<Activity>) -> Self {
        Self { stream, http, activity, is_shut: false }
    }

    fn stream(self: Pin<&mut Self>) -> Pin<&mut TcpStream> {
        Pin::new(&mut self.get_mut().stream)
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.stream().poll_read(task, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.stream().poll_write(task, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.stream().poll_write_vectored(task, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream().poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.is_shut {
            ready!(self.as_mut().stream().poll_shutdown(task))?;
            self.is_shut = true;
        }
        let mut is_awaited = self.http.is_stopping() && self.activity.speaks_http2();
        while is_awaited {
            let mut space = [0; 1024];
            let mut unwanted = ReadBuf::new(&mut space);
            ready!(self.as_mut().poll_read(task, &mut unwanted))?;
            is_awaited = !unwanted.filled().is_empty();
        }
        Poll::Ready(Ok(()))
    }
}
