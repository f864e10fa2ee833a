//! From a file's bytes to feed-rs's model of it.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use feed_rs::model::{Entry, Feed};
use feed_rs::parser::Builder;
use quick_xml::Reader;
use quick_xml::events::Event;

use super::mend;
use crate::limits;
use crate::site::PostDate;
use crate::source::page::is_html_document;
use crate::upstream::Fetched;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FeedError {
    #[error("an HTML page, not a feed")]
    Html,
    #[error("not an Atom, RSS or JSON feed")]
    Shape,
    #[error("not a valid feed: {0}")]
    Broken(String),
    #[error("more than the limit of {} posts a site", limits::POSTS_PER_SITE)]
    TooManyEntries,
    #[error("once read, larger than the limit of {} MiB a listing", limits::LISTING_BYTES / limits::MIB)]
    TooLarge,
}

/// The dates of a feed as they were written. The library would turn each into UTC and lose its author's
/// day, so it is given a date's place in this list, as seconds, to hold instead.
pub struct Dates(Vec<String>);

impl Dates {
    /// An entry's date, or the text of one that is unclear.
    pub fn of(&self, entry: &Entry) -> Result<Option<PostDate>, &str> {
        let places = [entry.published, entry.updated].into_iter().flatten();
        let written = places.filter_map(|place| self.0.get(usize::try_from(place.timestamp()).ok()?));
        // Hugo writes the year 1 for a page with no date.
        let mut written = written
            .map(|text| text.trim())
            .filter(|text| !text.is_empty() && !text.starts_with("0001-") && !text.contains(" 0001 "));
        let date = written.clone().find_map(parse_date);
        written.next().filter(|_| date.is_none()).map_or(Ok(date), Err)
    }
}

/// The weekday is ignored: it is often wrong, or in the site's own language.
fn parse_date(text: &str) -> Option<PostDate> {
    PostDate::parse(text).or_else(|| PostDate::parse(text.split_once(',')?.1))
}

pub fn parse(file: &Fetched) -> Result<(Feed, Dates), FeedError> {
    let text = decode(file);
    let text = text.trim_start();
    // A generator's source tree has a template in this place, which starts with front matter.
    let mended = match text.chars().next() {
        _ if is_html_document(text) => Err(FeedError::Html),
        Some('<') => mend::xml(text),
        Some('{') => mend::json(text),
        _ => Err(FeedError::Shape),
    }?;

    let dates = Arc::new(Mutex::new(Vec::new()));
    let noted = dates.clone();
    let parser = Builder::new()
        .sanitize_content(false)
        .id_generator(|_, _, _| String::new())
        .timestamp_parser(move |text| {
            let mut dates = noted.lock().unwrap_or_else(PoisonError::into_inner);
            let place = Duration::from_secs(dates.len() as u64);
            dates.push(text.to_owned());
            Some((SystemTime::UNIX_EPOCH + place).into())
        });
    let feed =
        parser.build().parse(mended.as_bytes()).map_err(|error| FeedError::Broken(error.to_string()))?;
    let dates = std::mem::take(&mut *dates.lock().unwrap_or_else(PoisonError::into_inner));
    Ok((feed, Dates(dates)))
}

/// XML names its own encoding, and does so more reliably than the server that sends it.
fn decode(file: &Fetched) -> Cow<'_, str> {
    let text = file.text();
    let declared = match Reader::from_str(text.trim_start()).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    };
    declared.map_or(text, |encoding| encoding.output_encoding().decode(&file.bytes).0)
}
