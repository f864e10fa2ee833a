//! A scarce thing shared by all clients, of which no one client can take all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::access::Caller;
use crate::blocking::lock;

/// Caps how much of something scarce, such as open streams or buffered bytes, is in use: in all, and by any
/// one client.
pub struct ClientBudget {
    in_all: usize,
    per_client: usize,
    /// A blocking mutex: the two counts change together, nothing is awaited under it, and a claim is given
    /// back in `Drop`, which cannot await.
    taken: Arc<Mutex<Taken>>,
}

#[derive(Default)]
struct Taken {
    in_all: usize,
    by_client: HashMap<String, usize>,
}

/// A share of a budget. It is given back when dropped.
pub struct Claim {
    taken: Arc<Mutex<Taken>>,
    client: String,
    amount: usize,
}

impl ClientBudget {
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
        for budget in [ClientBudget::new(10, 5), ClientBudget::new(5, 10)] {
            let (first, _second) = (budget.claim(&caller, 3).unwrap(), budget.claim(&caller, 2).unwrap());
            assert!(budget.claim(&caller, 1).is_none());
            drop(first);
            assert!(budget.claim(&caller, 3).is_some());
        }
    }
}
