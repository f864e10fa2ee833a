//! Quotas counted in Redis or Valkey, so that replicas share them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisError, RedisResult, Script};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::caller::Identity;
use super::{OverQuota, limiter};
use crate::config::{Quota, Secret};
use crate::text::one_line;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const ANSWER_TIMEOUT: Duration = Duration::from_millis(250);

/// Counts quotas in Redis, so that replicas share them.
pub struct RedisLimiter {
    pub url: Secret,
    script: Script,
    /// Empty while Redis is away. It is swapped, not locked, so that no request waits for a reconnection.
    connection: ArcSwapOption<MultiplexedConnection>,
    first_attempt: OnceCell<()>,
    warned: AtomicBool,
}

impl RedisLimiter {
    pub fn new(url: Secret) -> Self {
        Self {
            url,
            script: Script::new(include_str!("charge.lua")),
            connection: ArcSwapOption::empty(),
            first_attempt: OnceCell::new(),
            warned: AtomicBool::new(false),
        }
    }

    /// `None` when Redis has no say, and the local limit decides.
    pub(super) async fn charge(&self, identity: &Identity, quota: Quota) -> Option<Result<(), OverQuota>> {
        let key = key(identity, quota)?;
        // Without waiting here, every start of a replica would hand out one more burst.
        self.first_attempt.get_or_init(|| Box::pin(self.connect())).await;
        let connection = self.connection.load_full()?;
        let rate = limiter::rate(quota);
        let interval = rate.replenish_interval().as_micros().max(1) as u64;
        // Boxed, or every request's future would be this large, Redis or not.
        match Box::pin(self.run(&connection, &key, interval, rate.burst_size().get())).await {
            Ok(0) => Some(Ok(())),
            Ok(wait) => Some(Err(OverQuota { retry_after: Duration::from_micros(wait) })),
            Err(error) => {
                self.give_up(&connection, &error);
                None
            }
        }
    }

    /// Connects if need be, and keeps a quiet connection from being closed as idle.
    pub async fn keep_connected(&self) {
        self.first_attempt.get_or_init(|| self.connect()).await;
        match self.connection.load_full() {
            None => self.connect().await,
            Some(connection) => {
                if let Err(error) = self.probe(&connection).await {
                    self.give_up(&connection, &error);
                }
            }
        }
    }

    async fn connect(&self) {
        let attempt = async {
            let config = AsyncConnectionConfig::new().set_connection_timeout(Some(CONNECT_TIMEOUT));
            let client = Client::open(self.url.expose())?;
            let connection = client.get_multiplexed_async_connection_with_config(&config).await?;
            self.probe(&connection).await.map(|_| connection)
        };
        match attempt.await {
            Ok(connection) => {
                let was_away = self.warned.swap(false, Relaxed);
                self.connection.store(Some(connection.into()));
                tracing::info!("quotas are shared through Redis{}", if was_away { " again" } else { "" });
            }
            Err(error) => self.warn_once(&error),
        }
    }

    /// Runs the real script: a read-only or full server would still answer a PING.
    async fn probe(&self, connection: &MultiplexedConnection) -> RedisResult<u64> {
        self.run(connection, "pdc-gateway:probe", 1, u32::MAX).await
    }

    async fn run(
        &self,
        connection: &MultiplexedConnection,
        key: &str,
        interval: u64,
        burst: u32,
    ) -> RedisResult<u64> {
        let (mut invocation, mut connection) = (self.script.key(key), connection.clone());
        let answer =
            timeout(ANSWER_TIMEOUT, invocation.arg(interval).arg(burst).invoke_async(&mut connection));
        answer.await.map_err(std::io::Error::from)?
    }

    /// A late failure of an old connection must not cost its successor.
    fn give_up(&self, failed: &Arc<MultiplexedConnection>, error: &RedisError) {
        let previous = self.connection.compare_and_swap(failed, None);
        if previous.as_ref().is_some_and(|previous| Arc::ptr_eq(previous, failed)) {
            self.warn_once(error);
        }
    }

    fn warn_once(&self, error: &RedisError) {
        if !self.warned.swap(true, Relaxed) {
            let error = one_line(&error.to_string(), 200);
            tracing::warn!(
                "rate_limit.redis cannot be used ({error}); until it can, each replica counts quotas alone"
            );
        }
    }
}

fn key(identity: &Identity, Quota { per_minute, burst }: Quota) -> Option<String> {
    let (kind, name): (_, &dyn std::fmt::Display) = match identity {
        // Each stdio process has a user of its own.
        Identity::Local => return None,
        Identity::Client(name) => ("client", name),
        Identity::Webhook(site) => ("webhook", site),
        Identity::Subject(subject) => ("subject", subject),
        Identity::Address(address) => ("address", address),
    };
    Some(format!("pdc-gateway:{per_minute}/{burst}:{kind}:{name}"))
}
