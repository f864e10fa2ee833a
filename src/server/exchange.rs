//! What a transport hands over with each message.

use super::session::Session;
use crate::access::Caller;
use crate::catalog::View;
use crate::mcp::Headers;

/// Who sent a message, what they may see, and what their transport knows of it.
pub struct Exchange<'a> {
    pub caller: &'a Caller,
    /// Of the config that admitted the caller.
    pub view: &'a View<'a>,
    /// The namespace in `/sites/NAMESPACE/mcp`.
    pub site: Option<&'a str>,
    /// Only over HTTP.
    pub headers: Option<&'a Headers<'a>>,
    /// Only over stdio.
    pub session: Option<&'a Session>,
    pub traceparent: Option<&'a str>,
}
