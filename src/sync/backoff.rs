//! How long to wait before asking again.

use std::time::Duration;

const LONGEST_BACKOFF: Duration = Duration::from_secs(5 * 60);

/// Up to a tenth sooner, so that sites and replicas drift apart and no copy outlives `refresh`.
pub fn jittered(period: Duration) -> Duration {
    period.mul_f64(1.0 - fastrand::f64() / 10.0)
}

/// Counts failures in a row, to wait longer after each.
#[derive(Debug, Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    /// The wait after one more failure: from about a second, doubling, to eight refreshes or five minutes.
    pub fn next(&mut self, refresh: Duration, retry_after: Option<Duration>) -> Duration {
        self.next_up_to(refresh.saturating_mul(8).min(LONGEST_BACKOFF), retry_after)
    }

    pub fn next_up_to(&mut self, longest: Duration, retry_after: Option<Duration>) -> Duration {
        let doubled = Duration::from_secs(1 << self.failures.min(20)).min(longest);
        self.failures = self.failures.saturating_add(1);
        let asked = retry_after.unwrap_or_default().mul_f64(1.0 + fastrand::f64() / 10.0);
        doubled.mul_f64(1.0 - fastrand::f64() / 4.0).max(asked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_to_a_cap_and_honours_retry_after() {
        let (mut backoff, refresh) = (Backoff::default(), Duration::from_secs(2));
        for longest in [1.0, 2.0, 4.0, 8.0, 16.0, 16.0] {
            assert!((longest * 0.75..=longest).contains(&backoff.next(refresh, None).as_secs_f64()));
        }
        assert!(backoff.next(refresh, Some(Duration::from_secs(900))) >= Duration::from_secs(900));
    }
}
