//! KoboldCpp's arguments, by the names that they have in its `.kcpps` file.

mod command;

use plimsoll_core::{Result, keys};

use crate::draft::Draft;
use crate::limits::Budget;
use crate::node::Node;
use crate::{Origin, Outcome};

pub use command::{arguments_in, read_command};

/// No other program's file has these.
pub const TELLING_KEYS: [&str; 3] = ["model_param", "contextsize", "gpulayers"];

const ARGUMENTS: [(&str, &str); 15] = [
    ("mmproj", "mmproj"),
    ("model", "model"),
    ("model_param", "model"),
    ("contextsize", "ctx-size"),
    ("gpulayers", "n-gpu-layers"),
    ("threads", "threads"),
    ("blasthreads", "threads-batch"),
    ("tensor_split", "tensor-split"),
    ("moecpu", "n-cpu-moe"),
    ("overridetensors", "override-tensor"),
    ("draftmodel", "spec-draft-model"),
    ("draftamount", "spec-draft-n-max"),
    ("draftgpulayers", "spec-draft-ngl"),
    ("defaultgenamt", "n-predict"),
    ("flashattention", "flash-attn"),
];
/// The starts of the names of its server's, its launcher's and its other models' arguments.
const ITS_OWN: [&str; 29] = [
    "port",
    "host",
    "launch",
    "multi",
    "password",
    "ssl",
    "nocertify",
    "remote",
    "admin",
    "horde",
    "sd",
    "tts",
    "whisper",
    "embeddings",
    "quiet",
    "debug",
    "showgui",
    "skiplauncher",
    "foreground",
    "websearch",
    "ratelimit",
    "highpriority",
    "stream",
    "preloadstory",
    "savedatafile",
    "singleinstance",
    "maxrequestsize",
    "noavx2",
    "ignoremissing",
];

pub fn read<'a>(document: &Node, origin: &'a Origin, budget: &'a Budget) -> Result<Draft<'a>> {
    let mut draft = Draft::new(origin.stem().unwrap_or_default(), origin, budget)?;
    let has_drafter = !document.get("draftmodel").to_string().is_empty();
    for (key, value) in document.entries() {
        read_argument(&mut draft, &format!("{key}: {value}"), key, value, has_drafter);
    }
    Ok(draft)
}

fn is_its_own(key: &str) -> bool {
    ITS_OWN.iter().any(|start| key.starts_with(start))
}

fn read_argument(draft: &mut Draft, input: &str, key: &str, value: &Node, has_drafter: bool) {
    let text = value.to_string();
    let is_on = text == "true";
    match (key, text.as_str()) {
        // Its value may be a password.
        _ if is_its_own(key) => {
            draft.ignore(input.split([' ', ':', '=']).next().unwrap_or(key), "It is for KoboldCpp itself.")
        }
        ("usecuda" | "usecublas", _) if text.split(',').any(|option| option == "lowvram") => {
            draft.set(input, "kv-offload", false);
            draft.remark("Choose the device in the settings, under Devices.");
        }
        ("usecuda" | "usecublas" | "usevulkan" | "useclblast", _) if *value != Node::Null => {
            draft.ignore(input, "Choose the device in the settings, under Devices.")
        }
        (_, "") => draft.ignore(input.trim_end_matches([':', ' ']), "It is not set."),
        ("onready", _) => {
            draft.ignore(input, "It is a shell command. Plimsoll never runs anything that you import.")
        }
        ("config", _) => draft.ignore(input, "Import that file by itself."),
        // A second file was the base model.
        ("lora", _) => {
            draft.add_files(input, "lora", vec![value.items().first().unwrap_or(value).to_string()])
        }
        ("loramult", _) => match &draft.settings().get(&plimsoll_core::keys::LORA)[..] {
            [file] => {
                _ = draft.set(
                    input,
                    "lora-scaled",
                    plimsoll_core::Value::List(vec![format!("{file}:{text}")]),
                )
            }
            _ => draft.ignore(input, "No adapter comes before it."),
        },
        ("noshift" | "smartcontext", "true") => {
            draft.ignore(input, "Choose what happens to a full context in the setting context-overflow.")
        }
        ("draftamount" | "draftgpulayers", _) if !has_drafter => {
            draft.ignore(input, "There is no draft model.")
        }
        ("moecpu" | "blasthreads" | "genlimit", "0") | ("maingpu" | "blasbatchsize" | "batchsize", "-1") => {
            draft.ignore(input, "It is not set.")
        }
        ("model" | "model_param", _) if text.starts_with("https://") => {
            draft.valued(input, "model-url", &value.items().first().unwrap_or(value).to_string())
        }
        ("gpulayers", "-1") => draft.valued(input, "n-gpu-layers", "auto"),
        ("genlimit", _) => draft.valued(input, "n-predict", &text),
        ("maingpu", _) => draft.valued(input, "main-gpu", &text),
        ("blasbatchsize" | "batchsize", _) => draft.valued(input, "ubatch-size", &text),
        ("noflashattention", _) => _ = draft.set(input, "flash-attn", !is_on),
        ("lowvram", "false") if !draft.settings().get(&keys::KV_OFFLOAD) => {
            draft.ignore(input, "It is on among the options for CUDA.")
        }
        ("lowvram", _) => _ = draft.set(input, "kv-offload", !is_on),
        ("mmprojcpu", "true") => _ = draft.set(input, "mmproj-offload", false),
        ("useswa", "true") => _ = draft.set(input, "swa-full", false),
        ("usemmap", _) => draft.switch(input, "mmap", is_on),
        ("nommap", "true") => draft.switch(input, "mmap", false),
        ("usemlock", "true") => draft.switch(input, "mlock", true),
        ("usecpu", "true") => draft.valued(input, "device", "none"),
        ("quantkv", _) => {
            let numbered = text.parse().ok().and_then(|number: usize| ["f16", "q8_0", "q4_0"].get(number));
            for key in ["cache-type-k", "cache-type-v"] {
                draft.valued(input, key, numbered.copied().unwrap_or(&text));
            }
        }
        ("ropeconfig", _) => match value.items() {
            [scale, rest @ ..] if scale.to_string().parse() != Ok(0.0) => {
                draft.valued(input, "rope-freq-scale", &scale.to_string());
                // With a scale alone, KoboldCpp takes this base and not the model's.
                draft.valued(input, "rope-freq-base", rest.first().and_then(Node::text).unwrap_or("10000"));
            }
            _ => draft.ignore(input, "The model's own values are used."),
        },
        _ => match ARGUMENTS.iter().find(|(theirs, _)| *theirs == key) {
            Some((_, ours)) => draft.valued(input, ours, &text),
            None if text == "false" => draft.ignore(input, "It is off."),
            None => draft.note(input, Outcome::Unknown, "Plimsoll has no setting for this argument."),
        },
    }
}
