//! What a plan says of things that the planner cannot see: the files, earlier loads and other processes.

use std::path::Path;

use plimsoll_core::memory::device_label;
use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::{DevicePlan, Outcome, Plan};
use plimsoll_core::units::{bytes, grouped};
use plimsoll_core::{Settings, images, keys};
use plimsoll_library::{following_moves, ollama_names};
use plimsoll_store::{Home, LoadRecord, Measurements};

use super::Survey;

/// `given` are the settings as the user gave them.
pub(super) fn add_to(plan: &mut Plan, given: &Settings, model: &ModelInfo, survey: &Survey, home: &Home) {
    plan.notes.extend(plan.devices.iter().flat_map(describe_companions).collect::<Vec<_>>());
    plan.notes.extend(describe_moves(given));
    if let Some(ollama) = &model.ollama {
        plan.notes.extend(ollama.notes.clone());
        plan.warnings.extend(ollama.warnings.clone());
    }
    // Beside other models, it is they that have taken the memory.
    if plan.devices.iter().all(|device| device.other_models_bytes == 0) {
        let measurements = Measurements::load(home);
        let earlier = measurements
            .last_fit(&fit_key(given))
            .and_then(|fit| serde_json::from_value::<Outcome>(fit.clone()).ok());
        plan.warnings.extend(earlier.and_then(|earlier| plan.outcome().decline_since(&earlier)));
    }
    if given.get(&keys::DEVICE) != "none" {
        plan.warnings.splice(0..0, survey.warnings.clone());
    }
    plan.warnings.extend(describe_shared_weights(given));
    let others: Vec<_> = LoadRecord::of_others(home).iter().map(describe_load).collect();
    match &mut plan.shortfall {
        Some(shortfall) => others.iter().for_each(|other| *shortfall += &format!(" {other}")),
        None => plan.warnings.extend(others),
    }
}

fn describe_companions(DevicePlan { allocation: held, .. }: &DevicePlan) -> impl Iterator<Item = String> {
    let parts = [
        ("projector", held.projector_bytes, "weights"),
        ("embedding model", held.embedding_bytes, "overhead"),
    ];
    let sizes = parts.into_iter().filter(|(_, size, _)| *size > 0).map(|(what, size, column)| {
        format!(
            "The {what} takes {} of {}, which is included in the figure for {column}.",
            bytes(size),
            device_label(&held.name)
        )
    });
    sizes.chain(held.image_token_cap.map(|cap| {
        let advice =
            if cap < images::MOST_TOKENS { " A larger ubatch-size keeps more of its detail." } else { "" };
        format!("A large image is scaled down to {} tokens.{advice}", grouped(cap))
    }))
}

fn describe_moves(given: &Settings) -> Vec<String> {
    let now = following_moves(given);
    let describe = |spec| {
        let old = given.effective(spec).to_string();
        match &ollama_names(Path::new(&old))[..] {
            [name] => format!("{old} belongs to Ollama's {name}, so that model is used."),
            _ => format!("{old} has moved, so {} is used.", now.effective(spec)),
        }
    };
    given.differences(&now).map(describe).collect()
}

fn describe_shared_weights(given: &Settings) -> Option<String> {
    let names = Some(ollama_names(&given.get(&keys::MODEL)?)).filter(|names| names.len() > 1)?.join(", ");
    Some(format!(
        "Several Ollama models share this file: {names}. It runs without their system prompts, templates and \
         parameters. To get those, open one of them under Models."
    ))
}

fn describe_load(LoadRecord { who, process_id, model, bytes: held }: &LoadRecord) -> String {
    let held: Vec<_> =
        held.iter().map(|(name, size)| format!("{} of {}", bytes(*size), device_label(name))).collect();
    format!("{who} (process {process_id}) holds about {} for {model}.", held.join(" and "))
}

pub(crate) fn fit_key(asked: &Settings) -> String {
    serde_json::json!(asked.for_loading()).to_string()
}
