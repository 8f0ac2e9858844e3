//! Settings that are valid alone but cannot work together, or with this model. The form disables
//! what these rules refuse, so the two cannot disagree.

use serde::Serialize;

use crate::model::ModelInfo;
use crate::settings::{ContextSize, Key, Kind, Spec};
use crate::units::grouped;
use crate::{Code, Failure, Fix, Result, Settings, keys};

pub const AUTO_CONTEXT_CAP: u32 = 32_768;
/// The engine allocates its cache in steps of this many tokens.
pub const CONTEXT_STEP: u32 = 256;
/// Every quantized cache type packs this many values in a block.
const CACHE_BLOCK: u32 = 32;

/// The model and, if the settings use one, the draft model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Models {
    pub target: ModelInfo,
    pub drafter: Option<ModelInfo>,
}

/// Settings with every `auto` that concerns loading replaced by a value.
#[derive(Debug, Clone, PartialEq)]
pub struct Resolved {
    pub settings: Settings,
    /// What was chosen or adjusted for the user, a sentence each.
    pub notes: Vec<String>,
}

pub fn uses_draft_model(settings: &Settings) -> bool {
    settings.get(&keys::SPEC_TYPE) == "draft-simple"
}

pub fn resolve(settings: &Settings, models: &Models, physical_cores: u32) -> Result<Resolved> {
    check_caches(settings, &models.target, &keys::CACHE_TYPE_K, &keys::CACHE_TYPE_V)?;
    check_drafter(settings, models)?;

    let mut notes = Vec::new();
    let context = choose_context(settings, &models.target, &mut notes);
    let threads = settings.get(&keys::THREADS).unwrap_or_else(|| {
        notes.push(format!("Threads: {physical_cores}, one per physical core."));
        physical_cores
    });
    let batch = settings.get(&keys::BATCH_SIZE);
    let micro_batch = settings.get(&keys::UBATCH_SIZE).min(batch);
    if micro_batch < settings.get(&keys::UBATCH_SIZE) {
        notes.push(format!("Micro-batch: {micro_batch} tokens, since it cannot exceed the batch size."));
    }
    if !models.target.has_chat_template && settings.get(&keys::CHAT_TEMPLATE_FILE).is_none() {
        notes.push("This file has no chat template, so ChatML is used. It may not be a chat model.".into());
    }
    let mut resolved = settings
        .clone()
        .with(&keys::CTX_SIZE, context)
        .with(&keys::UBATCH_SIZE, micro_batch)
        .with(&keys::THREADS, threads)
        .with(&keys::THREADS_BATCH, settings.get(&keys::THREADS_BATCH).unwrap_or(threads));
    if settings.get(&keys::SPEC_TYPE) != "none" {
        let longest = choose_draft_length(settings, micro_batch, &mut notes)?;
        resolved = resolved.with(&keys::SPEC_DRAFT_N_MAX, longest);
    }
    Ok(Resolved { settings: resolved, notes })
}

fn choose_context(settings: &Settings, model: &ModelInfo, notes: &mut Vec<String>) -> u32 {
    let trained = model.trained_context.unwrap_or(AUTO_CONTEXT_CAP).clamp(1, keys::MAX_CONTEXT as u32);
    let (wanted, reason) = match settings.get(&keys::CTX_SIZE) {
        ContextSize::Tokens(tokens) => (tokens, None),
        ContextSize::Auto if trained > AUTO_CONTEXT_CAP => {
            (AUTO_CONTEXT_CAP, Some("the most that auto takes"))
        }
        ContextSize::Auto | ContextSize::Max => (trained, Some("the model's own limit")),
    };
    let tokens = wanted.next_multiple_of(CONTEXT_STEP);
    if let Some(reason) = reason.or((tokens != wanted).then_some("rounded up to the engine's step of 256")) {
        notes.push(format!("Context: {} tokens, {reason}.", grouped(tokens)));
    }
    if wanted > trained && model.trained_context.is_some() {
        notes
            .push(format!("The model was trained on {} tokens; answers worsen past that.", grouped(trained)));
    }
    tokens
}

fn choose_draft_length(settings: &Settings, micro_batch: u32, notes: &mut Vec<String>) -> Result<u32> {
    let usual = if uses_draft_model(settings) { 3 } else { 16 };
    let shortest = settings.get(&keys::SPEC_DRAFT_N_MIN);
    let longest = settings.get(&keys::SPEC_DRAFT_N_MAX).unwrap_or_else(|| {
        let chosen = usual.max(shortest);
        notes.push(format!("Longest draft: {chosen} tokens."));
        chosen
    });
    if shortest > longest {
        let message = format!("The shortest draft ({shortest}) is longer than the longest ({longest}).");
        let fix = Fix::new("Check drafts of any length", &keys::SPEC_DRAFT_N_MIN, 0);
        return Err(Failure::new(Code::InvalidSetting, message).with_fix(fix));
    }
    if longest >= micro_batch {
        let message = format!("A draft of {longest} tokens needs a micro-batch larger than {micro_batch}.");
        let fix = Fix::new("Use a micro-batch of 512", &keys::UBATCH_SIZE, 512);
        let fix = fix.and(&keys::BATCH_SIZE, settings.get(&keys::BATCH_SIZE).max(512));
        return Err(Failure::new(Code::InvalidSetting, message).with_fix(fix));
    }
    Ok(longest)
}

pub fn speculation_off() -> Fix {
    Fix::new("Turn speculation off", &keys::SPEC_TYPE, "none")
}

fn check_drafter(settings: &Settings, models: &Models) -> Result<()> {
    if !uses_draft_model(settings) {
        return Ok(());
    }
    let Some(drafter) = &models.drafter else {
        let message = "Speculation with draft-simple needs a draft model. Choose one (spec-draft-model).";
        return Err(Failure::new(Code::InvalidSetting, message).with_fix(speculation_off()));
    };
    if !drafter.vocabulary.matches(&models.target.vocabulary) {
        let message = format!(
            "{} cannot draft for {}: their vocabularies differ. Use a small model of the same family.",
            drafter.name, models.target.name
        );
        return Err(Failure::new(Code::DraftMismatch, message).with_fix(speculation_off()));
    }
    check_caches(settings, drafter, &keys::SPEC_DRAFT_TYPE_K, &keys::SPEC_DRAFT_TYPE_V)
}

fn is_quantized(cache_type: &str) -> bool {
    !matches!(cache_type, "f32" | "f16" | "bf16")
}

fn indivisible_head(cache_type: &str, head_sizes: &[u32]) -> Option<String> {
    let size = head_sizes.iter().find(|size| is_quantized(cache_type) && *size % CACHE_BLOCK != 0)?;
    Some(format!("A quantized cache packs {CACHE_BLOCK} values a block, and this model's heads hold {size}."))
}

fn missing_flash_attention(value_type: &str, flash_attention: &str) -> Option<String> {
    (is_quantized(value_type) && flash_attention == "off")
        .then(|| "A quantized V cache needs flash attention.".to_owned())
}

fn check_caches(settings: &Settings, model: &ModelInfo, k: &Key<String>, v: &Key<String>) -> Result<()> {
    let (key_type, value_type) = (settings.get(k), settings.get(v));
    let refuse = |reason: String, fix| Err(Failure::new(Code::CacheTypeUnsupported, reason).with_fix(fix));
    let use_f16 = Fix::new("Use an f16 cache", k, "f16").and(v, "f16");
    let indivisible = indivisible_head(&key_type, &model.key_head_sizes)
        .or_else(|| indivisible_head(&value_type, &model.value_head_sizes));
    if let Some(reason) = indivisible {
        return refuse(reason, use_f16);
    }
    if let Some(reason) = missing_flash_attention(&value_type, &settings.get(&keys::FLASH_ATTN)) {
        let turn_on = Fix::new("Turn flash attention on", &keys::FLASH_ATTN, "on");
        return refuse(reason, turn_on).map_err(|failure| failure.with_fix(use_f16));
    }
    if model.has_latent_attention && key_type != value_type {
        let reason = "This model keeps K and V in one cache, so both need the same type.";
        return refuse(reason.into(), Fix::new(format!("Use {key_type} for both"), v, key_type.as_str()));
    }
    Ok(())
}

/// Options of one field, or with no options the whole field, that the form should disable.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Unavailable {
    pub key: &'static str,
    pub options: Vec<&'static str>,
    pub reason: String,
}

pub fn unavailable(settings: &Settings, model: Option<&ModelInfo>) -> Vec<Unavailable> {
    let flash_attention = settings.get(&keys::FLASH_ATTN);
    let option_refusal = |spec: &Spec, option: &str| match spec.key {
        "cache-type-k" => indivisible_head(option, &model?.key_head_sizes),
        "cache-type-v" => missing_flash_attention(option, &flash_attention)
            .or_else(|| indivisible_head(option, &model?.value_head_sizes)),
        "flash-attn" => missing_flash_attention(&settings.get(&keys::CACHE_TYPE_V), option),
        _ => None,
    };
    let field_refusal = |spec: &Spec| match spec.key {
        "swa-full" if !model?.has_sliding_window => Some("This model has no sliding window."),
        "spec-draft-n-max" | "spec-draft-n-min" => {
            (settings.get(&keys::SPEC_TYPE) == "none").then_some("Speculation is off.")
        }
        key if key.starts_with("spec-draft-") && !uses_draft_model(settings) => {
            Some("Used only with draft-simple.")
        }
        _ => None,
    };
    let refusal = |spec: &&'static Spec| {
        if let Some(reason) = field_refusal(spec) {
            return Some(Unavailable { key: spec.key, options: vec![], reason: reason.into() });
        }
        let options = if matches!(spec.kind, Kind::Choice) { spec.words } else { &[] };
        let (options, mut reasons): (Vec<_>, Vec<_>) =
            options.iter().filter_map(|option| Some((*option, option_refusal(spec, option)?))).unzip();
        Some(Unavailable { key: spec.key, options, reason: reasons.pop()? })
    };
    keys::ALL.iter().filter_map(refusal).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Vocabulary;

    fn models(trained: u32, head: u32) -> Models {
        let target = ModelInfo {
            trained_context: Some(trained),
            has_chat_template: true,
            key_head_sizes: vec![head],
            value_head_sizes: vec![head],
            vocabulary: Vocabulary { size: 1000, run_hashes: vec![1, 2] },
            ..ModelInfo::default()
        };
        Models { target, drafter: None }
    }

    fn context(wanted: &str, trained: u32) -> (ContextSize, String) {
        let settings = Settings::default().with(&keys::CTX_SIZE, wanted);
        let resolved = resolve(&settings, &models(trained, 64), 4).unwrap();
        (resolved.settings.get(&keys::CTX_SIZE), resolved.notes.join(" "))
    }

    fn refusal_with_working_fixes(settings: &Settings, models: &Models) -> Code {
        let failure = resolve(settings, models, 4).unwrap_err();
        assert!(!failure.fixes.is_empty());
        for fix in &failure.fixes {
            let mut fixed = settings.clone();
            fixed.merge(&fix.set);
            assert!(resolve(&fixed, models, 4).is_ok(), "{} does not work", fix.label);
        }
        failure.code
    }

    #[test]
    fn auto_is_capped_and_max_is_not() {
        assert_eq!(context("auto", 8192).0, ContextSize::Tokens(8192));
        assert_eq!(context("auto", 262_144).0, ContextSize::Tokens(32_768));
        assert_eq!(context("max", 262_144).0, ContextSize::Tokens(262_144));
    }

    #[test]
    fn rounding_and_going_past_the_trained_context_are_told() {
        assert!(context("1000", 8192).1.contains("1,024 tokens, rounded up"));
        assert!(context("16384", 8192).1.contains("trained on 8,192"));
    }

    #[test]
    fn impossible_caches_are_refused_and_disabled() {
        let quantized = Settings::default().with(&keys::CACHE_TYPE_V, "q8_0");
        let without_flash = quantized.clone().with(&keys::FLASH_ATTN, "off");
        assert_eq!(refusal_with_working_fixes(&without_flash, &models(8192, 64)), Code::CacheTypeUnsupported);
        assert_eq!(refusal_with_working_fixes(&quantized, &models(8192, 80)), Code::CacheTypeUnsupported);

        let disabled = unavailable(&quantized, Some(&models(8192, 80).target));
        let options = |key| &disabled.iter().find(|entry| entry.key == key).unwrap().options;
        assert!(options("cache-type-k").contains(&"q8_0") && !options("cache-type-k").contains(&"f16"));
        assert_eq!(options("flash-attn"), &["off"]);
    }

    #[test]
    fn a_drafter_must_be_given_and_must_match() {
        let settings = Settings::default().with(&keys::SPEC_TYPE, "draft-simple");
        let mut pair = models(8192, 64);
        assert_eq!(refusal_with_working_fixes(&settings, &pair), Code::InvalidSetting);
        pair.drafter = Some(pair.target.clone());
        assert!(resolve(&settings, &pair, 4).is_ok());
        pair.drafter.as_mut().unwrap().vocabulary.run_hashes[1] = 9;
        assert_eq!(refusal_with_working_fixes(&settings, &pair), Code::DraftMismatch);
    }

    #[test]
    fn a_draft_must_fit_in_a_micro_batch() {
        let settings = Settings::default().with(&keys::SPEC_TYPE, "ngram-simple").with(&keys::BATCH_SIZE, 8);
        assert_eq!(refusal_with_working_fixes(&settings, &models(8192, 64)), Code::InvalidSetting);
    }
}
