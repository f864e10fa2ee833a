//! Makes links of the web addresses among a text's words.

use pulldown_cmark::{Event, LinkType, Tag, TagEnd};

use super::surroundings::Surroundings;
use crate::text::{Pattern, pattern};

/// Chinese and Japanese put no space after their punctuation, so that ends an address too.
static ADDRESS: Pattern = pattern!(r#"(?-u:\b)(?i-u:https?)://[\w\[][^\s<>"[\p{P}--\p{ASCII}]～｜]*"#);

pub fn linked(events: Vec<(Event<'static>, usize)>) -> Vec<(Event<'static>, usize)> {
    let (mut out, mut around) = (Vec::with_capacity(events.len()), Surroundings::default());
    for (event, start) in events {
        around.pass(&event);
        match event {
            Event::Text(words) if !around.is_code() && !around.is_link() && words.contains("://") => {
                let text = |words: &str| Event::Text(words.to_owned().into());
                let mut done = 0;
                for found in ADDRESS.find_iter(&words) {
                    let address = without_trailing_punctuation(found.as_str());
                    let (dest_url, title, id) = (address.to_owned().into(), "".into(), "".into());
                    let link = Event::Start(Tag::Link { link_type: LinkType::Autolink, dest_url, title, id });
                    let made =
                        [text(&words[done..found.start()]), link, text(address), Event::End(TagEnd::Link)];
                    out.extend(made.map(|event| (event, start)));
                    done = found.start() + address.len();
                }
                out.push((text(&words[done..]), start));
            }
            event => out.push((event, start)),
        }
    }
    out
}

/// As on GitHub, a closing bracket stays if the address also opens it.
fn without_trailing_punctuation(mut address: &str) -> &str {
    let surplus = |open, close| address.matches(close).count().saturating_sub(address.matches(open).count());
    let (mut round, mut square) = (surplus('(', ')'), surplus('[', ']'));
    loop {
        match address.as_bytes().last() {
            Some(b'?' | b'!' | b'.' | b',' | b':' | b';' | b'*' | b'_' | b'~' | b'\'') => {}
            Some(b')') if round > 0 => round -= 1,
            Some(b']') if square > 0 => square -= 1,
            _ => return address,
        }
        address = &address[..address.len() - 1];
    }
}
