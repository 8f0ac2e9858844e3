//! Keeps the machine from going to sleep. The screen may still turn off.

use std::sync::mpsc::{Sender, channel};
use std::thread;

/// Holds until it is dropped.
pub struct Awake {
    /// The system shows it to the user.
    pub reason: &'static str,
    _release: Sender<()>,
}

impl Awake {
    /// On a thread of its own: Windows ties the request to a thread, and a system bus can be slow to answer.
    pub fn new(reason: &'static str) -> Self {
        let (release, released) = channel();
        thread::spawn(move || {
            let request = |blocks_sleep| {
                let mut request = keepawake::Builder::default();
                request.app_name("Plimsoll").reason(reason).idle(true).sleep(blocks_sleep).create()
            };
            // Some Linux desktops heed only the lock on sleep, which a remote login is refused. A system
            // that grants neither has no sleep to prevent, or lets no one prevent it.
            let _held = request(cfg!(target_os = "linux")).or_else(|_| request(false));
            let _ = released.recv();
        });
        Self { reason, _release: release }
    }
}
