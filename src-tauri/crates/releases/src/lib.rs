//! What a release publishes beside its installers: backend packs, and word of a newer version. Every call blocks.

mod archive;
mod kinds;
mod manifest;
mod packs;
mod release;
mod updates;

pub use kinds::{Card, PackKind};
pub use packs::{Pack, PackState, Packs};
pub use release::Release;
pub use updates::Update;
