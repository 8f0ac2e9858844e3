use serde_json::{Value, json};

use super::*;

fn settings(values: Value) -> Settings {
    serde_json::from_value(values).unwrap()
}

fn form(values: Value, presets: &[(&str, Value)]) -> Form {
    let preset = |(name, values): &(&str, Value)| Preset {
        name: (*name).into(),
        settings: settings(values.clone()),
        problems: Vec::new(),
        version: None,
    };
    let stored = Preferences { settings: settings(values), ..Preferences::default() };
    Form { stored, presets: presets.iter().map(preset).collect(), ..Form::default() }
}

fn choose(form: &mut Form, model: &str) {
    form.set(Change::Switch, form.for_model(Path::new(model), false).unwrap());
}

fn lost(form: &Form) -> Vec<&str> {
    form.replaced.last().map(|replaced| replaced.lost.clone()).unwrap_or_default()
}

#[test]
fn what_belongs_to_a_model_stays_behind_and_comes_back_with_it() {
    let own = json!({ "model": "a.gguf", "rope-freq-scale": 0.5, "temp": 0.1 });
    let mut form = form(own.clone(), &[]);
    choose(&mut form, "b.gguf");
    assert_eq!(
        (form.settings(), lost(&form)),
        (&settings(json!({ "model": "b.gguf", "temp": 0.1 })), vec![])
    );
    choose(&mut form, "a.gguf");
    assert_eq!(*form.settings(), settings(own));
}

#[test]
fn a_model_brings_its_preset_and_the_unsaved_settings_that_it_replaces_can_be_had_back() {
    let (mine, its) = (json!({ "model": "a.gguf", "top-k": 7 }), json!({ "model": "b.gguf", "temp": 0.2 }));
    let mut form = form(mine.clone(), &[("Its", its.clone())]);
    choose(&mut form, "b.gguf");
    assert_eq!(
        (form.settings(), form.stored.preset.as_deref(), lost(&form)),
        (&settings(its), Some("Its"), vec!["top-k"])
    );
    form.undo_switch();
    assert_eq!(
        (form.settings(), form.stored.preset.as_deref(), lost(&form)),
        (&settings(mine), None, vec![])
    );
}

#[test]
fn an_edit_marks_the_preset_as_modified_and_is_no_switch() {
    let mut form = form(json!({ "model": "a.gguf" }), &[("Cool", json!({ "temp": 0.2 }))]);
    form.set(Change::Switch, form.under(form.presets.first()));
    assert!(!form.is_preset_modified());
    form.set(Change::Edit, form.changed(|settings| settings.clone().with(&keys::TEMP, 1)).unwrap());
    assert!(form.is_preset_modified() && form.replaced.is_empty());
}

#[test]
fn a_renamed_preset_is_still_the_forms_and_its_models() {
    let mut form = form(json!({ "model": "a.gguf" }), &[("Old", json!({}))]);
    form.set(Change::Switch, form.under(form.presets.first()));
    form.note_model_preset();
    form.rename_preset("Old", "New");
    assert_eq!((form.stored.preset.as_deref(), &*form.stored.model_presets["a.gguf"]), (Some("New"), "New"));
}
