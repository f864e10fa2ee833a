//! Reading Markdown by section and in pieces. No I/O.

mod anchors;
mod components;
mod heading;
pub mod links;
mod outline;
mod parts;
mod piece;
mod plain;

pub use anchors::slugify;
pub use heading::is_usable_id;
pub use outline::{Section, find_section, outline};
pub use parts::events;
pub use piece::piece;
pub use plain::{PlainSection, plain_sections};
