//! The arguments. Help and completions are made from this.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};
use tracing::level_filters::LevelFilter;

const EXAMPLES: &str = "\
Examples:
  pdc-gateway --demo --listen 127.0.0.1:8080    try the sample sites in a browser
  pdc-gateway --site https://blog.example       serve one site on stdio
  pdc-gateway init --site https://blog.example  write a first sites.toml
  pdc-gateway -c sites.toml                     serve every site in it
  pdc-gateway check -c sites.toml               see what each site offers
  pdc-gateway search -c sites.toml compost      search them from the terminal

Exit status: 0 fine; 1 a site or the run failed; 2 wrong usage or config.";

/// Serves many static sites to AI assistants as one MCP server.
#[derive(Parser)]
#[command(name = "pdc-gateway", version, after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub serve: Serve,
    /// How logs are written to stderr
    #[arg(
        long,
        global = true,
        value_enum,
        default_value = "text",
        value_name = "FORMAT",
        help_heading = "Logs"
    )]
    pub log_format: LogFormat,
    /// off, error, warn, info or debug. Audit lines are info [default: info when serving, else error]
    #[arg(long, global = true, value_name = "LEVEL", help_heading = "Logs")]
    pub log_level: Option<LevelFilter>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sites")]
pub struct Sources {
    /// The config file [default: the site in $SITE_URL, else sites.toml]
    #[arg(short, long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A site to serve, or a repository that ends in .git; may be given many times
    #[arg(long, global = true, value_name = "[NAMESPACE=]URL_OR_DIR")]
    pub site: Vec<String>,
    /// Serve the built-in sample sites
    #[arg(long, global = true)]
    pub demo: bool,
    /// Search by meaning too, with the default model; it is downloaded once, from Hugging Face
    #[arg(long, global = true)]
    pub semantic: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Serving")]
pub struct Serve {
    /// [default: stdio, and http too with --listen or an [http] table]
    #[arg(long, value_enum)]
    pub transport: Option<Transport>,
    /// Where to serve HTTP, such as 127.0.0.1:8080
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Transport {
    Stdio,
    Http,
    Both,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Validate the config, then load each site and report what was found
    Check(Check),
    /// Search the sites
    Search(Search),
    /// Make a token, and print the config entry that admits it
    Token {
        /// Who it is for, as the audit log will show
        name: String,
    },
    /// Write a commented config to start from; never overwrites
    Init,
    /// Print the config's JSON Schema, for editors
    Schema,
    /// Print a shell's completion script
    Completions {
        #[arg(value_enum)]
        shell: clap_complete::Shell,
    },
}

#[derive(clap::Args)]
pub struct Check {
    /// Stop after validating the config
    #[arg(long)]
    pub offline: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Search {
    /// Keywords or a question. "Quoted phrases" must match
    #[arg(required = true)]
    pub query: Vec<String>,
    /// Only these namespaces, split by commas
    #[arg(long = "in", value_name = "NAMESPACES")]
    pub within: Option<String>,
    /// Only this category
    #[arg(long)]
    pub category: Option<String>,
    /// Only this tag
    #[arg(long)]
    pub tag: Option<String>,
    /// The earliest date: 2026-07-01, 2026-07, or an age such as 7d
    #[arg(long, value_name = "DATE")]
    pub since: Option<String>,
    /// The latest date, inclusive
    #[arg(long, value_name = "DATE")]
    pub until: Option<String>,
    /// Rank by words, by meaning, or (auto) by both
    #[arg(long, default_value = "auto", value_parser = ["auto", "words", "meaning"])]
    pub mode: String,
    /// How many posts to show
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=50))]
    pub limit: u8,
    /// Print what the `search` tool returns
    #[arg(long)]
    pub json: bool,
}
