//! The Model Context Protocol on the wire: messages in, results and errors out. No I/O.

mod error;
mod incoming;
mod outgoing;
mod supported;
pub mod types;
mod version;

pub use error::{Code, RpcError};
pub use incoming::{Incoming, Message, Method, Request, RequestId};
pub use outgoing::{Caching, Notice, Stamp, error_response, notification, refusal, result_response};
pub use supported::{SUPPORTED, negotiate};
pub use version::{Era, Headers};
