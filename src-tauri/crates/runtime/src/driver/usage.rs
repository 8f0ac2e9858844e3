//! Who is using each instance. It changes with every request, so it is read when it is wanted and not published.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::{Asked, Driver};
use crate::ledger::InstanceId;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Usage {
    /// The clients that hold a lease.
    pub users: Vec<String>,
    pub waiting_requests: u32,
    pub last_use: Option<(String, SystemTime)>,
}

impl Usage {
    pub(super) fn note(&mut self, asked: &Asked) {
        if !asked.request.access.is_background() {
            self.last_use = Some((asked.client.clone(), SystemTime::now()));
        }
    }
}

impl Driver {
    pub fn usage(&self) -> BTreeMap<InstanceId, Usage> {
        let mut all = BTreeMap::new();
        for (id, record) in &self.records {
            let mut usage = record.usage.clone();
            for asked in self.requests.values().filter(|asked| !asked.request.access.is_background()) {
                if asked.instance == Some(*id) && !usage.users.contains(&asked.client) {
                    usage.users.push(asked.client.clone());
                }
                usage.waiting_requests +=
                    u32::from(asked.answer.is_some() && asked.request.key == record.shown.spec);
            }
            usage.users.sort();
            all.insert(*id, usage);
        }
        all
    }
}
