//! Carries messages between clients and the server.

pub mod http;
pub mod stdio;
