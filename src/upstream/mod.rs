//! Reaching sites: what may be fetched, and the fetching itself.

mod address;
mod body;
mod fetch;
mod folder;
mod scope;
mod slots;
mod web;

pub use fetch::{FetchError, Fetched, Fetcher, SizeLimit, Validators};
pub use folder::{read_file, real_path, sample};
pub use scope::Scope;
