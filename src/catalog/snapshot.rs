//! All sites at one moment, and which of them an audience sees.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::value::RawValue;

use super::{DirectoryStatus, Member, State};
use crate::access::Audience;
use crate::blocking::lock;
use crate::config::Config;
use crate::search::SiteKey;
use crate::site::Namespace;

/// An OAuth issuer can hand out any number of group combinations.
const REMEMBERED_AUDIENCES: usize = 256;

pub struct Snapshot {
    pub config: Arc<Config>,
    /// In config order, then each directory's.
    pub members: Vec<Arc<Member>>,
    pub directories: Arc<[DirectoryStatus]>,
    pub roster: Arc<Roster>,
    /// How many members are not ready, so that a request need not look when all are.
    pub unready: usize,
}

/// What only a new plan changes, shared by the snapshots in between.
pub struct Roster {
    pub by_namespace: HashMap<Namespace, usize>,
    pub by_key: HashMap<SiteKey, usize>,
    everything: Arc<Sight>,
    is_restricted: bool,
    sights: Mutex<HashMap<Audience, Arc<Sight>>>,
}

/// The members that one audience sees.
pub struct Sight {
    /// Ascending places in [`Snapshot::members`].
    pub places: Vec<usize>,
    pub shortest_refresh: Duration,
    /// Kept here, it cannot reach a caller with other access.
    pub tool_list: OnceLock<Box<RawValue>>,
}

impl Snapshot {
    pub fn new(config: Arc<Config>, members: Vec<Arc<Member>>, directories: Vec<DirectoryStatus>) -> Self {
        let places = || members.iter().zip(0..);
        let roster = Roster {
            by_namespace: places().map(|(member, place)| (member.namespace().clone(), place)).collect(),
            by_key: places().map(|(member, place)| (member.key(), place)).collect(),
            everything: Sight::new(&config, &members, (0..members.len()).collect()),
            is_restricted: members.iter().any(|member| member.config.allow.groups().is_some()),
            sights: Mutex::default(),
        };
        let unready = members.iter().filter(|member| member.state() != State::Ready).count();
        Self { config, members, directories: directories.into(), roster: Arc::new(roster), unready }
    }

    pub fn with_member(&self, place: usize, member: Member) -> Self {
        let is_unready = |member: &Member| usize::from(member.state() != State::Ready);
        let unready = self.unready + is_unready(&member) - is_unready(&self.members[place]);
        let mut members = self.members.clone();
        members[place] = Arc::new(member);
        Self {
            config: self.config.clone(),
            members,
            directories: self.directories.clone(),
            roster: self.roster.clone(),
            unready,
        }
    }

    pub fn sight(&self, audience: &Audience) -> Arc<Sight> {
        if !self.roster.is_restricted || *audience == Audience::Everything {
            return self.roster.everything.clone();
        }
        let mut sights = lock(&self.roster.sights);
        if let Some(sight) = sights.get(audience) {
            return sight.clone();
        }
        if sights.len() >= REMEMBERED_AUDIENCES {
            sights.clear();
        }
        let places =
            (0..self.members.len()).filter(|&place| audience.sees(&self.members[place].config.allow));
        let sight = Sight::new(&self.config, &self.members, places.collect());
        sights.insert(audience.clone(), sight.clone());
        sight
    }
}

impl Sight {
    pub fn new(config: &Config, members: &[Arc<Member>], places: Vec<usize>) -> Arc<Self> {
        let shortest_refresh =
            places.iter().map(|&place| members[place].config.refresh).fold(config.refresh, Duration::min);
        Arc::new(Self { places, shortest_refresh, tool_list: OnceLock::new() })
    }
}
