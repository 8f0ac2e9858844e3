//! How large a model and a prompt each device is tried with.

use plimsoll_core::memory::{Device, DeviceKind};
use plimsoll_core::units::GIB;

pub struct Scale {
    pub model: &'static str,
    pub context_tokens: u32,
    /// A byte is a token. On a card they are several micro-batches, so that its driver meets the largest work of a chat.
    pub prompt_bytes: usize,
    pub reply_tokens: u32,
}

pub const MEDIUM_MODEL: &str = "filled-4b-mtp";

impl Scale {
    pub fn of(device: &Device) -> Self {
        let card = |model| Self { model, context_tokens: 8192, prompt_bytes: 2000, reply_tokens: 128 };
        match (device.kind, device.free_bytes.unwrap_or(0) / GIB) {
            (DeviceKind::Discrete, 20..) => card("filled-27b-mtp"),
            (DeviceKind::Discrete | DeviceKind::Integrated, 5..) => card(MEDIUM_MODEL),
            _ => {
                Self { model: "filled-small-mtp", context_tokens: 1024, prompt_bytes: 100, reply_tokens: 32 }
            }
        }
    }
}
