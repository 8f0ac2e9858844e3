//! The changes that are worth trying on this machine and model. Each varies one aspect of the settings.

use std::path::Path;

use crate::memory::{Device, DeviceKind};
use crate::model::ModelInfo;
use crate::plan::pin_devices;
use crate::rules::{has_weights_on_cpu, is_quantized, micro_batch, uses_gpu};
use crate::settings::{Key, Kind};
use crate::speculation::Drafter;
use crate::units::MIB;
use crate::{Settings, Value, keys};

const LOOKUPS: [&str; 5] = ["ngram-simple", "ngram-mod", "ngram-map-k", "ngram-map-k4v", "ngram-cache"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aspect {
    Speculation,
    Device,
    Placement,
    Threads,
    FlashAttention,
    MicroBatch,
    CacheType,
}

impl Aspect {
    /// Those that tend to matter most come first.
    pub const ALL: [Self; 7] = [
        Self::Speculation,
        Self::Device,
        Self::Placement,
        Self::Threads,
        Self::FlashAttention,
        Self::MicroBatch,
        Self::CacheType,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Speculation => "speculation",
            Self::Device => "device",
            Self::Placement => "placement",
            Self::Threads => "threads",
            Self::FlashAttention => "flash-attn",
            Self::MicroBatch => "ubatch-size",
            Self::CacheType => "cache-type",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Candidate {
    /// None for the present settings, and for a combination.
    pub aspect: Option<Aspect>,
    /// Only what differs from the present settings.
    pub changes: Settings,
}

impl Candidate {
    pub fn label(&self) -> String {
        let parts = self.changes.iter().map(|(spec, value)| {
            let text = value.to_string();
            let shown = match (spec.kind, value) {
                (_, Value::Flag(flag)) => if *flag { "on" } else { "off" }.into(),
                _ if text.is_empty() => "none".into(),
                (Kind::File { .. }, _) => Path::new(&text).file_name().unwrap_or_default().to_string_lossy(),
                _ => text.as_str().into(),
            };
            format!("{} {shown}", spec.label)
        });
        let label = parts.collect::<Vec<_>>().join(", ");
        if label.is_empty() { "Present settings".into() } else { label }
    }
}

pub struct Machine<'a> {
    /// As the user gave them.
    pub present: &'a Settings,
    /// As the plan resolved them.
    pub planned: &'a Settings,
    pub model: &'a ModelInfo,
    pub drafters: &'a [(Drafter, ModelInfo)],
    pub devices: &'a [Device],
    pub physical_cores: u32,
    pub logical_cores: u32,
}

/// The aspects take turns, so that a short budget still tries each.
pub fn candidates(machine: &Machine, aspects: &[Aspect]) -> Vec<Candidate> {
    let mut ranked = Vec::new();
    for aspect in Aspect::ALL.into_iter().filter(|aspect| aspects.contains(aspect)) {
        let changes = machine.variations(aspect).into_iter().map(|wanted| machine.new_in(&wanted));
        let changes = changes.filter(|changes| *changes != Settings::default());
        ranked.extend(changes.map(|changes| Candidate { aspect: Some(aspect), changes }).enumerate());
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut distinct: Vec<Candidate> = Vec::new();
    for (_, candidate) in ranked {
        if distinct.iter().all(|other| other.changes != candidate.changes) {
            distinct.push(candidate);
        }
    }
    distinct
}

fn set<T>(key: &Key<T>, value: impl Into<Value>) -> Settings {
    Settings::default().with(key, value)
}

impl Machine<'_> {
    fn new_in(&self, wanted: &Settings) -> Settings {
        let mut changes = wanted.clone();
        let kept = wanted.iter().filter(|(spec, value)| self.present.effective(spec) == **value);
        kept.for_each(|(spec, _)| changes.unset(spec.key));
        changes
    }

    fn variations(&self, aspect: Aspect) -> Vec<Settings> {
        match aspect {
            Aspect::Speculation => self.speculation(),
            Aspect::Device => self.other_devices(),
            Aspect::Placement => self.placements(),
            Aspect::Threads => self.threads(),
            Aspect::FlashAttention => self.flash_attention(),
            Aspect::MicroBatch => self.micro_batches(),
            Aspect::CacheType => self.cache_types(),
        }
    }

    fn uses_cpu(&self) -> bool {
        has_weights_on_cpu(self.planned, self.model.layers) || !self.planned.get(&keys::KV_OFFLOAD)
    }

    fn speculation(&self) -> Vec<Settings> {
        let kind = |word: &str| set(&keys::SPEC_TYPE, word);
        let from = |word: &str, file: &str| kind(word).with(&keys::SPEC_DRAFT_MODEL, file);
        let own = (self.model.mtp_layers > 0).then(|| (Drafter::Mtp, String::new()));
        let files =
            self.drafters.iter().map(|(kind, file)| (*kind, file.path.to_string_lossy().into_owned()));
        let drafters: Vec<_> = own.into_iter().chain(files).collect();

        let mut variations = vec![kind("auto"), kind("none")];
        variations.extend(drafters.iter().map(|(_, file)| from("auto", file)));
        variations.push(from("auto", ""));
        variations.extend(drafters.iter().map(|(kind, file)| from(kind.word(), file)));
        variations.extend(LOOKUPS.map(kind));
        variations.extend(
            drafters.iter().map(|(kind, file)| from(&format!("{},{}", kind.word(), LOOKUPS[0]), file)),
        );
        variations
    }

    /// Each device alone, each backend's devices together, and the CPU. A software renderer cannot win.
    fn other_devices(&self) -> Vec<Settings> {
        let is_real = |device: &&Device| !matches!(device.kind, DeviceKind::Cpu | DeviceKind::Software);
        let gpus: Vec<_> = self.devices.iter().filter(is_real).collect();
        let with_peers = |gpu: &&Device| {
            let peers = gpus.iter().filter(|other| (&other.backend, other.kind) == (&gpu.backend, gpu.kind));
            peers.map(|peer| peer.name.as_str()).collect::<Vec<_>>().join(",")
        };
        let alone = gpus.iter().map(|gpu| gpu.name.clone());
        let choices = alone.chain(gpus.iter().map(with_peers)).chain(["none".into()]);
        let choices = choices.filter(|names| *names != self.planned.get(&keys::DEVICE));
        // A placement that was chosen for other devices means nothing on these.
        let place = |names: String| self.placed_by_plan().with(&keys::DEVICE, names.as_str());
        choices.map(|names| pin_devices(&place(names), self.devices)).collect()
    }

    fn placed_by_plan(&self) -> Settings {
        set(&keys::N_GPU_LAYERS, "auto")
            .with(&keys::N_CPU_MOE, "auto")
            .with(&keys::CPU_MOE, false)
            .with(&keys::MOE_CACHE_MIB, 0)
            .with(&keys::KV_OFFLOAD, true)
            .with(&keys::SPLIT_MODE, "layer")
            .with(&keys::MAIN_GPU, 0)
            .with(&keys::TENSOR_SPLIT, "")
            .with(&keys::OVERRIDE_TENSOR, "")
    }

    fn placements(&self) -> Vec<Settings> {
        if self.planned.get(&keys::DEVICE) == "none" {
            return Vec::new();
        }
        let mut variations = vec![self.placed_by_plan()];
        // Where not all fits, what stays behind can be layers, experts or the cache.
        if self.uses_cpu() {
            variations
                .extend(self.model.has_experts.then(|| self.placed_by_plan().with(&keys::CPU_MOE, true)));
            variations
                .extend(self.model.has_experts.then(|| self.placed_by_plan().with(&keys::N_CPU_MOE, 0)));
            variations.push(self.placed_by_plan().with(&keys::KV_OFFLOAD, false));
            variations.extend(self.expert_caches());
        }
        variations
    }

    /// Caches that hold the experts of several tokens, for which the plan makes room by moving more experts to RAM.
    fn expert_caches(&self) -> Vec<Settings> {
        let anatomy = &self.model.anatomy;
        let of_token = anatomy.expert_sizes().last().unwrap_or(&0)
            * u64::from(anatomy.experts_used)
            * u64::from(self.model.layers);
        let sizes = [2, 6]
            .into_iter()
            .filter(|tokens| tokens * anatomy.experts_used < anatomy.experts && of_token > 0);
        let of_size = |tokens| {
            self.placed_by_plan()
                .with(&keys::MOE_CACHE_MIB, (u64::from(tokens) * of_token).div_ceil(MIB) as u32)
        };
        sizes.map(of_size).collect()
    }

    fn threads(&self) -> Vec<Settings> {
        if !self.uses_cpu() {
            return Vec::new();
        }
        let (physical, logical) = (self.physical_cores, self.logical_cores);
        // Generating waits on memory, so fewer threads may do better. Reading a prompt can use them all.
        let counts = [physical, physical / 2, physical * 3 / 4, logical].into_iter();
        let counts = counts.filter(|count| *count > 0 && Some(*count) != self.planned.get(&keys::THREADS));
        let mut variations: Vec<_> = counts.map(|count| set(&keys::THREADS, count.min(512))).collect();
        if logical > physical && self.planned.get(&keys::THREADS_BATCH) != Some(logical) {
            variations.push(set(&keys::THREADS_BATCH, logical.min(512)));
        }
        variations
    }

    fn flash_attention(&self) -> Vec<Settings> {
        match self.planned.get(&keys::FLASH_ATTN).as_str() {
            "off" => vec![set(&keys::FLASH_ATTN, "on")],
            _ if is_quantized(&self.present.get(&keys::CACHE_TYPE_V)) => Vec::new(),
            _ => vec![set(&keys::FLASH_ATTN, "off")],
        }
    }

    fn micro_batches(&self) -> Vec<Settings> {
        let sizes: &[u32] = if uses_gpu(self.planned) { &[512, 2048, 1024, 256] } else { &[512, 128, 1024] };
        let batch = self.present.get(&keys::BATCH_SIZE);
        let of_size = |size: &u32| set(&keys::UBATCH_SIZE, *size).with(&keys::BATCH_SIZE, batch.max(*size));
        sizes.iter().filter(|size| **size != micro_batch(self.planned)).map(of_size).collect()
    }

    fn cache_types(&self) -> Vec<Settings> {
        let of_type = |name| {
            let both = set(&keys::CACHE_TYPE_K, name).with(&keys::CACHE_TYPE_V, name);
            let needs_flash = is_quantized(name) && self.present.get(&keys::FLASH_ATTN) == "off";
            if needs_flash { both.with(&keys::FLASH_ATTN, "on") } else { both }
        };
        ["f16", "q8_0", "q4_0"].map(of_type).into()
    }
}
