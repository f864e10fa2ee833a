//! One log line and one measurement for each call.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::exchange::Exchange;
use super::metrics::{Metrics, Outcome};
use crate::location::{is_web, shown};
use crate::mcp::{Method, Request};
use crate::text::one_line;

const FIELD_CHARS: usize = 300;

/// One line of the audit log. Queries, prompt arguments, bodies and credentials have no place in it.
pub struct AuditRecord<'a> {
    pub client: &'a dyn std::fmt::Display,
    pub method: &'a str,
    /// The tool, prompt, URI or path.
    pub target: &'a str,
    /// The site of a single-site endpoint.
    pub site: Option<&'a str>,
    /// The post that a tool was asked for.
    pub post: Option<&'a str>,
    pub outcome: Outcome,
    pub duration: Duration,
    pub traceparent: Option<&'a str>,
}

impl AuditRecord<'_> {
    /// Every field goes out as a quoted string, so a caller's text cannot pass for another field or line.
    pub fn log(&self) {
        let is_trace = |text: &&str| {
            text.len() == 55 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        };
        tracing::info!(
            target: "audit",
            client = self.client.to_string(),
            method = &*line(self.method),
            target = &*name(self.target),
            site = self.site.map(line).as_deref(),
            post = self.post.map(name).as_deref(),
            outcome = self.outcome.as_str(),
            duration_ms = self.duration.as_micros() as f64 / 1_000.0,
            traceparent = self.traceparent.filter(is_trace),
            "call",
        );
    }
}

fn line(text: &str) -> Cow<'_, str> {
    let is_plain = text.len() <= FIELD_CHARS && text.bytes().all(|byte| byte.is_ascii_graphic());
    if is_plain { text.into() } else { one_line(text, FIELD_CHARS).into() }
}

/// A pasted web URL may hold a password, or a key in its query.
fn name(text: &str) -> Cow<'_, str> {
    let url = text.bytes().any(|byte| byte == b'@' || byte == b'?').then(|| text.parse().ok()).flatten();
    url.filter(is_web).map_or_else(|| line(text), |url| one_line(&shown(&url), FIELD_CHARS).into())
}

/// Records a call when dropped, so that one cut short is recorded too.
pub struct PendingRecord<'a> {
    metrics: &'a Metrics,
    exchange: &'a Exchange<'a>,
    /// `None` for what could not be read as a request.
    request: Option<&'a Request<'a>>,
    started: Instant,
    /// Cancelled until it is set. `None` records nothing.
    pub outcome: Option<Outcome>,
}

impl<'a> PendingRecord<'a> {
    pub fn new(metrics: &'a Metrics, exchange: &'a Exchange<'a>, request: Option<&'a Request<'a>>) -> Self {
        Self { metrics, exchange, request, started: Instant::now(), outcome: Some(Outcome::Cancelled) }
    }
}

impl Drop for PendingRecord<'_> {
    fn drop(&mut self) {
        let Some(outcome) = self.outcome else { return };
        let duration = self.started.elapsed();
        let method = self.request.map_or(Method::Other, |request| request.method);
        self.metrics.count_call(Some(method), outcome, duration);
        if !tracing::enabled!(target: "audit", tracing::Level::INFO) {
            return;
        }
        let traceparent = self.request.and_then(Request::traceparent);
        AuditRecord {
            client: self.exchange.caller,
            method: self.request.map_or("invalid", |request| &request.method_name),
            target: &self.request.and_then(Request::subject).unwrap_or_default(),
            site: self.exchange.site,
            post: self.request.and_then(post_asked_for).as_deref(),
            outcome,
            duration,
            traceparent: traceparent.as_deref().or(self.exchange.traceparent),
        }
        .log();
    }
}

fn post_asked_for(request: &Request<'_>) -> Option<String> {
    #[derive(Default, Deserialize)]
    struct Arguments {
        id: Option<String>,
        slug: Option<String>,
    }
    let arguments: Arguments = (request.method == Method::CallTool).then(|| request.arguments())?.ok()?;
    arguments.id.or(arguments.slug)
}
