//! Reads the attributes of tags that people type by hand.

use quick_xml::events::BytesStart;

/// The value as typed, but trimmed. The name may be in any case, and the value need not be quoted.
pub fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let found =
        tag.html_attributes().with_checks(false).flatten().find(|at| at.key.0.eq_ignore_ascii_case(name));
    Some(found?.value.trim().to_owned())
}
