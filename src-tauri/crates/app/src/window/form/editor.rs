//! The owner of the form. It reads and writes what the form rests on: presets, headers and the preferences.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plimsoll_core::model::ModelInfo;
use plimsoll_core::settings::Key;
use plimsoll_core::speculation::Drafter;
use plimsoll_core::{Result, Settings, keys};
use plimsoll_library::catalogue::Listing;
use plimsoll_library::{drafters_beside, following_moves, inspect, moved_to, stands_for};
use plimsoll_store::{Home, Preset, Presets};
use plimsoll_tasks::{Address, blocking};
use serde::Serialize;
use tokio::sync::watch;
use ts_rs::TS;

use super::{Change, Content, Form};
use crate::window::page::Page;
use crate::window::preferences::PreferenceStore;
use crate::window::view::{DrafterOffer, Event};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum PresetSaved {
    Saved,
    /// Nothing was written.
    ChangedOnDisk,
}

/// The form as the other subjects see it.
#[derive(Clone, Default)]
pub struct FormView {
    pub settings: Settings,
    pub preset: Option<String>,
    pub is_preset_modified: bool,
    pub presets: Arc<[Preset]>,
    pub replaced: Vec<&'static str>,
    pub recent_models: Vec<PathBuf>,
    /// The headers of its files. A bad file has none, and is explained when it is loaded.
    pub model: Option<Arc<ModelInfo>>,
    pub drafter: Option<Arc<ModelInfo>>,
    pub offers: Vec<DrafterOffer>,
}

pub struct Editor {
    form: Form,
    store: Presets,
    library: watch::Receiver<Option<Arc<Listing>>>,
    preferences: PreferenceStore,
    page: Page,
    view: watch::Sender<FormView>,
    address: Address<Self>,
}

impl Editor {
    pub fn new(
        home: &Home,
        library: watch::Receiver<Option<Arc<Listing>>>,
        preferences: PreferenceStore,
        page: Page,
        view: watch::Sender<FormView>,
        address: Address<Self>,
    ) -> Self {
        let form = Form { stored: preferences.get(), ..Form::default() };
        Self { form, store: Presets::new(home), library, preferences, page, view, address }
    }

    /// Makes a change to the form, and shows it.
    pub fn edit<T>(&mut self, edit: impl FnOnce(&mut Form) -> Result<T>) -> Result<T> {
        self.form.library = self.library.borrow().clone().unwrap_or_default();
        let outcome = edit(&mut self.form);
        self.publish();
        outcome
    }

    pub fn set(&mut self, change: Change, next: impl FnOnce(&Form) -> Result<Content>) -> Result<()> {
        self.edit(|form| next(form).map(|next| form.set(change, next)))
    }

    pub fn change(&mut self, change: impl Fn(&Settings) -> Settings) -> Result<()> {
        self.set(Change::Edit, |form| form.changed(change))
    }

    /// This is how a preset is given another model, or the new path of one that was moved.
    pub fn set_model_field(&mut self, model: &Path) -> Result<()> {
        self.refresh_presets()?;
        self.set(Change::Edit, |form| {
            if form.settings().get(&keys::MODEL).is_some_and(|present| stands_for(model, &present)) {
                return form.with_path(model);
            }
            form.for_model(
                model,
                form.preset().is_some_and(|preset| preset.settings.is_set(&keys::MODEL.spec)),
            )
        })
    }

    /// For a model whose load has begun.
    pub fn note_load(&mut self, model: &Path) -> Result<()> {
        self.edit(|form| {
            // First, since a model that is recent has no preset but the one that is noted for it.
            form.note_model_preset();
            form.remember_model(model);
            Ok(())
        })
    }

    /// Points the form and the recent list at the new place of each file that has moved.
    pub fn follow_moved_files(&mut self) -> Result<()> {
        self.edit(|form| {
            let (stored, mut seen) = (&mut form.stored, HashSet::new());
            let moves: HashMap<_, _> = stored
                .recent_models
                .iter()
                .filter_map(|path| Some((path.clone(), moved_to(path)?)))
                .collect();
            stored.recent_models.iter_mut().for_each(|path| *path = moves.get(path).unwrap_or(path).clone());
            stored.recent_models.retain(|path| seen.insert(path.clone()));
            for (old, new) in &moves {
                if let Some(preset) = stored.model_presets.remove(&*old.to_string_lossy()) {
                    stored.model_presets.entry(new.to_string_lossy().into_owned()).or_insert(preset);
                }
            }
            form.set(Change::Edit, Content { settings: following_moves(form.settings()), ..form.content() });
            Ok(())
        })
    }

    /// As its file is now.
    pub fn preset(&self, name: &str) -> Result<Preset> {
        self.store.get(name).map(following_moved_files)
    }

    pub fn refresh_presets(&mut self) -> Result<()> {
        self.change_presets(|_, _| Ok(()))
    }

    /// No name means the default settings.
    pub fn take_preset(&mut self, name: Option<&str>) -> Result<()> {
        let preset = name.map(|name| self.preset(name)).transpose()?;
        self.set(Change::Switch, |form| Ok(form.under(preset.as_ref())))?;
        self.refresh_presets()
    }

    /// The settings that `name` would put in the form.
    pub fn under_preset(&self, name: &str) -> Result<Settings> {
        Ok(self.form.under(Some(&self.preset(name)?)).settings)
    }

    pub fn save_preset(&mut self, name: &str, replace: bool, overwrite_changes: bool) -> Result<PresetSaved> {
        self.change_presets(|store, form| {
            let saved = match (replace, overwrite_changes) {
                (false, _) => Some(store.create(name, form.settings())?),
                (true, false) => store.save_over(name, form.settings(), form.known_version(name))?,
                (true, true) => Some(store.save(name, form.settings())?),
            };
            let Some(saved) = saved else { return Ok(PresetSaved::ChangedOnDisk) };
            (form.stored.preset, form.stored.preset_version) = (Some(saved.name), saved.version);
            Ok(PresetSaved::Saved)
        })
    }

    /// Leaves the form as it is. Answers the name as it was stored.
    pub fn store_preset(&mut self, name: &str, settings: &Settings, replace: bool) -> Result<String> {
        self.change_presets(|store, _| {
            Ok(if replace { store.save(name, settings) } else { store.create(name, settings) }?.name)
        })
    }

    pub fn rename_preset(&mut self, name: &str, new_name: &str) -> Result<()> {
        self.change_presets(|store, form| {
            store.rename(name, new_name).map(|renamed| form.rename_preset(name, &renamed.name))
        })
    }

    /// The form's preset is dropped if its file is gone.
    pub fn change_presets<T>(&mut self, change: impl FnOnce(&Presets, &mut Form) -> Result<T>) -> Result<T> {
        let answer = change(&self.store, &mut self.form)?;
        let presets: Vec<_> = self.store.list()?.into_iter().map(following_moved_files).collect();
        self.page.show(Event::Presets(presets.clone()));
        self.edit(|form| {
            form.presets = presets;
            form.stored.preset = form.preset().map(|preset| preset.name.clone());
            form.note_model_preset();
            Ok(answer)
        })
    }

    fn publish(&mut self) {
        let (form, before) = (&self.form, self.view.borrow().clone());
        self.preferences.change(|all| {
            let own = form.stored.clone();
            (all.settings, all.preset, all.preset_version) = (own.settings, own.preset, own.preset_version);
            (all.recent_models, all.model_presets, all.model_settings) =
                (own.recent_models, own.model_presets, own.model_settings);
        });
        let header = |key: &Key<Option<PathBuf>>, known: &Option<Arc<ModelInfo>>| {
            let path = form.settings().get(key)?;
            known
                .clone()
                .filter(|_| before.settings.get(key).as_ref() == Some(&path))
                .or_else(|| inspect(&path).ok().map(Arc::new))
        };
        let (model, drafter) =
            (header(&keys::MODEL, &before.model), header(&keys::SPEC_DRAFT_MODEL, &before.drafter));
        let is_same_model = model.as_ref().map(Arc::as_ptr) == before.model.as_ref().map(Arc::as_ptr);
        let speculation = |settings: &Settings| settings.effective(&keys::SPEC_TYPE.spec);
        // Someone who turns to speculation may just have put a drafter in the folder.
        if let Some(model) = model
            .clone()
            .filter(|_| !is_same_model || speculation(form.settings()) != speculation(&before.settings))
        {
            look_for_drafters(model, self.address.clone());
        }
        self.view.send_replace(FormView {
            settings: form.settings().clone(),
            preset: form.stored.preset.clone(),
            is_preset_modified: form.is_preset_modified(),
            presets: form.presets.as_slice().into(),
            replaced: form.replaced.last().map(|replaced| replaced.lost.clone()).unwrap_or_default(),
            recent_models: form.stored.recent_models.clone(),
            offers: if is_same_model { before.offers } else { Vec::new() },
            model,
            drafter,
        });
    }
}

/// On another thread, as it reads every header in the folder and no load should wait for that.
fn look_for_drafters(model: Arc<ModelInfo>, editor: Address<Editor>) {
    drop(blocking(move || {
        let offer = |(kind, file): (Drafter, ModelInfo)| DrafterOffer {
            kind,
            path: file.path,
            size_bytes: file.size_bytes,
        };
        let offers = drafters_beside(&model).into_iter().map(offer).collect();
        editor.tell(move |editor| {
            if editor.view.borrow().model.as_ref().is_some_and(|shown| Arc::ptr_eq(shown, &model)) {
                editor.view.send_modify(|view| view.offers = offers);
            }
        });
        Ok(())
    }));
}

/// Its file keeps the old paths until it is next saved.
fn following_moved_files(preset: Preset) -> Preset {
    Preset { settings: following_moves(&preset.settings), ..preset }
}
