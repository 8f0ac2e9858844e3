//! What follows an engine's failure, and what is kept of the last one that worked.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::{Code, Failure, Fix, Settings, keys};

use super::loading::{LoadRequest, Slot};
use super::{App, Inner};
use crate::Launch;

/// The check hears of its engine's death at the same moment, and needs only to write it down.
const CHECK_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Recovery {
    /// The settings of the last engine that passed its check or wrote a reply.
    last_working: Option<Settings>,
    /// The load that the present one replaced, until the present one has worked.
    pub replaced: Option<LoadRequest>,
}

impl App {
    pub(super) fn recover(&self, launch: &Arc<Launch>, failure: Failure) {
        let mut failure = launch.with_remedies(failure);
        let waiting = Instant::now();
        while self.inner.lock().checker.is_running() && waiting.elapsed() < CHECK_TIME {
            thread::sleep(Duration::from_millis(5));
        }
        let was_killed = launch.engine.was_killed() && failure.code != Code::OutOfMemory;
        self.update_if_current(launch, |inner| {
            let is_free = !inner.is_generating() && inner.plans.load.is_none();
            let Recovery { last_working, replaced } = &mut inner.recovery;
            let is_different =
                |other: &Settings| other.differences(&launch.asked).any(|spec| spec.needs_reload);
            let back = replaced
                .take()
                .filter(|load| !was_killed && load.settings.as_ref().is_some_and(is_different));
            // A reply keeps its failure, to be continued from its own card.
            if let Some(back) = back.filter(|_| is_free) {
                failure.message += " Plimsoll has gone back to the last settings that worked.";
                failure.fixes.retain(|fix| *fix != Fix::restart());
                self.replace_slot(inner, Slot::Off);
                inner.ahead.is_wary = true;
                (inner.problem, inner.plans.load) = (Some(failure), Some(back));
                return self.want_plan(inner);
            }
            let is_same_model = |other: &&Settings| other.get(&keys::MODEL) == launch.asked.get(&keys::MODEL);
            let earlier = last_working
                .as_ref()
                .filter(is_same_model)
                .filter(|other| !was_killed && is_different(other));
            failure.fixes.extend(earlier.map(|earlier| going_back(&launch.asked, earlier)));
            self.replace_slot(inner, Slot::Failed(failure));
        });
    }
}

fn going_back(from: &Settings, to: &Settings) -> Fix {
    let mut set = Settings::default();
    for spec in from.differences(to).filter(|spec| spec.needs_reload) {
        set.set(spec.key, to.effective(spec)).expect("a value that was loaded is valid");
    }
    let keys: Vec<_> = set.iter().map(|(spec, _)| spec.key).collect();
    let cost = Some(format!("It undoes the change of {}.", keys.join(", ")));
    Fix { label: "Use the last settings that worked".into(), set, cost }
}

impl Inner {
    /// The loaded model has shown that it can be used, so it may be loaded unasked at the next start.
    pub(super) fn note_working(&mut self) {
        if let Some(asked) = self.slot.asked().filter(|_| !self.checker.has_failed()) {
            self.recovery = Recovery { last_working: Some(asked.clone()), replaced: None };
            // It is the form that a start loads, and after going back that still holds what failed.
            self.preferences.load_on_start = !self.needs_load();
        }
    }
}
