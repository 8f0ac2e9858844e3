//! What is known of a model: from its file's header, and from the engine once it is loaded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::memory::Allocation;
use crate::speculation::Drafter;
use crate::speed::Anatomy;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct ModelInfo {
    /// What the setting `model` names it by: its first shard, or its manifest in Ollama. See [`Self::file`].
    pub path: PathBuf,
    pub name: String,
    pub architecture: String,
    pub quantization: Option<String>,
    pub size_bytes: u64,
    pub trained_context: Option<u32>,
    /// MTP layers included.
    pub layers: u32,
    pub mtp_layers: u32,
    pub hidden_size: u32,
    /// As a companion: the size of its model's hidden states, and the layers that it takes them from.
    pub target_hidden_size: u32,
    pub target_layers: Vec<u32>,
    /// Set for a file that holds a drafter and no model of its own.
    pub drafter_kind: Option<Drafter>,
    /// A LoRA adapter. Its `layers` and `target_hidden_size` are those that its tensors imply, or 0.
    pub is_adapter: bool,
    /// As a drafter: the most tokens that it was trained to guess at once, if there is such a limit.
    pub longest_draft: Option<u32>,
    /// As a drafter: it cannot say how sure it is, so `spec-draft-p-min` must be 0.
    pub lacks_confidence: bool,
    pub has_experts: bool,
    pub has_chat_template: bool,
    /// By what its chat template provides for.
    pub takes_tools: bool,
    pub reasons: bool,
    /// It gives one vector for a text, and no reply.
    pub is_embedder: bool,
    /// It is an embedder whose vector is a score: how well a document answers a query.
    pub is_reranker: bool,
    /// What its makers recommend. It stands in for the defaults of these settings.
    pub sampling: Settings,
    pub has_sliding_window: bool,
    /// Whether K and V share one latent cache (MLA), and so one cache type.
    pub has_latent_attention: bool,
    /// The keys and values that one token takes in a layer that sees the whole context.
    pub attention_width: u32,
    pub key_head_sizes: Vec<u32>,
    pub value_head_sizes: Vec<u32>,
    #[serde(skip)]
    pub vocabulary: Vocabulary,
    /// Empty in the library's index, which would otherwise hold every tensor of every model.
    #[serde(skip)]
    pub anatomy: Arc<Anatomy>,
    pub ollama: Option<OllamaModel>,
}

/// What an Ollama model adds to its GGUF file. Its system prompt and sampling are in [`ModelInfo::sampling`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct OllamaModel {
    pub weights: PathBuf,
    /// These stand in for the defaults of the settings that need a load.
    pub loading: Settings,
    /// Its template in Jinja, if that replaces the file's own.
    #[serde(skip)]
    pub template: Option<String>,
    /// What it has in Ollama and lacks here, so that it may answer differently.
    pub warnings: Vec<String>,
    /// What it has in Ollama, where something else does the same job here.
    pub notes: Vec<String>,
}

impl ModelInfo {
    /// The GGUF file that the engine opens.
    pub fn file(&self) -> &Path {
        self.ollama.as_ref().map_or(&self.path, |ollama| &ollama.weights)
    }

    /// `settings` with the model's own way of loading in place of the defaults.
    pub fn loading_under(&self, settings: &Settings) -> Settings {
        self.ollama.as_ref().map_or_else(|| settings.clone(), |ollama| ollama.loading.merged(settings))
    }

    /// The engine keeps the MTP layers of some architectures, but has no way to run them.
    pub fn has_usable_mtp(&self) -> bool {
        const UNSUPPORTED: [&str; 6] =
            ["bailingmoe2", "dots3note", "exaone-moe", "exaone4", "glm4", "nemotron_h"];
        self.mtp_layers > 0 && !UNSUPPORTED.contains(&self.architecture.as_str())
    }

    pub fn is_projector(&self) -> bool {
        self.architecture == "clip"
    }

    /// A projector, an adapter, or a drafter that reads another model's hidden states: none can run alone.
    pub fn is_companion(&self) -> bool {
        self.is_projector() || self.is_adapter || self.drafter_kind.is_some()
    }
}

/// Enough of a vocabulary to tell whether a drafter's token ids mean the same as its target's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary {
    pub size: u32,
    /// Hashes of all tokens from [`Self::FIRST_COMPARED`] to the end of each of the last
    /// [`Self::KEPT_HASHES`] whole runs of [`Self::RUN`] tokens.
    pub run_hashes: Vec<u64>,
}

impl Vocabulary {
    pub const RUN: usize = 64;
    /// The engine lets the first few ids differ, as they are special tokens.
    pub const FIRST_COMPARED: usize = 5;
    /// The engine allows this much padding at the end of one of the two.
    const SIZE_TOLERANCE: u32 = 128;

    /// Enough for two vocabularies within the tolerance to have the end of a run in common.
    pub const KEPT_HASHES: usize = Self::SIZE_TOLERANCE as usize / Self::RUN + 1;

    pub fn matches(&self, other: &Self) -> bool {
        let common = self.runs().min(other.runs());
        self.size.abs_diff(other.size) <= Self::SIZE_TOLERANCE
            && self
                .hash_after(common)
                .zip(other.hash_after(common))
                .is_none_or(|(ours, theirs)| ours == theirs)
    }

    fn runs(&self) -> usize {
        (self.size as usize).saturating_sub(Self::FIRST_COMPARED) / Self::RUN
    }

    fn hash_after(&self, runs: usize) -> Option<&u64> {
        self.run_hashes.iter().nth_back(self.runs() - runs)
    }
}

/// The engine's report of a finished load.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Loaded {
    pub backend: String,
    pub context_tokens: u32,
    pub allocations: Vec<Allocation>,
    pub takes_images: bool,
}
