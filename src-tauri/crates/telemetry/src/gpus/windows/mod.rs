//! The cards that Windows knows: adapters from DXGI, and their use from PDH.

#![allow(unsafe_code)]

mod adapters;
mod pdh;

use std::path::Path;

use super::counters::Luid;
use crate::GpuReading;

pub struct Cards {
    adapters: Vec<(Luid, GpuReading)>,
    query: Option<pdh::Query>,
}

impl Cards {
    pub fn find(_root: &Path) -> Self {
        let adapters = adapters::list();
        let query = if adapters.is_empty() { None } else { pdh::Query::open() };
        Self { adapters, query }
    }

    pub fn read(&self, engine_pid: Option<u32>) -> Vec<GpuReading> {
        let counters = self.query.as_ref().and_then(pdh::Query::collect).unwrap_or_default();
        self.adapters.iter().map(|(luid, adapter)| counters.reading(adapter, *luid, engine_pid)).collect()
    }
}
