//! The index's fields.
//!
//! A post is a run of consecutive documents. The first holds all its terms, so posts are what is ranked.
//! Each document, the first included, stores one short passage, so a snippet never loads a whole post.

use tantivy::Term;
use tantivy::schema::{FAST, Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};

use super::SiteKey;
use super::filter::caseless;
use crate::site::Slug;

/// Names the index's folder. Raise it with any change to fields or terms.
pub const LAYOUT: &str = "index-v2";
pub const TOKENIZER: &str = "term-list";

/// Numbers kept for each post; `PLACE` for each passage.
pub mod column {
    pub const SITE: &str = "site";
    pub const ID: &str = "id";
    pub const FINGERPRINT: &str = "fingerprint";
    pub const LANGUAGE: &str = "language";
    pub const LENGTH: &str = "length";
    pub const PLACE: &str = "place";
}

/// The index's schema, with a handle for each field.
#[derive(Clone)]
pub struct Fields {
    pub schema: Schema,
    /// Everything in the post, with positions.
    pub text: Field,
    /// Title, tags and description once more, to weigh them.
    pub head: Field,
    /// What posts are deleted and filtered by.
    keys: Field,
    pub site: Field,
    pub id: Field,
    pub fingerprint: Field,
    pub language: Field,
    pub length: Field,
    pub place: Field,
    pub date: DateFields,
    pub slug: Field,
    pub anchor: Field,
    pub passage: Field,
}

#[derive(Clone, Copy)]
pub struct DateFields {
    /// As `yyyymmdd`.
    pub day: Field,
    pub second: Field,
    pub nanosecond: Field,
}

impl Fields {
    pub fn new() -> Self {
        let indexed = |tokenizer, option| {
            let indexing = TextFieldIndexing::default().set_tokenizer(tokenizer).set_index_option(option);
            TextOptions::default().set_indexing_options(indexing.set_fieldnorms(false))
        };
        let mut builder = Schema::builder();
        Self {
            text: builder
                .add_text_field("text", indexed(TOKENIZER, IndexRecordOption::WithFreqsAndPositions)),
            head: builder.add_text_field("head", indexed(TOKENIZER, IndexRecordOption::WithFreqs)),
            keys: builder.add_text_field("keys", indexed("raw", IndexRecordOption::Basic)),
            site: builder.add_u64_field(column::SITE, FAST),
            id: builder.add_u64_field(column::ID, FAST),
            fingerprint: builder.add_u64_field(column::FINGERPRINT, FAST),
            language: builder.add_u64_field(column::LANGUAGE, FAST),
            length: builder.add_u64_field(column::LENGTH, FAST),
            place: builder.add_u64_field(column::PLACE, FAST),
            date: DateFields {
                day: builder.add_i64_field("day", FAST),
                second: builder.add_i64_field("second", FAST),
                nanosecond: builder.add_i64_field("nanosecond", FAST),
            },
            slug: builder.add_text_field("slug", STORED),
            anchor: builder.add_text_field("anchor", STORED),
            passage: builder.add_text_field("passage", STORED),
            schema: builder.build(),
        }
    }

    pub fn term(&self, key: &Key) -> Term {
        Term::from_field_text(self.keys, &key.0)
    }

    pub fn add_key(&self, document: &mut tantivy::TantivyDocument, key: &Key) {
        document.add_text(self.keys, &key.0);
    }
}

/// An exact term by which posts are filtered or deleted.
pub struct Key(String);

impl Key {
    pub fn site(site: SiteKey) -> Self {
        Self(format!("s{:x}", site.0))
    }

    pub fn post(site: SiteKey, slug: &Slug) -> Self {
        Self(format!("p{:x}/{slug}", site.0))
    }

    pub fn category(label: &str) -> Self {
        Self(std::iter::once('c').chain(caseless(label)).collect())
    }

    /// Of the posts that link something with this short name.
    pub fn link(name: &str) -> Self {
        Self(format!("l{:x}", xxhash_rust::xxh3::xxh3_64(name.as_bytes())))
    }

    pub fn tag(label: &str) -> Self {
        Self(std::iter::once('t').chain(caseless(label)).collect())
    }
}

/// Where a passage lies among its post's positions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PassagePosition {
    pub start: u32,
    /// If it opens a section: how many positions the heading takes.
    pub heading: Option<u8>,
    /// Its section is mostly links or references.
    pub is_link_list: bool,
}

impl PassagePosition {
    pub fn to_number(self) -> u64 {
        u64::from(self.start) << 10
            | u64::from(self.is_link_list) << 9
            | self.heading.map_or(0, |len| 0x100 | u64::from(len))
    }

    pub fn from_number(number: u64) -> Self {
        Self {
            start: (number >> 10) as u32,
            heading: (number & 0x100 != 0).then_some(number as u8),
            is_link_list: number & 0x200 != 0,
        }
    }
}
