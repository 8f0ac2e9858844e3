//! Loading for work that cannot wait for a click: a request of the API, a comparison, or a message after the
//! model was unloaded for being idle.

use std::sync::Arc;
use std::time::{Duration, Instant};

use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;

use super::borrowing::Choice;
use super::form::Form;
use super::loading::{LoadRequest, Slot};
use super::{App, Inner, TuneStage};
use crate::{Launch, Running};

const POLL: Duration = Duration::from_millis(50);

/// What the loaded model must be, to do.
#[derive(Clone, Copy, Default)]
pub(super) struct Need {
    pub is_the_forms: bool,
    /// Its check has ended without wrong output, and the window is not writing.
    pub is_for_api: bool,
}

#[derive(Default)]
pub(super) struct OnDemand {
    pub own_form: Option<Form>,
    pub last_load: Option<LoadRequest>,
    /// The model was unloaded for being idle, and the next message loads it again.
    pub is_dozing: bool,
    pub last_used: Option<Instant>,
    /// What wrote the window's last reply, if the API has switched since. Its calls' results go back to it.
    pub displaced: Option<Choice>,
}

impl App {
    /// Waits for a load that is under way, or else asks for one, once.
    pub(super) fn await_model(&self, need: Need, cancel: &CancellationToken) -> Result<Arc<Running>> {
        let (mut inner, mut has_tried) = (self.inner.lock(), false);
        while !cancel.is_cancelled() {
            if inner.tuner.shown.stage != TuneStage::Idle {
                return Err(Failure::new(
                    Code::Busy,
                    "Tune is racing settings, and needs the memory. Try again when it has ended.",
                ));
            }
            let is_loading = inner.is_loading();
            let is_wrong_load = need.is_the_forms && inner.differs_from_last_load();
            if let Some(failure) =
                inner.wrong_output().filter(|_| need.is_for_api && !is_loading && !is_wrong_load)
            {
                return Err(failure);
            }
            let running = inner.slot.running().filter(|_| !is_wrong_load).cloned();
            let is_taken = match need.is_for_api {
                true => inner.checker.is_under_way(),
                false => inner.desk.is_switching,
            };
            let is_dying = running.as_ref().is_some_and(|running| running.launch.engine.has_ended());
            // A load of other settings, which began before the switch, is no attempt at this one.
            has_tried |= match &inner.plans.load {
                Some(load) => load.settings.is_none() || !need.is_the_forms,
                None => is_loading && !is_wrong_load,
            };
            match running {
                _ if is_loading || is_dying || inner.checker.is_searching() || inner.is_generating() => {}
                Some(running) if !is_taken => return Ok(running),
                Some(_) => has_tried = true,
                None if has_tried => return Err(inner.why_not_loaded()),
                None => {
                    let last = inner.on_demand.last_load.clone().filter(|_| !need.is_the_forms);
                    self.queue_load(&mut inner, last.unwrap_or_default());
                    inner.publish_state();
                    has_tried = true;
                }
            }
            self.desk_changed.wait_for(&mut inner, POLL);
        }
        Err(Failure::cancelled())
    }
}

impl Inner {
    pub(super) fn note_load(&mut self, launch: &Launch) {
        let load = LoadRequest::repeating(launch);
        let same = |last: &LoadRequest| {
            last.settings.as_ref().is_some_and(|last| last.for_loading() == launch.asked.for_loading())
        };
        self.desk.is_overridden &= self.on_demand.last_load.as_ref().is_some_and(same);
        self.on_demand.last_load = Some(load);
    }

    pub(super) fn is_loading(&self) -> bool {
        self.plans.load.is_some() || matches!(self.slot, Slot::Loading { .. })
    }

    fn differs_from_last_load(&self) -> bool {
        let last = self.slot.asked().or_else(|| self.on_demand.last_load.as_ref()?.settings.as_ref());
        last.is_none_or(|last| last.differences(&self.preferences.settings).any(|spec| spec.needs_reload))
    }

    fn why_not_loaded(&self) -> Failure {
        let of_engine = if let Slot::Failed(failure) = &self.slot { Some(failure) } else { None };
        let refusal = self.problem.as_ref().filter(|problem| problem.code != Code::StorageFailed);
        refusal
            .or(of_engine)
            .cloned()
            .unwrap_or_else(|| Failure::new(Code::Busy, "The load was cancelled in the window."))
    }
}
