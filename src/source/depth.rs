//! How much of a site one refresh checks for changes.

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use crate::site::PostDate;

/// So many of the newest pages are asked after at every sweep, whatever their age.
const ALWAYS_SWEPT: usize = 20;
/// No page waits for more sweeps than this: a week, by default.
const MOST_SWEEPS: u64 = 168;
/// An undated page is taken to be a day older for every so many pages before it.
const UNDATED_PAGES_A_DAY: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Goes on with a crawl, and asks after nothing that is known.
    Continue,
    /// Asks only after the few files that are polled.
    Poll,
    /// Asks only after so many of the newest pages.
    Newest(usize),
    /// Asks after every file that the listing was made from, so that a richer kind is noticed, and after some pages.
    Sweep(Recheck),
}

/// Picks the pages to ask after: the newest, and of the others those whose turn it is.
///
/// Sweeps are numbered by the clock. A page that is N days old has its turn at every Nth, and its address decides
/// at which of them, so the requests are spread evenly and nothing has to be remembered for each page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Recheck {
    pub newest: usize,
    /// The sweeps after the first of these, up to the second, are made now.
    sweeps: (u64, u64),
    now: Timestamp,
}

impl Recheck {
    pub fn newest(count: usize) -> Self {
        Self { newest: count, sweeps: (0, 0), now: Timestamp::UNIX_EPOCH }
    }

    /// A sweep that also makes up for those missed since the `last`.
    pub fn sweep(last: Option<Timestamp>, now: Timestamp, period_seconds: u64) -> Self {
        let number = |time: Timestamp| time.as_second().unsigned_abs() / period_seconds.max(1);
        let before = number(now).saturating_sub(1);
        Self { newest: ALWAYS_SWEPT, sweeps: (last.map_or(before, number).min(before), number(now)), now }
    }

    /// `rank` counts from the site's newest page.
    pub fn picks(&self, rank: usize, changed: Option<PostDate>, address: &str) -> bool {
        let days =
            |date: PostDate| self.now.duration_since(date.timestamp()).as_hours().max(0).unsigned_abs() / 24;
        let every = changed.map_or((rank / UNDATED_PAGES_A_DAY) as u64, days).clamp(1, MOST_SWEEPS);
        let turns_until = |sweep: u64| (sweep + xxh3_64(address.as_bytes()) % every) / every;
        rank < self.newest || turns_until(self.sweeps.1) > turns_until(self.sweeps.0)
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn older_pages_have_fewer_turns_and_no_sweep_has_many() {
        let start: Timestamp = "2026-01-01T00:30:00Z".parse().unwrap();
        let hour = |number: i64| start + SignedDuration::from_hours(number);
        let picked = |sweep: i64, days_old: i64| {
            let recheck = Recheck::sweep(Some(hour(sweep - 1)), hour(sweep), 3600);
            let date = Some(hour(sweep - 24 * days_old).into());
            (0..1_000).filter(|page| recheck.picks(100, date, &format!("/{page}"))).count()
        };
        for (days_old, turns) in [(0, 168), (7, 24), (56, 3), (3_000, 1)] {
            let counts: Vec<_> = (0..168).map(|sweep| picked(sweep, days_old)).collect();
            assert_eq!(counts.iter().sum::<usize>(), 1_000 * turns, "{days_old} days");
            assert!(counts.iter().all(|&count| count <= 20 + 9 * turns), "{days_old} days");
        }
        assert!(Recheck::sweep(Some(hour(-168)), start, 3600).picks(100, Some(hour(-99_999).into()), "/any"));
    }
}
