//! The preferences as they are now, and the thread that writes their file.

use std::time::Duration;

use plimsoll_core::Result;
use plimsoll_store::{Home, Preferences};
use plimsoll_tasks::{Actor, Address, DropGuard};
use tokio::sync::watch;

use super::notices::Notices;

/// So that dragging a slider does not write to disk at each step.
const SAVE_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct PreferenceStore {
    present: watch::Sender<Preferences>,
    writer: Actor<Writer>,
}

struct Writer {
    home: Home,
    present: watch::Receiver<Preferences>,
    saved: Preferences,
    notices: Notices,
    address: Address<Self>,
    timer: Option<DropGuard>,
}

impl PreferenceStore {
    /// `saved` is what the file holds.
    pub fn new(home: Home, saved: Preferences, notices: Notices) -> Self {
        let (sender, present) = watch::channel(saved.clone());
        Self {
            present: sender,
            writer: Actor::spawn(|address| Writer { home, present, saved, notices, address, timer: None }),
        }
    }

    pub fn get(&self) -> Preferences {
        self.present.borrow().clone()
    }

    pub fn read<T>(&self, read: impl FnOnce(&Preferences) -> T) -> T {
        read(&self.present.borrow())
    }

    /// It is saved within a second.
    pub fn change(&self, change: impl FnOnce(&mut Preferences)) {
        self.present.send_modify(change);
        self.writer.tell(Writer::save_soon);
    }

    /// Writes the file now, if anything has changed.
    pub fn save(&self) -> impl Future<Output = Result<()>> + use<> {
        self.writer.ask(Writer::save)
    }

    pub async fn set(&self, change: impl FnOnce(&mut Preferences)) -> Result<()> {
        self.change(change);
        self.save().await
    }
}

impl Writer {
    fn save_soon(&mut self) {
        let save = |writer: &mut Self| {
            let saved = writer.save();
            writer.notices.report(saved);
        };
        self.timer.get_or_insert_with(|| self.address.tell_after(SAVE_DELAY, save));
    }

    fn save(&mut self) -> Result<()> {
        self.timer = None;
        let present = self.present.borrow().clone();
        if present == self.saved {
            return Ok(());
        }
        // Marked first, so that a full disk is reported once for each change.
        self.saved = present;
        self.saved.save(&self.home)
    }
}
