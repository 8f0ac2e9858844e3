//! Downloading the starter. Cancelling keeps what has arrived, and the next try goes on from there.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::Result;
use plimsoll_library::{Progress, STARTER, Stage};
use plimsoll_tasks::CancellationToken;

use super::{App, Download};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

impl App {
    pub(super) fn get_starter(self: &Arc<Self>) -> Result<()> {
        let cancel = CancellationToken::new();
        let mut inner = self.inner.lock();
        if inner.download.is_some() {
            return Ok(());
        }
        inner.download = Some((
            Download { converting: false, retry: None, done_bytes: 0, total_bytes: 0 },
            cancel.clone(),
        ));
        inner.clear_problem();
        inner.publish_state();
        let app = Arc::clone(self);
        thread::spawn(move || {
            // None after a wait, whose end is shown at once.
            let mut shown = None::<Instant>;
            let mut show = |Progress { stage, done_bytes, total_bytes }| {
                let retry = stage.retry().cloned();
                if retry.is_some() || shown.is_none_or(|time| time.elapsed() >= PROGRESS_INTERVAL) {
                    shown = retry.is_none().then(Instant::now);
                    let download =
                        Download { converting: stage == Stage::Converting, retry, done_bytes, total_bytes };
                    app.update(|inner| inner.download = Some((download, cancel.clone())));
                }
            };
            let starter = plimsoll_library::get_starter(&STARTER, &app.home.models_dir(), &cancel, &mut show);
            app.report(starter.and_then(|model| app.offer_model(model.path)));
            app.update(|inner| inner.download = None);
            app.report(app.scan_library());
        });
        Ok(())
    }

    /// A model that the user opened during the download stays loaded.
    fn offer_model(self: &Arc<Self>, path: PathBuf) -> Result<()> {
        let in_use = self.update(|inner| {
            inner.remember_model(&path);
            inner.slot.engine().is_some()
        });
        if in_use { Ok(()) } else { self.open_model(path) }
    }

    pub(super) fn cancel_download(&self) -> Result<()> {
        if let Some((_, cancel)) = &self.inner.lock().download {
            cancel.cancel();
        }
        Ok(())
    }
}
