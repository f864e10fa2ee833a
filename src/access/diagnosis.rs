//! What `check` finds out about the OAuth issuer.

use serde::Serialize;

use super::cached::Published;
use super::code_flow::{self, Attempt};
use super::issuer::{Issuer, Metadata};
use super::keys::KeySet;
use crate::config::{Config, OAuth, OAuthClient};

/// The state of the issuer in `[auth.oauth]`.
#[derive(Default, Serialize)]
pub struct Diagnosis {
    /// As it names itself, if it answered.
    pub issuer: String,
    /// How many of its keys can verify a token.
    pub keys: usize,
    /// What the issuer must allow for `client_id`.
    pub redirect_uri: Option<String>,
    /// What keeps everyone from signing in.
    pub errors: Vec<String>,
    /// What keeps some clients from it.
    pub warnings: Vec<String>,
}

impl Diagnosis {
    pub async fn of(config: &Config, oauth: &OAuth, redirect_uri: String) -> Self {
        let issuer = Issuer::new(oauth, config.ca_roots.clone());
        let (metadata, keys) = tokio::join!(issuer.fetch_metadata(), KeySet::fetch(&issuer));
        let mut found = Self {
            issuer: metadata.as_ref().map_or(oauth.issuer.as_str(), Metadata::issuer).to_owned(),
            keys: keys.as_ref().map_or(0, KeySet::count),
            redirect_uri: oauth.client.as_ref().map(|_| redirect_uri.clone()),
            ..Self::default()
        };
        if let Err(problem) = &metadata {
            let problem = format!(
                "its metadata cannot be used: {problem}. The issuer must be reachable from here, and \
                `issuer` exactly the `iss` of its tokens, with the same scheme and no `/.well-known`"
            );
            // With `jwks_url`, tokens can be checked without it.
            let is_needed = oauth.jwks_url.is_none() || oauth.client.is_some();
            if is_needed { &mut found.errors } else { &mut found.warnings }.push(problem);
        }
        found.errors.extend(match keys {
            Ok(keys) if keys.count() == 0 => Some(
                "it publishes no public key for signatures; have it sign tokens with RS256 or ES256".into(),
            ),
            Err(problem) if metadata.is_ok() || oauth.jwks_url.is_some() => {
                Some(format!("its keys cannot be fetched: {problem}"))
            }
            _ => None,
        });
        if let Ok(metadata) = &metadata {
            found.warnings.extend(warnings(metadata, oauth));
            if let Some(client) = &oauth.client {
                found.errors.extend(try_client(&issuer, metadata, client, redirect_uri).await.err());
            }
        }
        found
    }
}

fn warnings(metadata: &Metadata, oauth: &OAuth) -> impl Iterator<Item = String> {
    let registers_clients = metadata.endpoint("registration_endpoint").is_ok()
        || metadata.affirms("client_id_metadata_document_supported");
    let warnings = [
        (
            !metadata.lists("code_challenge_methods_supported", "S256"),
            "its metadata does not list PKCE with S256, and an MCP client that is strict about that will not sign in",
        ),
        (
            !registers_clients,
            "it lets no client register itself, so each assistant must be given a client id",
        ),
        (
            oauth.client.is_none(),
            "there is no `client_id`, so people cannot sign in to the hub's pages with it",
        ),
    ];
    warnings.into_iter().filter(|&(applies, _)| applies).map(|(_, warning)| warning.to_owned())
}

/// Sends a code that was never issued. A client that the issuer knows is refused only for the code.
async fn try_client(
    issuer: &Issuer,
    metadata: &Metadata,
    client: &OAuthClient,
    redirect_uri: String,
) -> Result<(), String> {
    metadata.endpoint("authorization_endpoint")?;
    let attempt = Attempt::new(redirect_uri, String::new()).ok_or("the system gives no random numbers")?;
    let answer = code_flow::redeem(issuer, metadata, client, &attempt, "pdc-gateway-check").await?;
    if matches!(answer["error"].as_str(), Some("invalid_client" | "unauthorized_client")) {
        let error = code_flow::error_in(|field| answer[field].as_str()).unwrap_or_default();
        return Err(format!("it refuses `client_id` or `client_secret`: {error}"));
    }
    Ok(())
}
