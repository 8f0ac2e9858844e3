//! What spares the engine from reading a prompt twice. A saved context is a [`Label`] and a body of bytes
//! that only the engine understands; the [`RamCache`] keeps some in RAM, and the [`Disk`] more.

pub mod checkpoints;
mod disk;
mod folder;
mod frames;
mod label;
mod ram;
mod sharing;

pub use disk::{Disk, Entry};
pub use folder::{Folder, Stored};
pub use label::{Label, Token, shared_length};
pub use ram::{Kept, RamCache};
pub use sharing::{Sharing, Slot};
