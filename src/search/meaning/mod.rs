//! Posts as vectors. A post is cut into [`pieces`], each piece becomes a [`vector`], a site's vectors lie in a
//! [`table`], and [`index`] holds the tables of all sites.

mod index;
mod pieces;
mod table;
mod vector;

pub use index::{EmbeddedPost, Near, SiteVectors, VectorIndex};
pub use pieces::{Place, pieces};
pub use vector::Vector;
