//! The library as the window shows it. A scan runs on another thread, and a later one takes its place.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::Result;
use plimsoll_library::catalogue::Listing;
use plimsoll_store::Home;
use plimsoll_tasks::{Address, CancellationToken, DropGuard, blocking};
use tokio::sync::watch;

use super::notices::Notices;
use super::page::Page;
use super::view::{Event, LibraryView};
use crate::library::Library;

pub struct Scanner {
    home: Home,
    page: Page,
    notices: Notices,
    /// None until the first scan has ended.
    listing: watch::Sender<Option<Arc<Listing>>>,
    address: Address<Self>,
    pub shown: LibraryView,
    scan: Option<DropGuard>,
}

impl Scanner {
    pub fn new(
        home: Home,
        page: Page,
        notices: Notices,
        listing: watch::Sender<Option<Arc<Listing>>>,
        address: Address<Self>,
    ) -> Self {
        let shown = LibraryView { is_scanning: true, ..LibraryView::default() };
        page.show(Event::Library(Box::new(shown.clone())));
        Self { home, page, notices, listing, address, shown, scan: None }
    }

    /// `opened` are single files to list as well.
    pub fn scan(&mut self, opened: Vec<PathBuf>) {
        let (home, address, cancel) = (self.home.clone(), self.address.clone(), CancellationToken::new());
        self.scan = Some(cancel.clone().drop_guard());
        self.show(LibraryView { is_scanning: true, ..self.shown.clone() });
        drop(blocking(move || {
            let report = |outcome: Result<LibraryView>| {
                let cancel = cancel.clone();
                address.tell(move |scanner| {
                    if !cancel.is_cancelled() {
                        scanner.hear(outcome);
                    }
                });
            };
            report(Library::open(&home).and_then(|library| {
                let view = |listing: Listing, is_scanning| {
                    let deletable = listing
                        .models
                        .iter()
                        .map(|entry| entry.path.clone())
                        .filter(|path| library.is_own(path))
                        .collect();
                    LibraryView { listing, is_scanning, models_folder: library.models_folder(), deletable }
                };
                library
                    .scan(&opened, &cancel, &mut |so_far| report(Ok(view(so_far, true))))
                    .map(|all| view(all, false))
            }));
            Ok(())
        }));
    }

    fn hear(&mut self, outcome: Result<LibraryView>) {
        let view = outcome.unwrap_or_else(|failure| {
            self.notices.report(Err(failure));
            LibraryView { is_scanning: false, ..self.shown.clone() }
        });
        if !view.is_scanning {
            self.listing.send_replace(Some(Arc::new(view.listing.clone())));
        }
        // The rows of the last scan stay until this one has more.
        if !view.is_scanning || view.listing.models.len() > self.shown.listing.models.len() {
            self.show(view);
        }
    }

    fn show(&mut self, view: LibraryView) {
        self.page.show(Event::Library(Box::new(view.clone())));
        self.shown = view;
    }
}
