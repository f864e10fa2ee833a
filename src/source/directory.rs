//! A list of member sites: PDC's `adopters.json`, or an OPML blogroll.

use std::collections::HashSet;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use super::attributes::attribute;
use super::json::{self, Object};
use crate::convert::text::is_html_document;
use crate::limits;
use crate::location::is_web;
use crate::text::one_line;

const MAX_WARNINGS: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Directory {
    /// In the list's order, one a URL.
    pub members: Vec<Member>,
    pub warnings: Vec<String>,
}

/// A site that a directory lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// Its home page, or the one file of it that the list names.
    pub url: Url,
    pub feed: Option<Url>,
    /// Empty when the list does not say.
    pub title: String,
}

/// A member as the list spells it.
#[derive(Default)]
struct WrittenMember {
    url: Option<String>,
    feed: Option<String>,
    title: Option<String>,
}

/// A list that is cut short or has no usable entry is an error, so that its members do not all leave.
pub fn parse(text: &str, list_url: &Url) -> Result<Directory, String> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let entries = match text.chars().next() {
        _ if is_html_document(text) => Err("an HTML page, not a list of sites".into()),
        Some('<') => opml(text),
        Some('[' | '{') => adopters(text),
        _ => Err("neither JSON nor OPML".into()),
    }?;

    let mut directory = Directory::default();
    let mut seen = HashSet::new();
    for (number, entry) in (1..).zip(&entries) {
        let problem = match entry.member(list_url) {
            Ok(member) if seen.insert(member.url.as_str().trim_end_matches('/').to_owned()) => {
                directory.members.push(member);
                continue;
            }
            Ok(_) => "an earlier entry has the same URL",
            Err(problem) => problem,
        };
        if directory.warnings.len() < MAX_WARNINGS {
            let name = entry.title.as_ref().map(|title| format!(" ({})", one_line(title, 80)));
            directory
                .warnings
                .push(format!("entry {number}{} was skipped: {problem}", name.unwrap_or_default()));
        }
    }
    match (directory.members.len(), directory.warnings.first()) {
        (0, Some(first)) => Err(format!("no entry is a site; {first}")),
        (count, _) if count > limits::SITES => Err(format!("more than the limit of {} sites", limits::SITES)),
        _ => Ok(directory),
    }
}

impl WrittenMember {
    fn member(&self, list_url: &Url) -> Result<Member, &'static str> {
        let url = self.url.as_ref().map(|link| address(link, list_url));
        let feed = self.feed.as_ref().map(|link| address(link, list_url));
        let url = match (url, &feed) {
            (Some(Ok(url)), _) => url,
            (_, Some(feed)) => feed.clone()?,
            (Some(Err(problem)), None) => return Err(problem),
            (None, None) => return Err("it has no URL"),
        };
        let title = one_line(self.title.as_deref().unwrap_or_default(), limits::TITLE_CHARS);
        Ok(Member { url, feed: feed.and_then(Result::ok), title })
    }
}

fn address(link: &str, list_url: &Url) -> Result<Url, &'static str> {
    // `blog.example` would otherwise be read as a file beside the list.
    let from = Some(list_url).filter(|_| link.starts_with(['/', '.']));
    let parsed = Url::options().base_url(from).parse(link).ok();
    let mut url = parsed.filter(is_web).ok_or("its URL does not start with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("its URL holds credentials");
    }
    url.set_fragment(None);
    Ok(url)
}

fn adopters(text: &str) -> Result<Vec<WrittenMember>, String> {
    let root: &RawValue = serde_json::from_str(text).map_err(|error| format!("not valid JSON: {error}"))?;
    let wrapped =
        |list: Object<'_>| ["adopters", "members", "sites"].iter().find_map(|key| entries(list.array(key)));
    entries(json::array(root))
        .or_else(|| wrapped(Object::parse(root)?))
        .ok_or_else(|| "JSON, but not a list of sites".into())
}

fn entries(list: Option<Vec<&RawValue>>) -> Option<Vec<WrittenMember>> {
    let entry = |raw: &RawValue| {
        let Some(site) = Object::parse(raw) else {
            return WrittenMember { url: serde_json::from_str(raw.get()).ok(), ..WrittenMember::default() };
        };
        let first = |keys: &[&str]| keys.iter().find_map(|key| site.text(key));
        WrittenMember {
            url: first(&["url", "link", "api_index", "llms_txt"]),
            feed: first(&["feed", "rss", "atom"]),
            title: first(&["name", "title"]),
        }
    };
    Some(list?.into_iter().map(entry).collect())
}

fn opml(text: &str) -> Result<Vec<WrittenMember>, String> {
    let mut reader = Reader::from_str(text);
    // Blogrolls are often typed by hand.
    let config = reader.config_mut();
    (config.allow_dangling_amp, config.allow_unmatched_ends, config.check_end_names) = (true, true, false);
    config.expand_empty_elements = true;

    let mut entries = Vec::new();
    let mut is_opml = false;
    loop {
        match reader.read_event().map_err(|error| format!("not valid XML: {error}"))? {
            Event::Start(tag) if tag.name().0.eq_ignore_ascii_case("opml") => is_opml = true,
            Event::Start(_) | Event::Eof if !is_opml => return Err("XML, but not OPML".into()),
            Event::Start(tag) if tag.name().0.eq_ignore_ascii_case("outline") => {
                entries.extend(outline(&tag))
            }
            Event::End(tag) if is_opml && tag.name().0.eq_ignore_ascii_case("opml") => return Ok(entries),
            Event::Eof => return Err("the OPML ends before its </opml>".into()),
            _ => {}
        }
    }
}

/// `None` for an outline that only groups others.
fn outline(tag: &BytesStart<'_>) -> Option<WrittenMember> {
    let value = |name| Some(unescape(&attribute(tag, name)?)).filter(|value| !value.is_empty());
    let is_link = value("type").is_none_or(|kind| kind != "include");
    let url = value("htmlUrl").or_else(|| value("url").filter(|_| is_link));
    let entry = WrittenMember { url, feed: value("xmlUrl"), title: value("title").or_else(|| value("text")) };
    (entry.url.is_some() || entry.feed.is_some()).then_some(entry)
}

/// Leaves a bare `&` as it is.
fn unescape(value: &str) -> String {
    let mut pieces = value.split('&');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces.map(|piece| format!("&{piece}")) {
        plain.push_str(quick_xml::escape::unescape(&piece).as_deref().unwrap_or(&piece));
    }
    plain
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Result<Directory, String> {
        parse(text, &"https://hub.example/api/adopters.json".parse().unwrap())
    }

    fn members(text: &str) -> Vec<String> {
        let line = |member: &Member| {
            format!("{} | {} | {}", member.title, member.url, member.feed.as_ref().map_or("-", Url::as_str))
        };
        read(text).unwrap().members.iter().map(line).collect()
    }

    #[test]
    fn adopters_are_a_list_bare_or_wrapped() {
        let list = r#"[{"name": "Tea", "url": "https://tea.example"}, {"llms_txt": "/guest/llms.txt"}, "http://c.example/#me"]"#;
        let expected = [
            "Tea | https://tea.example/ | -",
            " | https://hub.example/guest/llms.txt | -",
            " | http://c.example/ | -",
        ];
        assert_eq!(members(&format!("\u{feff}\r\n{list}")), expected);
        assert_eq!(members(&format!(r#"{{"adopters": {list}}}"#)), expected);
    }

    #[test]
    fn a_blogroll_is_read_through_its_groups() {
        let opml = r#"<?xml version="1.0"?><opml version="2.0"><head><title>Us & them</title></head><body>
            <outline text="Friends">
              <outline text="Tea &amp; cake & more" htmlUrl="https://tea.example/" xmlUrl="https://tea.example/?a=1&amp;b=2&c=3"/>
              <outline title='&#33590;' htmlUrl="" xmlurl="https://b.example/atom.xml"></outline>
            </outline>
            <outline type="link" text="C" url="https://c.example/"/></body></opml>"#;
        assert_eq!(
            members(opml),
            [
                "Tea & cake & more | https://tea.example/ | https://tea.example/?a=1&b=2&c=3",
                "茶 | https://b.example/atom.xml | https://b.example/atom.xml",
                "C | https://c.example/ | -",
            ]
        );
    }

    #[test]
    fn a_bad_entry_costs_only_itself() {
        let list = r#"["https://a.example/x", "https://A.example/x/", "file:///srv/x", {"name": "B", "url": "b.example"},
            7, "https://me:secret@c.example"]"#;
        let directory = read(list).unwrap();
        assert_eq!((directory.members.len(), directory.warnings.len()), (1, 5));
        assert_eq!(
            directory.warnings[2],
            "entry 4 (B) was skipped: its URL does not start with http:// or https://"
        );
    }

    #[test]
    fn only_an_empty_list_has_no_members() {
        assert_eq!(read("[]"), Ok(Directory::default()));
        assert_eq!(read("<opml><body/></opml>"), Ok(Directory::default()));
        let cut_short = r#"<opml><body><outline xmlUrl="https://a.example/feed"/>"#;
        for text in ["", "{}", "[1", r#"[{"id": 1}]"#, "<!doctype html><p>", "<rss></rss>", cut_short] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_local_list_cannot_name_local_files() {
        let list_url = "file:///srv/adopters.json".parse().unwrap();
        assert!(parse(r#"["./private/", "/srv/private/"]"#, &list_url).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_gives_web_members_or_an_error(
            body in r#"(<outline |xmlUrl=|htmlUrl=|"|/>|&|#|;|https://a|file:|\[|\]|,|\PC){0,20}"#,
        ) {
            for text in [format!("<opml>{body}</opml>"), format!("[\"{body}\"]"), body] {
                for member in read(&text).iter().flat_map(|directory| &directory.members) {
                    prop_assert!(is_web(&member.url) && member.feed.iter().all(is_web));
                }
            }
        }
    }
}
