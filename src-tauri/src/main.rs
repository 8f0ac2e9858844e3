//! The desktop shell: one window, joined to [`App`].

#![cfg_attr(windows, windows_subsystem = "windows")]

mod commands;
mod second_launch;
mod start;
mod tray;
mod window;

use std::sync::Arc;

use plimsoll_app::window::App;
use plimsoll_store::Home;
use tauri::{Manager, RunEvent};
use tauri_plugin_window_state::StateFlags;

fn main() {
    plimsoll_attachments::parser::serve_if_asked();
    plimsoll_app::bug_report::keep_chats_out_of_panics();
    configure_webkit();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    share_heaps();
    tauri::async_runtime::set(plimsoll_tasks::handle().clone());
    let (mut shell, mut context) = (tauri::Builder::default(), tauri::generate_context!());
    // With no data folder, `start` says why.
    if let Ok(home) = Home::locate() {
        let remembered = StateFlags::SIZE | StateFlags::POSITION | StateFlags::MAXIMIZED;
        let place = tauri_plugin_window_state::Builder::new().with_state_flags(remembered);
        shell = shell
            .plugin(second_launch::plugin(&home, &mut context))
            .plugin(place.with_filename(home.window_file().to_string_lossy()).build());
    }
    shell
        .plugin(tauri_plugin_dialog::init())
        .invoke_handler(tauri::generate_handler![
            commands::call,
            commands::subscribe,
            commands::pick_file,
            commands::pick_folder,
            commands::save_text,
            commands::open_link
        ])
        .on_menu_event(tray::on_menu)
        .on_tray_icon_event(tray::on_click)
        .setup(|shell| {
            start::start(shell.handle());
            Ok(())
        })
        .build(context)
        .expect("the system's webview is installed")
        .run(|shell, event| {
            if let (RunEvent::Exit, Some(app)) = (event, shell.try_state::<Arc<App>>()) {
                app.close();
            }
        });
}

/// Unless the user has set them.
#[expect(unsafe_code, reason = "WebKitGTK is configured through the environment")]
fn configure_webkit() {
    const SWITCHES: [(&str, &str); 3] = [
        // The GPU renderer leaves the window blank on NVIDIA's driver, and takes VRAM from the model.
        ("WEBKIT_DISABLE_DMABUF_RENDERER", "1"),
        // The page runs too little script to need its compilers, which take 20 MiB.
        ("JSC_useBaselineJIT", "0"),
        ("JSC_useDFGJIT", "0"),
    ];
    for (name, value) in SWITCHES {
        if cfg!(target_os = "linux") && std::env::var_os(name).is_none() {
            // SAFETY: `main` does this before it starts any thread.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

/// glibc gives each thread a heap of its own, and ours are many and mostly idle.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the allocator is configured through C")]
fn share_heaps() {
    // SAFETY: it takes two numbers, and `main` calls it before it starts any thread.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
}
