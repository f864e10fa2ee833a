//! Checks an OAuth issuer's access tokens and ID tokens, which are JWTs.

use std::sync::Arc;

use jiff::Timestamp;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation};
use serde_json::Value;

use super::Caller;
use super::cached::{Cached, Published};
use super::claims::{self, GroupReader};
use super::issuer::{Issuer, Metadata};
use super::keys::KeySet;
use crate::config::{Config, OAuth};

const NOT_SIGNED: &str = "the token is not signed by the issuer";

/// Why a token was not accepted.
pub enum TokenError {
    Invalid(&'static str),
    /// Genuine but for its age, so not a guess.
    Expired,
    IssuerUnreachable,
}

/// Checks tokens against one issuer's keys, and turns their claims into a caller.
pub struct Verifier {
    pub issuer: Arc<Issuer>,
    pub metadata: Arc<Cached<Metadata>>,
    pub groups: GroupReader,
    keys: Arc<Cached<KeySet>>,
    /// For access tokens.
    validation: Validation,
}

impl Published for Metadata {
    const NAME: &str = "metadata";

    async fn fetch(issuer: &Issuer) -> Result<Self, String> {
        issuer.fetch_metadata().await
    }
}

impl Verifier {
    pub fn new(config: &Config, oauth: &OAuth, running: Option<&Self>) -> Self {
        let issuer = Arc::new(Issuer::new(oauth, config.ca_roots.clone()));
        let mut validation = Validation::default();
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.set_issuer(&with_and_without_slash(&oauth.issuer));
        let audiences = oauth.audience.iter().flat_map(|audience| with_and_without_slash(audience));
        validation.set_audience(&audiences.collect::<Vec<_>>());
        validation.validate_nbf = true;
        let (issuer, metadata, keys) = match running.filter(|running| running.issuer.is_same(&issuer)) {
            Some(kept) => (kept.issuer.clone(), kept.metadata.clone(), kept.keys.clone()),
            None => (issuer.clone(), Cached::new(issuer.clone()), Cached::new(issuer)),
        };
        let groups = GroupReader::new(oauth.groups_claim.clone(), config.allowed_groups());
        Self { issuer, metadata, groups, keys, validation }
    }

    pub async fn refresh_if_old(&self) {
        tokio::join!(self.keys.refresh_if_old(), self.metadata.refresh_if_old());
    }

    pub async fn verify(&self, access_token: &[u8]) -> Result<Caller, TokenError> {
        self.caller(&self.access_claims(access_token).await?)
    }

    pub async fn access_claims(&self, access_token: &[u8]) -> Result<Value, TokenError> {
        self.claims(access_token, &self.validation).await
    }

    /// The claims of an OpenID Connect ID token for this client. Its nonce is not checked here.
    pub async fn id_claims(&self, id_token: &str, client_id: &str) -> Result<Value, TokenError> {
        let mut validation = self.validation.clone();
        validation.set_audience(&[client_id]);
        let claims = self.claims(id_token.as_bytes(), &validation).await?;
        match claims.get("azp") {
            Some(party) if party != client_id => Err(TokenError::Invalid("the token is for another client")),
            _ => Ok(claims),
        }
    }

    async fn claims(&self, token: &[u8], validation: &Validation) -> Result<Value, TokenError> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| TokenError::Invalid("the token is not known, nor a signed JWT"))?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(TokenError::Invalid("the token must be signed with a public-key algorithm"));
        }
        if let Some(held) = self.keys.held() {
            match signed_by(&held, token, &header, validation) {
                Some(outcome) => return outcome,
                None if header.kid.as_ref().is_some_and(|id| held.has(id)) => {
                    return Err(TokenError::Invalid(NOT_SIGNED));
                }
                None => {}
            }
        }
        let latest = self.keys.latest().await.ok_or(TokenError::IssuerUnreachable)?;
        signed_by(&latest, token, &header, validation).unwrap_or(Err(TokenError::Invalid(NOT_SIGNED)))
    }

    pub fn caller(&self, claims: &Value) -> Result<Caller, TokenError> {
        // The library's minute of leeway suits `nbf`, but a stream checked again at `expires` must end then.
        let expires = claims["exp"].as_f64().and_then(|second| Timestamp::from_second(second as i64).ok());
        if expires.is_some_and(|expires| expires <= Timestamp::now()) {
            return Err(TokenError::Expired);
        }
        let subject = claims::subject(claims).ok_or(TokenError::Invalid("the token has no subject"))?;
        Ok(Caller { expires, ..Caller::member(subject, claims::name(claims), self.groups.read(claims)) })
    }
}

/// `None` if none of these keys signed it.
fn signed_by(
    keys: &KeySet,
    token: &[u8],
    header: &Header,
    validation: &Validation,
) -> Option<Result<Value, TokenError>> {
    let validation = Validation { algorithms: vec![header.alg], ..validation.clone() };
    keys.fitting(header).find_map(|key| {
        let reason = match jsonwebtoken::decode(token, key, &validation).map_err(|error| error.into_kind()) {
            Ok(verified) => return Some(Ok(verified.claims)),
            Err(ErrorKind::ExpiredSignature) => return Some(Err(TokenError::Expired)),
            Err(ErrorKind::ImmatureSignature) => "the token is not valid yet",
            Err(ErrorKind::InvalidIssuer) => "the token is from another issuer",
            Err(ErrorKind::InvalidAudience) => "the token is for another audience",
            Err(ErrorKind::MissingRequiredClaim(_)) => "the token must have iss, aud and exp",
            Err(ErrorKind::InvalidClaimFormat(_) | ErrorKind::Json(_)) => "the token has malformed claims",
            Err(_) => return None,
        };
        Some(Err(TokenError::Invalid(reason)))
    })
}

/// Issuers, clients and people disagree on whether such a URL ends in `/`.
fn with_and_without_slash(url: &str) -> [String; 2] {
    let bare = url.trim_end_matches('/');
    [bare.to_owned(), format!("{bare}/")]
}
