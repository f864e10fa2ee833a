//! How to point each assistant at an endpoint, in that assistant's own format.

use std::collections::BTreeMap;

use serde::Serialize;

use super::links::Links;
use super::request::PageRequest;
use crate::config::Config;
use crate::location::is_loopback;
use crate::site::Namespace;

const AUTHORIZATION: &str = "Bearer YOUR_TOKEN";

/// What the panel on connecting an assistant shows.
pub struct Connect {
    pub endpoint: String,
    pub is_member: bool,
    pub needs_token: bool,
    pub has_oauth: bool,
    /// Assistants that run in their makers' clouds cannot reach it.
    pub is_local: bool,
    /// What clients will call the server.
    name: Namespace,
}

#[derive(Serialize)]
struct ServerSettings<'a> {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    transport: Option<&'a str>,
    url: &'a str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<&'a str, &'a str>,
}

impl Connect {
    /// To the whole hub, or to one site's own endpoint.
    pub fn new(config: &Config, request: &PageRequest<'_>, links: &Links, site: Option<&Namespace>) -> Self {
        let hub = || Namespace::cleaned(&config.name, Namespace::MAX_LEN);
        Self {
            endpoint: links.endpoint(site),
            is_member: request.member.is_some(),
            needs_token: request.member.as_ref().is_some_and(|member| !member.is_from_issuer),
            has_oauth: config.auth.oauth.is_some(),
            is_local: request.base_url.host().is_some_and(|host| is_loopback(&host)),
            name: site.cloned().unwrap_or_else(hub),
        }
    }

    pub fn claude_code(&self) -> String {
        let mut command =
            format!("claude mcp add --transport http {} {}", self.name, shell_word(&self.endpoint));
        if self.needs_token {
            command += &format!(" --header \"Authorization: {AUTHORIZATION}\"");
        }
        command
    }

    pub fn cursor(&self) -> String {
        self.settings("mcpServers", None)
    }

    pub fn vs_code(&self) -> String {
        self.settings("servers", Some("http"))
    }

    pub fn qoder(&self) -> String {
        self.settings("mcpServers", Some("http"))
    }

    fn settings(&self, key: &str, transport: Option<&str>) -> String {
        let headers = self.needs_token.then_some(("Authorization", AUTHORIZATION)).into_iter().collect();
        let servers = BTreeMap::from([(
            self.name.as_str(),
            ServerSettings { transport, url: &self.endpoint, headers },
        )]);
        serde_json::to_string_pretty(&BTreeMap::from([(key, servers)])).unwrap_or_default()
    }
}

/// The address may come from a `Host` header, and is about to be pasted into a terminal.
fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:%".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_takes_an_address_as_one_word() {
        assert_eq!(shell_word("https://hub.example/a-b/mcp"), "https://hub.example/a-b/mcp");
        assert_eq!(shell_word("http://[::1]:80/mcp"), "'http://[::1]:80/mcp'");
        assert_eq!(shell_word("http://a'$(b)/mcp"), r"'http://a'\''$(b)/mcp'");
    }
}
