//! Signs a browser in at the issuer: OpenID Connect's code flow, with PKCE, state and nonce.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::issuer::{Issuer, Metadata};
use super::oauth::{TokenError, Verifier};
use super::policy::Policy;
use super::seal::{Sealable, random_text};
use super::{Caller, claims};
use crate::config::OAuthClient;
use crate::digest::sha256;
use crate::text::one_line;

const OWN_SCOPES: [&str; 2] = ["openid", "profile"];

/// Why a sign-in at the issuer did not end in a session.
#[derive(Debug)]
pub enum SignInError {
    /// There is no `client_id`.
    NotOffered,
    /// This browser did not start it, took too long, or has started another since.
    NotStartedHere,
    /// The issuer turned the person away, in these words.
    Refused(String),
    /// The issuer cannot be reached or does not work as it should. The details are for the log.
    Failed(String),
}

impl From<String> for SignInError {
    fn from(problem: String) -> Self {
        Self::Failed(problem)
    }
}

/// What a browser keeps while it is at the issuer.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    state: String,
    nonce: String,
    code_verifier: String,
    redirect_uri: String,
    /// The page to come back to.
    pub next: String,
}

impl Sealable for Attempt {
    const PURPOSE: &str = "sign-in";
}

impl Attempt {
    pub fn new(redirect_uri: String, next: String) -> Option<Self> {
        Some(Self {
            state: random_text()?,
            nonce: random_text()?,
            code_verifier: random_text()?,
            redirect_uri,
            next,
        })
    }
}

/// The hub as the issuer's client.
pub struct CodeFlow<'a> {
    client: &'a OAuthClient,
    scopes: &'a [String],
    verifier: &'a Verifier,
    metadata: Arc<Metadata>,
}

impl<'a> CodeFlow<'a> {
    pub async fn of(policy: &'a Policy) -> Result<Self, SignInError> {
        let (Some(oauth), Some(verifier)) = (&policy.config.auth.oauth, &policy.oauth) else {
            return Err(SignInError::NotOffered);
        };
        let client = oauth.client.as_ref().ok_or(SignInError::NotOffered)?;
        let metadata = verifier.metadata.held_or_latest().await;
        let metadata = metadata.ok_or_else(|| "its metadata is out of reach".to_owned())?;
        Ok(Self { client, scopes: &oauth.scopes, verifier, metadata })
    }

    pub fn authorization_url(&self, attempt: &Attempt) -> Result<Url, SignInError> {
        let more_scopes = self.scopes.iter().map(String::as_str).filter(|scope| !OWN_SCOPES.contains(scope));
        let scopes: Vec<_> = OWN_SCOPES.into_iter().chain(more_scopes).collect();
        let mut url = self.metadata.endpoint("authorization_endpoint")?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.client.id),
            ("redirect_uri", &attempt.redirect_uri),
            ("scope", &scopes.join(" ")),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(sha256(attempt.code_verifier.as_bytes()))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    /// Who has come back from the issuer with this query string.
    pub async fn finish(&self, attempt: &Attempt, query: &str) -> Result<Caller, SignInError> {
        let code = self.code_in(query, attempt)?;
        let tokens = redeem(&self.verifier.issuer, &self.metadata, self.client, attempt, &code).await?;
        let Some(id_token) = tokens["id_token"].as_str() else {
            let problem = error_in(|field| tokens[field].as_str()).unwrap_or("no id_token".into());
            return Err(format!("its token endpoint answered: {problem}").into());
        };
        let mut claims = self.verifier.id_claims(id_token, &self.client.id).await.map_err(unusable)?;
        if claims["nonce"] != attempt.nonce {
            return Err(unusable(TokenError::Invalid("the token is for another sign-in")));
        }
        if let Some(access_token) = tokens["access_token"].as_str() {
            self.complete(&mut claims, access_token).await;
        }
        self.verifier.caller(&claims).map_err(unusable)
    }

    fn code_in(&self, query: &str, attempt: &Attempt) -> Result<String, SignInError> {
        let answer: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
        let field = |name: &str| answer.get(name).map(|value| &**value);
        if field("state") != Some(&attempt.state) {
            return Err(SignInError::NotStartedHere);
        }
        // RFC 9207. Not even the error of another issuer may be shown.
        let must_name_itself = self.metadata.affirms("authorization_response_iss_parameter_supported");
        if field("iss").map_or(must_name_itself, |issuer| issuer != self.metadata.issuer()) {
            return Err("the answer's `iss` is not this issuer".to_owned().into());
        }
        match error_in(field) {
            Some(error) => Err(SignInError::Refused(error)),
            None => Ok(field("code").ok_or_else(|| "the answer has no code".to_owned())?.to_owned()),
        }
    }

    /// Issuers differ in where they put groups and names: in the ID token, the access token, or at userinfo.
    async fn complete(&self, claims: &mut Value, access_token: &str) {
        let lacks =
            |claims: &Value| !self.verifier.groups.has_claim(claims) || claims::name(claims).is_none();
        if lacks(claims)
            && let Ok(more) = self.verifier.access_claims(access_token.as_bytes()).await
        {
            add_claims(claims, more);
        }
        if lacks(claims)
            && let Ok(url) = self.metadata.endpoint("userinfo_endpoint")
        {
            match self.verifier.issuer.fetch_userinfo(&url, access_token).await {
                Ok(more) => add_claims(claims, more),
                Err(problem) => {
                    tracing::warn!("the ID token lacks groups or a name, and {url} failed: {problem}")
                }
            }
        }
    }
}

/// The token endpoint's answer to a code, which may be an OAuth error.
pub async fn redeem(
    issuer: &Issuer,
    metadata: &Metadata,
    client: &OAuthClient,
    attempt: &Attempt,
    code: &str,
) -> Result<Value, String> {
    let mut fields = vec![
        ("grant_type", "authorization_code"),
        ("code", code),
        ("redirect_uri", &attempt.redirect_uri),
        ("code_verifier", &attempt.code_verifier),
    ];
    let offers = |method| metadata.lists("token_endpoint_auth_methods_supported", method);
    let mut basic = None;
    match client.secret.as_ref().map(|secret| secret.expose()) {
        None => fields.push(("client_id", &client.id)),
        Some(secret) if offers("client_secret_post") && !offers("client_secret_basic") => {
            fields.extend([("client_id", client.id.as_str()), ("client_secret", secret)]);
        }
        Some(secret) => {
            basic = Some(
                [&client.id, secret].map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect()),
            );
        }
    }
    let url = metadata.endpoint("token_endpoint")?;
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    issuer.post(&url, form, basic).await.map_err(|problem| format!("{url}: {problem}"))
}

/// An OAuth error's code and description, if these fields hold one.
pub fn error_in<'a>(field: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
    let description = field("error_description").map(|text| format!(" ({text})")).unwrap_or_default();
    Some(one_line(&format!("{}{description}", field("error")?), 300))
}

/// Adds what `more` says of the same person, and changes nothing that is known.
fn add_claims(claims: &mut Value, more: Value) {
    let is_same_person = more["sub"] == claims["sub"];
    if let (true, Value::Object(known), Value::Object(more)) = (is_same_person, claims, more) {
        for (name, value) in more {
            known.entry(name).or_insert(value);
        }
    }
}

fn unusable(error: TokenError) -> SignInError {
    let reason = match error {
        TokenError::Invalid(reason) => reason,
        TokenError::Expired => "it has expired, so one of the two clocks is wrong",
        TokenError::IssuerUnreachable => "the keys are out of reach",
    };
    format!("its ID token cannot be used: {reason}").into()
}
