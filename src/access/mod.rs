//! Who a caller is, and how much they may ask.

mod address;
mod caller;
mod credentials;
mod gate;
mod issuer;
mod keys;
mod limiter;
mod oauth;
mod shared;
mod signature;
#[cfg(test)]
mod tests;

pub use caller::{Audience, Caller, Identity};
pub use credentials::Certificate;
pub use gate::{Credentials, Denied, Gate};
pub use limiter::OverQuota;
pub use signature::SignatureCheck;
