//! What one config says of callers and quotas, in the form that requests need.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use super::credentials::Clients;
use super::limiter::Limiter;
use super::oauth::Verifier;
use super::seal::Sealer;
use super::shared::RedisLimiter;
use super::{Caller, Certificate, Denied};
use crate::config::{Config, Quota, RateLimit};

/// The gate's part of one config.
pub struct Policy {
    pub config: Arc<Config>,
    pub admits_anonymous: bool,
    pub trusted_proxies: Vec<IpNet>,
    pub clients: Clients,
    pub oauth: Option<Verifier>,
    pub sealer: Arc<Sealer>,
    pub rate_limit: RateLimit,
    /// One for each quota in the config.
    pub limiters: HashMap<Quota, Arc<Limiter>>,
    pub shared: Option<Arc<RedisLimiter>>,
}

impl Policy {
    pub fn new(config: &Arc<Config>, running: Option<&Self>) -> Self {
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
            oauth: config.auth.oauth.as_ref().map(|oauth| Verifier::new(config, oauth, verifier)),
            sealer: Sealer::of(config, running.map(|running| &running.sealer)),
            rate_limit,
            limiters,
            shared,
        }
    }

    /// A certificate that names no client admits nobody, or removing a client would not shut it out.
    pub fn without_token(
        &self,
        certificate: Option<&Certificate>,
        address: IpAddr,
    ) -> Result<Caller, Denied> {
        match certificate.map(|certificate| self.clients.with_certificate(certificate)) {
            Some(Some(caller)) => Ok(caller),
            _ if self.admits_anonymous => Ok(self.anonymous(address)),
            Some(None) => Err(Denied::Invalid("the certificate names no known client")),
            None => Err(Denied::NoCredentials),
        }
    }

    pub fn anonymous(&self, address: IpAddr) -> Caller {
        let network = self.rate_limit.networks.iter().find(|(network, _)| network.contains(&address));
        Caller::anonymous(address, network.map(|&(_, quota)| quota))
    }
}
