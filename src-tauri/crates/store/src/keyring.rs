//! The system's keyring. A locked one asks its user first, so no lock of the app's may be held during a call.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use keyring_core::api::CredentialStoreApi;
use keyring_core::{Entry, Error};
use parking_lot::Mutex;
#[cfg(windows)]
use windows_native_keyring_store::Store;
#[cfg(not(windows))]
use zbus_secret_service_keyring_store::Store;

const SERVICE: &str = "Plimsoll";
/// Long enough to type a password.
const PATIENCE: Duration = Duration::from_secs(120);
const NO_ANSWER: &str = "the keyring did not answer";

/// So that the user is asked once, and not by every server that starts.
static TURN: Mutex<()> = Mutex::new(());

/// The cause completes a sentence.
pub type Outcome<T> = Result<T, String>;

pub fn get(account: &str) -> Outcome<String> {
    with_entry(account, |entry| entry.get_password())
}

/// It is read back, as the caller is about to erase its own copy.
pub fn set(account: &str, secret: &str) -> Outcome<()> {
    let given = secret.to_owned();
    let kept =
        with_entry(account, move |entry| entry.set_password(&given).and_then(|()| entry.get_password()))?;
    if kept == secret { Ok(()) } else { Err("the keyring changed it".into()) }
}

pub fn remove(account: &str) -> Outcome<()> {
    with_entry(account, |entry| match entry.delete_credential() {
        Err(Error::NoEntry) => Ok(()),
        outcome => outcome,
    })
}

/// Each call connects anew, so a keyring that starts after Plimsoll is found.
fn with_entry<T: Send + 'static>(
    account: &str,
    work: impl FnOnce(Entry) -> keyring_core::Result<T> + Send + 'static,
) -> Outcome<T> {
    let _turn = TURN.try_lock_for(PATIENCE).ok_or(NO_ANSWER)?;
    let (account, (sender, answer)) = (account.to_owned(), mpsc::channel());
    thread::spawn(move || {
        let outcome = Store::new().map_err(|_| "no keyring is running".to_owned()).and_then(|store| {
            store.build(SERVICE, &account, None).and_then(work).map_err(|error| match error {
                Error::NoEntry => "the keyring no longer has it".into(),
                Error::NoStorageAccess(_) => "the keyring is locked".into(),
                error => format!("the keyring failed ({error})"),
            })
        });
        sender.send(outcome).ok();
    });
    answer.recv_timeout(PATIENCE).map_err(|_| NO_ANSWER)?
}
