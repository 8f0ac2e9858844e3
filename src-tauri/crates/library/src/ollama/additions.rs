//! Applies what a manifest adds to its GGUF file, and names what cannot be applied.

use std::path::Path;

use plimsoll_core::model::{ModelInfo, OllamaModel};
use plimsoll_core::rules::{adapter_mismatch, drafter_for};
use plimsoll_core::settings::from_ollama;
use plimsoll_core::{Settings, Value, keys};
use serde_json::{Map, Value as Json};

use super::{Layer, Manifest, go_template};
use crate::ModelFile;
use crate::files::small_text;

struct Reader<'a> {
    manifest: &'a Manifest,
    weights: &'a ModelInfo,
    settings: Settings,
    model: OllamaModel,
}

impl Manifest {
    /// `weights` describes the GGUF file.
    pub fn describe(&self, weights: ModelInfo) -> ModelInfo {
        let model = OllamaModel { weights: weights.path.clone(), ..OllamaModel::default() };
        let mut reader = Reader { manifest: self, weights: &weights, settings: Settings::default(), model };
        self.additions.iter().for_each(|layer| reader.take(layer));
        reader.take_template();
        let Reader { settings, model, .. } = reader;
        ModelInfo {
            path: self.path.clone(),
            name: self.name.clone(),
            has_chat_template: weights.has_chat_template || model.template.is_some(),
            sampling: weights.sampling.merged(&settings.for_replying()),
            ollama: Some(OllamaModel { loading: settings.for_loading(), ..model }),
            ..weights
        }
    }
}

impl Reader<'_> {
    fn take(&mut self, Layer { kind, blob }: &Layer) {
        match kind.as_str() {
            "system" => {
                if let Some(text) = self.text("system prompt", blob) {
                    self.set("system prompt", keys::SYSTEM_PROMPT.spec.key, Value::Text(text));
                }
            }
            "params" => self.take_parameters(blob),
            "projector" if !self.settings.is_set(&keys::MMPROJ.spec) => {
                self.set("projector", keys::MMPROJ.spec.key, (&*blob.to_string_lossy()).into())
            }
            "projector" => self.warn("second projector", "Plimsoll loads only one."),
            "draft" => self.take_drafter(blob),
            "template" | "prompt" => {}
            "adapter" => self.take_adapter(blob),
            "messages" => self.warn("example messages", "A chat starts with your own first message."),
            other => self.warn(&format!("layer \"{other}\""), "Plimsoll does not know this kind of layer."),
        }
    }

    fn take_parameters(&mut self, blob: &Path) {
        let Some(text) = self.text("parameters", blob) else { return };
        let parameters: Map<_, _> = match serde_json::from_str(&text) {
            Ok(parameters) => parameters,
            Err(error) => return self.warn("parameters", &format!("Their file is damaged: {error}.")),
        };
        let mut unknown = Vec::new();
        for (name, value) in parameters {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let stop = (name == "stop").then_some((keys::STOP.spec.key, &*text));
            match stop.or_else(|| from_ollama(&name, &text)) {
                Some((key, value)) => self.set(&format!("parameter {name}"), key, value.into()),
                // Many published models have it, and it changes no reply that fits the context.
                None if name == "num_keep" => self.model.notes.push(self.left_out(
                    "parameter num_keep",
                    "When the context is full, Plimsoll leaves out whole turns and keeps the system prompt.",
                )),
                None => unknown.push(name),
            }
        }
        if !unknown.is_empty() {
            let what = if unknown.len() == 1 { "parameter" } else { "parameters" };
            self.warn(&format!("{what} {}", unknown.join(", ")), "Plimsoll has no such setting.");
        }
    }

    fn take_drafter(&mut self, blob: &Path) {
        match ModelFile::open(blob).and_then(|file| file.info()) {
            Ok(drafter) if drafter_for(self.weights, &drafter).is_some() => {
                self.set("draft model", keys::SPEC_DRAFT_MODEL.spec.key, (&*blob.to_string_lossy()).into())
            }
            Ok(_) => self.warn("draft model", "It cannot draft for this model here."),
            Err(failure) => self.warn("draft model", &failure.message),
        }
    }

    fn take_adapter(&mut self, blob: &Path) {
        let adapter = ModelFile::open(blob).and_then(|file| file.info());
        match adapter.map_or_else(|failure| Some(failure.message), |it| adapter_mismatch(&it, self.weights)) {
            Some(problem) => self.warn("LoRA adapter", &problem),
            None => {
                let all =
                    [self.settings.get(&keys::LORA), vec![blob.to_string_lossy().into_owned()]].concat();
                self.set("LoRA adapter", keys::LORA.spec.key, Value::List(all));
            }
        }
    }

    fn take_template(&mut self) {
        let ModelInfo { has_chat_template, takes_tools, reasons, is_embedder, .. } = *self.weights;
        let layer =
            self.manifest.additions.iter().rfind(|layer| ["template", "prompt"].contains(&&*layer.kind));
        let source = layer.and_then(|layer| self.text("template", &layer.blob));
        let config = self.manifest.config.as_deref().and_then(small_text).unwrap_or_default();
        let config: Json = serde_json::from_str(&config).unwrap_or_default();
        let has_renderer = config["renderer"].as_str().is_some_and(|name| !name.is_empty());
        let reason = match source {
            _ if is_embedder => return,
            _ if has_renderer => "It is code inside Ollama.".to_owned(),
            None => return,
            Some(source) if has_chat_template && go_template::is_placeholder(&source) => return,
            // Ollama also prefers the file's template where that can do more.
            Some(_) if has_chat_template && (takes_tools || reasons) => {
                "The GGUF file has a template that supports tools or reasoning.".to_owned()
            }
            Some(source) => match go_template::to_jinja(&source) {
                Ok(template) => return self.model.template = Some(template),
                Err(reason) => format!("It cannot be translated from Go to Jinja, because {reason}."),
            },
        };
        if has_chat_template {
            let note = self.left_out("template", &format!("{reason} The file's own template is used."));
            self.model.notes.push(note);
        } else {
            self.warn("template", &format!("{reason} Give a Jinja template as chat-template-file."));
        }
    }

    fn text(&mut self, what: &str, blob: &Path) -> Option<String> {
        let text = small_text(blob);
        if text.is_none() {
            self.warn(what, &format!("{} is missing, is over 1 MiB, or is not text.", blob.display()));
        }
        text
    }

    fn set(&mut self, what: &str, key: &str, value: Value) {
        if let Err(failure) = self.settings.set(key, value) {
            self.warn(what, &format!("Here, {}", failure.message));
        }
    }

    fn warn(&mut self, what: &str, reason: &str) {
        self.model.warnings.push(self.left_out(what, reason));
    }

    fn left_out(&self, what: &str, reason: &str) -> String {
        format!("{} runs without the {what} that it has in Ollama. {reason}", self.manifest.name)
    }
}
