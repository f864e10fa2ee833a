//! The reasons for turning a caller away.

use super::OverQuota;

/// Why a caller was not admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denied {
    NoCredentials,
    /// The reason is safe to show, in a quoted header parameter too.
    Invalid(&'static str),
    TooManyFailures(OverQuota),
    IssuerUnreachable,
}
