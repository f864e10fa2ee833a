//! Answers MCP messages. Both transports call [`Server::handle`], which charges, checks the version,
//! dispatches, and records the call.

mod about;
mod audit;
mod call;
mod completion;
mod metrics;
mod paging;
mod prompts;
mod resources;
mod session;
mod subscription;
mod tools;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;

pub use audit::{Entry, Outcome};
pub use metrics::{Metrics, Refusal};
pub use session::Session;
pub use subscription::Subscription;
pub use tools::{SearchResults, SiteSummary};

use crate::access::{Caller, Gate};
use crate::catalog::{Catalog, View};
use crate::config::Config;
use crate::limits;
use crate::mcp::{self, Code, Era, Headers, Incoming, Message, Method, Request, RequestId, RpcError};
use crate::sync::Supervisor;
use call::{Answer, Call};

const BATCH_MEMBERS_AT_ONCE: usize = 8;

pub struct Server {
    pub supervisor: Arc<Supervisor>,
    pub catalog: Arc<Catalog>,
    pub gate: Gate,
    pub metrics: Metrics,
}

/// Who asks, and through what.
pub struct Exchange<'a> {
    pub caller: &'a Caller,
    /// Of the config that admitted the caller.
    pub view: &'a View<'a>,
    /// The namespace in `/sites/NAMESPACE/mcp`.
    pub site: Option<&'a str>,
    pub channel: Channel<'a>,
    pub traceparent: Option<&'a str>,
}

pub enum Channel<'a> {
    Stdio(&'a Session),
    Http(Headers<'a>),
}

#[derive(Default)]
pub struct Reply {
    /// One line of JSON; `None` where no answer is due.
    pub message: Option<Vec<u8>>,
    pub status: Status,
    pub retry_after: Option<Duration>,
    /// Whether it is the result of `initialize`.
    pub is_handshake: bool,
    /// The notifications that follow the message.
    pub subscription: Option<Box<Subscription>>,
}

/// What HTTP should make of a reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Fine,
    BadRequest,
    NotFound,
    OverQuota,
}

impl Exchange<'_> {
    fn headers(&self) -> Option<&Headers<'_>> {
        match &self.channel {
            Channel::Http(headers) => Some(headers),
            Channel::Stdio(_) => None,
        }
    }

    fn session(&self) -> Option<&Session> {
        match self.channel {
            Channel::Stdio(session) => Some(session),
            Channel::Http(_) => None,
        }
    }
}

/// An error, with what the version's rules make of it over HTTP.
struct Failure(RpcError, Status);

impl Server {
    pub fn start(config: Arc<Config>) -> Self {
        let (gate, supervisor) = (Gate::new(&config), Supervisor::start(config));
        let catalog = supervisor.catalog.clone();
        Self { metrics: Metrics::new(catalog.clone()), supervisor, catalog, gate }
    }

    /// Callers are admitted by their snapshot's config, so the catalog's change is the one that counts.
    pub fn reconfigure(&self, config: Arc<Config>) {
        self.supervisor.reconfigure(config.clone());
        self.gate.reconfigure(&config);
    }

    pub async fn handle(&self, bytes: &[u8], exchange: &Exchange<'_>) -> Reply {
        match Incoming::parse(bytes) {
            Incoming::One(message) => self.handle_message(message, exchange, false).await,
            Incoming::Batch(messages) => Box::pin(self.handle_batch(messages, exchange)).await,
        }
    }

    async fn handle_batch(&self, messages: Vec<Message<'_>>, exchange: &Exchange<'_>) -> Reply {
        if let Some(headers) =
            exchange.headers().filter(|headers| headers.version.is_some() && !headers.names_older_version())
        {
            let error = headers.unknown_version().map_or_else(not_in_batch, RpcError::unsupported_version);
            return self.handle_message(Message::Invalid(None, error), exchange, false).await;
        }
        let id_of = |message: &Message<'_>| match message {
            Message::Request(request) => request.id.map(|id| id.0.to_owned()),
            _ => None,
        };
        let ids: Vec<_> = messages.iter().map(id_of).collect();
        let calls: Vec<_> =
            messages.into_iter().map(|message| self.handle_message(message, exchange, true)).collect();
        let mut replies = futures_util::stream::iter(calls)
            .buffered(BATCH_MEMBERS_AT_ONCE)
            .zip(futures_util::stream::iter(ids));
        let (mut joined, mut retry_after, mut subscription, mut all_refused) = (Vec::new(), None, None, true);
        while let Some((reply, id)) = replies.next().await {
            all_refused &= reply.status == Status::OverQuota;
            retry_after = retry_after.max(reply.retry_after);
            subscription = subscription.or(reply.subscription);
            let Some(mut message) = reply.message else { continue };
            if joined.len() + message.len() > limits::BATCH_ANSWER_BYTES && id.is_some() {
                let limit = limits::BATCH_ANSWER_BYTES / limits::MIB;
                let error = RpcError::invalid_request(format!(
                    "The batch's answers pass the limit of {limit} MiB; ask for this alone."
                ));
                message = mcp::error_response(id.as_deref().map(RequestId), &error);
            }
            joined.push(if joined.is_empty() { b'[' } else { b',' });
            joined.extend(message);
        }
        let message = (!joined.is_empty()).then(|| [&joined[..], b"]"].concat());
        Reply {
            message,
            status: if all_refused { Status::OverQuota } else { Status::Fine },
            retry_after,
            subscription,
            ..Reply::default()
        }
    }

    async fn handle_message(
        &self,
        message: Message<'_>,
        exchange: &Exchange<'_>,
        is_in_batch: bool,
    ) -> Reply {
        let started = Instant::now();
        let (id, request) = match &message {
            Message::Request(request) => (request.id, Some(request)),
            Message::Invalid(id, _) => (*id, None),
            Message::Response => (None, None),
        };
        let is_one_way = id.is_none() && !matches!(message, Message::Invalid(..));
        if let Some(session) = exchange.session().filter(|_| is_one_way) {
            request.inspect(|request| session.notify(request));
            return Reply::default();
        }
        // Dropped unfinished, as when an HTTP client hangs up, it records a cancelled call.
        let mut entry = audit::Pending::new(&self.metrics, exchange, request, started);
        let mut cancellation = exchange.session().zip(id).map(|(session, id)| session.track(id));
        let cancelled = async {
            match &cancellation {
                Some(cancellation) => cancellation.requested().await,
                None => std::future::pending().await,
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = self.answer(&message, exchange, is_in_batch) => outcome,
            () = cancelled => return Reply::default(),
        };
        match outcome {
            Ok(None) => {
                entry.discard();
                Reply::default()
            }
            Ok(Some(Answer { bytes, outcome, mut subscription })) => {
                entry.finish(outcome);
                if let Some(subscription) =
                    subscription.as_mut().filter(|subscription| subscription.id().is_some())
                {
                    subscription.cancellation = cancellation.take();
                }
                let is_handshake = request.is_some_and(|request| request.method == Method::Initialize);
                Reply { message: Some(bytes), subscription, is_handshake, ..Reply::default() }
            }
            Err(Failure(error, status)) => {
                entry.finish(if error.code == Code::OverQuota {
                    Outcome::RateLimited
                } else {
                    Outcome::Error
                });
                let is_silent = is_one_way && (is_in_batch || status == Status::Fine);
                let message = (!is_silent).then(|| mcp::error_response(id, &error));
                Reply { message, status, retry_after: error.retry_after(), ..Reply::default() }
            }
        }
    }

    /// `None` for a message that needs no answer.
    async fn answer(
        &self,
        message: &Message<'_>,
        exchange: &Exchange<'_>,
        is_in_batch: bool,
    ) -> Result<Option<Answer>, Failure> {
        if let Err(over) = self.gate.charge(exchange.caller).await {
            self.metrics.count_refusal(Refusal::Quota);
            // A 429 ends the older Python client's whole connection.
            let is_older = exchange.headers().is_some_and(Headers::names_older_version);
            let status = if is_older { Status::Fine } else { Status::OverQuota };
            return Err(Failure(RpcError::over_quota("Rate limit exceeded", over.retry_after), status));
        }
        let no_endpoint = || Failure(RpcError::invalid_request("There is no such site."), Status::NotFound);
        let mut view = exchange.view.clone();
        // A batch's later members should not be answered from the time of its first.
        view.renew();
        let view = view.at_endpoint(exchange.site).await.ok_or_else(no_endpoint)?;
        let request = match message {
            Message::Request(request) => request,
            Message::Response => return Ok(None),
            Message::Invalid(_, error)
                if error.code == Code::InvalidParams
                    && exchange
                        .headers()
                        .is_none_or(|headers| headers.version.is_none() || headers.names_older_version()) =>
            {
                return Err(Failure(error.clone(), Status::Fine));
            }
            Message::Invalid(_, error) => return Err(Failure(error.clone(), Status::BadRequest)),
        };
        let era = request.era(exchange.headers()).map_err(|error| Failure(error, Status::BadRequest))?;
        let Some(id) = request.id else { return Ok(None) };
        if is_in_batch && (era == Era::Stateless || request.method == Method::Initialize) {
            return Err(Failure(not_in_batch(), Status::BadRequest));
        }
        let mut call = Call { server: self, exchange, request, id, era, view };
        dispatch(&mut call).await.map(Some).map_err(|error| {
            let is_unknown = era == Era::Stateless && error.code == Code::MethodNotFound;
            Failure(error, if is_unknown { Status::NotFound } else { Status::Fine })
        })
    }
}

fn not_in_batch() -> RpcError {
    RpcError::invalid_request("A batch cannot hold `initialize`, or any request of version 2026-07-28.")
}

/// The rarer handlers are boxed, so that the common calls need not move their large futures.
async fn dispatch(call: &mut Call<'_>) -> Result<Answer, RpcError> {
    let request: &Request<'_> = call.request;
    match (request.method, call.era, call.exchange.session()) {
        (Method::ListTools, ..) => tools::list(call).await,
        (Method::CallTool, ..) => tools::call(call).await,
        (Method::ReadResource, ..) => resources::read(call).await,
        (Method::ListResources, ..) => Box::pin(resources::list(call)).await,
        (Method::ListTemplates, ..) => Box::pin(resources::list_templates(call)).await,
        (Method::ListPrompts, ..) => Box::pin(prompts::list(call)).await,
        (Method::GetPrompt, ..) => Box::pin(prompts::get(call)).await,
        (Method::Complete, ..) => Box::pin(completion::complete(call)).await,
        (Method::Discover, Era::Stateless, _) => Ok(about::discover(call)),
        (Method::Listen, Era::Stateless, _) => subscription::listen(call),
        (Method::Initialize, Era::Handshake, _) => about::initialize(call),
        (Method::Ping, Era::Handshake, _) => Ok(call.answer(&mcp::types::Empty {})),
        (Method::Subscribe | Method::Unsubscribe, Era::Handshake, Some(session)) => {
            subscription::change_uris(call, session)
        }
        _ => Err(RpcError::new(
            Code::MethodNotFound,
            format!("Method not found: {}", crate::text::one_line(&request.method_name, 100)),
        )),
    }
}
