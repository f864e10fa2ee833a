//! What the operator wrote, then what was validated.

mod secret;
mod source;

pub use secret::Secret;
pub use source::Source;
