//! What the window shows of speculation: the drafters on offer, the choices that cannot work, and
//! whether it pays.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use plimsoll_core::keys;
use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::gpus_of;
use plimsoll_core::rules::{Unavailable, unavailable};
use plimsoll_core::speculation::{Drafter, Slowdown, slowdown};
use serde::Serialize;
use ts_rs::TS;

use super::{App, Inner};

#[derive(Default)]
pub(super) struct Notes {
    /// The header of the form's draft model.
    pub drafter: Option<ModelInfo>,
    /// For the form's model.
    pub offers: Vec<DrafterOffer>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct SpeculationView {
    /// The files beside the form's model that can draft for it.
    pub offers: Vec<DrafterOffer>,
    /// The loaded setting was measured to be slower than no speculation.
    pub slowdown: Option<Slowdown>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct DrafterOffer {
    pub kind: Drafter,
    pub path: PathBuf,
    pub size_bytes: u64,
}

impl App {
    /// On a thread of its own, as it reads every header in the folder and no load should wait for that.
    pub(super) fn look_for_drafters(self: &Arc<Self>) {
        let inner = self.inner.lock();
        let Some(model) = inner.model.clone() else { return };
        let path = inner.preferences.settings.get(&keys::MODEL);
        let app = Arc::clone(self);
        thread::spawn(move || {
            let offers = plimsoll_library::drafters_beside(&model)
                .into_iter()
                .map(|(kind, file)| DrafterOffer { kind, path: file.path, size_bytes: file.size_bytes });
            app.update(|inner| {
                if inner.preferences.settings.get(&keys::MODEL) == path {
                    inner.speculation.offers = offers.collect();
                }
            });
        });
    }
}

impl Inner {
    pub(super) fn speculation_view(&self) -> SpeculationView {
        SpeculationView {
            offers: self.speculation.offers.clone(),
            slowdown: self.slot.asked().and_then(|asked| slowdown(asked, &self.meters.replies)),
        }
    }

    pub(super) fn unavailable(&self) -> Vec<Unavailable> {
        let settings = &self.preferences.settings;
        let gpus =
            self.plans.survey.as_ref().map(|survey| gpus_of(settings, &survey.devices)).unwrap_or_default();
        unavailable(settings, self.model.as_ref(), self.speculation.drafter.as_ref(), &gpus)
    }
}
