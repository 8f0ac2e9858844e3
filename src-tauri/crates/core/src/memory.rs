//! Devices, and what the engine holds on them.

use serde::{Deserialize, Serialize};

/// The engine's name for system RAM.
pub const CPU: &str = "CPU";

/// What to call a device's memory in a sentence.
pub fn device_label(name: &str) -> &str {
    if name == CPU { "RAM" } else { name }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    #[default]
    Cpu,
    Discrete,
    /// Its memory is RAM.
    Integrated,
    /// A graphics driver that runs on the CPU.
    Software,
    /// One of llama.cpp's RPC servers.
    Remote,
}

impl DeviceKind {
    pub fn is_card(self) -> bool {
        matches!(self, Self::Discrete | Self::Integrated)
    }
}

/// A device as one backend sees it. A card that two backends see is two of these with one address.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Device {
    pub name: String,
    pub description: String,
    /// The module that drives it, such as `cpu-zen4` or `vulkan`.
    pub backend: String,
    pub kind: DeviceKind,
    pub pci_address: Option<String>,
    pub total_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
    /// Of an integrated GPU's free memory, the part that its firmware set aside and that is not RAM.
    pub free_carve_out_bytes: Option<u64>,
    /// What its driver took beyond the engine's buffers, when that was last measured.
    pub overhead_bytes: Option<u64>,
    /// The pairs of K and V cache types that its flash attention cannot read.
    pub unsupported_cache_types: Vec<[String; 2]>,
    /// The most that its driver lets one tensor take, if there is a limit.
    pub largest_tensor_bytes: Option<u64>,
    /// Its backend's pack was not built for this card.
    pub lacks_kernels: bool,
    #[serde(skip)]
    pub other_models: OtherModels,
}

/// What the models that stay loaded ask of a device. `free_bytes` counts their memory as free.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct OtherModels {
    pub bytes: u64,
    /// The least that their own `memory-budget` allows all models together.
    pub limit_bytes: Option<u64>,
}

/// The GPU backends, in order of preference, each with the prefix of its devices' names.
pub const GPU_BACKENDS: [(&str, &str); 3] = [("cuda", "CUDA"), ("hip", "ROCm"), ("vulkan", "Vulkan")];

impl Device {
    /// The same from one start to the next, unlike `name`.
    pub fn identity(&self) -> String {
        format!("{} {}", self.backend, self.pci_address.as_ref().unwrap_or(&self.description))
    }

    /// How much of `bytes` more on this device would come out of RAM.
    pub fn borrowed_bytes(&self, bytes: u64) -> u64 {
        let own = self.free_carve_out_bytes.unwrap_or(0).saturating_sub(self.other_models.bytes);
        if matches!(self.kind, DeviceKind::Integrated | DeviceKind::Software) {
            bytes.saturating_sub(own)
        } else {
            0
        }
    }

    pub fn supports_cache_types(&self, keys: &str, values: &str) -> bool {
        !self.unsupported_cache_types.iter().any(|pair| *pair == [keys, values])
    }

    pub fn is_same_card(&self, other: &Self) -> bool {
        self.name == other.name || (self.pci_address.is_some() && self.pci_address == other.pci_address)
    }
}

/// The engine's buffers on one device, from its own allocator.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Allocation {
    pub name: String,
    pub weights_bytes: u64,
    /// The model's KV cache and recurrent state.
    pub cache_bytes: u64,
    pub compute_bytes: u64,
    /// Everything that the drafter holds, but for MTP layers that are among the model's own weights.
    pub draft_bytes: u64,
    /// The part of `draft_bytes` that is KV cache.
    pub draft_cache_bytes: u64,
    /// The part of `weights_bytes` that is mapped from the file, which the system can drop and read again.
    pub mapped_bytes: u64,
    /// What one checkpoint would take of RAM. It is no buffer, and 0 for a model that needs none.
    pub checkpoint_bytes: u64,
    /// The part of `weights_bytes` that is the projector, with its working space.
    pub projector_bytes: u64,
    /// The part of `projector_bytes` that is only taken once a large image is read.
    pub reserved_bytes: u64,
    /// The room that is kept for an embedding model that is not loaded yet. It is no buffer of this engine.
    pub embedding_bytes: u64,
    /// The most tokens that the projector on it makes of one image, if that is less than it could.
    pub image_token_cap: Option<u32>,
}

impl Allocation {
    pub fn buffer_bytes(&self) -> u64 {
        self.weights_bytes + self.cache_bytes + self.compute_bytes + self.draft_bytes
    }

    /// What the device holds for certain.
    pub fn taken_bytes(&self) -> u64 {
        self.buffer_bytes() - self.reserved_bytes
    }

    /// Without what is mapped from the file.
    pub fn private_bytes(&self) -> u64 {
        self.buffer_bytes() - self.mapped_bytes
    }

    /// The allocation on the device `name`, which is empty if there is none.
    pub fn on(allocations: &[Self], name: &str) -> Self {
        let found = allocations.iter().find(|allocation| allocation.name == name).cloned();
        found.unwrap_or_else(|| Self { name: name.to_owned(), ..Self::default() })
    }
}
