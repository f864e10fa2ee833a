//! A browser's session. It lives in its cookie, and is judged anew by the config at each request.

use std::time::Duration;

use jiff::Timestamp;
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use serde::{Deserialize, Serialize};

use super::policy::Policy;
use super::seal::{Sealable, Sealed};
use super::{Audience, Caller, Identity};
use crate::config::OAuth;
use crate::digest::{hex, sha256};

/// A working day. It is also how long someone whom the issuer has removed can go on reading.
const LIFETIME: Duration = Duration::from_secs(8 * 3600);
const ENDED_SESSIONS: u64 = 100_000;

#[derive(Serialize, Deserialize)]
struct Session {
    id: u64,
    holder: Holder,
}

impl Sealable for Session {
    const PURPOSE: &str = "session";
}

/// Whom a session is for.
#[derive(Serialize, Deserialize)]
pub enum Holder {
    /// Known by their token, so that removing the client or replacing its token ends the session.
    Client { token_sha256: [u8; 32] },
    /// `vouched_by` stands for the OAuth settings that let them in.
    Member { subject: String, name: Option<String>, groups: Vec<String>, vouched_by: String },
}

impl Holder {
    /// `None` unless it was the issuer that vouched for `caller`.
    pub fn member(caller: &Caller, policy: &Policy) -> Option<Self> {
        let (Identity::Subject(subject), Audience::Groups(groups)) = (&caller.identity, &caller.audience)
        else {
            return None;
        };
        // People can be in hundreds of groups, and a cookie has room for 4 KB.
        let allowed = &policy.oauth.as_ref()?.groups.allowed;
        Some(Self::Member {
            subject: subject.to_string(),
            name: caller.name.as_deref().map(Into::into),
            groups: groups.iter().filter(|group| allowed.contains(*group)).cloned().collect(),
            vouched_by: settings_digest(policy.config.auth.oauth.as_ref()?),
        })
    }
}

/// Starts, reads and ends sessions.
pub struct Sessions {
    /// The ids of those that were signed out of here, so that a copy of the cookie is of no use.
    ended: Cache<u64, ()>,
}

impl Default for Sessions {
    fn default() -> Self {
        // The default policy would turn new entries away once it is full.
        let ended = Cache::builder().eviction_policy(EvictionPolicy::lru()).max_capacity(ENDED_SESSIONS);
        Self { ended: ended.time_to_live(LIFETIME).build() }
    }
}

impl Sessions {
    /// It ends no later than `until`.
    pub async fn start(&self, policy: &Policy, holder: Holder, until: Option<Timestamp>) -> Option<Sealed> {
        let expires = (Timestamp::now() + LIFETIME).min(until.unwrap_or(Timestamp::MAX));
        policy.sealer.seal(&Session { id: fastrand::u64(..), holder }, expires).await
    }

    pub async fn caller(&self, policy: &Policy, cookie: &str) -> Option<Caller> {
        let session = self.open(policy, cookie).await?;
        let caller = match session.holder {
            Holder::Client { token_sha256 } => policy.clients.with_token_sha256(token_sha256)?,
            Holder::Member { subject, name, groups, vouched_by } => {
                policy.config.auth.oauth.as_ref().filter(|oauth| settings_digest(oauth) == vouched_by)?;
                Caller::member(&subject, name, groups)
            }
        };
        Some(Caller { has_session: true, ..caller })
    }

    pub async fn end(&self, policy: &Policy, cookie: &str) {
        if let Some(session) = self.open(policy, cookie).await {
            self.ended.insert(session.id, ()).await;
        }
    }

    async fn open(&self, policy: &Policy, cookie: &str) -> Option<Session> {
        if !policy.config.has_credentials() {
            return None;
        }
        policy.sealer.open::<Session>(cookie).await.filter(|session| !self.ended.contains_key(&session.id))
    }
}

/// Changes with whatever decides who is admitted, and in which groups.
fn settings_digest(oauth: &OAuth) -> String {
    let OAuth { issuer, audience, groups_claim, jwks_url, client, scopes: _ } = oauth;
    let client_id = client.as_ref().map(|client| &client.id);
    let settings = serde_json::json!([issuer, audience, groups_claim, jwks_url, client_id]);
    hex(&sha256(settings.to_string().as_bytes())[..16])
}
