//! Opening the window, or saying in one of the system's dialogs why it cannot open.

use std::error::Error;

use plimsoll_store::{Home, UpgradeBackup, newer_data};
use tauri::AppHandle;
use tauri_plugin_dialog::{DialogExt, MessageDialogButtons, MessageDialogKind};

use crate::window;

type Outcome = Result<(), Box<dyn Error>>;

pub fn start(shell: &AppHandle) {
    exit_if_failed(shell, open(shell));
}

fn open(shell: &AppHandle) -> Outcome {
    tauri::webview_version().map_err(|_| {
        "Microsoft's WebView2 Runtime is missing, and the window needs it. It is free, at \
         https://developer.microsoft.com/microsoft-edge/webview2/"
    })?;
    let home = Home::locate()?;
    match newer_data(&home).and_then(|newer| Some((newer, UpgradeBackup::find(&home)?))) {
        Some((newer, backup)) => offer_backup(shell, home, &newer.message, backup),
        None => window::open(shell, home, "Plimsoll")?,
    }
    Ok(())
}

fn offer_backup(shell: &AppHandle, home: Home, cause: &str, backup: UpgradeBackup) {
    let (handle, date) = (shell.clone(), backup.date());
    let offer = format!(
        "{cause}\n\nThis version can open the backup of {date}, from before the upgrade. What you do in it is \
         kept apart, and the newer data stays as it is."
    );
    let open_backup = move |shell: &AppHandle| -> Outcome {
        window::open(shell, backup.open(&home)?, &format!("Plimsoll (backup of {date})"))
    };
    shell
        .dialog()
        .message(offer)
        .title("This data is from a newer Plimsoll")
        .kind(MessageDialogKind::Warning)
        .buttons(MessageDialogButtons::OkCancelCustom("Open the backup".into(), "Quit".into()))
        .show(
            move |is_wanted| {
                if is_wanted { exit_if_failed(&handle, open_backup(&handle)) } else { handle.exit(0) }
            },
        );
}

fn exit_if_failed(shell: &AppHandle, outcome: Outcome) {
    let Err(error) = outcome else { return };
    eprintln!("{error}");
    let handle = shell.clone();
    let dialog = shell.dialog().message(error.to_string()).title("Plimsoll cannot start");
    dialog.kind(MessageDialogKind::Error).show(move |_| handle.exit(1));
}
