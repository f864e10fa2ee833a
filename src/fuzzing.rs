//! What the targets in `fuzz/` call. Each panics where a parser breaks a promise.

pub use crate::source::fuzzing::{feed, html, llms_txt, pdc};

use crate::limits;
use crate::mcp::{self, Incoming, Message, RequestId};
use crate::template::Template;

/// A message or a batch. Whatever is echoed of it must leave the answer one line of JSON.
pub fn json_rpc(bytes: &[u8]) {
    let messages = match Incoming::parse(bytes) {
        Incoming::One(message) => vec![message],
        Incoming::Batch(messages) => messages,
    };
    assert!((1..=limits::BATCH_MEMBERS).contains(&messages.len()));
    for message in messages {
        let (id, error) = match message {
            Message::Request(request) => {
                let _ = (request.cursor(), request.traceparent(), request.id.map(RequestId::key));
                let Some(error) = request.era(None).err().or(request.required_subject().err()) else {
                    continue;
                };
                (request.id, error)
            }
            Message::Invalid(id, error) => (id, error),
            _ => continue,
        };
        let answer = mcp::error_response(id, &error);
        assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&answer).is_ok() && !answer.contains(&b'\n'));
    }
}

/// A template on the first line, and a path to match on the rest.
pub fn template(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (template, path) = text.split_once('\n').unwrap_or((&text, ""));
    if let Ok(template) = Template::parse(template)
        && let Some(values) = template.matches(path)
    {
        template.matches(&template.expand(&values));
    }
}
