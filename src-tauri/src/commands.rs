//! What the page may ask of the shell. None of it runs on the thread that draws the window.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_app::window::{self, App, Command, Event};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::blocking;
use tauri::ipc::Channel;
use tauri::{State, Url, WebviewWindow};
use tauri_plugin_dialog::DialogExt;

#[tauri::command]
pub async fn call(app: State<'_, Arc<App>>, command: Command) -> Result<serde_json::Value> {
    window::run(&app, command).await
}

#[tauri::command]
pub async fn subscribe(
    app: State<'_, Arc<App>>,
    window: WebviewWindow,
    events: Channel<Event>,
) -> Result<()> {
    let mut follow = crate::window::follower(window);
    app.subscribe(move |event| {
        follow(&event);
        // A send fails only when the page is gone.
        let _ = events.send(event);
    })
    .await
}

#[tauri::command]
pub async fn pick_file(
    window: WebviewWindow,
    title: String,
    extensions: Vec<String>,
) -> Result<Option<PathBuf>> {
    blocking(move || {
        let extensions: Vec<_> = extensions.iter().map(String::as_str).collect();
        let dialog = window.dialog().file().set_parent(&window).set_title(title);
        let dialog = if extensions.is_empty() {
            dialog
        } else {
            dialog.add_filter(extensions.join(", "), &extensions)
        };
        let dialog = dialog.add_filter("All files", &["*"]);
        Ok(dialog.blocking_pick_file().and_then(|file| file.into_path().ok()))
    })
    .await
}

#[tauri::command]
pub async fn pick_folder(window: WebviewWindow, title: String) -> Result<Option<PathBuf>> {
    blocking(move || {
        let dialog = window.dialog().file().set_parent(&window).set_title(title);
        // GTK starts among the recent files, where it takes no folder that is typed.
        let dialog = std::env::home_dir().into_iter().fold(dialog, |dialog, home| dialog.set_directory(home));
        Ok(dialog.blocking_pick_folder().and_then(|folder| folder.into_path().ok()))
    })
    .await
}

/// Only the user chooses where. False when they cancel.
#[tauri::command]
pub async fn save_text(window: WebviewWindow, name: String, text: String) -> Result<bool> {
    blocking(move || {
        let dialog = window.dialog().file().set_parent(&window).set_file_name(name);
        let Some(path) = dialog.blocking_save_file().and_then(|file| file.into_path().ok()) else {
            return Ok(false);
        };
        let failed = |error| {
            Failure::new(Code::StorageFailed, format!("{} could not be written: {error}.", path.display()))
        };
        std::fs::write(&path, text).map(|()| true).map_err(failed)
    })
    .await
}

/// A link is model output, so it may reach the browser or the mail program, and never a file or a command.
#[tauri::command]
pub async fn open_link(url: String) -> Result<()> {
    blocking(move || {
        let refuse = |reason: String| Failure::invalid(format!("The link was not opened: {reason}."));
        let url = Url::parse(&url).map_err(|error| refuse(error.to_string()))?;
        if !matches!(url.scheme(), "http" | "https" | "mailto") {
            return Err(refuse("only web and mail links are".into()));
        }
        tauri_plugin_opener::open_url(url, None::<&str>).map_err(|error| refuse(error.to_string()))
    })
    .await
}
