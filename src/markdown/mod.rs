//! Reading Markdown by section and in pieces. No I/O.

mod anchors;
mod boxes;
mod dialect;
mod heading;
mod heading_ids;
mod link_list;
pub mod links;
mod markers;
mod notes;
mod outline;
mod parts;
mod piece;
mod pins;
mod plain;
mod shown;
mod tags;
mod unseen;
mod wiki;

pub use anchors::slugify;
pub use boxes::BOX_CLASSES;
pub use heading::is_usable_id;
pub use heading_ids::HeadingIds;
pub use markers::after_list_mark;
pub use notes::{block, inline_tags, leading_title};
pub use outline::{Section, find_section, outline};
pub use parts::events;
pub use piece::piece;
pub use pins::{keep_own_anchors, keep_word_anchors};
pub use plain::{PlainSection, plain_sections};
pub use shown::visit_shown;
pub use tags::{HtmlPiece, HtmlTag, html_pieces};
pub use wiki::WIKI_LINK;
