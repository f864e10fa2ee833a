//! Who a caller is, and how much they may ask.

mod address;
mod cached;
mod caller;
mod claims;
mod code_flow;
mod credentials;
mod denied;
mod diagnosis;
mod gate;
mod issuer;
mod keys;
mod limiter;
mod oauth;
mod policy;
mod seal;
mod session;
mod shared;
mod sign_in;
mod signature;
#[cfg(test)]
mod tests;

pub use caller::{Audience, Caller, Identity};
pub use code_flow::SignInError;
pub use credentials::{Certificate, Credentials};
pub use denied::Denied;
pub use diagnosis::Diagnosis;
pub use gate::Gate;
pub use limiter::OverQuota;
pub use seal::Sealed;
pub use signature::SignatureCheck;
