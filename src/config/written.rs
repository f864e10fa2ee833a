//! The config as it is written. Its JSON Schema serves editors and also drives the check of a file's shape.
//!
//! Required keys are `Option`s here, so that one missing key does not hide the mistakes after it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// Configuration of pdc-gateway.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "pdc-gateway")]
pub struct File {
    pub gateway: Gateway,
    pub search: Search,
    /// Serving over HTTP. Writing this table turns it on.
    pub http: Option<Http>,
    pub rate_limit: RateLimit,
    pub auth: Auth,
    /// Callers known by a token or a certificate.
    pub clients: Vec<Client>,
    /// The sites to serve.
    pub sites: Vec<Site>,
    /// Lists of further sites: a PDC adopters.json or an OPML blogroll.
    pub directories: Vec<Directory>,
    /// The gateway's own resources.
    pub resources: Vec<Resource>,
}

/// The hub as a whole.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gateway {
    /// Shown to clients and on the hub's pages.
    pub name: Option<String>,
    /// What the sites are about; it also goes into the server's instructions.
    pub description: Option<String>,
    /// How a site joins the hub, in Markdown. It is shown at /join.
    pub join: Option<String>,
    /// How often sites are checked for changes. Default "5m", at least "1s".
    pub refresh: Option<String>,
    /// Whether each site's three tools are listed. "auto" lists them while there are at most 40 tools.
    pub site_tools: SiteTools,
    /// Where last good copies and the search index are kept. Default: the platform's cache folder.
    pub cache_dir: Option<String>,
    /// A PEM file of more roots to trust, for sites and the OAuth issuer.
    pub ca_file: Option<String>,
    /// An older copy of an unreachable site is no longer served. Default "30d".
    pub max_stale: Option<String>,
}

/// Search by meaning. Without `model`, search is by words alone.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// A sentence model: its name on Hugging Face, a folder, or with `model_url` its name there.
    pub model: Option<String>,
    /// For embedding posts; with `model_url`, requests at once. Default 1.
    #[schemars(range(min = 1, max = 64))]
    pub threads: Option<u8>,
    /// An OpenAI-compatible server that runs `model` instead. Posts and queries are sent there.
    pub model_url: Option<String>,
    /// Sent to `model_url` as a bearer token.
    pub api_key: Option<Secret>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SiteTools {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// Default "127.0.0.1:8080".
    pub listen: Option<String>,
    /// The URL that clients use, behind a proxy. Its host and origin are allowed.
    pub public_url: Option<String>,
    /// More browser origins, or "*".
    pub allowed_origins: Vec<String>,
    /// More Host values, with or without a port, or "*".
    pub allowed_hosts: Vec<String>,
    /// Networks whose X-Forwarded-For counts.
    pub trusted_proxies: Vec<String>,
    /// Where /metrics is served. Absent: off.
    pub admin_listen: Option<String>,
    /// Answer `initialize` with an `Mcp-Session-Id` that means nothing. Before 2026-07-28, the Python and Rust
    /// SDKs listen for changes only when given one. Default: false.
    pub session_ids: Option<bool>,
    /// Serve TLS 1.3. The files are read again when they change.
    pub tls: Option<Tls>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["cert", "key"]))]
pub struct Tls {
    /// A PEM file with the certificate chain.
    pub cert: Option<String>,
    /// A PEM file with its private key.
    pub key: Option<String>,
    /// A PEM file of roots for client certificates, which are then asked for but not required.
    pub client_ca: Option<String>,
}

/// Quotas, per client.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RateLimit {
    /// Default true.
    pub enabled: Option<bool>,
    /// Default 600.
    #[schemars(range(min = 1, max = 4294967295u32))]
    pub per_minute: Option<u32>,
    /// Requests that may come at once. Default 200, or `per_minute` if that is less.
    #[schemars(range(min = 1, max = 4294967295u32))]
    pub burst: Option<u32>,
    /// Other quotas for addresses that many users share.
    pub networks: Vec<Network>,
    /// A redis:// or rediss:// URL, for one quota across replicas.
    pub redis: Option<Secret>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["cidr"]))]
pub struct Network {
    pub cidr: Option<String>,
    #[schemars(range(min = 1, max = 4294967295u32))]
    pub per_minute: Option<u32>,
    #[schemars(range(min = 1, max = 4294967295u32))]
    pub burst: Option<u32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    #[schemars(range(min = 1, max = 4294967295u32))]
    pub per_minute: Option<u32>,
    #[schemars(range(min = 1, max = 4294967295u32))]
    pub burst: Option<u32>,
}

/// Who is let in over HTTP.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    /// Admit callers without credentials. Default: only on a plain loopback listener with no other way in.
    pub anonymous: Option<bool>,
    /// Admit JWT access tokens from this issuer.
    pub oauth: Option<OAuth>,
    /// Encrypts browsers' session cookies; replicas need the same one. Default: one made and kept in the cache folder.
    pub session_secret: Option<Secret>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["issuer", "audience"]))]
pub struct OAuth {
    /// As in the tokens' `iss`.
    pub issuer: Option<String>,
    /// As in the tokens' `aud`: the gateway's URL, a client id, or a list of them.
    pub audience: Option<OneOrMore>,
    /// What clients and browsers should ask the issuer for.
    pub scopes: Vec<String>,
    /// The hub's own client at the issuer. With it, people sign in to the pages there.
    pub client_id: Option<String>,
    /// That client's secret, unless it is a public one.
    pub client_secret: Option<Secret>,
    /// The claim that lists a caller's groups; dots reach into objects. Default "groups".
    pub groups_claim: Option<String>,
    /// Where the issuer's keys are. Default: found by discovery.
    pub jwks_url: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["name"]))]
pub struct Client {
    /// Names it in logs and keys its quota.
    pub name: Option<String>,
    /// Its bearer token.
    pub token: Option<Secret>,
    /// The SHA-256 of its token in hex, as `pdc-gateway token` prints it.
    pub token_sha256: Option<String>,
    /// A DNS or URI subject alternative name of its certificate.
    pub certificate: Option<String>,
    pub groups: Vec<String>,
    pub rate_limit: Option<Quota>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["namespace"]))]
pub struct Site {
    /// Prefixes its tools, prompts and resources: a lowercase letter, then up to 23 letters, digits or dashes.
    pub namespace: Option<String>,
    /// The site's base URL, or its feed's.
    pub url: Option<String>,
    /// Instead of `url`: a built site or a folder of Markdown.
    pub path: Option<String>,
    /// Instead of `url`: a git repository, over https or ssh or as a path.
    pub git: Option<String>,
    /// With `git`: the branch or tag to follow. Default: the remote's HEAD.
    pub branch: Option<String>,
    /// With `git`: the folder to serve, where slugs start. Default: all of the repository.
    pub dir: Option<String>,
    /// "auto" takes the richest that is offered.
    pub kind: SiteKind,
    /// Its public base URL, when `url` or `path` is a copy.
    pub origin: Option<String>,
    /// Where a folder's files are published, with {path}, {stem} (the path less its extension) or {slug} in it.
    pub page_url: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    /// A language tag such as "en" or "zh".
    pub language: Option<String>,
    /// Overrides gateway.refresh.
    pub refresh: Option<String>,
    /// Default true.
    pub enabled: Option<bool>,
    /// Sent with each request to the site's own origin.
    pub headers: BTreeMap<String, Secret>,
    /// URL prefixes outside the base that it may link pages from.
    pub also_fetch: Vec<String>,
    /// Complete a feed, llms.txt or PDC index with the pages that it does not list. Default: only for a detected feed
    /// whose pages are public anyway.
    pub crawl: Option<bool>,
    /// The most posts that a crawl takes. Default 5000.
    #[schemars(range(min = 1, max = 50000))]
    pub max_pages: Option<u32>,
    /// Lets GitHub's, Gitea's or GitLab's webhook ask for a refresh without other credentials.
    pub webhook_secret: Option<Secret>,
    /// For a Markdown folder: also serve drafts, future and expired posts, and excluded or git-ignored files.
    pub unpublished: Option<bool>,
    /// For a folder: which files are posts, of md, rst, adoc, ipynb, html, txt and pdf. Default ["md"].
    pub formats: Option<Vec<String>>,
    /// Globs on slugs: only these posts are served.
    pub include: Option<Vec<String>>,
    /// Globs on slugs: these posts are not served.
    pub exclude: Vec<String>,
    /// Groups that may see it. Absent: everyone admitted.
    pub allow: Option<Vec<String>>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SiteKind {
    #[default]
    Auto,
    Pdc,
    LlmsTxt,
    Feed,
    Pages,
    Markdown,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Directory {
    pub url: Option<String>,
    /// Instead of `url`: a local file.
    pub path: Option<String>,
    /// Globs on member URLs.
    pub exclude: Vec<String>,
    /// Admit members on loopback or private addresses.
    pub allow_private: Option<bool>,
    /// Crawl members that have a feed or nothing. Default true.
    pub crawl: Option<bool>,
    /// Groups that may see its members. Absent: everyone admitted.
    pub allow: Option<Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["uri", "name"]))]
pub struct Resource {
    /// Under any scheme but pdc.
    pub uri: Option<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub mime_type: Option<String>,
    /// Its content.
    pub text: Option<String>,
    /// Instead of `text`: a file, read again when it changes.
    pub file: Option<String>,
    /// Instead of `text`: one of these at random for each read.
    pub one_of: Option<Vec<String>>,
    /// Groups that may see it. Absent: everyone admitted.
    pub allow: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl JsonSchema for OneOrMore {
    fn schema_name() -> Cow<'static, str> {
        "OneOrMore".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "array"], "items": { "type": "string" } })
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Secret {
    Literal(String),
    Elsewhere { env: Option<String>, file: Option<String> },
}

impl JsonSchema for Secret {
    fn schema_name() -> Cow<'static, str> {
        "Secret".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["string", "object"],
            "properties": {
                "env": { "type": "string", "description": "The environment variable that holds it." },
                "file": { "type": "string", "description": "The file that holds it." },
            },
            "additionalProperties": false,
        })
    }
}
