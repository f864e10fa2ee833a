//! A folder with no config, which may still be the content of a tree whose config lies above it.
//!
//! Only keys that have no other meaning count. A note's `date` may be that of a meeting to come.

use jiff::tz::TimeZone;

use super::rules::{Rules, Terms, moment};
use crate::site::Skip;
use crate::source::folder::value::Value;

pub struct Plain;

impl Rules for Plain {
    fn terms(&self, _path: &str, fields: &Value) -> Result<Terms, Skip> {
        if fields.flag("unlisted") == Some(true) {
            return Err(Skip::Unlisted);
        }
        let date = |key| moment(fields.text_of(&[key])?, &TimeZone::UTC);
        Ok(Terms { from: date("publishDate"), until: date("expiryDate") })
    }
}
