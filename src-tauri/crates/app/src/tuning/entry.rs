//! A candidate's plan, from which any number of engines can be launched.

use plimsoll_core::memory::Device;
use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::{Plan, without_saved_contexts};
use plimsoll_core::{Result, Settings};

use super::Tune;
use crate::limit::Limit;
use crate::{Launch, Prober, Proposal};

#[derive(Clone)]
pub(super) struct Entry {
    pub model: ModelInfo,
    pub plan: Plan,
    pub devices: Vec<Device>,
    asked: Settings,
}

impl Entry {
    /// With `must_fit`, a plan that does not fit is refused, with fixes. The prober ends with the plan.
    pub fn plan(tune: &Tune, asked: &Settings, must_fit: bool, limit: &Limit) -> Result<Self> {
        let (mut prober, asked) = (tune.prober(), without_saved_contexts(asked));
        limit.wait_for(move |limit| {
            let cancelled = || limit.is_reached();
            let mut proposal = Proposal::open(&mut prober, &asked, None, &cancelled)?;
            let mut plan = proposal.plan()?;
            if must_fit {
                plan = proposal.with_fixes(plan)?;
                plan.check_fit()?;
            }
            Ok(Self { model: proposal.model().clone(), plan, devices: proposal.survey.devices, asked })
        })
    }

    pub fn launch(self, tune: &Tune) -> Result<Launch> {
        Launch::new(self.asked, self.model, self.plan, self.devices, &tune.prober())
    }
}

impl Tune {
    fn prober(&self) -> Prober {
        Prober::new(self.home.clone(), self.engine_program.clone())
    }
}
