//! Finds a date's parts in any order, for the feeds that follow no standard.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};

use super::date::PostDate;

/// In English, German, French, Spanish, Italian, Portuguese and Dutch. Any start of three letters will do.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
];
/// Hours east of Greenwich. A name that several zones share, such as `IST`, is left out.
const ZONES: [(&str, i8); 11] = [
    ("Z UT UTC GMT WET", 0),
    ("CET WEST", 1),
    ("CEST EET", 2),
    ("EEST MSK", 3),
    ("HKT SGT", 8),
    ("JST KST", 9),
    ("EDT", -4),
    ("EST CDT", -5),
    ("MDT", -6),
    ("MST PDT", -7),
    ("PST", -8),
];

impl PostDate {
    /// For a text that is known to be a date. Where its time or zone is unclear, only the day is given.
    pub fn parse_loosely(text: &str) -> Option<Self> {
        let words: Vec<_> =
            text.split([' ', '\t', '\n', '\u{a0}', ',']).filter(|word| !word.is_empty()).collect();
        let clock_at = words.iter().position(|word| word.contains(':')).unwrap_or(words.len());
        let (before, clock) = words.split_at(clock_at);
        // C's `asctime` puts the year after the time.
        let (day, clock) = match day_in(before) {
            Some(day) => (day, clock),
            None => {
                let (year, clock) = clock.split_last()?;
                (day_in(&[before, &[year]].concat())?, clock)
            }
        };
        Some(Self { day, instant: instant_on(day, clock) })
    }
}

fn day_in(words: &[&str]) -> Option<Date> {
    if let Some(date) = words.iter().find_map(|word| PostDate::parse(word)) {
        return Some(date.day);
    }
    let parts = || words.iter().flat_map(|word| word.split(['-', '.']));
    // The last, since a weekday such as the French `mar.` may look like a month.
    let month = parts().rev().find_map(month_named)?;
    let numbers =
        parts().map(|part| part.trim_end_matches(char::is_alphabetic)).filter(|part| !part.is_empty());
    let (day, year) = match numbers.collect::<Vec<_>>()[..] {
        [day, year] | [year, day] if year.len() == 4 => (day, year),
        _ => return None,
    };
    Date::new(year.parse().ok().filter(|year| *year >= 1000)?, month, day.parse().ok()?).ok()
}

fn month_named(word: &str) -> Option<i8> {
    let word = word.to_lowercase();
    let is_it =
        |names: &str| word.chars().count() >= 3 && names.split(' ').any(|name| name.starts_with(&word));
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| is_it(names)).map(|(number, _)| number);
    months.next().filter(|_| months.next().is_none())
}

fn instant_on(day: Date, clock: &[&str]) -> Option<jiff::Timestamp> {
    let clock = clock.join(" ");
    let formats = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
    let (time, length): (Time, _) = formats.iter().find_map(|format| {
        let (parsed, length) = strtime::BrokenDownTime::parse_prefix(format, &clock).ok()?;
        Some((parsed.to_time().ok()?, length))
    })?;
    let zone = zone_named(clock.get(length..)?.split_whitespace().next().unwrap_or("UTC"))?;
    zone.to_timestamp(day.to_datetime(time)).ok()
}

fn zone_named(name: &str) -> Option<TimeZone> {
    if let Some((_, hours)) = ZONES.iter().find(|(names, _)| names.split(' ').any(|known| known == name)) {
        return Offset::from_hours(*hours).ok().map(TimeZone::fixed);
    }
    if name.contains('/') {
        return TimeZone::get(name).ok();
    }
    let (sign, digits) = name.trim_start_matches("GMT").trim_start_matches("UTC").split_at_checked(1)?;
    let digits = digits.replace(':', "");
    let padded =
        if digits.len() <= 2 { format!("{sign}{digits:0>2}00") } else { format!("{sign}{digits:0>4}") };
    strtime::parse("%z", padded).ok()?.offset().map(TimeZone::fixed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_found_in_any_order() {
        for (text, instant) in [
            ("Fri, Oct 09 2026 08:15:00 PM", Some("20:15")),
            ("Fri, Oct 9 2026 08:15:00 +0100", Some("07:15")),
            ("Fri, 09 Oct 2026 08:15:00 GMT+7", Some("01:15")),
            ("Fri, 09 Oct 2026 08:15:00 +05:30", Some("02:45")),
            ("Fr, 09 Okt 2026 08:15:00 CEST", Some("06:15")),
            ("mar., 9 oct. 2026 08:15", Some("08:15")),
            ("Friday, October 9th, 2026 - 08:15", Some("08:15")),
            ("Fri Oct  9 08:15:00 PDT 2026", Some("15:15")),
            ("2026-10-09 08:15:00 IST", None),
            ("9 de octubre de 2026", None),
        ] {
            let date = PostDate::parse_loosely(text).expect(text);
            let found = date.instant.map(|instant| instant.strftime("%H:%M").to_string());
            assert_eq!((&*date.to_string(), found.as_deref()), ("2026-10-09", instant), "{text}");
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for text in
            ["01/02/2026 10:00", "Oct 2026", "9 jui 2026", "31 Feb 2026", "9 Oct 26", "1 2 Oct 2026", ":", ""]
        {
            assert_eq!(PostDate::parse_loosely(text), None, "{text}");
        }
    }
}
