//! Serves many static sites to AI assistants as one MCP server.

mod access;
mod blocking;
mod catalog;
mod config;
mod limits;
mod location;
mod markdown;
mod mcp;
mod prompt;
mod search;
mod server;
mod site;
mod source;
mod template;
mod text;
mod upstream;
mod watch;
mod web;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(0x9dc), failure_persistence: None, ..Config::default() }
}
