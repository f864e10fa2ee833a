//! What is served now: an immutable [`Snapshot`] of all sites. Only the holder of the [`CatalogWriter`] changes it.
//!
//! A request takes a [`View`], finds a [`ServedSite`], and asks its [`SiteResources`] what a name means.

mod addresses;
mod cause;
mod contents;
mod coverage;
mod current;
mod directory;
mod early_read;
mod fair_pool;
mod feed;
mod links;
mod listing;
mod meaning;
mod names;
mod need;
mod picture;
mod post_ref;
mod query;
mod reading_order;
mod resolve;
mod resources;
mod served_site;
mod snapshot;
mod status;
mod unready;
mod view;

pub use cause::Cause;
pub use contents::Node;
pub use coverage::{Coverage, NothingToRead, SkippedPages, hides_pages};
pub use current::{Catalog, CatalogWriter};
pub use directory::{DirectoryProgress, DirectoryStatus};
pub use links::{Backlinks, LinkResolver};
pub use listing::ResolvedListing;
pub use meaning::Mode;
pub use need::Need;
pub use post_ref::PostRef;
pub use query::{PostList, SearchHit, Selection};
pub use reading_order::{RowKind, Surroundings};
pub use resolve::split_uri;
pub use resources::{SiteResources, Target, post_uri};
pub use served_site::ServedSite;
pub use snapshot::Snapshot;
pub use status::{SiteStatus, State};
pub use unready::Unready;
pub use view::{PinnedSnapshot, View};
