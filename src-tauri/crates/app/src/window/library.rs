//! The library as the window shows it, scanned on a thread of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use plimsoll_core::memory::DeviceKind;
use plimsoll_core::plan::Plan;
use plimsoll_core::{Failure, Result, Settings, keys};
use plimsoll_library::catalogue::{Entry, Listing};
use plimsoll_library::hub::{Suggestion, suggestions};
use plimsoll_tasks::CancellationToken;
use serde::Serialize;
use ts_rs::TS;

use super::{App, Event, Inner};
use crate::{Library, largest_context};

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct LibraryView {
    pub listing: Listing,
    pub is_scanning: bool,
    /// Where downloads go.
    pub models_folder: PathBuf,
    /// Plimsoll's own downloads.
    pub deletable: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Shelves {
    pub shown: LibraryView,
    scan: CancellationToken,
    has_scanned: bool,
}

impl Shelves {
    pub fn is_first_scan(&self) -> bool {
        !self.has_scanned
    }
}

impl App {
    pub(super) fn scan_library(self: &Arc<Self>) -> Result<()> {
        self.follow_moved_files()?;
        let (app, cancel) = (Arc::clone(self), CancellationToken::new());
        let mut inner = self.inner.lock();
        std::mem::replace(&mut inner.library.scan, cancel.clone()).cancel();
        let opened = inner.preferences.recent_models.clone();
        inner.library.shown.is_scanning = true;
        inner.publish_library();
        thread::spawn(move || {
            let outcome = app.run_scan(&opened, &cancel);
            app.inner.lock().library.has_scanned |= !cancel.is_cancelled();
            if outcome.is_err() && !cancel.is_cancelled() {
                let mut inner = app.inner.lock();
                inner.library.shown.is_scanning = false;
                inner.publish_library();
            }
            app.report(outcome);
        });
        Ok(())
    }

    fn run_scan(&self, opened: &[PathBuf], cancel: &CancellationToken) -> Result<()> {
        let library = Library::open(&self.home)?;
        let show = |listing: Listing, is_scanning| {
            let mut inner = self.inner.lock();
            // The rows of the last scan stay until this one has more.
            if cancel.is_cancelled()
                || is_scanning && listing.models.len() <= inner.library.shown.listing.models.len()
            {
                return;
            }
            let deletable = listing
                .models
                .iter()
                .map(|entry| entry.path.clone())
                .filter(|path| library.is_own(path))
                .collect();
            inner.library.shown =
                LibraryView { listing, is_scanning, models_folder: library.models_folder(), deletable };
            inner.publish_library();
        };
        show(library.scan(opened, cancel, &mut |listing| show(listing, true))?, false);
        Ok(())
    }

    fn change_library(self: &Arc<Self>, change: impl FnOnce(&Library) -> Result<()>) -> Result<()> {
        let outcome = change(&Library::open(&self.home)?);
        self.scan_library().and(outcome)
    }

    pub(super) fn add_folder(self: &Arc<Self>, path: PathBuf) -> Result<()> {
        self.change_library(|library| library.add_folder(&path))
    }

    pub(super) fn remove_folder(self: &Arc<Self>, path: PathBuf) -> Result<()> {
        self.change_library(|library| library.remove_folder(&path))
    }

    pub(super) fn set_models_folder(self: &Arc<Self>, path: Option<PathBuf>) -> Result<()> {
        self.change_library(|library| library.set_models_folder(path.as_deref()))
    }

    pub(super) fn delete_model(self: &Arc<Self>, path: PathBuf) -> Result<()> {
        let inner = self.inner.lock();
        if inner.slot.launch().is_some_and(|launch| launch.model.path == path) {
            return Err(Failure::invalid("This model is loaded. Unload it first."));
        }
        let (all, awaited) = (inner.library.shown.listing.models.clone(), inner.downloads.awaited());
        drop(inner);
        Library::open(&self.home)?.delete(&path, &all, &awaited)?;
        self.remove_download(path.clone())?;
        self.change_form(|form| {
            if form.get(&keys::MODEL).as_ref() == Some(&path) {
                form.unset(keys::MODEL.spec.key);
            }
            Ok(())
        })?;
        self.forget_model(path)
    }

    pub(super) fn model_fit(&self, path: PathBuf) -> Result<Plan> {
        self.preview_plan(largest_context(&path))
    }

    pub(super) fn suggested_models(&self) -> Result<Vec<Suggestion>> {
        let devices = self.inner.lock().plans.survey.clone().unwrap_or_default().devices;
        // One card may be listed once for each backend.
        let on_cards = |backend: &str| -> u64 {
            let cards = devices
                .iter()
                .filter(|device| device.kind == DeviceKind::Discrete && device.backend == backend);
            cards.filter_map(|device| device.total_bytes).sum()
        };
        let vram = devices.iter().map(|device| on_cards(&device.backend)).max().unwrap_or(0);
        Ok(suggestions(vram, self.hardware.ram_total_bytes))
    }
}

impl Inner {
    pub(super) fn library_entry(&self, path: &Path) -> Option<&Entry> {
        self.library.shown.listing.models.iter().find(|entry| entry.path == path)
    }

    /// The row that `path` opens, or is another way to.
    pub(super) fn row_of(&self, path: &Path) -> Option<&Entry> {
        let leads_to =
            |entry: &&Entry| entry.path == path || entry.other_paths.iter().any(|other| other == path);
        self.library.shown.listing.models.iter().find(leads_to)
    }

    /// With the projector that the library pairs with `model`, unless one is chosen. So with its drafter, if
    /// `may_draft` and nothing is chosen for speculation.
    pub(super) fn with_companions(&self, mut settings: Settings, model: &Path, may_draft: bool) -> Settings {
        let Some(Entry { projector, drafter, .. }) = self.row_of(model) else { return settings };
        let drafter = drafter.as_ref().filter(|_| may_draft && !settings.is_set(&keys::SPEC_TYPE.spec));
        for (key, file) in [(&keys::MMPROJ, projector.as_ref()), (&keys::SPEC_DRAFT_MODEL, drafter)] {
            if let Some(file) = file.filter(|_| !settings.is_set(&key.spec)) {
                settings = settings.with(key, &*file.to_string_lossy());
            }
        }
        settings
    }

    pub(super) fn publish_library(&self) {
        self.emit(Event::Library(Box::new(self.library.shown.clone())));
    }
}
