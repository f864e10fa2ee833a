//! A post's date, in the spellings that authors and models use.

use std::cmp::Ordering;
use std::fmt;

use jiff::civil::Date;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// The day as its author wrote it, and the instant too where a time was given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PostDate {
    pub day: Date,
    pub instant: Option<Timestamp>,
}

/// Day-first and month-first numbers are left out: `01/02/2026` cannot be told apart.
const DAYS: [&str; 9] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%B %d, %Y",
    "%b %d, %Y",
    "%b %d %Y",
    "%d %B %Y",
    "%d %b %Y",
];
const TIMES: [&str; 4] = ["T%H:%M:%S%.f", " %H:%M:%S%.f", "T%H:%M", " %H:%M"];
const OFFSETS: [&str; 4] = ["", " %:z", " %z", " %:::z"];
/// A date with no offset is read as UTC, and no author's clock is further ahead of that.
const FURTHEST_ZONE: SignedDuration = SignedDuration::from_hours(14);

impl PostDate {
    /// A time with no offset is taken as UTC.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_in(text, &TimeZone::UTC)
    }

    /// The instant at which this date begins for an author in `zone`.
    pub fn start_in(text: &str, zone: &TimeZone) -> Option<Timestamp> {
        let date = Self::parse_in(text, zone)?;
        date.instant.or_else(|| zone.to_timestamp(date.day.into()).ok())
    }

    fn parse_in(text: &str, zone: &TimeZone) -> Option<Self> {
        let text = text.trim();
        DAYS.iter().find_map(|format| Self::parse_as(format, text, zone)).or_else(|| {
            let zoned = rfc2822::parse(text).ok()?;
            Some(Self { day: zoned.date(), instant: Some(zoned.timestamp()) })
        })
    }

    fn parse_as(day_format: &str, text: &str, zone: &TimeZone) -> Option<Self> {
        let (parsed, length) = strtime::BrokenDownTime::parse_prefix(day_format, text).ok()?;
        // `%Y` also takes the `01` of `01/02/03`.
        let day = parsed.to_date().ok().filter(|day| day.year() >= 1000)?;
        let rest = text.get(length..)?;
        if rest.is_empty() {
            return Some(day.into());
        }
        let in_utc = ["Z", "z", "UTC", "GMT"].iter().find_map(|utc| rest.strip_suffix(utc));
        let rest = in_utc.unwrap_or(rest);
        let mut formats = TIMES.iter().flat_map(|time| OFFSETS.map(|offset| format!("{time}{offset}")));
        let clock = formats.find_map(|format| strtime::parse(format, rest.trim_end()).ok())?;
        let zone =
            clock.offset().or(in_utc.map(|_| Offset::UTC)).map_or_else(|| zone.clone(), TimeZone::fixed);
        let instant = zone.to_timestamp(day.to_datetime(clock.to_time().ok()?));
        Some(Self { day, instant: Some(instant.ok()?) })
    }

    /// For sorting and feeds: the instant, or else the start of the day in UTC.
    pub fn timestamp(&self) -> Timestamp {
        self.instant.or_else(|| Offset::UTC.to_timestamp(self.day.into()).ok()).unwrap_or(Timestamp::MAX)
    }

    /// The latest date that a post published by `now` can truly have.
    pub fn latest_at(now: Timestamp) -> Self {
        now.checked_add(FURTHEST_ZONE).unwrap_or(now).into()
    }

    /// Whether it is not in the future, wherever its author lives.
    pub fn has_come(&self, now: Timestamp) -> bool {
        self.timestamp().duration_since(now) <= FURTHEST_ZONE
    }

    /// Compares instants where both have one, and days otherwise, so that a bare day covers all of that day.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self.instant, other.instant) {
            (Some(mine), Some(theirs)) => mine.cmp(&theirs),
            _ => self.day.cmp(&other.day),
        }
    }
}

impl From<Date> for PostDate {
    fn from(day: Date) -> Self {
        Self { day, instant: None }
    }
}

impl From<Timestamp> for PostDate {
    fn from(instant: Timestamp) -> Self {
        Self { day: Offset::UTC.to_datetime(instant).date(), instant: Some(instant) }
    }
}

impl fmt::Display for PostDate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.day.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_are_read_as_people_write_them() {
        for text in ["2026-07-01", "2026/7/1", "2026.7.01", "2026年7月1日", "July 1, 2026", "1 Jul 2026"] {
            assert_eq!(PostDate::parse(text), Some(jiff::civil::date(2026, 7, 1).into()), "{text}");
        }
    }

    #[test]
    fn a_time_keeps_the_day_as_written() {
        for (text, instant) in [
            ("2026-07-01T01:30:00+08:00", "2026-06-30T17:30:00Z"),
            ("2026-07-01 01:30:00 +0800", "2026-06-30T17:30:00Z"),
            ("2026-07-01T01:30:00.250Z", "2026-07-01T01:30:00.25Z"),
            ("2026/7/1 1:30", "2026-07-01T01:30:00Z"),
            ("Wed, 01 Jul 2026 01:30:00 GMT", "2026-07-01T01:30:00Z"),
        ] {
            let date = PostDate::parse(text).expect(text);
            assert_eq!(
                (date.to_string(), date.timestamp().to_string()),
                ("2026-07-01".into(), instant.into())
            );
        }
    }

    #[test]
    fn a_day_has_come_once_it_has_begun_anywhere() {
        let new_year = PostDate::parse("2027-01-01").unwrap();
        assert!(new_year.has_come("2026-12-31T10:00:00Z".parse().unwrap()));
        assert!(!new_year.has_come("2026-12-31T09:59:59Z".parse().unwrap()));
    }

    #[test]
    fn ambiguous_and_impossible_dates_are_refused() {
        for text in ["01/02/2026", "01/02/03", "2026-02-30", "2026-07-01 soon", "yesterday", ""] {
            assert_eq!(PostDate::parse(text), None, "{text}");
        }
    }
}
