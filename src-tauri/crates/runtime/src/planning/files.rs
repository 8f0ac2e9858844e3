//! Reading the files that settings name.

use std::path::PathBuf;

use plimsoll_core::model::ModelInfo;
use plimsoll_core::rules::{self, Models};
use plimsoll_core::speculation::Drafter;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Fix, Result, Settings, keys};
use plimsoll_library::following_moves;
use plimsoll_store::text_file;

pub(super) fn model_of(settings: &Settings) -> Result<ModelInfo> {
    let path = settings.get(&keys::MODEL).ok_or(Failure::new(Code::ModelMissing, "No model is chosen."))?;
    plimsoll_library::inspect_target(&path)
}

pub(crate) fn chat_model_of(settings: &Settings) -> Result<ModelInfo> {
    let model = model_of(settings)?;
    if model.is_reranker {
        let message = format!(
            "{} ranks documents for the API's /v1/rerank, and cannot chat. Keep it in a model folder, and name it in the request.",
            model.name
        );
        return Err(Failure::new(Code::ModelIsCompanion, message));
    }
    if model.is_embedder {
        let message = format!(
            "{} gives embeddings, and cannot chat. Choose it as the setting embedding-model.",
            model.name
        );
        return Err(Failure::new(Code::ModelIsCompanion, message));
    }
    Ok(model)
}

/// The paths that the headers were read from: absolute, and of the first shard.
pub(super) fn with_paths(settings: Settings, models: &Models) -> Settings {
    let files = [
        (&keys::MODEL, Some(&models.target)),
        (&keys::SPEC_DRAFT_MODEL, models.drafter.as_ref()),
        (&keys::MMPROJ, models.projector.as_ref()),
    ];
    files
        .into_iter()
        .filter_map(|(key, file)| Some((key, file?)))
        .fold(settings, |settings, (key, file)| settings.with(key, &*file.file().to_string_lossy()))
}

/// Also answers the settings with what the model itself sets.
pub(super) fn inspect_models(settings: &Settings) -> Result<(Settings, Models)> {
    let companion = |path: Option<PathBuf>, what: &str, without: Fix| {
        path.map(|path| plimsoll_library::inspect(&path)).transpose().map_err(|failure| {
            Failure { message: format!("The {what} cannot be used. {}", failure.message), ..failure }
                .with_fix(without)
        })
    };
    let no_embedder = Fix::new("Leave out the embedding model", &keys::EMBEDDING_MODEL, "");
    let target = chat_model_of(settings)?;
    let settings = target.loading_under(settings);
    let settings = settings.merged(&settings.for_loading());
    let adapter =
        |file: String| companion(Some(file.into()), "adapter", rules::without_adapters()).transpose();
    let models = Models {
        target,
        adapters: settings.get(&keys::LORA).into_iter().filter_map(adapter).collect::<Result<_>>()?,
        drafter: companion(
            rules::wanted_draft_model(&settings),
            "draft model",
            rules::without_draft_model(),
        )?,
        projector: companion(settings.get(&keys::MMPROJ), "projector", rules::without_projector())?,
        embedder: companion(settings.get(&keys::EMBEDDING_MODEL), "embedding model", no_embedder)?,
    };
    Ok((settings, models))
}

/// Where a drafter is missing or wrong, a matching one in the model's folder is the best fix.
pub(super) fn offering_drafters(mut failure: Failure, asked: &Settings, models: &Models) -> Failure {
    const MOST_OFFERS: usize = 3;
    let wanted = Drafter::of(asked);
    let lacks_one = wanted.is_some() && models.drafter.is_none();
    if !(lacks_one || failure.code == Code::DraftMismatch) {
        return failure;
    }
    let beside = plimsoll_library::drafters_beside(&models.target).into_iter();
    let offers =
        beside.filter(|(kind, _)| wanted.is_none_or(|wanted| wanted == *kind)).filter_map(|(_, file)| {
            let label = format!("Draft with {}", file.path.file_name()?.to_string_lossy());
            let fix = Fix::new(label, &keys::SPEC_DRAFT_MODEL, &*file.path.to_string_lossy());
            let pair = Models { drafter: Some(file), ..models.clone() };
            rules::check(&asked.merged(&fix.set), &pair).is_ok().then_some(fix)
        });
    failure.fixes.splice(0..0, offers.take(MOST_OFFERS));
    failure
}

/// The template that replaces the file's own, if any does.
pub(crate) fn read_chat_template(settings: &Settings, model: &ModelInfo) -> Result<Option<String>> {
    let Some(path) = following_moves(settings).get(&keys::CHAT_TEMPLATE_FILE) else {
        return Ok(model.ollama.as_ref().and_then(|ollama| ollama.template.clone()));
    };
    let use_own = || Fix::new("Use the model's own template", &keys::CHAT_TEMPLATE_FILE, "");
    let template =
        text_file::read(&path, MIB, Code::TemplateError).map_err(|failure| failure.with_fix(use_own()))?;
    if template.trim().is_empty() {
        let message = format!("The chat template {} is empty.", path.display());
        return Err(Failure::new(Code::TemplateError, message).with_fix(use_own()));
    }
    Ok(Some(template))
}
