//! One quota, counted for each caller in this process, in bounded memory.

use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use governor::RateLimiter;
use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::nanos::Nanos;
use governor::state::keyed::{DashMapStateStore, ShrinkableKeyedStateStore};
use governor::state::{InMemoryState, NotKeyed, StateStore};

use super::caller::Identity;
use crate::config::Quota;

const OWN_BUCKETS: usize = 100_000;
const SHARED_BUCKETS: usize = 16_384;
/// A burst that takes longer to earn back is cut, to keep the arithmetic within 64 bits.
const LONGEST_REFILL: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// A request was refused because its caller has used up their quota for now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OverQuota {
    pub retry_after: Duration,
}

/// A token bucket for each caller, all with one quota. The table is sharded, so callers seldom wait for each
/// other.
pub(super) struct Limiter(RateLimiter<Identity, Buckets, RuntimeClock, NoOpMiddleware<Instant>>);

impl Limiter {
    pub fn new(quota: Quota) -> Self {
        Self(RateLimiter::new(rate(quota), Buckets::default(), RuntimeClock))
    }

    pub fn charge(&self, identity: &Identity) -> Result<(), OverQuota> {
        let now = RuntimeClock.now();
        self.0.check_key(identity).map_err(|refusal| OverQuota { retry_after: refusal.wait_time_from(now) })
    }

    /// Drops the buckets that are full again, which changes nobody's quota.
    pub fn forget_idle(&self) {
        self.0.retain_recent();
        self.0.shrink_to_fit();
    }
}

pub fn rate(quota: Quota) -> governor::Quota {
    let rate = governor::Quota::per_minute(quota.per_minute);
    let most = u32::try_from(LONGEST_REFILL.as_nanos() / rate.replenish_interval().as_nanos());
    rate.allow_burst(quota.burst.min(most.ok().and_then(NonZeroU32::new).unwrap_or(NonZeroU32::MAX)))
}

/// Tokio's clock, which needs no calibration at start-up and which tests can stop.
struct RuntimeClock;

impl Clock for RuntimeClock {
    type Instant = Instant;

    fn now(&self) -> Instant {
        tokio::time::Instant::now().into_std()
    }
}

/// When the table is full, newcomers share a fixed set of buckets. Evicting instead would let a flood of
/// addresses refill a spent quota.
#[derive(Default)]
struct Buckets {
    own: DashMapStateStore<Identity>,
    /// About `own.len()`, which would lock every shard.
    count: AtomicUsize,
    shared: OnceLock<Box<[InMemoryState]>>,
}

impl StateStore for Buckets {
    type Key = Identity;

    fn measure_and_replace<T, F, E>(&self, key: &Identity, decide: F) -> Result<T, E>
    where
        F: Fn(Option<Nanos>) -> Result<(T, Nanos), E>,
    {
        if let Some(bucket) = self.own.get(key) {
            return bucket.measure_and_replace(&NotKeyed::NonKey, decide);
        }
        let room = match key {
            Identity::Address(_) => OWN_BUCKETS,
            // Anonymous callers cannot crowd out those who signed in.
            Identity::Subject(_) => 2 * OWN_BUCKETS,
            Identity::Local | Identity::Client(_) | Identity::Webhook(_) => usize::MAX,
        };
        if self.count.load(Relaxed) < room {
            self.count.fetch_add(1, Relaxed);
            return self.own.measure_and_replace(key, decide);
        }
        let shared =
            self.shared.get_or_init(|| (0..SHARED_BUCKETS).map(|_| InMemoryState::default()).collect());
        let index = self.own.hasher().hash_one(key) as usize % SHARED_BUCKETS;
        shared[index].measure_and_replace(&NotKeyed::NonKey, decide)
    }
}

impl ShrinkableKeyedStateStore<Identity> for Buckets {
    fn retain_recent(&self, drop_below: Nanos) {
        self.own.retain_recent(drop_below);
        self.count.store(self.own.len(), Relaxed);
    }

    fn shrink_to_fit(&self) {
        self.own.shrink_to_fit();
    }

    fn len(&self) -> usize {
        self.own.len()
    }

    fn is_empty(&self) -> bool {
        self.own.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    fn limiter(per_minute: u32, burst: u32) -> Limiter {
        Limiter::new(Quota { per_minute: per_minute.try_into().unwrap(), burst: burst.try_into().unwrap() })
    }

    fn address(number: usize) -> Identity {
        Identity::at((number as u32).to_be_bytes().into())
    }

    fn admitted(limiter: &Limiter, identity: &Identity) -> usize {
        (0..100).filter(|_| limiter.charge(identity).is_ok()).count()
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_earned_back_at_the_rate_and_no_further() {
        let limiter = limiter(30, 5);
        assert_eq!(admitted(&limiter, &address(1)), 5);
        advance(Duration::from_millis(500)).await;
        assert_eq!(limiter.charge(&address(1)), Err(OverQuota { retry_after: Duration::from_millis(1500) }));
        advance(Duration::from_millis(1500)).await;
        assert_eq!(admitted(&limiter, &address(1)), 1);
        advance(Duration::from_secs(3600)).await;
        assert_eq!(admitted(&limiter, &address(1)), 5);
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_of_addresses_neither_grows_the_table_nor_refills_a_quota() {
        let (limiter, spent, client) = (limiter(1, 20), address(0), Identity::Client("ci".into()));
        assert_eq!(admitted(&limiter, &spent), 20);
        let flood = OWN_BUCKETS + SHARED_BUCKETS;
        assert!((1..flood).all(|number| limiter.charge(&address(number)).is_ok()));
        limiter.forget_idle();
        assert_eq!(limiter.0.len(), OWN_BUCKETS);
        assert_eq!((admitted(&limiter, &spent), admitted(&limiter, &client)), (0, 20));
        assert_eq!(admitted(&limiter, &Identity::Subject("u1".into())), 20);
        assert!((1..=20).contains(&admitted(&limiter, &address(flood))));

        advance(Duration::from_secs(180)).await;
        limiter.forget_idle();
        assert_eq!(limiter.0.len(), 3);
        assert_eq!((admitted(&limiter, &spent), admitted(&limiter, &address(flood + 1))), (3, 20));
    }

    #[test]
    fn the_extreme_quotas_work() {
        assert_eq!(admitted(&limiter(1, u32::MAX), &address(1)), 100);
        assert_eq!(admitted(&limiter(u32::MAX, u32::MAX), &address(1)), 100);
    }
}
