//! Finds a site's pages by its sitemaps and its own links. That is all there is to a site of kind `pages`, and it
//! completes the listing of other kinds.
//!
//! A crawl goes in [`step`]s. Each ends in a listing that is stored and served, and that holds the crawl's [`record`].

mod crawler;
mod detect;
mod frontier;
mod judge;
mod page;
mod posts;
mod record;
mod robots;
mod site_links;
mod sitemap_file;
mod sitemaps;
mod step;

pub use detect::{is_built, is_crawled, load};
pub use record::Crawl;
pub use step::{Step, count_unlisted};
