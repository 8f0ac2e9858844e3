//! The use cases. [`Launch`] and [`Running`] take settings to a loaded model, for every front end;
//! [`window::App`] adds what a window keeps between clicks.

mod devices;
mod launch;
pub mod text_file;
pub mod window;

pub use devices::devices;
pub use launch::{Launch, Running};
