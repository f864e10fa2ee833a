//! Serves HTTP/1 on a free port of loopback.

use std::error::Error;

use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

/// Its URL, and a handle that stops it when dropped.
pub async fn serve<F, B, E>(
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) -> (String, AbortOnDropHandle<()>)
where
    F: Future<Output = Result<Response<B>, E>> + Send + 'static,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
    E: Into<Box<dyn Error + Send + Sync>>,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = tokio::spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(
                http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer.clone())),
            );
        }
    });
    (url, AbortOnDropHandle::new(server))
}
