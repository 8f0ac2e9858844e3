//! An LM Studio preset, or its load settings for one model.

use plimsoll_core::{Result, Value};

use crate::draft::Draft;
use crate::limits::Budget;
use crate::node::Node;
use crate::{Origin, Outcome};

/// Its key after `llm.`, ours, and what an unchecked box means.
const FIELDS: [(&str, &str, &str); 27] = [
    ("load.contextLength", "ctx-size", "auto"),
    ("load.offloadKVCacheToGpu", "kv-offload", "false"),
    ("load.ropeFrequencyBase", "rope-freq-base", "auto"),
    ("load.ropeFrequencyScale", "rope-freq-scale", "auto"),
    ("load.seed", "seed", "-1"),
    ("load.llama.evalBatchSize", "batch-size", "2048"),
    ("load.llama.physicalBatchSize", "ubatch-size", "auto"),
    ("load.llama.flashAttention", "flash-attn", "off"),
    ("load.llama.kCacheQuantizationType", "cache-type-k", "f16"),
    ("load.llama.vCacheQuantizationType", "cache-type-v", "f16"),
    ("load.llama.cpuThreadPoolSize", "threads", "auto"),
    ("load.llama.speculativeDecoding.draftModel", "spec-draft-model", ""),
    ("load.llama.speculativeDecoding.draftMaxTokens", "spec-draft-n-max", "auto"),
    ("load.llama.speculativeDecoding.draftMinTokens", "spec-draft-n-min", "0"),
    ("load.llama.speculativeDecoding.draftMinContinueProbability", "spec-draft-p-min", "0"),
    ("prediction.systemPrompt", "system-prompt", ""),
    ("prediction.temperature", "temp", "0"),
    ("prediction.topKSampling", "top-k", "0"),
    ("prediction.topPSampling", "top-p", "1"),
    ("prediction.minPSampling", "min-p", "0"),
    ("prediction.repeatPenalty", "repeat-penalty", "1"),
    ("prediction.maxPredictedTokens", "n-predict", "-1"),
    ("prediction.seed", "seed", "-1"),
    ("prediction.llama.presencePenalty", "presence-penalty", "0"),
    ("prediction.llama.frequencyPenalty", "frequency-penalty", "0"),
    ("prediction.reasoning.enableThinking", "reasoning", "off"),
    ("prediction.reasoning.budgetTokens", "reasoning-budget", "-1"),
];

pub fn read<'a>(document: &Node, origin: &'a Origin, budget: &'a Budget) -> Result<Draft<'a>> {
    let mut draft = Draft::new(&document.get("name").to_string(), origin, budget)?;
    // A model's own settings are in MODEL.gguf.json.
    draft.preset.model_name = origin.stem().filter(|stem| stem.ends_with(".gguf")).map(str::to_owned);
    // Its draft model is a path inside LM Studio's own folder, not beside this file.
    draft.folder = None;
    for field in ["load", "operation"].into_iter().flat_map(|part| document.get(part).get("fields").items()) {
        read_field(&mut draft, &field.get("key").to_string(), field.get("value"));
    }
    Ok(draft)
}

fn read_field(draft: &mut Draft, key: &str, value: &Node) {
    let is_off = value.get("checked").text() == Some("false");
    let value = if value.has("checked") { value.get("value") } else { value };
    let text = if is_off { "false".into() } else { value.to_string() };
    let (input, is_on) = (&format!("{key}: {}", if is_off { "unchecked" } else { &text }), text == "true");
    let key = key.trim_start_matches("llm.");
    match key {
        "load.llama.acceleration.offloadRatio" => read_share(draft, input, "n-gpu-layers", &text),
        "load.numCpuExpertLayersRatio" => read_share(draft, input, "n-cpu-moe", &text),
        "load.llama.tryMmap" => draft.switch(input, "mmap", is_on),
        "load.llama.keepModelInMemory" => draft.switch(input, "mlock", is_on),
        "load.llama.speculativeDecoding.draftMtp" if is_on => draft.valued(input, "spec-type", "draft-mtp"),
        "load.llama.speculativeDecoding.draftSimple" if is_on => {
            draft.valued(input, "spec-type", "draft-simple")
        }
        "load.llama.speculativeDecoding.draftMtp" | "load.llama.speculativeDecoding.draftSimple" => {
            draft.ignore(input, "It is off. Plimsoll's auto speculates only while that is faster.");
        }
        "prediction.stopStrings" => {
            _ = draft.set(input, "stop", Value::List(value.items().iter().map(Node::to_string).collect()))
        }
        "prediction.promptTemplate" => {
            draft.ignore(input, "Save it as a file, and choose that as the chat template.")
        }
        _ => match FIELDS.iter().find(|(theirs, ..)| *theirs == key) {
            Some((_, ours, off)) => draft.valued(input, ours, if is_off { off } else { &text }),
            None => draft.note(input, Outcome::Unknown, "Plimsoll does not know this field of LM Studio."),
        },
    }
}

fn read_share(draft: &mut Draft, input: &str, key: &'static str, text: &str) {
    let share = match text {
        "max" => Some(1.0),
        "off" | "false" => Some(0.0),
        _ => text.parse().ok().filter(|share| (0.0..=1.0).contains(share)),
    };
    match share {
        None => draft.note(input, Outcome::Invalid, "It must be a share from 0 to 1, max or off."),
        Some(0.0) => _ = draft.set(input, key, 0),
        Some(1.0) if key == "n-cpu-moe" => _ = draft.set(input, "cpu-moe", true),
        Some(1.0) => _ = draft.set(input, key, "all"),
        Some(share) => {
            draft.preset.shares.push((key, share, draft.preset.notes.len()));
            draft.ignore(
                input,
                &format!("It is a share of the layers, and the model is not known. {key} stays auto."),
            );
        }
    }
}
