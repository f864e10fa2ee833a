//! Turns posts into the index's documents.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tantivy::TantivyDocument;

use super::language::Language;
use super::plan::TITLE_COUNT;
use super::schema::{Fields, Key, PassagePosition};
use super::terms::{Analyzer, TermList};
use super::units::{Unit, units};
use super::{IndexedPost, SiteKey};
use crate::location::shown;
use crate::markdown::links::linked_names;
use crate::markdown::{PlainSection, plain_sections};

/// A passage ends at the first line or sentence after this many bytes, and anywhere after twice as many.
const PASSAGE_BYTES: usize = 700;

/// A post as plain text.
pub struct Draft<'a> {
    pub entry: &'a IndexedPost,
    sections: Vec<PlainSection>,
    language: Language,
}

/// Runs the analysis of one post. A panic leaves that post out, since failing the whole index would only have
/// the same post sent again.
pub fn analysed<T>(entry: &IndexedPost, analysis: impl FnOnce() -> T) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(analysis));
    if outcome.is_err() {
        let place = entry.post.body.url().map(|url| format!(" ({})", shown(&url))).unwrap_or_default();
        tracing::error!(
            "the post `{}`{place} is left out of search: an internal error stopped its analysis",
            entry.post.slug
        );
    }
    outcome.ok()
}

/// A post too short to tell its language takes the commonest one of the posts that came with it.
pub fn drafts(entries: &[IndexedPost], declared: Option<Language>) -> Vec<Draft<'_>> {
    let mut votes = BTreeMap::new();
    let mut read = Vec::new();
    for entry in entries {
        let analysis = || {
            #[cfg(test)]
            super::tests::panic_at("reading", entry);
            let sections = entry.body.as_deref().map(plain_sections).unwrap_or_default();
            let language = declared.or_else(|| Language::detect(&prose(entry, &sections)));
            (sections, language)
        };
        let Some((sections, language)) = analysed(entry, analysis) else { continue };
        if let Some(language) = language {
            *votes.entry(language).or_insert(0) += 1;
        }
        read.push((entry, sections, language));
    }
    let usual = votes.into_iter().max_by_key(|vote| vote.1).map(|vote| vote.0).unwrap_or_default();
    let draft = |(entry, sections, language): (_, _, Option<_>)| Draft {
        entry,
        sections,
        language: language.unwrap_or(usual),
    };
    read.into_iter().map(draft).collect()
}

/// Long lines come first: short ones are mostly code and tables, which mislead language detection.
fn prose(entry: &IndexedPost, sections: &[PlainSection]) -> String {
    let lines = sections.iter().flat_map(|section| section.text.lines()).take(200);
    let (long, short): (Vec<_>, Vec<_>) = lines.partition(|line| line.len() > 100);
    let mut chosen = vec![entry.post.description.as_str(), &entry.post.title];
    chosen.extend(long.into_iter().chain(short).take(12));
    chosen.join(" ")
}

/// The documents of one post, which must be added together and in order.
pub fn documents(
    fields: &Fields,
    analyzer: &mut Analyzer,
    site: SiteKey,
    draft: &Draft<'_>,
) -> Vec<TantivyDocument> {
    #[cfg(test)]
    super::tests::panic_at("terms", draft.entry);
    let post = &draft.entry.post;
    let labels = [&post.tags[..], &post.aliases, &post.keywords].concat();
    let summary = format!("{}\n{}", post.description, labels.join(", "));
    let head = PlainSection {
        heading: post.title.clone(),
        text: summary.trim().to_owned(),
        ..PlainSection::default()
    };
    let keys = [Key::site(site), Key::post(site, &post.slug)];

    let mut documents = Vec::new();
    let mut terms = TermList::default();
    let mut base = 0;
    for section in std::iter::once(&head).chain(&draft.sections) {
        let text = format!("{}\n{}", section.heading, section.text);
        let units: Vec<_> = units(&text).collect();
        analyzer.add(&mut terms, &text, &units, base, draft.language);
        let heading_len = units.partition_point(|unit| unit.range.start < section.heading.len());
        for (index, (passage, position)) in passages(&text, &units).into_iter().enumerate() {
            let heading = (index == 0).then(|| u8::try_from(heading_len).unwrap_or(u8::MAX));
            let mut document = TantivyDocument::new();
            keys.iter().for_each(|key| fields.add_key(&mut document, key));
            let place =
                PassagePosition { start: base + position, heading, is_link_list: section.is_link_list };
            document.add_u64(fields.place, place.to_number());
            document.add_text(fields.slug, post.slug.as_str());
            document.add_text(fields.anchor, section.anchor.as_deref().unwrap_or_default());
            document.add_text(fields.passage, passage);
            documents.push(document);
        }
        base += units.last().map_or(0, |unit| unit.position) + 2;
    }

    let head_text = format!("{}\n", head.heading).repeat(TITLE_COUNT as usize) + &head.text;
    let mut head_terms = TermList::default();
    analyzer.add(&mut head_terms, &head_text, &units(&head_text).collect::<Vec<_>>(), 0, draft.language);
    if let Some(first) = documents.first_mut() {
        first.add_text(fields.text, terms.encoded);
        first.add_text(fields.head, head_terms.encoded);
        first.add_u64(fields.length, base.into());
        describe(fields, first, site, draft);
    }
    documents
}

fn describe(fields: &Fields, document: &mut TantivyDocument, site: SiteKey, draft: &Draft<'_>) {
    let post = &draft.entry.post;
    document.add_u64(fields.site, site.0);
    document.add_u64(fields.id, site.post_id(&post.slug));
    document.add_u64(fields.fingerprint, draft.entry.fingerprint);
    document.add_u64(fields.language, draft.language.number());
    post.categories.iter().for_each(|label| fields.add_key(document, &Key::category(label)));
    post.tags_and_parents().for_each(|label| fields.add_key(document, &Key::tag(label)));
    let linked = draft.entry.body.iter().flat_map(|body| linked_names(post, body));
    linked.for_each(|name| fields.add_key(document, &Key::link(&name)));
    let Some(date) = post.date else { return };
    let (year, month, day) = (date.day.year(), date.day.month(), date.day.day());
    document.add_i64(fields.date.day, i64::from(year) * 10_000 + i64::from(month) * 100 + i64::from(day));
    if let Some(instant) = date.instant {
        document.add_i64(fields.date.second, instant.as_second());
        document.add_i64(fields.date.nanosecond, instant.subsec_nanosecond().into());
    }
}

/// Cuts a section where units start. Gives each passage with its first position; there is at least one.
fn passages<'a>(text: &'a str, units: &[Unit]) -> Vec<(&'a str, u32)> {
    // Only a giant word or a run of symbols is this long, and no snippet could show it all.
    let bounded = |passage: &'a str| &passage[..passage.floor_char_boundary(8 * PASSAGE_BYTES)];
    let mut passages = Vec::new();
    let (mut start, mut position, mut previous_end) = (0, 0, 0);
    for unit in units {
        let len = unit.range.start - start;
        let is_break = || {
            let between = &text[previous_end..unit.range.start];
            between.contains(['\n', '。']) || between.contains(". ")
        };
        if len > 2 * PASSAGE_BYTES || (len > PASSAGE_BYTES && is_break()) {
            passages.push((bounded(&text[start..unit.range.start]), position));
            (start, position) = (unit.range.start, unit.position);
        }
        previous_end = unit.range.end;
    }
    passages.push((bounded(&text[start..]), position));
    passages
}
