//! The one window.

use std::error::Error;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_app::window::{Event, open_dropped};
use plimsoll_runtime::Installation;
use plimsoll_store::Home;
use tauri::{
    AppHandle, DragDropEvent, Manager, Url, WebviewUrl, WebviewWindow, WebviewWindowBuilder, WindowEvent,
};

use crate::tray;

const LABEL: &str = "main";

pub fn open(shell: &AppHandle, home: Home, title: &str) -> Result<(), Box<dyn Error>> {
    let model = std::env::args_os().nth(1).map(PathBuf::from);
    // Before the webview writes there. If this fails, the app says so.
    let _ = home.make_private();
    // Both take a while, and the page cannot ask for anything until this function has returned.
    let installation = Installation::at(home.clone());
    let opening = std::thread::spawn(move || plimsoll_app::window::open(installation, model));
    let window = WebviewWindowBuilder::new(shell, LABEL, WebviewUrl::default())
        .title(title)
        .inner_size(1280.0, 820.0)
        .min_inner_size(900.0, 600.0)
        .prevent_overflow()
        .data_directory(home.webview_dir())
        .on_navigation(is_own_page)
        .build()?;
    let app = opening.join().unwrap_or_else(|panic| resume_unwind(panic)).inspect_err(|_| {
        // Closing it would end the program before it has said why.
        let _ = window.hide();
    })?;
    shell.manage(Arc::clone(&app));
    window.clone().on_window_event(move |event| match event {
        WindowEvent::DragDrop(DragDropEvent::Drop { paths, .. }) => {
            let (app, paths) = (Arc::clone(&app), paths.clone());
            plimsoll_tasks::spawn(async move {
                for path in paths {
                    open_dropped(&app, path).await;
                }
            });
        }
        WindowEvent::CloseRequested { api, .. } if tray::is_in_sight(&window) && window.hide().is_ok() => {
            api.prevent_close();
        }
        _ => {}
    });
    Ok(())
}

fn is_own_page(url: &Url) -> bool {
    url.scheme() == "tauri" || url.host_str() == Some("tauri.localhost")
}

pub fn raise(shell: &AppHandle) {
    if let Some(window) = shell.get_webview_window(LABEL) {
        // A desktop may refuse these, and then marks the window in its own way.
        let _ = (window.show(), window.unminimize(), window.set_focus());
    }
}

/// Keeps the zoom and the tray icon in step with the events. It waits for nothing, as every later event waits for it.
pub fn follower(window: WebviewWindow) -> impl FnMut(&Event) {
    let (mut zoom_percent, mut api_url) = (100, None);
    move |event| match event {
        Event::State(state) if state.zoom_percent != zoom_percent => {
            zoom_percent = state.zoom_percent;
            let _ = window.set_zoom(f64::from(zoom_percent) / 100.0);
        }
        Event::Api(api) if api.url != api_url => {
            api_url.clone_from(&api.url);
            let (shell, url) = (window.app_handle().clone(), api.url.clone());
            let _ = window.run_on_main_thread(move || tray::update(&shell, url.as_deref()));
        }
        _ => {}
    }
}
