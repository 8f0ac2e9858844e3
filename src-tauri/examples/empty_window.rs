//! A Tauri window with nothing in it: the benchmark's peer for memory.

use tauri::{WebviewUrl, WebviewWindowBuilder};

fn main() -> tauri::Result<()> {
    tauri::Builder::default()
        .setup(|shell| {
            let blank = WebviewUrl::External("about:blank".parse()?);
            WebviewWindowBuilder::new(shell, "empty", blank).inner_size(1280.0, 820.0).build()?;
            Ok(())
        })
        .run(tauri::generate_context!())
}
