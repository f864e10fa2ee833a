//! The versions of MCP that are spoken.

pub const STATELESS: &str = "2026-07-28";
/// Newest first.
pub const OLDER: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub const SUPPORTED: [&str; 5] = [STATELESS, OLDER[0], OLDER[1], OLDER[2], OLDER[3]];

/// What `initialize` answers. It belongs to the older versions, so it never offers the stateless one.
pub fn negotiate(requested: &str) -> &'static str {
    OLDER.into_iter().find(|version| *version == requested).unwrap_or(OLDER[0])
}
