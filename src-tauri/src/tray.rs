//! The tray icon, which is there while the API listens. Closing the window then only hides it.

use tauri::menu::{MenuBuilder, MenuEvent, MenuItemBuilder};
use tauri::tray::{MouseButton, TrayIconBuilder, TrayIconEvent};
use tauri::{AppHandle, Manager};

const ID: &str = "plimsoll";

/// `url` is where the API listens.
pub fn update(shell: &AppHandle, url: Option<&str>) {
    shell.remove_tray_by_id(ID);
    // The API works without it, and the window says that it is on.
    if let Some(Err(error)) = url.map(|url| add(shell, url)) {
        eprintln!("There is no tray icon: {error}");
    }
}

fn add(shell: &AppHandle, url: &str) -> tauri::Result<()> {
    let status = format!("The API listens at {url}");
    let menu = MenuBuilder::new(shell)
        .item(&MenuItemBuilder::new(&status).enabled(false).build(shell)?)
        .separator()
        .text("show", "Show Plimsoll")
        .text("quit", "Quit Plimsoll")
        .build()?;
    let mut tray = TrayIconBuilder::with_id(ID).title("Plimsoll").tooltip(status).menu(&menu);
    if let Some(icon) = shell.default_window_icon() {
        tray = tray.icon(icon.clone());
    }
    tray.show_menu_on_left_click(false).build(shell).map(drop)
}

pub fn on_menu(shell: &AppHandle, event: MenuEvent) {
    match event.id().as_ref() {
        "show" => crate::window::raise(shell),
        "quit" => shell.exit(0),
        _ => {}
    }
}

pub fn on_click(shell: &AppHandle, event: TrayIconEvent) {
    if let TrayIconEvent::Click { button: MouseButton::Left, .. } = event {
        crate::window::raise(shell);
    }
}

/// Whether the icon could bring a hidden window back.
pub fn is_in_sight(shell: &impl Manager<tauri::Wry>) -> bool {
    shell.app_handle().tray_by_id(ID).is_some() && desktop_has_tray()
}

/// GNOME has none without an extension, and takes an icon all the same.
#[cfg(target_os = "linux")]
fn desktop_has_tray() -> bool {
    const WATCHER: &str = "org.kde.StatusNotifierWatcher";
    let ask = || -> zbus::Result<bool> {
        let bus =
            zbus::blocking::connection::Builder::session()?.method_timeout(std::time::Duration::from_secs(1));
        zbus::blocking::Proxy::new(&bus.build()?, WATCHER, "/StatusNotifierWatcher", WATCHER)?
            .get_property("IsStatusNotifierHostRegistered")
    };
    ask().unwrap_or(false)
}

#[cfg(not(target_os = "linux"))]
fn desktop_has_tray() -> bool {
    true
}
