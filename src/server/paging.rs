//! Pages of a list that runs across sites. A cursor is a namespace and a place in that site's part, so it
//! holds on any replica and while other sites change.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::mcp::{Request, RpcError};

const SMALLEST_PAGE: usize = 500;
/// Clients give up at 64.
const MOST_PAGES: usize = 50;

/// One site's entries.
pub struct Part<'a, T> {
    pub name: &'a str,
    pub count: usize,
    pub owner: T,
}

pub struct Page<T> {
    pub runs: Vec<(T, Range<usize>)>,
    pub next_cursor: Option<String>,
}

pub fn page<T>(request: &Request<'_>, parts: Vec<Part<'_, T>>) -> Result<Page<T>, RpcError> {
    let list = request.method.as_str();
    let (first, mut start) = match request.cursor()? {
        Some(cursor) => locate(&cursor, list, &parts).ok_or_else(invalid_cursor)?,
        None => (0, 0),
    };
    let mut room = parts.iter().map(|part| part.count).sum::<usize>().div_ceil(MOST_PAGES).max(SMALLEST_PAGE);
    let mut runs = Vec::new();
    for part in parts.into_iter().skip(first) {
        let from = std::mem::take(&mut start).min(part.count);
        let end = part.count.min(from + room);
        room -= end - from;
        runs.push((part.owner, from..end));
        if end < part.count {
            return Ok(Page {
                runs,
                next_cursor: Some(URL_SAFE_NO_PAD.encode(format!("{list} {} {end}", part.name))),
            });
        }
    }
    Ok(Page { runs, next_cursor: None })
}

pub fn invalid_cursor() -> RpcError {
    RpcError::invalid_params("The cursor is not valid; list again without one.")
}

fn locate<T>(cursor: &str, list: &str, parts: &[Part<'_, T>]) -> Option<(usize, usize)> {
    let text = String::from_utf8(URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
    let (name, place) = text.strip_prefix(list)?.strip_prefix(' ')?.split_once(' ')?;
    Some((parts.iter().position(|part| part.name == name)?, place.parse().ok()?))
}
