//! What becomes of the settings when the model or the preset changes.

use std::path::Path;

use super::{Settings, Spec, keys};

impl Settings {
    /// Those that belong to the model, such as its chat template and its drafter.
    pub fn of_model(&self) -> Self {
        self.filtered(|spec, _| spec.belongs_to_model)
    }

    /// Those that suit any model.
    pub fn without_model(&self) -> Self {
        self.filtered(|spec, _| !spec.belongs_to_model).without(&[&keys::MODEL.spec])
    }

    /// With `model` and its `own` settings in place of the present model and all that belongs to that one.
    pub fn for_model(&self, model: &Path, own: &Self) -> crate::Result<Self> {
        let mut settings = self.without_model().merged(own);
        settings.set(keys::MODEL.spec.key, (&*model.to_string_lossy()).into())?;
        Ok(settings)
    }

    /// What `preset` makes of this form. A preset that names no model keeps the form's model with its settings,
    /// except those that came from the `earlier` preset, if that was for any model too.
    pub fn under_preset(&self, preset: &Self, earlier: Option<&Self>) -> Self {
        let is_for_any_model = |preset: &Self| preset.get(&keys::MODEL).is_none();
        let lent = earlier.filter(|earlier| is_for_any_model(earlier)).cloned().unwrap_or_default();
        let kept = self.filtered(|spec, value| {
            let is_the_models = spec.key == keys::MODEL.spec.key
                || spec.belongs_to_model && lent.0.get(spec.key) != Some(value);
            // The embedding model serves the API beside any chat model.
            spec.key == keys::EMBEDDING_MODEL.spec.key || is_the_models && is_for_any_model(preset)
        });
        kept.merged(preset)
    }

    /// The defaults, with only the files that this form has chosen to run.
    pub fn reset(&self) -> Self {
        let files = [&keys::MODEL, &keys::MMPROJ, &keys::EMBEDDING_MODEL];
        self.filtered(|spec, _| files.iter().any(|file| file.spec.key == spec.key))
    }

    /// The settings whose values are in none of the `others`. The choice of the model is not among them.
    pub fn found_in_none_of(&self, others: &[&Self]) -> Vec<&'static Spec> {
        let is_lost = |spec: &&Spec| {
            spec.key != keys::MODEL.spec.key
                && others.iter().all(|other| other.effective(spec) != self.effective(spec))
        };
        keys::ALL.iter().copied().filter(is_lost).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(values: serde_json::Value) -> Settings {
        serde_json::from_value(values).unwrap()
    }

    #[test]
    fn another_model_gets_nothing_that_was_set_for_the_first() {
        let first = settings(json!({
            "model": "a.gguf", "mmproj": "p.gguf", "chat-template-file": "a.jinja", "chat-template-kwargs": "{}",
            "swa-full": true, "rope-scaling": "yarn", "rope-freq-base": 500, "rope-freq-scale": 0.25,
            "n-gpu-layers": 20, "n-cpu-moe": 8, "cpu-moe": true, "override-tensor": "exps=CPU",
            "spec-type": "draft-eagle3", "spec-draft-model": "d.gguf", "spec-draft-n-max": 5,
            "spec-draft-n-min": 1, "spec-draft-p-min": 0.5, "spec-draft-ngl": 2, "spec-draft-device": "none",
            "spec-draft-type-k": "q8_0", "spec-draft-type-v": "q8_0",
            "temp": 0.1, "ctx-size": 512, "device": "none", "embedding-model": "e.gguf",
        }));
        let second = first.for_model(Path::new("b.gguf"), &settings(json!({ "n-cpu-moe": 3 }))).unwrap();
        let expected = json!({
            "model": "b.gguf", "n-cpu-moe": 3,
            "temp": 0.1, "ctx-size": 512, "device": "none", "embedding-model": "e.gguf",
        });
        assert_eq!(second, settings(expected));
        assert_eq!(second.for_model(Path::new("a.gguf"), &first.of_model()).unwrap(), first);
    }

    #[test]
    fn a_preset_for_any_model_keeps_the_models_settings_but_not_those_of_the_last_such_preset() {
        let form = settings(json!({ "model": "a.gguf", "chat-template-file": "a.jinja", "top-k": 1 }));
        let (plain, cool) = (settings(json!({ "spec-type": "none" })), settings(json!({ "temp": 0.1 })));
        let with_plain = form.under_preset(&plain, None);
        assert_eq!(
            with_plain,
            settings(json!({ "model": "a.gguf", "chat-template-file": "a.jinja", "spec-type": "none" }))
        );
        assert_eq!(
            with_plain.under_preset(&cool, Some(&plain)),
            settings(json!({ "model": "a.gguf", "chat-template-file": "a.jinja", "temp": 0.1 }))
        );
        let other = settings(json!({ "model": "b.gguf" }));
        assert_eq!(form.under_preset(&other, None), other);
    }

    #[test]
    fn a_value_is_lost_only_if_it_is_neither_saved_nor_kept() {
        let saved = settings(json!({ "model": "a.gguf", "temp": 0.1, "seed": 1 }));
        let form = settings(json!({ "model": "b.gguf", "temp": 0.1, "top-k": 3, "top-p": 0.5 }));
        let next = settings(json!({ "model": "c.gguf", "top-p": 0.5, "seed": 2 }));
        let lost: Vec<_> = form.found_in_none_of(&[&saved, &next]).iter().map(|spec| spec.key).collect();
        assert_eq!(lost, ["top-k", "seed"]);
    }
}
