//! `[auth.oauth]`, validated.

use url::Url;

use super::mistake::Key;
use super::values::Values;
use super::{Secret, written};
use crate::location::{is_loopback, is_web};

#[derive(Debug, Clone, PartialEq)]
pub struct OAuth {
    /// As written. The issuer's own metadata may differ by a last `/`.
    pub issuer: String,
    /// Never empty.
    pub audience: Vec<String>,
    /// Each is safe inside a quoted header parameter.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub jwks_url: Option<Url>,
    pub client: Option<OAuthClient>,
}

/// The hub's own registration at the issuer, with which it signs browsers in.
#[derive(Debug, Clone, PartialEq)]
pub struct OAuthClient {
    pub id: String,
    pub secret: Option<Secret>,
}

impl OAuth {
    /// The `resource` that clients of the MCP endpoint at this URL should ask the issuer for.
    ///
    /// An issuer that puts the resource in `aud` must be given a listed URL, and clients take only one that the
    /// endpoint lies under. An issuer whose `aud` is a client id can be given the endpoint itself.
    pub fn resource<'a>(&'a self, endpoint: &'a str) -> &'a str {
        let holding = self.audience_urls().filter(|(_, url)| {
            let rest = endpoint.strip_prefix(url.as_str().trim_end_matches('/'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        });
        let nearest = holding.max_by_key(|(_, url)| url.as_str().len());
        nearest.or_else(|| self.audience_urls().next()).map_or(endpoint, |(written, _)| written)
    }

    fn audience_urls(&self) -> impl Iterator<Item = (&str, Url)> {
        self.audience.iter().filter_map(|text| Some((text.as_str(), Url::parse(text).ok().filter(is_web)?)))
    }
}

pub fn validate(written: written::OAuth, values: &mut Values<'_>) -> Option<OAuth> {
    let key = Key::of("auth.oauth");
    let secure_url = |values: &mut Values<'_>, name, text: String| {
        let url = values.url(&key.field(name), text)?;
        if url.scheme() == "https" || url.host().is_some_and(|host| is_loopback(&host)) {
            return Some(url);
        }
        values.refuse(&key.field(name), "keys fetched over plain HTTP could be anyone's", "use https://")
    };
    let issuer = values.required(&key.field("issuer"), written.issuer);
    let issuer = issuer.filter(|issuer| secure_url(values, "issuer", issuer.clone()).is_some());
    let jwks_url = written.jwks_url.and_then(|text| secure_url(values, "jwks_url", text));
    let audience = audience(values, &key.field("audience"), written.audience);
    let scopes = scopes(values, &key.field("scopes"), &written.scopes);
    let client = (written.client_id.is_some() || written.client_secret.is_some()).then(|| {
        let secret =
            written.client_secret.and_then(|secret| values.secret(&key.field("client_secret"), secret));
        let id = values.required(&key.field("client_id"), written.client_id)?;
        Some(OAuthClient { id: id.trim().to_owned(), secret })
    });
    let oauth = OAuth {
        issuer: issuer?.trim().to_owned(),
        audience: audience?,
        scopes,
        groups_claim: written.groups_claim.unwrap_or("groups".into()),
        jwks_url,
        client: client.flatten(),
    };
    warn_of_site_endpoints(values, &key.field("audience"), &oauth);
    Some(oauth)
}

fn audience(values: &mut Values<'_>, key: &Key, written: Option<written::OneOrMore>) -> Option<Vec<String>> {
    let texts = match written {
        Some(written::OneOrMore::One(text)) => vec![Some(text)],
        Some(written::OneOrMore::More(texts)) if !texts.is_empty() => texts.into_iter().map(Some).collect(),
        _ => vec![None],
    };
    texts.into_iter().map(|text| Some(values.required(key, text)?.trim().to_owned())).collect()
}

/// Issuers' manuals write several scopes in one string, so that is taken too.
fn scopes(values: &mut Values<'_>, key: &Key, written: &[String]) -> Vec<String> {
    let mut scopes: Vec<_> =
        written.iter().flat_map(|text| text.split_whitespace()).map(String::from).collect();
    // MCP says that a server should not advertise it.
    if scopes.extract_if(.., |scope| scope == "offline_access").count() > 0 {
        values.warn(
            key,
            "the scope `offline_access` is left out",
            "remove it: clients ask for it by themselves",
        );
    }
    for scope in &scopes {
        if !scope.chars().all(|c| c.is_ascii_graphic() && !matches!(c, '"' | '\\')) {
            let remedy = "a scope is ASCII, with no quote or backslash";
            values.mistakes.add(key, format!("{scope:?} cannot be a scope"), remedy);
        }
    }
    scopes
}

/// With only the merged endpoint listed, a site's own has no `resource` that its clients would take.
fn warn_of_site_endpoints(values: &mut Values<'_>, key: &Key, oauth: &OAuth) {
    let urls: Vec<_> = oauth.audience_urls().map(|(written, _)| written.trim_end_matches('/')).collect();
    if let [only] = urls[..]
        && let Some(hub) = only.strip_suffix("/mcp").filter(|hub| !hub.contains("/sites/"))
    {
        values.warn(
            key,
            "clients cannot sign in to a site's own endpoint, /sites/NAMESPACE/mcp, since `audience` lists only /mcp",
            format!("add \"{hub}\" to `audience`, which covers them all"),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_resource_is_the_nearest_listed_url_else_the_first_else_the_endpoint() {
        let site = "https://kb.example/sites/a/mcp";
        let cases: [(&[&str], &str); 7] = [
            (&["6e74172b", "api://kb"], site),
            (&["6e74172b", "https://kb.example", site], site),
            (&["https://kb.example/mcp", "https://kb.example/"], "https://kb.example/"),
            (&["https://kb.example/mcp", "https://KB.example:443"], "https://KB.example:443"),
            (&["6e74172b", "https://kb.example/mcp"], "https://kb.example/mcp"),
            (&["https://other.example", "https://kb.example/site"], "https://other.example"),
            (&["https://other.example", "https://kb.exam"], "https://other.example"),
        ];
        for (audience, expected) in cases {
            let oauth = OAuth {
                issuer: String::new(),
                audience: audience.iter().map(|&text| text.into()).collect(),
                scopes: Vec::new(),
                groups_claim: String::new(),
                jwks_url: None,
                client: None,
            };
            assert_eq!(oauth.resource(site), expected, "{audience:?}");
        }
    }
}
