//! Plans for settings that are not the form's. They wait for the planning thread, and give way to its own work.

use std::sync::mpsc::{Sender, channel};

use plimsoll_core::plan::Plan;
use plimsoll_core::{Failure, Result, Settings, keys};

use super::App;
use crate::{Prober, Proposal};

pub(super) struct Preview {
    settings: Settings,
    answer: Sender<Result<Plan>>,
}

impl App {
    pub(super) fn preview_plan(&self, settings: Settings) -> Result<Plan> {
        let (answer, answered) = channel();
        self.inner.lock().plans.previews.push_back(Preview { settings, answer });
        self.plan_wanted.notify_one();
        answered.recv().map_err(|_| Failure::cancelled())?
    }

    /// Says whether there was one. `done` is the number of the last job for the form.
    pub(super) fn make_preview(&self, prober: &mut Prober, done: Option<u64>) -> bool {
        let mut inner = self.inner.lock();
        let Some(preview) = inner.plans.previews.pop_front() else { return false };
        let occupant = inner.slot.occupant();
        drop(inner);
        prober.embedder = prober.embedder.filter(|_| preview.settings.is_set(&keys::EMBEDDING_MODEL.spec));
        let must_yield = || done != Some(self.inner.lock().plans.wanted);
        let plan = Proposal::open(prober, &preview.settings, occupant.as_ref(), &must_yield)
            .and_then(|mut proposal| proposal.plan());
        if plan.is_err() && must_yield() {
            self.inner.lock().plans.previews.push_front(preview);
        } else {
            // Whoever asked may be gone.
            let _ = preview.answer.send(plan);
        }
        true
    }
}
