//! Sites' bodies and files: in memory, in the store, or one shared fetch away.

mod body;
mod cache;
mod format;
mod stand_in;
pub mod store;
mod versions;

pub use body::{Body, ReadError};
pub use cache::{BodyCache, BodyCounts, Freshness, MemoryCache};
pub use format::{BodyFormat, BodyRequest, MARKDOWN, mime_type_of};
pub use versions::BodyVersions;
