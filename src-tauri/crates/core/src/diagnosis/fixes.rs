//! The changes of settings that answer a failure, likeliest first.

use crate::rules::{speculation_off, uses_gpu, without_draft_model, without_projector};
use crate::speculation::{Drafter, Speculation};
use crate::{Code, Fix, Phase, Settings, keys};

const SMALLEST_MICRO_BATCH: u32 = 16;
const LARGE_BATCH: u32 = 8192;

/// For a rule whose code alone does not tell the fix.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Remedy {
    ByCode,
    FlashAttention,
    LargerBatch,
    NoOverrides,
    NoProjector,
    Nothing,
    NoServers,
    SmallerBuffers,
}

pub fn without_servers() -> Fix {
    Fix::new("Go on without the RPC servers", &keys::RPC, "")
        .and(&keys::DEVICE, "auto")
        .and(&keys::TENSOR_SPLIT, "")
        .and(&keys::SPEC_DRAFT_DEVICE, "auto")
        .and(&keys::OVERRIDE_TENSOR, "")
}

/// For planned `settings`. Those for memory need a plan, and are the app's to add.
pub fn for_settings(code: Code, remedy: Remedy, phase: Phase, settings: &Settings) -> Vec<Fix> {
    let has_servers = !settings.get(&keys::RPC).is_empty();
    let mut fixes = match code {
        Code::EngineCrashed | Code::EngineStalled | Code::DeviceLost => {
            let blames_servers = has_servers && (code == Code::EngineStalled || remedy == Remedy::NoServers);
            let blames_drafting = code != Code::DeviceLost && phase != Phase::Idle;
            let blames_batch = code != Code::EngineStalled
                && remedy != Remedy::NoServers
                && matches!(phase, Phase::Reading { .. })
                && uses_gpu(settings);
            let fixes = [
                blames_servers.then(without_servers),
                without_drafter(settings).filter(|_| blames_drafting),
                (blames_drafting && phase == Phase::Drafting).then(speculation_off),
                smaller_micro_batch(settings).filter(|_| blames_batch),
                Some(Fix::restart()),
            ];
            fixes.into_iter().flatten().collect()
        }
        // A plan that chose MTP under auto would choose it again.
        Code::MtpMissing if Speculation::of(settings).is_auto => vec![speculation_off()],
        Code::DraftMismatch => without_drafter(settings).into_iter().chain([speculation_off()]).collect(),
        Code::TemplateError if settings.get(&keys::CHAT_TEMPLATE_FILE).is_some() => {
            vec![Fix::new("Use the model's own template", &keys::CHAT_TEMPLATE_FILE, "")]
        }
        Code::CacheTypeUnsupported if Drafter::of(settings).is_some() => {
            let for_drafter =
                f16_cache().and(&keys::SPEC_DRAFT_TYPE_K, "f16").and(&keys::SPEC_DRAFT_TYPE_V, "f16");
            flash_attention(remedy).into_iter().chain([for_drafter]).collect()
        }
        _ => whatever_the_settings(code, remedy),
    };
    fixes.dedup_by(|later, earlier| later.set == earlier.set);
    fixes.retain(|fix| {
        fix.set == Settings::default() || settings.merged(&fix.set).differences(settings).count() > 0
    });
    fixes
}

/// For another program's log, which tells little of the settings and nothing of the free memory.
pub fn for_log(code: Code, remedy: Remedy, phase: Option<Phase>, has_drafter: bool) -> Vec<Fix> {
    let small_batch = || Fix::new("Use micro-batches of 128", &keys::UBATCH_SIZE, 128);
    let no_drafter =
        has_drafter.then(|| Fix { label: "Go on without the drafter".into(), ..speculation_off() });
    let fixes = match (code, remedy) {
        (_, Remedy::Nothing | Remedy::LargerBatch) => whatever_the_settings(code, remedy),
        (_, Remedy::NoServers) => vec![without_servers()],
        (_, Remedy::SmallerBuffers) | (Code::DeviceLost, _) => vec![small_batch()],
        (Code::OutOfMemory, _) => {
            let fitted =
                Fix::new("Fit the context and the GPU layers to the memory", &keys::CTX_SIZE, "auto");
            let cache =
                Fix::new("Use a q8_0 cache", &keys::CACHE_TYPE_K, "q8_0").and(&keys::CACHE_TYPE_V, "q8_0");
            let fitted = fitted.and(&keys::N_GPU_LAYERS, "auto");
            [fitted].into_iter().chain(no_drafter).chain([cache, small_batch()]).collect()
        }
        (Code::ContextFull, _) => vec![Fix::new("Use the largest context that fits", &keys::CTX_SIZE, "max")],
        (Code::EngineCrashed, _) => no_drafter
            .into_iter()
            .chain(matches!(phase, Some(Phase::Reading { .. })).then(small_batch))
            .collect(),
        (Code::WrongOutput, _) => vec![f16_cache(), Fix::new("Use the CPU alone", &keys::DEVICE, "none")],
        (Code::DraftMismatch, _) => vec![speculation_off(), without_draft_model()],
        _ => whatever_the_settings(code, remedy),
    };
    fixes
        .into_iter()
        .map(|fix| {
            fix.costing(
                "This suggestion is based on the log alone. Plimsoll has not checked that it \
            fits this computer.",
            )
        })
        .collect()
}

fn whatever_the_settings(code: Code, remedy: Remedy) -> Vec<Fix> {
    match (code, remedy) {
        (Code::MtpMissing, _) => {
            vec![Fix::new("Set speculation to auto", &keys::SPEC_TYPE, "auto"), speculation_off()]
        }
        (Code::CacheTypeUnsupported, _) => flash_attention(remedy).into_iter().chain([f16_cache()]).collect(),
        (_, Remedy::NoOverrides) => vec![Fix::new("Remove the tensor overrides", &keys::OVERRIDE_TENSOR, "")],
        (_, Remedy::NoProjector) => vec![without_projector()],
        (_, Remedy::LargerBatch) => {
            let label = format!("Use batches and micro-batches of {}", crate::units::grouped(LARGE_BATCH));
            vec![Fix::new(label, &keys::BATCH_SIZE, LARGE_BATCH).and(&keys::UBATCH_SIZE, LARGE_BATCH)]
        }
        _ => vec![],
    }
}

fn flash_attention(remedy: Remedy) -> Option<Fix> {
    (remedy == Remedy::FlashAttention).then(|| Fix::new("Turn flash attention on", &keys::FLASH_ATTN, "on"))
}

fn f16_cache() -> Fix {
    Fix::new("Use an f16 cache", &keys::CACHE_TYPE_K, "f16").and(&keys::CACHE_TYPE_V, "f16")
}

fn without_drafter(settings: &Settings) -> Option<Fix> {
    Drafter::of(settings)?;
    // Auto would take up a model's own MTP layers again.
    let fix = speculation_off();
    Some(Fix { label: "Go on without the drafter".into(), ..fix })
}

fn smaller_micro_batch(settings: &Settings) -> Option<Fix> {
    let half = crate::rules::micro_batch(settings) / 2;
    (half >= SMALLEST_MICRO_BATCH).then(|| {
        Fix::new(format!("Use micro-batches of {}", crate::units::grouped(half)), &keys::UBATCH_SIZE, half)
            .costing("Prompts may be read more slowly.")
    })
}
