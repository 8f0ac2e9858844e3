use super::*;
use crate::Code;
use crate::model::Vocabulary;
use crate::speculation::{Drafter, KINDS};

fn models(head: u32) -> Models {
    let target = ModelInfo {
        layers: 8,
        hidden_size: 128,
        target_hidden_size: 128,
        key_head_sizes: vec![head],
        value_head_sizes: vec![head],
        vocabulary: Vocabulary { size: 1000, run_hashes: vec![1, 2] },
        ..ModelInfo::default()
    };
    Models { target, ..Models::default() }
}

fn with_drafter(change: impl FnOnce(&mut ModelInfo)) -> Models {
    let mut pair = models(64);
    change(pair.drafter.insert(pair.target.clone()));
    pair
}

fn speculation(kind: &str) -> Settings {
    Settings::default().with(&keys::SPEC_TYPE, kind)
}

fn refusal_with_working_fixes(settings: &Settings, models: &Models) -> Code {
    let failure = check(settings, models).unwrap_err();
    assert!(!failure.fixes.is_empty());
    for fix in &failure.fixes {
        let fixed = settings.merged(&fix.set);
        let drafter = models.drafter.clone().filter(|_| {
            !fix.set.is_set(&keys::SPEC_DRAFT_MODEL.spec) && fixed.get(&keys::SPEC_TYPE) != "none"
        });
        assert_eq!(
            check(&fixed, &Models { drafter, ..models.clone() }),
            Ok(()),
            "{} does not work",
            fix.label
        );
    }
    failure.code
}

#[test]
fn impossible_caches_are_refused_and_disabled() {
    let quantized = Settings::default().with(&keys::CACHE_TYPE_V, "q8_0");
    let without_flash = quantized.clone().with(&keys::FLASH_ATTN, "off");
    assert_eq!(refusal_with_working_fixes(&without_flash, &models(64)), Code::CacheTypeUnsupported);
    assert_eq!(refusal_with_working_fixes(&quantized, &models(80)), Code::CacheTypeUnsupported);

    let disabled = unavailable(&quantized, Some(&models(80).target), None, &[]);
    let options = |key| &disabled.iter().find(|entry| entry.key == key).unwrap().options;
    assert!(options("cache-type-k").contains(&"q8_0") && !options("cache-type-k").contains(&"f16"));
    assert_eq!(options("flash-attn"), &["off"]);
}

#[test]
fn a_drafter_must_be_given_and_must_match() {
    let simple = speculation("draft-simple");
    assert_eq!(refusal_with_working_fixes(&simple, &models(64)), Code::InvalidSetting);
    assert_eq!(refusal_with_working_fixes(&speculation("draft-mtp"), &models(64)), Code::MtpMissing);
    let other_vocabulary = with_drafter(|drafter| drafter.vocabulary.run_hashes[1] = 9);
    assert_eq!(refusal_with_working_fixes(&simple, &other_vocabulary), Code::DraftMismatch);
    let head = with_drafter(|drafter| drafter.drafter_kind = Some(Drafter::Eagle3));
    assert_eq!(check(&simple, &head).unwrap_err().fixes[0].label, "Use draft-eagle3");
}

#[test]
fn the_hidden_size_matters_only_to_a_drafter_that_reads_hidden_states() {
    let narrow = with_drafter(|drafter| drafter.target_hidden_size = 64);
    assert_eq!(check(&speculation("draft-simple"), &narrow), Ok(()));
    for (size, layers) in [(64, vec![1, 2, 3]), (128, vec![1, 2, 30])] {
        let head = with_drafter(|drafter| {
            (drafter.drafter_kind, drafter.target_hidden_size, drafter.target_layers) =
                (Some(Drafter::Eagle3), size, layers);
        });
        assert_eq!(refusal_with_working_fixes(&speculation("draft-eagle3"), &head), Code::DraftMismatch);
    }
}

#[test]
fn a_draft_must_fit_in_a_micro_batch_and_auto_makes_it() {
    let small = Settings::default().with(&keys::BATCH_SIZE, 8);
    let too_long = small.clone().with(&keys::SPEC_DRAFT_N_MAX, 8);
    assert_eq!(refusal_with_working_fixes(&too_long, &models(64)), Code::InvalidSetting);
    let resolved = |settings: Settings| resolve(&settings, &models(64), 1, &mut Vec::new());
    assert_eq!(DraftLengths::of(&resolved(small.clone())), DraftLengths { drafter: 0, lookup: 7 });
    assert_eq!(resolved(small.with(&keys::BATCH_SIZE, 1)).get(&keys::SPEC_TYPE), "none");
}

#[test]
fn a_block_drafter_is_never_asked_for_more_than_its_block() {
    let pair =
        with_drafter(|file| (file.drafter_kind, file.longest_draft) = (Some(Drafter::Dflash), Some(5)));
    let settings = speculation("ngram-mod, draft-dflash");
    let resolved = resolve(&settings, &pair, 1, &mut Vec::new());
    assert_eq!(DraftLengths::of(&resolved), DraftLengths { drafter: 5, lookup: 15 });
    assert_eq!(
        refusal_with_working_fixes(&settings.with(&keys::SPEC_DRAFT_N_MAX, 6), &pair),
        Code::InvalidSetting
    );
}

#[test]
fn kinds_that_cannot_be_combined_are_refused() {
    for list in ["none,ngram-mod", "auto,ngram-simple", "draft-mtp,draft-eagle3"] {
        assert_eq!(refusal_with_working_fixes(&speculation(list), &models(64)), Code::InvalidSetting);
    }
    let misspelled = Settings::default().set("spec-type", "ngram-mod,draft-mpt".into()).unwrap_err();
    assert_eq!(misspelled.fixes[0].set.get(&keys::SPEC_TYPE), "draft-mtp,ngram-mod");
}

#[test]
fn the_form_disables_just_the_kinds_that_a_load_would_refuse() {
    let heads = Drafter::ALL.map(|kind| with_drafter(|file| file.drafter_kind = Some(kind)));
    let stranger = with_drafter(|file| file.vocabulary.size = 9);
    for pair in heads.into_iter().chain([models(64), with_drafter(|_| ()), stranger]) {
        let disabled = unavailable(&Settings::default(), Some(&pair.target), pair.drafter.as_ref(), &[]);
        for kind in &KINDS[1..] {
            let is_disabled =
                disabled.iter().any(|entry| entry.key == "spec-type" && entry.options.contains(kind));
            assert_eq!(is_disabled, check(&speculation(kind), &pair).is_err(), "{kind} {pair:?}");
        }
    }
}

#[test]
fn reading_ahead_takes_whole_micro_batches_only_where_a_gpu_fetches_weights_from_ram() {
    let on_gpu = Settings::default().with(&keys::DEVICE, "CUDA0").with(&keys::N_GPU_LAYERS, 41);
    assert_eq!(first_batch_ahead(&on_gpu, 40), 8);
    assert_eq!(first_batch_ahead(&on_gpu.clone().with(&keys::N_CPU_MOE, 12), 40), 512);
    assert_eq!(first_batch_ahead(&on_gpu.clone().with(&keys::N_GPU_LAYERS, 20), 40), 512);
    assert_eq!(first_batch_ahead(&on_gpu.with(&keys::DEVICE, "none"), 40), 8);
}
