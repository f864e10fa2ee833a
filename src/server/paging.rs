//! Pages of a list that runs across sites. A cursor is a namespace and a place in that site's part, so it
//! holds on any replica and while other sites change.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::call::Call;
use crate::catalog::{ServedSite, SiteResources};
use crate::mcp::RpcError;

const SMALLEST_PAGE: usize = 500;
/// Clients give up at 64.
const MOST_PAGES: usize = 50;

/// One page of a list.
pub struct ListPage<'a> {
    /// The entries to show of each site in turn. `None` stands for the gateway's own, which come last.
    pub runs: Vec<(Option<&'a ServedSite>, Range<usize>)>,
    pub next_cursor: Option<String>,
}

/// The page that `call` asks for, where each site has `count` entries and the gateway may have `own`.
pub fn page<'a>(
    call: &'a Call<'_>,
    count: fn(&SiteResources) -> usize,
    own: Option<usize>,
) -> Result<ListPage<'a>, RpcError> {
    let of_sites = call.view.sites().map(|site| (Some(&**site), site.resources().map_or(0, count)));
    let parts: Vec<_> = of_sites.chain(own.map(|count| (None, count))).collect();
    let name = |site: Option<&'a ServedSite>| site.map_or("", |site| site.namespace().as_str());
    let list = call.request.method.as_str();
    let read = |cursor: &str| {
        let text = String::from_utf8(URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
        let (named, place) = text.strip_prefix(list)?.strip_prefix(' ')?.split_once(' ')?;
        Some((parts.iter().position(|&(site, _)| name(site) == named)?, place.parse().ok()?))
    };
    let cursor = call.request.cursor()?;
    let (first, mut start) = cursor.as_deref().map_or(Some((0, 0)), read).ok_or_else(invalid_cursor)?;
    let mut room = parts.iter().map(|part| part.1).sum::<usize>().div_ceil(MOST_PAGES).max(SMALLEST_PAGE);
    let mut runs = Vec::new();
    for &(site, count) in &parts[first..] {
        let from = count.min(std::mem::take(&mut start));
        let end = count.min(from + room);
        room -= end - from;
        runs.push((site, from..end));
        if end < count {
            let cursor = URL_SAFE_NO_PAD.encode(format!("{list} {} {end}", name(site)));
            return Ok(ListPage { runs, next_cursor: Some(cursor) });
        }
    }
    Ok(ListPage { runs, next_cursor: None })
}

pub fn invalid_cursor() -> RpcError {
    RpcError::invalid_params("The cursor is not valid; list again without one.")
}
