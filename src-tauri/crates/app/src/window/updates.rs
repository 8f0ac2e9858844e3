//! Looking for a newer version: when the user asks, and at each start if they have switched that on.

use std::sync::Arc;

use plimsoll_core::Result;
use plimsoll_releases::Update;
use plimsoll_tasks::CancellationToken;

use super::App;

impl App {
    pub(super) fn check_for_update(&self) -> Result<Option<Update>> {
        let update = self.packs().release.find_update(&CancellationToken::new())?;
        self.update(|inner| inner.update = update.clone());
        Ok(update)
    }

    pub(super) fn set_update_checks(self: &Arc<Self>, is_on: bool) -> Result<()> {
        self.update(|inner| {
            inner.preferences.checks_for_updates = is_on;
            self.save_preferences(inner)
        })?;
        self.check_for_update_if_on();
        Ok(())
    }

    pub(super) fn dismiss_update(&self) -> Result<()> {
        self.update(|inner| inner.update = None);
        Ok(())
    }

    /// Being offline is nothing to tell a user who did not ask just now.
    pub(super) fn check_for_update_if_on(self: &Arc<Self>) {
        if self.inner.lock().preferences.checks_for_updates {
            let app = Arc::clone(self);
            std::thread::spawn(move || drop(app.check_for_update()));
        }
    }
}
