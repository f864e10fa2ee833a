//! Checks OAuth access tokens, which are JWTs.

use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation};
use serde_json::Value;

use super::caller::Identity;
use super::issuer::Issuer;
use super::keys::{KeySet, Keys};
use super::{Audience, Caller};
use crate::config::OAuth;

const NOT_SIGNED: &str = "the token is not signed by the issuer";

/// Why an OAuth access token was not accepted.
pub enum TokenError {
    Invalid(&'static str),
    /// Genuine but for its age, so not a guess.
    Expired,
    IssuerUnreachable,
}

/// Checks OAuth access tokens against one issuer's keys, and turns their claims into a caller.
pub struct Verifier {
    pub keys: Arc<Keys>,
    validation: Validation,
    groups_claim: String,
}

impl Verifier {
    pub fn new(oauth: &OAuth, roots: Option<Bytes>, running: Option<&Self>) -> Self {
        let issuer = Issuer::new(oauth, roots);
        let mut validation = Validation::default();
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.set_issuer(&with_and_without_slash(&oauth.issuer));
        validation.set_audience(&with_and_without_slash(&oauth.audience));
        validation.validate_nbf = true;
        let kept = running.map(|running| running.keys.clone()).filter(|keys| keys.issuer.is_same(&issuer));
        Self {
            keys: kept.unwrap_or_else(|| Keys::new(issuer).into()),
            validation,
            groups_claim: oauth.groups_claim.clone(),
        }
    }

    pub async fn verify(&self, token: &[u8]) -> Result<Caller, TokenError> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| TokenError::Invalid("the token is not known, nor a signed JWT"))?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(TokenError::Invalid("the token must be signed with a public-key algorithm"));
        }
        if let Some(held) = self.keys.held() {
            match self.signed_by(&held, token, &header) {
                Some(outcome) => return outcome,
                None if header.kid.as_ref().is_some_and(|id| held.has(id)) => {
                    return Err(TokenError::Invalid(NOT_SIGNED));
                }
                None => {}
            }
        }
        let latest = self.keys.latest().await.ok_or(TokenError::IssuerUnreachable)?;
        self.signed_by(&latest, token, &header).unwrap_or(Err(TokenError::Invalid(NOT_SIGNED)))
    }

    /// `None` if none of these keys signed it.
    fn signed_by(&self, keys: &KeySet, token: &[u8], header: &Header) -> Option<Result<Caller, TokenError>> {
        let validation = Validation { algorithms: vec![header.alg], ..self.validation.clone() };
        keys.fitting(header).find_map(|key| {
            let reason =
                match jsonwebtoken::decode(token, key, &validation).map_err(|error| error.into_kind()) {
                    Ok(verified) => return Some(self.caller(&verified.claims)),
                    Err(ErrorKind::ExpiredSignature) => return Some(Err(TokenError::Expired)),
                    Err(ErrorKind::ImmatureSignature) => "the token is not valid yet",
                    Err(ErrorKind::InvalidIssuer) => "the token is from another issuer",
                    Err(ErrorKind::InvalidAudience) => "the token is for another audience",
                    Err(ErrorKind::MissingRequiredClaim(_)) => "the token must have iss, aud and exp",
                    Err(ErrorKind::InvalidClaimFormat(_) | ErrorKind::Json(_)) => {
                        "the token has malformed claims"
                    }
                    Err(_) => return None,
                };
            Some(Err(TokenError::Invalid(reason)))
        })
    }

    fn caller(&self, claims: &Value) -> Result<Caller, TokenError> {
        // The library's minute of leeway suits `nbf`, but a stream checked again at `expires` must end then.
        let expires = claims["exp"].as_f64().and_then(|second| Timestamp::from_second(second as i64).ok());
        if expires.is_some_and(|expires| expires <= Timestamp::now()) {
            return Err(TokenError::Expired);
        }
        let named = |claim: &str| claims[claim].as_str().filter(|name| !name.is_empty());
        let subject =
            named("sub").or(named("client_id")).ok_or(TokenError::Invalid("the token has no subject"))?;
        Ok(Caller {
            audience: Audience::Groups(groups(claims, &self.groups_claim).into()),
            expires,
            identity: Identity::Subject(subject.into()),
            quota: None,
        })
    }
}

/// Issuers, clients and people disagree on whether such a URL ends in `/`.
fn with_and_without_slash(url: &str) -> [String; 2] {
    let bare = url.trim().trim_end_matches('/');
    [bare.to_owned(), format!("{bare}/")]
}

fn groups(claims: &Value, name: &str) -> Vec<String> {
    let nested = || name.split('.').fold(claims, |value, field| &value[field]);
    match claims.get(name).unwrap_or_else(nested) {
        Value::Array(groups) => groups.iter().filter_map(Value::as_str).map(Into::into).collect(),
        // Only scopes are split: the group "former admins" must not pass for "admins".
        Value::String(scopes) if matches!(name, "scope" | "scp") => {
            scopes.split_whitespace().map(Into::into).collect()
        }
        Value::String(group) => vec![group.clone()],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn groups_are_read_in_the_shapes_that_issuers_use() {
        let claims = json!({
            "groups": ["a", 1, "b"], "role": "former admins", "scope": "read  write",
            "realm_access": {"roles": ["c"]}, "https://id.example/groups": ["d"],
        });
        assert_eq!(groups(&claims, "groups"), ["a", "b"]);
        assert_eq!(groups(&claims, "role"), ["former admins"]);
        assert_eq!(groups(&claims, "scope"), ["read", "write"]);
        assert_eq!(groups(&claims, "realm_access.roles"), ["c"]);
        assert_eq!(groups(&claims, "https://id.example/groups"), ["d"]);
        assert!(groups(&claims, "role.absent").is_empty());
    }
}
