//! MCP's Streamable HTTP, and the routes beside it.
//!
//! [`listener`] takes connections; [`routes`] puts each request through [`guard`] and [`sign_in`], and then
//! to the MCP [`endpoint`], a notification [`stream`], a site's [`refresh`], or a page.

mod body;
mod budget;
mod endpoint;
mod guard;
mod listener;
mod pages;
mod peer;
mod refresh;
mod request;
mod response;
mod routes;
mod sign_in;
mod socket;
mod stream;
mod watchdog;

pub use listener::serve;
pub use peer::{HttpState, Port};
