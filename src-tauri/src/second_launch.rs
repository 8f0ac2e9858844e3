//! A second launch on the same data folder raises the first window, hands it its file, and exits.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use plimsoll_app::window::{App, open_model};
use plimsoll_store::Home;
use tauri::plugin::TauriPlugin;
use tauri::{AppHandle, Context, Manager, Wry};

pub fn plugin(home: &Home, context: &mut Context) -> TauriPlugin<Wry> {
    let mut hasher = DefaultHasher::new();
    home.root().hash(&mut hasher);
    let name = format!("{}.h{:016x}", context.config().identifier, hasher.finish());
    // On Windows the plugin knows an app by its identifier alone.
    if cfg!(windows) && std::env::var_os("PLIMSOLL_HOME").is_some() {
        context.config_mut().identifier = name.clone();
    }
    tauri_plugin_single_instance::Builder::new().dbus_id(name).callback(take_over).build()
}

fn take_over(shell: &AppHandle, arguments: Vec<String>, folder: String) {
    crate::window::raise(shell);
    if let (Some(file), Some(app)) = (arguments.get(1), shell.try_state::<Arc<App>>()) {
        let (app, file) = (Arc::clone(&app), Path::new(&folder).join(file));
        plimsoll_tasks::spawn(async move { open_model(&app, file).await });
    }
}
