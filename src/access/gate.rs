//! Admits callers and charges their requests.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use arc_swap::ArcSwap;
use hyper::HeaderMap;
use tokio::time::{sleep, timeout};

use super::caller::Identity;
use super::issuer::Metadata;
use super::limiter::Limiter;
use super::oauth::TokenError;
use super::policy::Policy;
use super::session::Sessions;
use super::{Caller, Credentials, Denied, OverQuota, address, credentials};
use crate::config::{Config, Quota};

const FAILURES: Quota =
    Quota { per_minute: NonZeroU32::new(30).unwrap(), burst: NonZeroU32::new(30).unwrap() };
/// With `jwks_url`, clients may reach an issuer that the gateway cannot. The fetch goes on meanwhile.
const WAIT_FOR_ISSUER_NAME: Duration = Duration::from_secs(2);
const SWEEP_EVERY: Duration = Duration::from_secs(10);
const CHECK_REDIS_EVERY: Duration = Duration::from_secs(1);

/// Tells who a caller is and counts their requests against a quota. It outlives reloads, so that a reload
/// refills no quota.
pub struct Gate {
    /// Every request reads it and only a reload replaces it, so it is swapped whole, with no lock.
    policy: ArcSwap<Policy>,
    /// Counts wrong credentials, by address.
    failures: Limiter,
    pub(super) sessions: Sessions,
    warned_of_proxy: AtomicBool,
}

impl Gate {
    pub fn new(config: &Arc<Config>) -> Self {
        Self {
            policy: ArcSwap::from_pointee(Policy::new(config, None)),
            failures: Limiter::new(FAILURES),
            sessions: Sessions::default(),
            warned_of_proxy: AtomicBool::new(false),
        }
    }

    pub fn reconfigure(&self, config: &Arc<Config>) {
        self.policy.rcu(|running| Policy::new(config, Some(running)));
    }

    /// Forgets idle callers, refreshes the issuer's keys and reconnects to Redis. Never returns.
    pub async fn maintain(&self) {
        let sweep = async {
            loop {
                sleep(SWEEP_EVERY).await;
                let policy = self.policy.load_full();
                self.failures.forget_idle();
                policy.limiters.values().for_each(|limiter| limiter.forget_idle());
                if let Some(oauth) = &policy.oauth {
                    oauth.refresh_if_old().await;
                }
            }
        };
        let reconnect = async {
            loop {
                if let Some(shared) = &self.policy.load_full().shared {
                    shared.keep_connected().await;
                }
                sleep(CHECK_REDIS_EVERY).await;
            }
        };
        tokio::join!(sweep, reconnect);
    }

    #[cfg(test)]
    pub(super) fn config(&self) -> Arc<Config> {
        self.policy.load().config.clone()
    }

    pub(super) fn policy(&self, config: &Arc<Config>) -> Arc<Policy> {
        let policy = self.policy.load_full();
        // They differ only for the instant of a reload.
        if Arc::ptr_eq(&policy.config, config) { policy } else { Policy::new(config, Some(&policy)).into() }
    }

    /// Who the caller is under `config`. A token decides if there is one, then a session, then a certificate, then
    /// the address.
    pub async fn identify(&self, config: &Arc<Config>, shown: &Credentials<'_>) -> Result<Caller, Denied> {
        let policy = self.policy(config);
        let address = self.address(&policy, shown);
        let token = credentials::token(shown.headers, shown.accepts_basic);
        if let Some(token) = token.map_err(|reason| self.count_failure(&policy, address, reason))? {
            return self.holder_of(&token, &policy, address).await;
        }
        // A session that has ended is no wrong credential: browsers go on sending its cookie.
        if let Some(cookie) = shown.session
            && let Some(caller) = Box::pin(self.sessions.caller(&policy, cookie)).await
        {
            return Ok(caller);
        }
        policy.without_token(shown.certificate, address)
    }

    pub(super) async fn holder_of(
        &self,
        token: &[u8],
        policy: &Policy,
        address: IpAddr,
    ) -> Result<Caller, Denied> {
        if let Some(client) = policy.clients.with_token(token) {
            return Ok(client);
        }
        let refuse = |reason| self.count_failure(policy, address, reason);
        let oauth = policy.oauth.as_ref().ok_or_else(|| refuse("the token is not known"))?;
        oauth.verify(token).await.map_err(|refusal| match refusal {
            TokenError::Invalid(reason) => refuse(reason),
            // Never counted: it takes a 401 to make a client renew its token.
            TokenError::Expired => Denied::Invalid("the token has expired"),
            TokenError::IssuerUnreachable => Denied::IssuerUnreachable,
        })
    }

    /// Counts a wrong webhook signature as any wrong credential is counted.
    pub fn refuse_signature(&self, peer: IpAddr, headers: &HeaderMap) -> Denied {
        let reason = "the signature or token is not that of this site's webhook_secret";
        self.count_failure(&self.policy.load(), self.address_of(peer, headers), reason)
    }

    /// Counts one request.
    pub async fn charge(&self, caller: &Caller) -> Result<(), OverQuota> {
        let policy = self.policy.load_full();
        if !policy.rate_limit.enabled {
            return Ok(());
        }
        // A reload may have dropped the caller's quota since they were identified.
        let quota =
            caller.quota.filter(|own| policy.limiters.contains_key(own)).unwrap_or(policy.rate_limit.quota);
        let charge_locally = || policy.limiters[&quota].charge(&caller.identity);
        if let Some(shared) = &policy.shared
            && let Some(verdict) = shared.charge(&caller.identity, quota).await
        {
            // Counted here too, so that losing Redis does not refill what this replica admitted.
            return verdict.inspect(|()| _ = charge_locally());
        }
        charge_locally()
    }

    /// Whose quota a request from this address counts against before it has signed in. This admits nobody.
    pub fn stranger(&self, address: IpAddr) -> Caller {
        self.policy.load().anonymous(address)
    }

    /// The issuer's name as it spells it, or as the config does while it cannot be reached.
    pub async fn issuer_name(&self, config: &Arc<Config>) -> Option<String> {
        let cached = self.policy(config).oauth.as_ref()?.metadata.clone();
        let metadata = timeout(WAIT_FOR_ISSUER_NAME, cached.held_or_latest()).await.ok().flatten();
        Some(
            metadata
                .as_deref()
                .map_or(config.auth.oauth.as_ref()?.issuer.as_str(), Metadata::issuer)
                .to_owned(),
        )
    }

    /// The address that a request came from, past any trusted proxies.
    pub fn address_of(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        address::behind_proxies(peer, headers, &self.policy.load().trusted_proxies)
    }

    fn address(&self, policy: &Policy, &Credentials { peer, headers, .. }: &Credentials<'_>) -> IpAddr {
        if !self.warned_of_proxy.load(Relaxed)
            && address::is_unlisted_proxy(peer, headers, &policy.trusted_proxies)
            && !self.warned_of_proxy.swap(true, Relaxed)
        {
            tracing::warn!(
                "X-Forwarded-For from {} is ignored, so anonymous callers behind it share one quota; \
                if it is your proxy, add it to http.trusted_proxies",
                peer.to_canonical()
            );
        }
        address::behind_proxies(peer, headers, &policy.trusted_proxies)
    }

    /// Only a credential already found wrong gets here, so a neighbour's guesses lock nobody out.
    fn count_failure(&self, policy: &Policy, address: IpAddr, reason: &'static str) -> Denied {
        match policy.rate_limit.enabled.then(|| self.failures.charge(&Identity::at(address))) {
            Some(Err(over)) => Denied::TooManyFailures(over),
            _ => Denied::Invalid(reason),
        }
    }
}
