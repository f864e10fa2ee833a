//! Comparisons with the wall clock, which may be set back at any time.

use std::time::Duration;

use jiff::Timestamp;

/// Whether `time` lies between `since` and now. One in the future was noted before the clock was set back,
/// so its age is unknown.
pub fn is_since(time: Timestamp, since: Timestamp) -> bool {
    (since..=Timestamp::now()).contains(&time)
}

/// Whether `time` is known to be at most `age` before `now`.
pub fn is_within(time: Timestamp, age: Duration, now: Timestamp) -> bool {
    (now.checked_sub(age).unwrap_or(Timestamp::MIN)..=now).contains(&time)
}
