//! Serves a config from inside another program, until Ctrl-C:
//!
//!     cargo run --example embed -- config/sites.toml

use pdc_gateway::{Config, Gateway};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The gateway logs through `tracing`, and that includes the URL it listens on.
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();

    let config = Config::load(std::env::args_os().nth(1).ok_or("give a config file")?)?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let shutdown = async { drop(tokio::signal::ctrl_c().await) };
    Ok(Gateway::new(config).http(listener).run(shutdown).await?)
}
