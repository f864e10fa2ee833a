//! Narrowing posts by label, path and date.

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};

use crate::markdown::links::folded;
use crate::site::{Post, PostDate};

/// Labels match whole, ignoring case. Dates are inclusive, and each shuts out undated posts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    pub category: Option<String>,
    pub tag: Option<String>,
    pub since: Option<PostDate>,
    pub until: Option<PostDate>,
    /// A slug's leading folders. The index knows neither this nor `updated_since`: see [`Query::only`](super::Query).
    pub path: Option<String>,
    pub updated_since: Option<PostDate>,
}

impl Filter {
    /// With bounds as a caller wrote them. The error is a sentence for that caller.
    pub fn between(self, since: Option<&str>, until: Option<&str>, now: Timestamp) -> Result<Self, String> {
        Ok(Self {
            since: bound("since", since, parse_since, now)?,
            until: bound("until", until, parse_until, now)?,
            ..self
        })
    }

    pub fn changed_since(self, text: Option<&str>, now: Timestamp) -> Result<Self, String> {
        Ok(Self { updated_since: bound("updated_since", text, parse_since, now)?, ..self })
    }

    pub fn admits(&self, post: &Post) -> bool {
        let has_changed = |since| post.last_change().is_some_and(|date| date.compare(&since).is_ge());
        self.admits_date(post.date)
            && self.updated_since.is_none_or(has_changed)
            && self.admits_at_any_date(post)
    }

    pub fn has_dates(&self) -> bool {
        self.since.or(self.until).or(self.updated_since).is_some()
    }

    pub fn admits_at_any_date(&self, post: &Post) -> bool {
        fn has<'a>(wanted: Option<&str>, mut labels: impl Iterator<Item = &'a str>) -> bool {
            wanted.is_none_or(|wanted| labels.any(|label| caseless(label).eq(caseless(wanted))))
        }
        let is_under = |path: &String| {
            let path = folded(path.trim_matches('/'));
            let is_at_a_folder = |rest: &str| path.is_empty() || rest.is_empty() || rest.starts_with('/');
            folded(post.slug.as_str()).strip_prefix(&path).is_some_and(is_at_a_folder)
        };
        has(self.category.as_deref(), post.categories.iter().map(String::as_str))
            && has(self.tag.as_deref(), post.tags_and_parents())
            && self.path.as_ref().is_none_or(is_under)
    }

    pub(super) fn admits_date(&self, date: Option<PostDate>) -> bool {
        self.since.is_none_or(|since| date.is_some_and(|date| date.compare(&since).is_ge()))
            && self.until.is_none_or(|until| date.is_some_and(|date| date.compare(&until).is_le()))
    }
}

fn bound(
    name: &str,
    text: Option<&str>,
    parse: fn(&str, Timestamp) -> Option<PostDate>,
    now: Timestamp,
) -> Result<Option<PostDate>, String> {
    let unreadable = |text| {
        let forms = "2026-07-01, 2026-07, an RFC 3339 time, or an age such as 7d";
        format!("`{name}` is {:?}, which is not a date. Write {forms}.", crate::text::one_line(text, 100))
    };
    text.map(|text| parse(text, now).ok_or_else(|| unreadable(text))).transpose()
}

/// The form in which labels are compared.
pub(super) fn caseless(label: &str) -> impl Iterator<Item = char> {
    label.trim().chars().flat_map(char::to_lowercase).map(|c| if c == 'ς' { 'σ' } else { c })
}

/// Reads a lower bound: a date, the first day of `2026-07` or `2026`, or an age such as `24h`, `7d` or `2w`.
pub fn parse_since(text: &str, now: Timestamp) -> Option<PostDate> {
    PostDate::parse(text).or_else(|| ago(text, now)).or_else(|| Some(period(text)?.0.into()))
}

/// Reads an upper bound likewise; a month or a year stands for its last day.
pub fn parse_until(text: &str, now: Timestamp) -> Option<PostDate> {
    PostDate::parse(text).or_else(|| ago(text, now)).or_else(|| Some(period(text)?.1.into()))
}

fn ago(text: &str, now: Timestamp) -> Option<PostDate> {
    let text = text.trim().to_ascii_lowercase();
    let mut units = [('h', 1), ('d', 24), ('w', 7 * 24)].into_iter();
    let (count, hours) = units.find_map(|(unit, hours)| Some((text.strip_suffix(unit)?, hours)))?;
    let count: u32 = count.trim_end().parse().ok()?;
    let age = SignedDuration::from_hours(i64::from(count) * hours);
    now.checked_sub(age).ok().map(PostDate::from)
}

/// The first and last day of a month or a year.
fn period(text: &str) -> Option<(Date, Date)> {
    let text = text.trim();
    let (year, month) =
        text.split_once(['-', '/', '.']).map_or((text, None), |(year, month)| (year, Some(month)));
    let year = year.parse().ok().filter(|year| *year >= 1000)?;
    let first = Date::new(year, month.map_or(Some(1), |month| month.parse().ok())?, 1).ok()?;
    Some((first, if month.is_some() { first.last_of_month() } else { first.last_of_year() }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bounds(text: &str) -> Option<String> {
        let now = "2026-07-15T12:00:00Z".parse().unwrap();
        Some(format!("{} {}", parse_since(text, now)?, parse_until(text, now)?))
    }

    #[test]
    fn bounds_cover_the_whole_period() {
        for (text, expected) in [
            ("2026/7/1", "2026-07-01 2026-07-01"),
            ("2026-07-01T23:00:00+08:00", "2026-07-01 2026-07-01"),
            ("2024-02", "2024-02-01 2024-02-29"),
            ("2026", "2026-01-01 2026-12-31"),
            ("7d", "2026-07-08 2026-07-08"),
            (" 24H ", "2026-07-14 2026-07-14"),
            ("2w", "2026-07-01 2026-07-01"),
        ] {
            assert_eq!(bounds(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn other_text_is_no_bound() {
        for text in ["", "d", "-7d", "7", "2026-13", "2026-02-30", "4294967295w", "last week"] {
            assert_eq!(bounds(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_panics(text in "[0-9]{0,12}([-/hdw]|\\PC){0,2}[0-9]{0,3}") {
            bounds(&text);
        }
    }
}
