//! What a model's header says about it, without loading it.

use std::collections::BTreeMap;
use std::path::Path;

use plimsoll_core::model::ModelInfo;
use plimsoll_core::{Code, Failure, Result, Settings};

use crate::gguf::{Header, Metadata, Value};
use crate::ollama::{self, Manifest};
use crate::{ModelFile, adapters, anatomy, drafters, files, shards};

const RANK_POOLING: u32 = 4;
const MAX_LAYERS: u32 = 1024;
const REASONING_MARKS: [&str; 5] =
    ["</think>", "[THINK]", "enable_thinking", "reasoning_content", "reasoning_effort"];
/// What follows `general.sampling.`, and its setting.
const SAMPLING_KEYS: [(&str, &str); 8] = [
    ("temp", "temp"),
    ("top_k", "top-k"),
    ("top_p", "top-p"),
    ("min_p", "min-p"),
    ("xtc_probability", "xtc-probability"),
    ("xtc_threshold", "xtc-threshold"),
    ("penalty_last_n", "repeat-last-n"),
    ("penalty_repeat", "repeat-penalty"),
];

/// Names by `general.file_type`. The empty ones are numbers that llama.cpp has dropped.
const FILE_TYPES: [&str; 43] = [
    "F32",
    "F16",
    "Q4_0",
    "Q4_1",
    "",
    "",
    "",
    "Q8_0",
    "Q5_0",
    "Q5_1",
    "Q2_K",
    "Q3_K_S",
    "Q3_K_M",
    "Q3_K_L",
    "Q4_K_S",
    "Q4_K_M",
    "Q5_K_S",
    "Q5_K_M",
    "Q6_K",
    "IQ2_XXS",
    "IQ2_XS",
    "Q2_K_S",
    "IQ3_XS",
    "IQ3_XXS",
    "IQ1_S",
    "IQ4_NL",
    "IQ3_S",
    "IQ3_M",
    "IQ2_S",
    "IQ2_M",
    "IQ4_XS",
    "IQ1_M",
    "BF16",
    "",
    "",
    "",
    "TQ1_0",
    "TQ2_0",
    "MXFP4_MOE",
    "NVFP4",
    "Q1_0",
    "Q2_0",
    "F8_E4M3",
];

/// Describes any GGUF model, drafters and projectors included, or an Ollama model by its manifest.
pub fn inspect(path: &Path) -> Result<ModelInfo> {
    let absolute = std::path::absolute(path).unwrap_or_default();
    let Some(name) = ollama::Name::of(&absolute) else { return ModelFile::open(path)?.info() };
    let manifest = Manifest::read(&absolute, &name)?;
    Ok(manifest.describe(ModelFile::open(&manifest.weights)?.info()?))
}

/// What a model is called everywhere. Its header's name would be the same for every quantization of it.
pub fn name_by_path(path: &Path) -> String {
    if let Some(name) = ollama::Name::of(path) {
        return name.spelled();
    }
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    // Jan calls every file so, and names the folder for the model.
    let is_jans = file == "model.gguf" && path.with_file_name("model.yml").is_file();
    match path.parent().and_then(Path::file_name).filter(|_| is_jans) {
        Some(folder) => folder.to_string_lossy().into_owned(),
        None => shards::stem_by_name(&file).to_owned(),
    }
}

/// As [`inspect`], but refuses a file that only works beside another model.
pub fn inspect_target(path: &Path) -> Result<ModelInfo> {
    let info = inspect(path)?;
    companion_refusal(&info).map_or(Ok(info), Err)
}

pub(crate) fn companion_refusal(info: &ModelInfo) -> Option<Failure> {
    let (what, setting) = if info.is_projector() {
        ("a projector, which lets another model take images or sound".to_owned(), "mmproj")
    } else if info.is_adapter {
        ("a LoRA adapter, which changes how another model answers".to_owned(), "lora")
    } else if info.is_companion() {
        (format!("a drafter ({}), which speeds up another model", info.architecture), "spec-draft-model")
    } else {
        return None;
    };
    let predicate =
        format!("is {what}. It cannot chat alone: choose that model, and give this file as {setting}");
    Some(files::about(Code::ModelIsCompanion, &info.path, predicate))
}

impl ModelFile {
    pub fn info(&self) -> Result<ModelInfo> {
        let metadata = &self.header.metadata;
        let Some(architecture) = metadata.architecture() else {
            let predicate = "is a GGUF file but not a model: it names no architecture";
            return Err(files::about(Code::ModelUnsupported, &self.path, predicate));
        };
        let has = |key| positive(metadata, key).is_some();
        let count = |key| positive(metadata, key).unwrap_or(0);
        let is_adapter = adapters::is_adapter(&self.header);
        if let Some(predicate) = adapters::why_unusable(&self.header).filter(|_| is_adapter) {
            return Err(files::about(Code::ModelUnsupported, &self.path, predicate));
        }
        let (layers, target_hidden_size) = match is_adapter {
            true => (adapters::layers(&self.header), adapters::hidden_size(&self.header)),
            false => (count("block_count"), drafters::target_hidden_size(&self.header)),
        };
        if layers > MAX_LAYERS {
            let predicate = format!("claims {layers} layers, more than the limit of {MAX_LAYERS}");
            return Err(files::about(Code::ModelUnsupported, &self.path, predicate));
        }
        let template = metadata.text("tokenizer.chat_template").unwrap_or_default();
        // Older files of BERT rerankers state no pooling, and leave it to a flag of llama-server.
        let has_classifier =
            ["cls.weight", "cls.output.weight"].iter().any(|name| self.header.has_tensor(name))
                && metadata.text("general.architecture").is_some_and(|name| name.contains("bert"));
        let is_reranker =
            positive(metadata, "pooling_type").map_or(has_classifier, |pooling| pooling == RANK_POOLING);
        Ok(ModelInfo {
            layers,
            mtp_layers: drafters::mtp_layers(&self.header),
            hidden_size: count("embedding_length"),
            target_hidden_size,
            is_adapter,
            target_layers: numbers(metadata, "target_layers").collect(),
            drafter_kind: drafters::kind(&self.header).filter(|_| !is_adapter),
            longest_draft: drafters::longest_draft(&self.header),
            lacks_confidence: drafters::lacks_confidence(&self.header),
            has_experts: has("expert_count"),
            attention_width: attention_width(metadata).unwrap_or(0),
            path: self.path.clone(),
            name: name_by_path(&self.path),
            architecture: architecture.to_owned(),
            quantization: quantization(&self.header).map(str::to_owned),
            size_bytes: self.header.file_bytes,
            trained_context: positive(metadata, "context_length"),
            has_chat_template: !template.is_empty(),
            takes_tools: template.contains("tools")
                || metadata.get("tokenizer.chat_template.tool_use").is_some(),
            reasons: REASONING_MARKS.iter().any(|mark| template.contains(mark)),
            is_embedder: has("pooling_type") || is_reranker,
            is_reranker,
            sampling: sampling(metadata),
            has_sliding_window: has("attention.sliding_window"),
            has_latent_attention: has("attention.key_length_mla") && has("attention.value_length_mla"),
            key_head_sizes: head_sizes(metadata, "attention.key_length"),
            value_head_sizes: head_sizes(metadata, "attention.value_length"),
            vocabulary: self.header.vocabulary.clone(),
            anatomy: anatomy::read(&self.header).unwrap_or_default().into(),
            ollama: None,
        })
    }
}

/// Of a value given per layer, the first above zero: recurrent layers have no heads.
pub(crate) fn positive(metadata: &Metadata, key: &str) -> Option<u32> {
    numbers(metadata, key).find(|&number| number > 0)
}

pub(crate) fn numbers<'a>(metadata: &'a Metadata, key: &str) -> impl Iterator<Item = u32> + use<'a> {
    let values: &[Value] = match metadata.of_architecture(key) {
        Some(Value::Array(items)) => items,
        Some(single) => std::slice::from_ref(single),
        None => &[],
    };
    values.iter().filter_map(|value| u32::try_from(value.as_u64()?).ok())
}

fn head_sizes(metadata: &Metadata, key: &str) -> Vec<u32> {
    let even_share =
        || Some(positive(metadata, "embedding_length")? / positive(metadata, "attention.head_count")?);
    let full = positive(metadata, key).or_else(even_share);
    let mut sizes: Vec<u32> = full.into_iter().chain(positive(metadata, &format!("{key}_swa"))).collect();
    sizes.dedup();
    sizes
}

fn attention_width(metadata: &Metadata) -> Option<u32> {
    let per_layer = numbers(metadata, "attention.head_count_kv").filter(|heads| *heads > 0);
    // Where a sliding-window model's layers differ, those that see everything have the fewest heads.
    let heads = if positive(metadata, "attention.sliding_window").is_some() {
        per_layer.min()
    } else {
        per_layer.max()
    };
    let [key, value] = ["attention.key_length", "attention.value_length"]
        .map(|key| head_sizes(metadata, key).first().copied());
    heads.or_else(|| positive(metadata, "attention.head_count"))?.checked_mul(key?.checked_add(value?)?)
}

fn quantization(header: &Header) -> Option<&'static str> {
    let declared = header.metadata.number("general.file_type").and_then(|id| usize::try_from(id).ok());
    declared.and_then(|id| FILE_TYPES.get(id).copied()).filter(|name| !name.is_empty()).or_else(|| {
        let mut bytes = BTreeMap::<_, u64>::new();
        for tensor in &header.tensors {
            let total = bytes.entry(tensor.kind.name).or_default();
            *total = total.saturating_add(tensor.size_bytes()?);
        }
        bytes.into_iter().max_by_key(|&(_, total)| total).map(|(name, _)| name)
    })
}

fn sampling(metadata: &Metadata) -> Settings {
    let mut settings = Settings::default();
    for (name, key) in SAMPLING_KEYS {
        // As text, so that 0.6 does not become 0.6000000238.
        let text = match metadata.get(&format!("general.sampling.{name}")) {
            Some(Value::F32(number)) => Some(number.to_string()),
            other => other.and_then(Value::as_u64).map(|number| number.to_string()),
        };
        // A value that the setting does not take leaves its default.
        let _ = text.map(|text| settings.set(key, text.as_str().into()));
    }
    settings
}
