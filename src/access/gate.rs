//! Admits callers and charges their requests.

use std::collections::HashMap;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use arc_swap::ArcSwap;
use hyper::HeaderMap;
use ipnet::IpNet;
use tokio::time::sleep;

use super::caller::Identity;
use super::credentials::{self, Clients};
use super::limiter::Limiter;
use super::oauth::{TokenError, Verifier};
use super::shared::RedisLimiter;
use super::{Caller, Certificate, OverQuota, address};
use crate::config::{Config, Quota, RateLimit};

const FAILURES: Quota =
    Quota { per_minute: NonZeroU32::new(30).unwrap(), burst: NonZeroU32::new(30).unwrap() };
const SWEEP_EVERY: Duration = Duration::from_secs(10);
const CHECK_REDIS_EVERY: Duration = Duration::from_secs(1);

/// What a request shows of its caller.
pub struct Credentials<'a> {
    pub peer: IpAddr,
    pub headers: &'a HeaderMap,
    pub certificate: Option<&'a Certificate>,
    /// Whether the token may come as a Basic password. A browser sends those unasked, so only pages take them.
    pub accepts_basic: bool,
}

/// Why a caller was not admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denied {
    NoCredentials,
    /// The reason is safe to show, in a quoted header parameter too.
    Invalid(&'static str),
    TooManyFailures(OverQuota),
    IssuerUnreachable,
}

/// Tells who a caller is and counts their requests against a quota. It outlives reloads, so that a reload
/// refills no quota.
pub struct Gate {
    /// Every request reads it and only a reload replaces it, so it is swapped whole, with no lock.
    policy: ArcSwap<Policy>,
    /// Counts wrong credentials, by address.
    failures: Limiter,
    warned_of_proxy: AtomicBool,
}

/// The gate's part of one config.
struct Policy {
    config: Arc<Config>,
    admits_anonymous: bool,
    trusted_proxies: Vec<IpNet>,
    clients: Clients,
    oauth: Option<Verifier>,
    rate_limit: RateLimit,
    /// One for each quota in the config.
    limiters: HashMap<Quota, Arc<Limiter>>,
    shared: Option<Arc<RedisLimiter>>,
}

impl Gate {
    pub fn new(config: &Arc<Config>) -> Self {
        Self {
            policy: ArcSwap::from_pointee(Policy::new(config, None)),
            failures: Limiter::new(FAILURES),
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
                    oauth.keys.refresh_if_old().await;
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

    /// Who the caller is under `config`. A token decides if there is one, then a certificate, then the address.
    pub async fn identify(&self, config: &Arc<Config>, shown: &Credentials<'_>) -> Result<Caller, Denied> {
        let mut policy = self.policy.load_full();
        // They differ only for the instant of a reload.
        if !Arc::ptr_eq(&policy.config, config) {
            policy = Arc::new(Policy::new(config, Some(&policy)));
        }
        let address = self.address(&policy, shown);
        let refuse = |reason| self.count_failure(&policy, address, reason);
        let Some(token) = credentials::token(shown.headers, shown.accepts_basic).map_err(refuse)? else {
            return policy.without_token(shown.certificate, address);
        };
        if let Some(client) = policy.clients.with_token(&token) {
            return Ok(client);
        }
        let oauth = policy.oauth.as_ref().ok_or_else(|| refuse("the token is not known"))?;
        oauth.verify(&token).await.map_err(|refusal| match refusal {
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

impl Policy {
    fn new(config: &Arc<Config>, running: Option<&Self>) -> Self {
        let rate_limit = config.rate_limit.clone();
        let of_networks = rate_limit.networks.iter().map(|&(_, quota)| quota);
        let of_clients = config.auth.clients.iter().map(|client| client.quota);
        let mut limiters = HashMap::new();
        for quota in of_networks.chain(of_clients).chain([rate_limit.quota]) {
            let kept = running.and_then(|running| running.limiters.get(&quota));
            limiters
                .entry(quota)
                .or_insert_with(|| kept.cloned().unwrap_or_else(|| Limiter::new(quota).into()));
        }
        let shared = rate_limit.redis.as_ref().filter(|_| rate_limit.enabled).map(|url| {
            let kept = running.and_then(|running| running.shared.clone()).filter(|shared| shared.url == *url);
            kept.unwrap_or_else(|| RedisLimiter::new(url.clone()).into())
        });
        let verifier = running.and_then(|running| running.oauth.as_ref());
        Self {
            config: config.clone(),
            admits_anonymous: config.admits_anonymous(),
            trusted_proxies: config.http.trusted_proxies.clone(),
            clients: Clients::new(&config.auth.clients),
            oauth: config
                .auth
                .oauth
                .as_ref()
                .map(|oauth| Verifier::new(oauth, config.ca_roots.clone(), verifier)),
            rate_limit,
            limiters,
            shared,
        }
    }

    /// A certificate that names no client admits nobody, or removing a client would not shut it out.
    fn without_token(&self, certificate: Option<&Certificate>, address: IpAddr) -> Result<Caller, Denied> {
        match certificate.map(|certificate| self.clients.with_certificate(certificate)) {
            Some(Some(caller)) => Ok(caller),
            _ if self.admits_anonymous => {
                let network = self.rate_limit.networks.iter().find(|(network, _)| network.contains(&address));
                Ok(Caller::anonymous(address, network.map(|&(_, quota)| quota)))
            }
            Some(None) => Err(Denied::Invalid("the certificate names no known client")),
            None => Err(Denied::NoCredentials),
        }
    }
}
