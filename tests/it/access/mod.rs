//! Who gets in, what they see, how much they may ask, and what is recorded of it.

mod callers;
mod fences;
mod issuer;
mod oauth;
mod quotas;
mod records;
mod reloading;
mod revoking;
mod secrecy;
mod sign_in;
mod tls;

use reqwest::{RequestBuilder, Response};
use serde_json::json;

use crate::support::{Client, request};

/// In every text of a private site, and in no request.
const CANARY: &str = "zqxjkv";
const INSIDER: &str = "insider-0123456789abcdef0123456789";
const OUTSIDER: &str = "outsider-0123456789abcdef012345678";
const OPEN: &str = "[auth]\nanonymous = true\n";
const STAFF_ONLY: &str = "allow = [\"staff\"]\n";

fn client_entry(name: &str, token: &str, group: &str) -> String {
    format!("\n[[clients]]\nname = \"{name}\"\ntoken = \"{token}\"\ngroups = [\"{group}\"]\n")
}

fn clients() -> String {
    client_entry("insider", INSIDER, "staff") + &client_entry("outsider", OUTSIDER, "guests")
}

fn ping(client: &Client) -> RequestBuilder {
    client.post(&request("ping", json!({})))
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

/// Every value of a header, joined.
fn header(response: &Response, name: &str) -> String {
    let values = response.headers().get_all(name).iter().map(|value| value.to_str().unwrap());
    values.collect::<Vec<_>>().join(" | ")
}

async fn namespaces(client: &Client) -> Vec<String> {
    let sites = client.ask("list_sites", json!({})).await;
    crate::support::field(&sites["sites"], "namespace").into_iter().map(Into::into).collect()
}
