//! From llama.cpp's flags and variables to settings.

use plimsoll_core::settings::lists;
use plimsoll_core::{Value, keys};
use serde_json::{Map, json};

use crate::Outcome;
use crate::draft::{Draft, excerpt};
use crate::flags::{self, Flag, Meaning};
use crate::shell::Word;

const DEVICE_VARIABLES: [&str; 6] = [
    "CUDA_VISIBLE_DEVICES",
    "NVIDIA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GGML_VK_VISIBLE_DEVICES",
    "ONEAPI_DEVICE_SELECTOR",
];

/// Inputs that come to one value together.
#[derive(Default)]
pub struct Loading {
    is_unmapped: bool,
    is_locked: bool,
    is_direct: bool,
    repository: Option<String>,
    file: Option<String>,
}

impl Draft<'_> {
    pub fn arguments(&mut self, words: &[Word]) {
        let mut words = words.iter().peekable();
        while let Some(word) = words.next().filter(|_| self.budget.has_room()) {
            if word.text.starts_with("# ") {
                self.ignore(&word.text, "It is a comment, to the end of its line.");
                continue;
            }
            let (name, attached) = word.text.split_once('=').unzip();
            let name = name.unwrap_or(&word.text);
            let Some(flag) = find_spelled(name) else {
                let value = words.next_if(|next| is_flag(name) && attached.is_none() && !is_flag(&next.text));
                let input = [Some(word), value].into_iter().flatten().map(|word| word.text.as_str());
                self.unknown(&input.collect::<Vec<_>>().join(" "), name);
                continue;
            };
            let is_optional = flag.meaning == Meaning::Translated("flash-attn");
            let is_value = |next: &&Word| match is_optional {
                true => !is_flag(&next.text),
                false => next.is_quoted || find_spelled(&next.text).is_none(),
            };
            let mut values: Vec<_> =
                attached.map(|text| Word { text: text.into(), ..word.clone() }).into_iter().collect();
            let mut input = word.text.clone();
            while let Some(next) = words.next_if(|next| values.len() < flag.value_count && is_value(next)) {
                input = format!("{input} {}", next.text);
                values.push(next.clone());
            }
            // Older commands give the scale as a word of its own.
            if let (Meaning::Translated("lora-scaled"), [file]) = (flag.meaning, &mut values[..])
                && let Some(scale) = words.next_if(|next| next.text.parse::<f32>().is_ok())
            {
                (input, file.text) =
                    (format!("{input} {}", scale.text), format!("{}:{}", file.text, scale.text));
            }
            if values.is_empty() && flag.value_count > 0 && !is_optional {
                self.note(name, Outcome::Invalid, "It needs a value, and none follows it.");
                continue;
            }
            self.flag(
                if flag.is_secret { name } else { &input },
                flag,
                values.first().unwrap_or(&"true".into()),
            );
        }
    }

    pub fn variable(&mut self, name: &str, value: &Word) {
        let input = format!("{name}={}", value.text);
        match flags::find(name) {
            Some(flag) => self.flag(if flag.is_secret { name } else { &input }, flag, value),
            None if name.starts_with("LLAMA_ARG_") => self.unknown(&input, name),
            None if DEVICE_VARIABLES.contains(&name) => {
                self.ignore(&input, "Choose the device in the settings, under Devices.");
            }
            // Its value may be a password.
            None => self.ignore(name, "Plimsoll sets no environment variables."),
        }
    }

    pub fn unknown(&mut self, input: &str, name: &str) {
        let meant = self.budget.take_hint().then(|| flags::nearest(name)).flatten();
        let hint = meant.map(|meant| format!(" Did you mean {meant}?")).unwrap_or_default();
        self.note(input, Outcome::Unknown, format!("llama.cpp has no such option.{hint}"));
    }

    /// A flag that takes no value comes with `true`, or with what a variable or an INI file gives it.
    pub fn flag(&mut self, input: &str, flag: Flag, value: &Word) {
        let key = match flag.meaning {
            Meaning::Ignored(reason) => return self.ignore(input, reason),
            Meaning::Translated(key) => key,
        };
        if let Some(missing) = &value.unresolved {
            let cause = format!(
                "{} has no value in this text, and Plimsoll does not run commands to find one",
                excerpt(missing)
            );
            // The library may still know the file by its name.
            if matches!(key, "model" | "spec-draft-model" | "mmproj") && value.text.ends_with(".gguf") {
                let folder = self.folder.take();
                self.set(input, key, value.text.as_str());
                self.folder = folder;
                return self.remark(&format!("{cause}."));
            }
            return self.note(input, Outcome::Invalid, format!("{cause}."));
        }
        match (flag.value_count, switch(&value.text)) {
            (0, Some(is_on)) => self.switch(input, key, is_on != flag.is_negation),
            (0, None) => self.note(input, Outcome::Invalid, "It must be true or false."),
            _ => self.valued(input, key, &value.text),
        }
    }

    pub fn switch(&mut self, input: &str, key: &'static str, is_on: bool) {
        match key {
            "mmap" => self.loading.is_unmapped = !is_on,
            "mlock" => self.loading.is_locked = is_on,
            "direct-io" => self.loading.is_direct = is_on,
            "spec-default" if is_on => return self.append(input, "spec-type", "ngram-mod".into()),
            "spec-default" => return self.ignore(input, "It is off."),
            _ => {
                self.set(input, key, is_on);
                return;
            }
        }
        let mode = match (self.loading.is_direct, self.loading.is_unmapped, self.loading.is_locked) {
            (true, ..) => "dio",
            (_, true, true) => "mlock",
            (_, true, false) => "none",
            (_, false, true) => "mmap+mlock",
            (_, false, false) => "mmap",
        };
        self.extend(input, "load-mode", mode);
    }

    pub fn valued(&mut self, input: &str, key: &'static str, text: &str) {
        match key {
            "spec-type" => self.append(input, key, speculation_kinds(text)),
            "override-tensor" => self.append(input, key, text.into()),
            "lora" | "lora-scaled" => self.add_files(input, key, lists::files(text)),
            "dry-sequence-breaker" if text == "none" => _ = self.extend(input, key, Value::List(vec![])),
            "stop" | "dry-sequence-breaker" => self.append(input, key, unescape(text)),
            "chat-template-kwargs" => self.template_variables(input, text),
            "reasoning-effort" if text == "default" => {
                self.ignore(input, "The chat template's own default is used.")
            }
            "reasoning-effort" => {
                self.template_variables(input, &json!({ "reasoning_effort": text }).to_string())
            }
            "rope-scale" => {
                let scale =
                    text.trim().parse().map_or(text.into(), |factor: f64| Value::Number(1.0 / factor));
                self.set(input, "rope-freq-scale", scale);
            }
            "alias" => {
                self.preset.name = text.split(',').next().unwrap_or(text).trim().to_owned();
                self.note(input, Outcome::Translated, "It names the preset.");
            }
            "hf-repo" | "hf-file" | "model-url" => self.download(input, key, text),
            _ => self.plain(input, key, text),
        }
    }

    fn plain(&mut self, input: &str, key: &'static str, text: &str) {
        let margins = || text.split([',', '/']).map(|margin| margin.trim().parse::<u32>().ok());
        let (value, remark): (Value, _) = match (key, text.trim()) {
            ("flash-attn" | "reasoning", "-1") => ("auto".into(), None),
            ("flash-attn" | "reasoning", _) => (switch(text).map_or(text.into(), Value::Flag), None),
            ("n-predict", "-2") => ("-1".into(), None),
            ("top-k", "-1") => (0.into(), None),
            ("ctx-size", "0") => (
                text.into(),
                Some("0 means the length that the model was trained on, or as much of it as fits."),
            ),
            ("parallel", count) if count != "1" => (
                text.into(),
                Some(
                    "The context is not divided among the replies that are written at once: each reply may \
                     use all of it.",
                ),
            ),
            ("fit-ctx", _) => {
                (text.into(), Some("It is a minimum, not a limit. To limit the context, set ctx-size."))
            }
            ("fit-target", _) if margins().count() > 1 && margins().all(|margin| margin.is_some()) => {
                let largest = margins().flatten().max().unwrap_or(0);
                (
                    largest.into(),
                    Some("Plimsoll uses one margin for every device, so it took the largest of these."),
                )
            }
            _ => (text.into(), None),
        };
        let remark = match self.set(input, key, value) {
            true => remark,
            false => (key == "threads" && text.contains('.'))
                .then_some("-t is threads: --temp was probably meant."),
        };
        remark.into_iter().for_each(|sentence| self.remark(sentence));
    }

    fn template_variables(&mut self, input: &str, text: &str) {
        let parse = |text: &str| serde_json::from_str::<Map<_, _>>(text).ok();
        // Windows PowerShell drops the quotes inside an argument unless they are escaped once more.
        let text = if parse(text).is_some() { text.to_owned() } else { text.replace("\\\"", "\"") };
        let merged = match (parse(&self.settings().get(&keys::CHAT_TEMPLATE_KWARGS)), parse(&text)) {
            (Some(earlier), Some(later)) => {
                json!(earlier.into_iter().chain(later).collect::<Map<_, _>>()).to_string()
            }
            _ => text,
        };
        self.extend(input, "chat-template-kwargs", Value::Text(merged));
    }

    fn download(&mut self, input: &str, key: &str, text: &str) {
        let Loading { repository, file, .. } = &mut self.loading;
        *if key == "hf-file" { &mut *file } else { &mut *repository } = Some(text.trim().to_owned());
        self.preset.download = match (repository.as_deref(), file) {
            (Some(repository), Some(file)) => {
                Some(format!("{}:{file}", repository.split(':').next().unwrap_or(repository)))
            }
            (repository, _) => repository.map(str::to_owned),
        };
        self.note(
            input,
            Outcome::Translated,
            "It is offered as a download. Nothing is fetched until you ask.",
        );
    }
}

/// Not a negative number. Editors and web pages turn hyphens into dashes.
pub fn is_flag(word: &str) -> bool {
    word.starts_with(['-', '–', '—'])
        && word.trim_start_matches(['-', '–', '—']).starts_with(char::is_alphabetic)
}

pub fn find_spelled(word: &str) -> Option<Flag> {
    match word.strip_prefix(['–', '—']) {
        Some(rest) => flags::find_undashed(rest.trim_start_matches(['-', '–'])),
        None => flags::find(word).filter(|_| word.starts_with('-')),
    }
}

pub fn switch(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "on" | "enabled" | "true" | "yes" | "1" => Some(true),
        "off" | "disabled" | "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

fn speculation_kinds(list: &str) -> String {
    let kind = |word: &str| match word.trim().replace('_', "-").as_str() {
        "draft" => "draft-simple".into(),
        short @ ("mtp" | "eagle3" | "dflash" | "dspark") => format!("draft-{short}"),
        kind => kind.to_owned(),
    };
    list.split(',').map(kind).collect::<Vec<_>>().join(",")
}

/// llama.cpp reads these escapes in stop strings and DRY's breakers.
fn unescape(text: &str) -> String {
    let (mut plain, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        plain.push(match letters.next_if(|next| letter == '\\' && "nrt'\"\\".contains(*next)) {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            escaped => escaped.unwrap_or(letter),
        });
    }
    plain
}
