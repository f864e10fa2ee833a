//! Finds a page's date in its metadata, its visible text and its address.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::{Captures, Regex};
use url::Url;

use super::links::plain_path;
use super::outline::{Block, Outline};
use crate::site::PostDate;

/// How far from the heading, in blocks, a date with no markup is still taken as the page's.
const NEAR_HEADING: usize = 4;
/// A longer block is a sentence that mentions a day.
const MAX_DATELINE_BYTES: usize = 200;
const MAX_BARE_DATELINE_WEIGHT: usize = 70;

/// How each month's name starts in English, German, French, Spanish, Portuguese, Italian, Dutch and Russian.
const MONTHS: [&str; 12] = [
    "jan ene genn янв",
    "feb fév fev фев",
    "mar mär maart mrt мар",
    "apr avr abr апр",
    "may mai magg mei мая май",
    "jun juin giu июн",
    "jul juil lug июл",
    "aug aoû ago авг",
    "sep set сен",
    "oct okt out ott окт",
    "nov ноя",
    "dec dez déc dic дек",
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a constant pattern")
}

/// `01/02/2026` is left out, since it is read both ways.
static WRITTEN: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let (year, day, name) = ("(?<y>(?:19|20)[0-9]{2})", "(?<d>[0-9]{1,2})", "(?<m>[A-Za-zäéûА-я]{3,10})");
    let (month, ordinal) = ("(?<m>[0-9]{1,2})", r" ?(?:st|nd|rd|th|er|\.)?");
    [
        format!("{year} ?[-/.年년] ?{month} ?[-/.月월] ?{day}"),
        format!(r"{name}\.? {day}{ordinal} ?,? {year}"),
        format!(r"{day}{ordinal}[ -](?:de |of )?{name}\.? ?,?[ -](?:de )?{year}"),
        format!(r"{day}\.{month}\.{year}"),
    ]
    .map(|text| pattern(&text))
});
static IN_PATH: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let (year, month, day) = ("(?<y>(?:19|20)[0-9]{2})", "(?<m>[0-9]{1,2})", "(?<d>[0-9]{1,2})");
    // The 10 of `/2021/03/10-teas/` is no day, and an address that ends at the day is an archive's.
    [format!("/{year}/{month}/{day}/[^/]"), format!("/{year}[-_]{month}[-_]{day}[^0-9]")]
        .map(|text| pattern(&text))
});

/// A date meant for programs. Themes write some in their language's own way, of which only the day is read.
pub fn parse(text: &str) -> Option<PostDate> {
    let date = PostDate::parse(text).or_else(|| written_in(text).map(|(_, date)| date));
    // A missing date is often printed as the clock's zero.
    date.filter(|date| date.day.year() > 1970)
}

pub fn in_url(url: &Url) -> Option<PostDate> {
    let path = plain_path(url);
    // A day's archive may be paged.
    let path = path.split_once("/page/").map_or(&*path, |(list, _)| list);
    IN_PATH.iter().find_map(|form| day_of(&form.captures(path)?))
}

/// When the page says that it was published, and updated. Of several dates, the nearest to its heading counts.
pub fn shown(outline: &Outline) -> (Option<PostDate>, Option<PostDate>) {
    let mut found = Vec::new();
    for (index, block) in outline.blocks.iter().enumerate() {
        let distance = index.abs_diff(outline.heading_at.unwrap_or_default());
        let is_near = distance <= NEAR_HEADING && outline.heading_at != Some(index);
        let is_bare_dateline = is_near && !block.is_data && block.plain <= MAX_BARE_DATELINE_WEIGHT;
        let mut add =
            |is_marked: bool, is_update, date| found.push(((!is_marked, distance), is_update, date));
        let mut from = 0;
        for time in &block.times {
            let is_update = tells_of_update(&time.names) || tells_of_update(&block.text[from..time.offset]);
            from = time.offset;
            if let Some(date) = parse(&time.value) {
                add(true, is_update && !time.names.contains("publish"), date);
            }
        }
        if block.text.len() <= MAX_DATELINE_BYTES && (block.is_dateline || is_bare_dateline) {
            for (is_update, date) in dates_in(block) {
                add(block.is_dateline && block.times.is_empty() && is_near, is_update, date);
            }
        }
    }
    let best = |wanted: bool| {
        let of_kind = found.iter().filter(|(_, is_update, _)| *is_update == wanted);
        of_kind.min_by_key(|(rank, ..)| *rank).map(|(.., date)| *date)
    };
    (best(false), best(true))
}

pub fn has_date(block: &Block) -> bool {
    !block.times.is_empty() || (block.text.len() <= MAX_DATELINE_BYTES && written_in(&block.text).is_some())
}

/// Each with whether the words before it call it an update.
fn dates_in(block: &Block) -> impl Iterator<Item = (bool, PostDate)> {
    let mut rest = block.text.as_str();
    std::iter::from_fn(move || {
        let (end, date) = written_in(rest)?;
        let before;
        (before, rest) = rest.split_at(end);
        Some((tells_of_update(before), date))
    })
}

fn tells_of_update(text: &str) -> bool {
    let text = text.to_lowercase();
    let words =
        ["updat", "modif", "edited", "lastmod", "aktualis", "actualiz", "更新", "修改", "수정", "업데이트"];
    words.iter().any(|word| text.contains(word))
}

/// The first day that `text` names, and where it ends.
fn written_in(text: &str) -> Option<(usize, PostDate)> {
    let matches = WRITTEN.iter().flat_map(|form| form.captures_iter(text));
    matches.filter_map(|parts| Some((parts.get(0)?.end(), day_of(&parts)?))).min_by_key(|(end, _)| *end)
}

fn day_of(parts: &Captures<'_>) -> Option<PostDate> {
    let month = parts["m"].to_lowercase();
    let by_name =
        || (1..).zip(MONTHS).find(|(_, names)| names.split(' ').any(|name| month.starts_with(name)));
    let month = month.parse().ok().or_else(|| by_name().map(|(number, _)| number))?;
    Date::new(parts["y"].parse().ok()?, month, parts["d"].parse().ok()?).ok().map(PostDate::from)
}
