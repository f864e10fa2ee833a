//! The ways in which a browser comes by a session, and gives it up.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use url::Url;

use super::code_flow::{Attempt, CodeFlow};
use super::policy::Policy;
use super::session::Holder;
use super::{Caller, Denied, Gate, Sealed, SignInError};
use crate::config::Config;
use crate::digest::sha256;

/// How long a person may spend at the issuer.
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(15 * 60);
/// Browsers drop a cookie of over 4,096 bytes, name included, without a word.
const COOKIE_BYTES: usize = 4_000;

impl Gate {
    /// Who holds a token that was typed into the form.
    pub async fn token_holder(
        &self,
        config: &Arc<Config>,
        address: IpAddr,
        token: &str,
    ) -> Result<Caller, Denied> {
        self.holder_of(token.as_bytes(), &self.policy(config), address).await
    }

    /// A session for the `caller` who holds `token`. It lasts no longer than the token.
    pub async fn start_session(
        &self,
        config: &Arc<Config>,
        caller: &Caller,
        token: &str,
    ) -> Result<Sealed, SignInError> {
        let policy = self.policy(config);
        let client = || Holder::Client { token_sha256: sha256(token.as_bytes()) };
        self.session_cookie(&policy, Holder::member(caller, &policy).unwrap_or_else(client), caller.expires)
            .await
    }

    /// Where to send a browser, and the cookie that it must come back with.
    pub async fn leave_for_issuer(
        &self,
        config: &Arc<Config>,
        redirect_uri: String,
        next: String,
    ) -> Result<(Url, Sealed), SignInError> {
        let policy = self.policy(config);
        let attempt = Attempt::new(redirect_uri, next).ok_or_else(no_randomness)?;
        let url = CodeFlow::of(&policy).await?.authorization_url(&attempt)?;
        let cookie = policy.sealer.seal(&attempt, Timestamp::now() + ATTEMPT_LIFETIME).await;
        Ok((url, cookie.ok_or_else(no_randomness)?))
    }

    /// The page that the browser with this cookie set out from, and its session if the issuer's answer earns one.
    pub async fn return_from_issuer(
        &self,
        config: &Arc<Config>,
        cookie: Option<&str>,
        query: &str,
    ) -> (String, Result<(Caller, Sealed), SignInError>) {
        let policy = self.policy(config);
        let Some(attempt) = policy.sealer.open::<Attempt>(cookie.unwrap_or_default()).await else {
            return (String::new(), Err(SignInError::NotStartedHere));
        };
        let signed_in = async {
            let caller = CodeFlow::of(&policy).await?.finish(&attempt, query).await?;
            let holder = Holder::member(&caller, &policy).ok_or(SignInError::NotOffered)?;
            // An ID token expires within minutes, and says nothing of how long a session should last.
            Ok((caller, self.session_cookie(&policy, holder, None).await?))
        };
        let outcome = signed_in.await;
        (attempt.next, outcome)
    }

    pub async fn session_holder(&self, config: &Arc<Config>, cookie: &str) -> Option<Caller> {
        self.sessions.caller(&self.policy(config), cookie).await
    }

    pub async fn end_session(&self, config: &Arc<Config>, cookie: &str) {
        self.sessions.end(&self.policy(config), cookie).await;
    }

    async fn session_cookie(
        &self,
        policy: &Policy,
        holder: Holder,
        until: Option<Timestamp>,
    ) -> Result<Sealed, SignInError> {
        let cookie = self.sessions.start(policy, holder, until).await.ok_or_else(no_randomness)?;
        if cookie.text.len() > COOKIE_BYTES {
            return Err("the member is in more of the groups in `allow` than a cookie can hold"
                .to_owned()
                .into());
        }
        Ok(cookie)
    }
}

fn no_randomness() -> SignInError {
    "the system gives no random numbers".to_owned().into()
}
