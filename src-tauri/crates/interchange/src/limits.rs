//! What one import may take. Variables, macros and shared sections can multiply a small text.

use std::cell::Cell;

use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Failure, Result};

pub const MAX_INPUT_BYTES: u64 = MIB;
pub const MAX_NESTING: usize = 32;
const MAX_EXPANDED_BYTES: usize = 16 * MIB as usize;
const MAX_PRESETS: usize = 500;
/// Suggesting a flag compares with every one, so a text that is no command gets few suggestions.
const MAX_HINTS: usize = 100;
/// What a word or a note counts for beyond its text.
const ITEM_BYTES: usize = 256;

pub fn check_input(text: &str) -> Result<()> {
    if text.len() as u64 > MAX_INPUT_BYTES {
        return Err(Failure::invalid(format!(
            "The text is larger than the limit of {}.",
            bytes(MAX_INPUT_BYTES)
        )));
    }
    Ok(())
}

#[derive(Default)]
pub struct Budget {
    bytes: Cell<usize>,
    presets: Cell<usize>,
    hints: Cell<usize>,
}

impl Budget {
    /// False once the limit is passed, after which the import fails whatever else is done.
    pub fn spend(&self, bytes: usize) -> bool {
        self.bytes.set(self.bytes.get().saturating_add(bytes + ITEM_BYTES));
        self.has_room()
    }

    pub fn has_room(&self) -> bool {
        self.bytes.get() <= MAX_EXPANDED_BYTES
    }

    pub fn take_hint(&self) -> bool {
        self.hints.replace(self.hints.get() + 1) < MAX_HINTS
    }

    pub fn count_preset(&self) -> Result<()> {
        self.presets.set(self.presets.get() + 1);
        if self.presets.get() > MAX_PRESETS {
            return Err(Failure::invalid(format!(
                "The text holds more than the limit of {MAX_PRESETS} presets."
            )));
        }
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self.has_room() {
            return Ok(());
        }
        let limit = bytes(MAX_EXPANDED_BYTES as u64);
        Err(Failure::invalid(format!(
            "With its variables filled in, the text takes more than the limit of {limit}."
        )))
    }
}
