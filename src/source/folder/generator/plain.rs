//! A folder with no config, which may still be the content of a tree whose config lies above it.
//!
//! Only keys that have no other meaning count. A note's `date` may be that of a meeting to come.

use jiff::tz::TimeZone;

use super::rules::{Period, Rules, moment};
use crate::convert::markdown_file::value::Value;
use crate::site::Skip;

pub struct Plain;

impl Rules for Plain {
    fn period(&self, _path: &str, fields: &Value) -> Result<Period, Skip> {
        if fields.flag("unlisted") == Some(true) {
            return Err(Skip::Unlisted);
        }
        let date = |key| moment(fields.text_of(&[key])?, &TimeZone::UTC);
        Ok(Period { from: date("publishDate"), until: date("expiryDate") })
    }
}
