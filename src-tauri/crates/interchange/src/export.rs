//! Settings as a llama-server command, or a section of its INI file.

use plimsoll_core::settings::{Kind, Spec, adapters};
use plimsoll_core::speculation::Speculation;
use plimsoll_core::{Settings, Value, keys};
use serde::Serialize;
use ts_rs::TS;

use crate::{Shell, remark};

/// llama-server stops at an option that it does not know.
const OURS_ALONE: [&str; 5] =
    ["embedding-model", "system-prompt", "memory-budget", "cache-disk", "context-overflow"];
/// Where llama-server takes the word `auto` itself.
const TAKES_AUTO: [&str; 4] = ["flash-attn", "load-mode", "n-gpu-layers", "reasoning"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Command(Shell),
    Ini,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Exported {
    pub text: String,
    /// What llama-server will not get, or gets only in some shells.
    pub notes: Vec<String>,
}

/// A flag without its dashes, and its value.
type Argument = (String, Option<String>);

/// What a plan chose, without the words that only Plimsoll knows.
pub fn resolved(planned: &Settings) -> Settings {
    let mut settings = planned.clone();
    let speculation = Speculation::of(planned);
    if speculation.is_auto {
        // llama-server cannot stop guessing when it does not pay, so only a drafter is kept, at its usual length.
        let kind = speculation.drafters.first().map_or("none", |drafter| drafter.word());
        settings = settings
            .with(&keys::SPEC_TYPE, kind)
            .without(&[&keys::SPEC_NGRAM_N_MAX.spec, &keys::SPEC_DRAFT_N_MAX.spec]);
    }
    for (spec, value) in planned.iter() {
        if matches!(spec.kind, Kind::Devices) {
            let names = value
                .to_string()
                .split(',')
                .filter_map(|device| device.split('@').next())
                .collect::<Vec<_>>()
                .join(",");
            settings
                .set(spec.key, names.as_str().into())
                .expect("a device's name is valid without its address");
        }
        if settings.effective(spec) == spec.default_value()
            && arguments(spec, value, planned).is_none()
            && spec.key != "spec-type"
        {
            settings.unset(spec.key);
        }
    }
    settings
}

/// Importing the text gives the same settings: those that llama-server cannot get are in a comment.
pub fn export(name: &str, settings: &Settings, target: Target) -> Exported {
    let (mut lines, mut kept, mut notes) = (Vec::new(), Settings::default(), Vec::new());
    let name = name.replace(|letter: char| letter.is_control() || "[]*".contains(letter), " ");
    if let Target::Command(_) = target {
        lines.extend(spell(&[("alias".into(), Some(name.clone()))], target).into_iter().flatten());
    }
    // llama-server would apply an adapter twice that both keys name.
    let is_named_twice =
        settings.get(&keys::LORA).iter().any(|file| adapters::scale_of(file, settings).is_some());
    let settings = &if is_named_twice {
        adapters::with_only(settings, &adapters::files(settings))
    } else {
        settings.clone()
    };
    for (spec, value) in settings.iter() {
        let reason = match arguments(spec, value, settings).map(|arguments| spell(&arguments, target)) {
            Some(Some(spelled)) => {
                lines.extend(spelled);
                continue;
            }
            Some(None) if target == Target::Ini => "An INI file cannot hold this value of",
            Some(None) => "cmd cannot pass on a line break, as in",
            None => "llama-server has no such option as this",
        };
        notes.push(format!("{reason} {}. It is kept in a comment, which only Plimsoll reads.", spec.key));
        kept.set(spec.key, value.clone()).expect("it is valid already");
    }
    let (start, joint, comment) = match target {
        Target::Command(Shell::Bash) => ("llama-server".into(), " \\\n  ", "#"),
        Target::Command(Shell::Cmd) => ("llama-server.exe".into(), " ^\n  ", "rem"),
        Target::Command(Shell::PowerShell) => ("llama-server.exe".into(), " `\n  ", "#"),
        Target::Ini => (format!("[{}]", name.trim()), "\n", ";"),
    };
    notes.extend(caveat(target, &lines.concat()).map(str::to_owned));
    let mut text = [start].into_iter().chain(lines).collect::<Vec<_>>().join(joint) + "\n";
    if kept != Settings::default() {
        text += &format!("{comment} {}\n", remark::write(&kept));
    }
    Exported { text, notes }
}

fn caveat(target: Target, text: &str) -> Option<&'static str> {
    match target {
        Target::Command(Shell::PowerShell) if text.contains('"') => {
            Some("The quotes inside a value need PowerShell 7.3 or later.")
        }
        Target::Command(Shell::Cmd) if text.contains('%') => {
            Some("This is for a .bat file, where % is doubled.")
        }
        Target::Command(Shell::Cmd) if !text.is_ascii() => {
            Some("In a .bat file saved as UTF-8, put chcp 65001 on a line before it.")
        }
        _ => None,
    }
}

/// None where llama-server has no way to be told.
fn arguments(spec: &Spec, value: &Value, settings: &Settings) -> Option<Vec<Argument>> {
    let (key, text) = (spec.key, value.to_string());
    let valued = |flag: &str, text: &str| (flag.to_owned(), Some(text.to_owned()));
    let is_word = |word: &str| spec.words.contains(&word) && text.split(',').any(|given| given == word);
    let arguments = match (key, value) {
        _ if OURS_ALONE.contains(&key) || text.trim().is_empty() => return None,
        _ if is_word("auto") && !TAKES_AUTO.contains(&key) => return None,
        _ if matches!(spec.kind, Kind::Devices) && text.contains('@') => return None,
        ("kv-offload" | "mmproj-offload" | "repack", _) => {
            vec![(format!("{}{key}", if text == "true" || text == "on" { "" } else { "no-" }), None)]
        }
        (_, Value::Flag(is_on)) => Vec::from_iter(is_on.then(|| (key.to_owned(), None))),
        ("ctx-size", _) if is_word("max") => vec![valued(key, "0")],
        // Without it, llama-server gives each slot only its share of the context.
        ("parallel", _) if text != "1" => vec![valued(key, &text), ("kv-unified".into(), None)],
        ("spec-ngram-n-max", _) => {
            let flag = |kind: &&str| match *kind {
                "ngram-cache" => None,
                "ngram-mod" => Some(valued("spec-ngram-mod-n-max", &text)),
                _ => Some(valued(&format!("spec-{kind}-size-m"), &text)),
            };
            Speculation::of(settings).ngrams.iter().filter_map(flag).collect()
        }
        // llama-server takes any colon for the one before the scale.
        ("lora-scaled", Value::List(items)) if items.iter().any(|item| item.matches(':').count() > 1) => {
            return None;
        }
        ("lora" | "lora-scaled", Value::List(items)) => {
            let quoted = |item: &String| match item.contains([',', '"']) || item.trim() != item {
                true => format!("\"{}\"", item.replace('"', "\"\"")),
                false => item.clone(),
            };
            Vec::from_iter(
                (!items.is_empty())
                    .then(|| valued(key, &items.iter().map(quoted).collect::<Vec<_>>().join(","))),
            )
        }
        ("dry-sequence-breaker", Value::List(items)) if items.is_empty() => vec![valued(key, "none")],
        ("dry-sequence-breaker", Value::List(items)) if items.iter().any(|item| item == "none") => {
            return None;
        }
        (_, Value::List(items)) => {
            let escaped = |item: &String| {
                item.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t")
            };
            items
                .iter()
                .map(|item| valued(if key == "stop" { "reverse-prompt" } else { key }, &escaped(item)))
                .collect()
        }
        _ => vec![valued(key, &text)],
    };
    Some(arguments).filter(|arguments| !arguments.is_empty())
}

fn spell(arguments: &[Argument], target: Target) -> Option<Vec<String>> {
    let is_repeated = matches!(arguments, [(first, _), (second, _), ..] if first == second);
    let line = |(flag, value): &Argument| match (target, value.as_deref()) {
        (Target::Command(_), None) => Some(format!("--{flag}")),
        (Target::Command(shell), Some(value)) => Some(format!("--{flag} {}", shell.quote(value)?)),
        (Target::Ini, value) => {
            let value = value.unwrap_or("true");
            let is_whole = value == value.trim() && !value.contains([';', '#', '\n', '\r']);
            (is_whole && !is_repeated).then(|| format!("{flag} = {value}"))
        }
    };
    arguments.iter().map(line).collect()
}
