//! Reaching sites: what may be fetched, the fetching itself, and the last good copies.

mod address;
mod body;
mod fetch;
mod folder;
mod scope;
mod slots;
pub mod store;
mod turns;
mod web;

pub use fetch::{FetchError, Fetched, Fetcher, SizeLimit, Validators};
pub use folder::{read_file, real_path, sample};
pub use scope::Scope;
pub use turns::Turns;
