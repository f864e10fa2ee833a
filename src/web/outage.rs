//! What visitors are told when a site or a post cannot be read: its title, and the reason in plain words.
//!
//! The sentences are plain text. A title in one may hold any character.

use std::borrow::Cow;

use crate::catalog::{Cause, ServedSite, State, Unready};
use crate::content::ReadError;
use crate::text::{Pattern, pattern, rough_duration};

static SYSTEM_CODE: Pattern = pattern!(r" ?\(os error -?\d+\)");

/// What a visitor should know before trusting or missing this site's posts. `None` while it is ready.
pub fn of_site(site: &ServedSite) -> Option<String> {
    let name = name(site);
    let age = rough_duration(site.age().unwrap_or_default());
    let failure = reason_of_site(site).map(|reason| format!("{name} is unavailable: {reason}."));
    Some(match (site.state(), failure) {
        (State::Ready, _) => return None,
        (State::Stale, Some(failure)) => format!("{failure} The hub shows its copy from {age} ago."),
        (State::Stale, None) => format!("The hub is checking {name}, and shows its copy from {age} ago."),
        (State::Down, Some(failure)) if site.fetched_at().is_some() && site.resources().is_none() => {
            format!("{failure} The hub’s copy, from {age} ago, is too old to show.")
        }
        (State::Down, Some(failure)) => failure,
        (State::Loading, _) | (State::Down, None) => {
            format!("The hub is still reading {name}, so some of its posts may be missing.")
        }
    })
}

/// Why a post of this site cannot be shown.
pub fn of_read(site: &ServedSite, error: &ReadError) -> String {
    let reason = match error {
        ReadError::Encrypted => "it is encrypted",
        ReadError::Busy => "too many pages are waiting for that site",
        error => reason(error.into()),
    };
    format!("The hub cannot get this post from {}: {reason}.", name(site))
}

/// For a list that draws on these sites.
pub fn of_list(unready: &Unready) -> Option<String> {
    unready.note_with(name, |state| match state {
        State::Down => "unavailable",
        State::Stale => "shown from an older copy",
        State::Loading => "still loading",
        State::Ready => "ready",
    })
}

/// A clause, for where the site is named already. `None` unless it has failed.
pub fn reason_of_site(site: &ServedSite) -> Option<&'static str> {
    site.error()?;
    Some(if site.status.error.is_some() {
        reason(site.status.cause)
    } else {
        "none of its posts can be read"
    })
}

/// An error or warning for a site's owner, less the numbers that only mean something on the hub's machine.
pub fn for_owner(detail: &str) -> Cow<'_, str> {
    SYSTEM_CODE.replace_all(detail, "")
}

fn name(site: &ServedSite) -> String {
    format!("“{}”", site.title())
}

/// Each holds for a whole site and for one post.
fn reason(cause: Cause) -> &'static str {
    match cause {
        Cause::Dns => "its address cannot be found",
        Cause::ConnectionRefused => "its server is not answering",
        Cause::Tls => "no secure connection can be made to it",
        Cause::Unreachable => "it cannot be reached",
        Cause::Timeout => "it takes too long to answer",
        Cause::Forbidden | Cause::GitDenied => "the hub is not let in",
        Cause::NotFound | Cause::GitNotFound => "nothing is at its address",
        Cause::RateLimited => "its server has asked the hub to wait",
        Cause::ServerError => "its server reports a fault",
        Cause::UnexpectedAnswer => "its server sends something other than what was asked for",
        Cause::RedirectLoop => "its address redirects without end",
        Cause::OutsideSite => "its address leads where the hub may not follow",
        Cause::TooLarge | Cause::TooManyPosts => "it is too large for the hub",
        Cause::NothingFound => "no posts are found at its address",
        Cause::BadFile => "one of its files cannot be read",
        Cause::NoText => "it has no text that the hub can read",
        Cause::AwaitsDirectory => "the hub is waiting for a list of sites",
        Cause::GitFailed => "its repository cannot be fetched",
        Cause::GitMissing | Cause::Internal => "the hub itself has a fault",
    }
}
