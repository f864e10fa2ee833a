//! Reads one sitemap or sitemap index: XML or a list of URLs, gzipped or not. No I/O.

use std::io::Read;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

use crate::convert::text::is_html_document;
use crate::limits;
use crate::site::PostDate;
use crate::upstream::Fetched;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct SitemapFile {
    /// Its entries are further sitemaps.
    pub is_index: bool,
    /// Each address as written, with its `lastmod`.
    pub entries: Vec<(String, Option<PostDate>)>,
    /// Why it could not be read to its end. The entries before that place are given all the same.
    pub problem: Option<String>,
}

/// `None` for what is no sitemap at all, such as a host's catch-all page.
pub fn parse(mut file: Fetched) -> Option<SitemapFile> {
    let mut problem = None;
    if file.bytes.starts_with(b"\x1f\x8b") {
        let mut bytes = Vec::new();
        let unzipped = flate2::read::MultiGzDecoder::new(&*file.bytes);
        problem = match unzipped.take(limits::LISTING_BYTES as u64).read_to_end(&mut bytes) {
            Ok(limits::LISTING_BYTES) => {
                Some(format!("it is past the limit of {} MiB", limits::LISTING_BYTES / limits::MIB))
            }
            Ok(_) => None,
            Err(error) => Some(format!("its gzip is broken: {error}")),
        };
        file.bytes = bytes.into();
    }
    let text = file.text();
    let mut sitemap = match text.trim_start() {
        text if is_html_document(text) => return None,
        text if text.starts_with('<') => xml(text)?,
        text if text.starts_with("http") || problem.is_some() => {
            let lines = text.lines().map(str::trim).filter(|line| line.starts_with("http"));
            SitemapFile { entries: lines.map(|line| (line.into(), None)).collect(), ..SitemapFile::default() }
        }
        _ => return None,
    };
    if sitemap.entries.len() > limits::POSTS_PER_SITE {
        sitemap.entries.truncate(limits::POSTS_PER_SITE);
        problem = Some(format!("it is past the limit of {} entries", limits::POSTS_PER_SITE));
    }
    Some(SitemapFile { problem: problem.or(sitemap.problem.take()), ..sitemap })
}

fn xml(text: &str) -> Option<SitemapFile> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_dangling_amp = true;
    let (mut sitemap, mut depth) = (SitemapFile::default(), 0);
    // Where the field that is being read began, and the entry's address and date so far.
    let (mut start, mut address, mut date) = (0, None, None);
    while sitemap.entries.len() <= limits::POSTS_PER_SITE {
        let end = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) if depth == 0 => {
                let name = tag.local_name();
                sitemap.is_index = [("urlset", false), ("sitemapindex", true)]
                    .iter()
                    .find(|root| root.0 == name.as_ref())?
                    .1;
                depth = 1;
                if text[..reader.buffer_position() as usize].ends_with("/>") {
                    break;
                }
            }
            Ok(Event::Start(_)) => (depth, start) = (depth + 1, reader.buffer_position() as usize),
            Ok(Event::End(tag)) => {
                // Images and videos have a `loc` too, one level deeper.
                match (depth, tag.local_name().as_ref()) {
                    (3, "loc") => address = Some(value(&text[start..end])),
                    (3, "lastmod") => date = PostDate::parse(&value(&text[start..end])),
                    (2, _) => sitemap.entries.extend(address.take().zip(Some(date.take()))),
                    (1, _) => break,
                    _ => {}
                }
                depth -= 1;
            }
            Ok(Event::Eof) | Err(_) if depth == 0 => return None,
            Ok(Event::Eof) => {
                return Some(SitemapFile { problem: Some("it is cut short".into()), ..sitemap });
            }
            Err(error) => {
                return Some(SitemapFile {
                    problem: Some(format!("it is not valid XML: {error}")),
                    ..sitemap
                });
            }
            Ok(_) => {}
        }
    }
    Some(sitemap)
}

/// Generators often leave an `&` in an address unescaped.
fn value(raw: &str) -> String {
    let raw = raw.trim();
    match raw.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>")) {
        Some(literal) => literal.trim().into(),
        None => unescape(raw).map_or_else(|_| raw.replace("&amp;", "&"), Into::into),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::source::tests::fetched;

    fn read(text: &str) -> Option<(Vec<String>, bool)> {
        let sitemap = parse(fetched("sitemap.xml", text))?;
        let entry = |(link, date): (String, Option<PostDate>)| {
            link + &date.map(|date| format!(" {date}")).unwrap_or_default()
        };
        Some((sitemap.entries.into_iter().map(entry).collect(), sitemap.problem.is_some()))
    }

    #[test]
    fn entries_are_read_as_generators_write_them() {
        let text = "\u{feff}\n<?xml version=\"1.0\"?><s:urlset><s:url><lastmod>2026-03-07T10:00:00+08:00</lastmod>\
            <s:loc>\n /a?x=1&amp;y=2 </s:loc><image:image><image:loc>/a.png</image:loc></image:image></s:url>\
            <url><loc><![CDATA[/b]]></loc></url><url><loc>/c?x=1&y=2</loc><lastmod/></url></s:urlset><!-- cached -->";
        assert_eq!(
            read(text).unwrap(),
            (["/a?x=1&y=2 2026-03-07", "/b", "/c?x=1&y=2"].map(Into::into).into(), false)
        );
        assert_eq!(read("https://a.example/a\r\n\r\nhttps://a.example/b").unwrap().0.len(), 2);
        assert_eq!(read("<urlset/>"), Some((Vec::new(), false)));
    }

    #[test]
    fn a_broken_one_gives_what_it_has_and_a_page_is_none() {
        for rest in ["<url><loc>/b", "<url></loc>"] {
            assert_eq!(
                read(&format!("<urlset><url><loc>/a</loc></url>{rest}")),
                Some((vec!["/a".into()], true))
            );
        }
        for other in ["<!doctype html><p>Home", "<rss></rss>", "Not found", ""] {
            assert_eq!(read(other), None, "{other}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_markup_is_read_or_refused(text in "<urlset>(</?(url|loc|lastmod|urlset)/?>|&|<!\\[CDATA\\[|茶|\\PC){0,20}") {
            prop_assert!(read(&text).is_some());
        }
    }
}
