//! Installing and removing backend packs in the window. A download goes through the queue.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::{Failure, Result};
use plimsoll_releases::{PackKind, Packs};
use plimsoll_tasks::CancellationToken;

use super::App;
use super::wanted::Wanted;

impl App {
    pub(super) fn packs(&self) -> Packs {
        Packs::new(self.home.backends_dir(), &self.engine_program)
    }

    pub(super) fn download_pack(self: &Arc<Self>, name: String) -> Result<()> {
        self.enqueue(Wanted::Pack { pack: PackKind::named(&name)?.name.into() }).map(drop)
    }

    pub(super) fn install_pack(&self, path: PathBuf) -> Result<()> {
        let kind = self.packs().install_file(&path, &CancellationToken::new(), &mut |_| ())?;
        self.announce_pack(Some(kind));
        Ok(())
    }

    pub(super) fn remove_pack(&self, name: String) -> Result<()> {
        let kind = PackKind::named(&name)?;
        let is_in_use = self.inner.lock().slot.launch().is_some_and(|launch| {
            let used =
                launch.plan.devices.iter().filter_map(|planned| launch.device(&planned.allocation.name));
            used.into_iter().any(|device| device.backend == kind.backend)
        });
        if is_in_use {
            let message =
                format!("The loaded model runs on {}. Unload it, and then remove the pack.", kind.label);
            return Err(Failure::invalid(message));
        }
        self.packs().remove(kind)?;
        self.announce_pack(None);
        Ok(())
    }

    pub(super) fn dismiss_race(&self) -> Result<()> {
        self.update(|inner| inner.new_pack = None);
        Ok(())
    }

    /// Has the devices probed again, after a pack was `installed` or removed.
    pub(super) fn announce_pack(&self, installed: Option<PackKind>) {
        self.update(|inner| {
            inner.new_pack = installed.map(|kind| kind.name);
            inner.plans.is_survey_stale = true;
            self.want_plan(inner);
        });
    }
}
