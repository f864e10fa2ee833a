//! What outlives every request.

use std::sync::Arc;

use super::metrics::Metrics;
use crate::access::Gate;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::sync::Supervisor;

/// The running gateway, less its transports: the sites, who may ask, and the counts of what was asked.
pub struct Server {
    pub supervisor: Arc<Supervisor>,
    pub catalog: Arc<Catalog>,
    pub gate: Gate,
    pub metrics: Metrics,
}

impl Server {
    pub fn start(config: Arc<Config>) -> Self {
        let (gate, supervisor) = (Gate::new(&config), Supervisor::start(config));
        let catalog = supervisor.catalog.clone();
        Self { metrics: Metrics::new(catalog.clone()), supervisor, catalog, gate }
    }

    /// Callers are admitted by their snapshot's config, so the catalog's change is the one that counts.
    pub fn reconfigure(&self, config: Arc<Config>) {
        self.supervisor.reconfigure(config.clone());
        self.gate.reconfigure(&config);
    }
}
