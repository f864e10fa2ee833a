//! A scarce thing shared by all clients, of which no one client can take all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::access::Caller;
use crate::blocking::lock;

pub struct Allowance {
    in_all: usize,
    per_client: usize,
    taken: Arc<Mutex<Taken>>,
}

#[derive(Default)]
struct Taken {
    in_all: usize,
    by_client: HashMap<String, usize>,
}

/// Given back when dropped.
pub struct Claim {
    taken: Arc<Mutex<Taken>>,
    client: String,
    amount: usize,
}

impl Allowance {
    pub fn new(in_all: usize, per_client: usize) -> Self {
        Self { in_all, per_client, taken: Arc::default() }
    }

    pub fn claim(&self, caller: &Caller, amount: usize) -> Option<Claim> {
        let client = caller.to_string();
        let mut taken = lock(&self.taken);
        let own = taken.by_client.get(&client).copied().unwrap_or(0) + amount;
        if own > self.per_client || taken.in_all + amount > self.in_all {
            return None;
        }
        taken.in_all += amount;
        taken.by_client.insert(client.clone(), own);
        Some(Claim { taken: self.taken.clone(), client, amount })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut taken = lock(&self.taken);
        taken.in_all -= self.amount;
        if let Some(left @ 1..) = taken.by_client.remove(&self.client).map(|own| own - self.amount) {
            taken.by_client.insert(std::mem::take(&mut self.client), left);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_is_refused_past_either_cap_until_one_is_given_back() {
        let caller = Caller::local();
        for allowance in [Allowance::new(10, 5), Allowance::new(5, 10)] {
            let (first, _second) =
                (allowance.claim(&caller, 3).unwrap(), allowance.claim(&caller, 2).unwrap());
            assert!(allowance.claim(&caller, 1).is_none());
            drop(first);
            assert!(allowance.claim(&caller, 3).is_some());
        }
    }
}
