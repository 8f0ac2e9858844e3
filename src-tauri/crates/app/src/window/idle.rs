//! While there is work the machine stays awake, and after long without any the model is unloaded.

use std::time::Instant;

use plimsoll_core::Result;

use super::loading::Slot;
use super::{App, Inner, TuneStage};

impl App {
    pub(super) fn set_idle_unload(&self, seconds: Option<u32>) -> Result<()> {
        self.update(|inner| {
            inner.preferences.idle_seconds = seconds.filter(|seconds| *seconds > 0);
            inner.on_demand.last_used = None;
            self.save_preferences(inner)
        })
    }

    /// Called once a second.
    pub(super) fn doze_if_idle(&self) {
        let mut inner = self.inner.lock();
        if inner.is_loading()
            || inner.writing.is_some()
            || inner.desk.is_busy()
            || inner.checker.is_under_way()
        {
            inner.on_demand.last_used = None;
        }
        let idle = inner.on_demand.last_used.get_or_insert_with(Instant::now).elapsed();
        if inner.preferences.idle_seconds.is_none_or(|most| idle.as_secs() < most.into()) {
            return;
        }
        let (embedder, mut unloaded) = (inner.desk.embedder.take(), Slot::Off);
        if inner.slot.running().is_some() {
            unloaded = self.replace_slot(&mut inner, Slot::Off);
            inner.on_demand.is_dozing = true;
            inner.publish_state();
        }
        drop(inner);
        drop(embedder);
        unloaded.stop();
    }
}

impl Inner {
    pub(super) fn reason_to_stay_awake(&self) -> Option<&'static str> {
        let reasons = [
            (self.download.is_some() || self.downloads.is_running(), "Downloading a model"),
            (
                self.writing.is_some() || self.toolbox.calling.is_some() || self.desk.is_busy(),
                "Writing a reply",
            ),
            (self.tuner.shown.stage != TuneStage::Idle, "Tuning"),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }
}
