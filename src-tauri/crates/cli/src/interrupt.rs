//! Ctrl+C stops the work in hand and keeps its result. With none, or pressed again, it exits.

use std::sync::{Mutex, Once, PoisonError};

use plimsoll_tasks::CancellationToken;

const INTERRUPTED: i32 = 130;
static IN_HAND: Mutex<Option<CancellationToken>> = Mutex::new(None);

fn swap(work: Option<CancellationToken>) -> Option<CancellationToken> {
    std::mem::replace(&mut IN_HAND.lock().unwrap_or_else(PoisonError::into_inner), work)
}

pub fn cancellable<T>(work: impl FnOnce(&CancellationToken) -> T) -> T {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        // Without a handler Ctrl+C simply exits, which is no reason to refuse the work.
        let _ = ctrlc::set_handler(|| swap(None).unwrap_or_else(|| std::process::exit(INTERRUPTED)).cancel());
    });
    let cancel = CancellationToken::new();
    swap(Some(cancel.clone()));
    let result = work(&cancel);
    swap(None);
    result
}

/// While another program has the terminal, Ctrl+C is meant for that one.
pub fn ignore() {
    let _ = ctrlc::set_handler(|| {});
}
