//! The sites that an answer should have drawn on, but that are down, stale or still loading.

use std::sync::Arc;

use super::served_site::ServedSite;
use super::status::State;

/// More sites than this in one state are counted, not named.
const MAX_NAMED_SITES: usize = 3;

/// The sites behind one answer that were not ready, each with its state at that time.
#[derive(Default)]
pub struct Unready(Vec<(State, Arc<ServedSite>)>);

impl Unready {
    pub(super) fn among(sites: &[&Arc<ServedSite>]) -> Self {
        let states = sites.iter().map(|&site| (site.state(), site));
        let unready = states.filter(|(state, _)| *state != State::Ready);
        Self(unready.map(|(state, site)| (state, site.clone())).collect())
    }

    /// For a program, which knows sites by their namespaces.
    pub fn note(&self) -> Option<String> {
        self.note_with(|site| format!("`{}`", site.namespace()), State::as_str)
    }

    /// One short line for all of them: it comes with every answer, for as long as they are not ready.
    pub fn note_with(
        &self,
        name: fn(&ServedSite) -> String,
        adjective: fn(State) -> &'static str,
    ) -> Option<String> {
        let in_state = |state| {
            let found: Vec<_> = self.0.iter().filter(|(own, _)| *own == state).collect();
            let names = || found.iter().map(|(_, site)| name(site)).collect::<Vec<_>>().join(", ");
            let subject = match found.len() {
                0 => return None,
                1 => format!("{} is", names()),
                2..=MAX_NAMED_SITES => format!("{} are", names()),
                count => format!("{count} sites are"),
            };
            Some(format!("{subject} {}", adjective(state)))
        };
        let parts: Vec<_> =
            [State::Down, State::Stale, State::Loading].into_iter().filter_map(in_state).collect();
        (!parts.is_empty()).then(|| format!("Results may be incomplete: {}.", parts.join("; ")))
    }
}
