//! Putting another model or preset in the form. A model's own settings are kept for its return, and any other
//! unsaved setting that the switch replaces can be brought back.

use std::path::{Path, PathBuf};

use plimsoll_core::{Result, Settings, keys};
use plimsoll_library::in_snapshot_of;
use plimsoll_runtime::ModelSpec;

use super::{Change, Content, Form, with_load_settings};

/// What the form held, with unsaved settings, when a switch replaced it.
pub(super) struct Replaced {
    pub content: Content,
    /// The keys whose values are nowhere else.
    pub lost: Vec<&'static str>,
    /// What the switch put in its place. Undoing the switch is meant to lose that.
    successor: Settings,
    /// What the new model had been left with, if the switch overruled that.
    overruled: Option<(PathBuf, Settings)>,
}

impl Form {
    /// What it holds once `model` is chosen. With `keeps_preset`, the user is giving the form's preset another
    /// model, so only the settings that belong to a model change.
    pub fn for_model(&self, model: &Path, keeps_preset: bool) -> Result<Content> {
        let (catalog, mut content, present) =
            (self.catalog(), self.content(), self.settings().get(&keys::MODEL));
        if present.as_ref().is_some_and(|own| catalog.is_same_model(own, model)) {
            return self.with_path(model);
        }
        // With no model yet, they were set for the one that was still to be chosen.
        let own = catalog.own_settings(
            model,
            &if present.is_none() { self.settings().of_model() } else { Settings::default() },
        );
        let followed = self.preset();
        let names_a_model = followed.is_some_and(|preset| preset.settings.is_set(&keys::MODEL.spec));
        let stays =
            keeps_preset || names_a_model && followed.is_some_and(|preset| catalog.suits(preset, model));
        match (catalog.preset_of(model), followed) {
            _ if stays => {}
            (Some(preset), _) => {
                content = Content::following(preset, content.settings.under_preset(&preset.settings, None))
            }
            (None, Some(_)) if names_a_model && !self.is_preset_modified() => {
                content = content.settings.reset().into()
            }
            // Saving must not write this model over the preset of another.
            (None, Some(followed))
                if names_a_model
                    || present.is_some() && followed.settings.of_model() != Settings::default() =>
            {
                content = content.settings.into()
            }
            (None, _) => {}
        }
        Ok(Content { settings: in_snapshot_of(model, &content.settings.for_model(model, &own)?), ..content })
    }

    /// What it holds once a loaded model is chosen, with the preset that it was loaded by if there is one.
    pub fn for_loaded(&self, spec: &ModelSpec) -> Result<Content> {
        let mut content =
            spec.model().map_or_else(|| Ok(self.content()), |model| self.for_model(&model, false))?;
        let its_preset = self.presets.iter().find(|preset| ModelSpec::chat(&preset.settings) == *spec);
        if let Some(preset) = its_preset.filter(|_| ModelSpec::chat(&content.settings) != *spec) {
            content = self.under(Some(preset));
        }
        // It is the API's, and changes no load.
        let embedder = content.settings.effective(&keys::EMBEDDING_MODEL.spec);
        let has_embedder = content.settings.is_set(&keys::EMBEDDING_MODEL.spec);
        content.settings =
            with_load_settings(&content.settings, spec.settings()).without(&[&keys::EMBEDDING_MODEL.spec]);
        if has_embedder {
            content.settings.set(keys::EMBEDDING_MODEL.spec.key, embedder)?;
        }
        Ok(content)
    }

    /// With the same model at another path.
    pub(super) fn with_path(&self, model: &Path) -> Result<Content> {
        let settings = self.settings().for_model(model, &self.settings().of_model())?;
        Ok(Content { settings: in_snapshot_of(model, &settings), ..self.content() })
    }

    pub fn undo_switch(&mut self) {
        let Some(Replaced { content, successor, overruled, .. }) = self.replaced.pop() else { return };
        self.set(Change::Undo(successor), content);
        if let Some((model, own)) = overruled {
            self.keep_model_settings(&model, Some(own));
        }
    }

    pub fn forget_replaced(&mut self) {
        self.replaced.clear();
    }

    /// Keeps what the user would lose when `next` takes the place of `content`. Values that are in `unwanted` are
    /// no loss.
    pub(super) fn leave(&mut self, content: Content, next: &Settings, unwanted: Option<&Settings>) {
        let catalog = self.catalog();
        let preset = catalog.preset(content.preset.as_deref());
        let mut saved = preset.map(|preset| preset.settings.clone()).unwrap_or_default();
        let (model, next_model) = (content.settings.get(&keys::MODEL), next.get(&keys::MODEL));
        let changes_model = catalog.is_another_model(&content.settings, next);
        if let Some(model) = &model {
            saved = catalog.with_companions(in_snapshot_of(model, &saved), model, preset.is_none());
        }
        let others: Vec<_> = [&saved, next].into_iter().chain(unwanted).collect();
        let mut lost = content.settings.found_in_none_of(&others);
        if let Some(model) = model.filter(|_| changes_model) {
            self.put_away(&model, content.settings.of_model());
            lost.retain(|spec| !spec.belongs_to_model);
        }
        let overruled = next_model.filter(|_| changes_model && unwanted.is_none()).and_then(|model| {
            let own = in_snapshot_of(&model, self.catalog().kept_settings(&model)?);
            let overruled: Vec<_> = own.differences(next).filter(|spec| own.is_set(spec)).collect();
            lost.extend(&overruled);
            (!overruled.is_empty()).then_some((model, own))
        });
        if !lost.is_empty() {
            let lost =
                keys::ALL.iter().map(|spec| spec.key).filter(|key| lost.iter().any(|spec| spec.key == *key));
            self.replaced.push(Replaced {
                content,
                lost: lost.collect(),
                successor: next.clone(),
                overruled,
            });
        }
    }

    /// Nothing is kept for a model that would get the same anyway, so that it follows later edits of its preset.
    fn put_away(&mut self, model: &Path, own: Settings) {
        let preset = self.catalog().preset_of(model);
        let usual =
            preset.map(|preset| in_snapshot_of(model, &preset.settings.of_model())).unwrap_or_default();
        let is_usual = own == usual || own == self.catalog().with_companions(usual, model, preset.is_none());
        self.keep_model_settings(model, (!is_usual).then_some(own));
    }

    fn keep_model_settings(&mut self, model: &Path, own: Option<Settings>) {
        self.stored.model_settings = self.catalog().with_entry(&self.stored.model_settings, model, own);
    }
}
