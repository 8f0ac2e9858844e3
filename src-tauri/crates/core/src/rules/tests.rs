use super::*;
use crate::Code;
use crate::model::Vocabulary;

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
    Models { target, drafter: None }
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
        assert_eq!(check(&settings.merged(&fix.set), models), Ok(()), "{} does not work", fix.label);
    }
    failure.code
}

#[test]
fn impossible_caches_are_refused_and_disabled() {
    let quantized = Settings::default().with(&keys::CACHE_TYPE_V, "q8_0");
    let without_flash = quantized.clone().with(&keys::FLASH_ATTN, "off");
    assert_eq!(refusal_with_working_fixes(&without_flash, &models(64)), Code::CacheTypeUnsupported);
    assert_eq!(refusal_with_working_fixes(&quantized, &models(80)), Code::CacheTypeUnsupported);

    let disabled = unavailable(&quantized, Some(&models(80).target));
    let options = |key| &disabled.iter().find(|entry| entry.key == key).unwrap().options;
    assert!(options("cache-type-k").contains(&"q8_0") && !options("cache-type-k").contains(&"f16"));
    assert_eq!((options("flash-attn"), options("spec-type")), (&vec!["off"], &vec!["draft-mtp"]));
}

#[test]
fn a_drafter_must_be_given_and_must_match() {
    let simple = speculation("draft-simple");
    assert_eq!(refusal_with_working_fixes(&simple, &models(64)), Code::InvalidSetting);
    assert_eq!(refusal_with_working_fixes(&speculation("draft-mtp"), &models(64)), Code::MtpMissing);
    let other_vocabulary = with_drafter(|drafter| drafter.vocabulary.run_hashes[1] = 9);
    assert_eq!(refusal_with_working_fixes(&simple, &other_vocabulary), Code::DraftMismatch);
    let head = with_drafter(|drafter| drafter.architecture = "eagle3".into());
    assert_eq!(check(&simple, &head).unwrap_err().fixes[0].label, "Use draft-eagle3");
}

#[test]
fn the_hidden_size_matters_only_to_a_drafter_that_reads_hidden_states() {
    let narrow = with_drafter(|drafter| drafter.target_hidden_size = 64);
    assert_eq!(check(&speculation("draft-simple"), &narrow), Ok(()));
    for (size, layers) in [(64, vec![1, 2, 3]), (128, vec![1, 2, 30])] {
        let head = with_drafter(|drafter| {
            (drafter.architecture, drafter.target_hidden_size, drafter.target_layers) =
                ("eagle3".into(), size, layers);
        });
        assert_eq!(refusal_with_working_fixes(&speculation("draft-eagle3"), &head), Code::DraftMismatch);
    }
}

#[test]
fn a_draft_must_fit_in_a_micro_batch() {
    let settings = speculation("ngram-simple").with(&keys::BATCH_SIZE, 8);
    assert_eq!(refusal_with_working_fixes(&settings, &models(64)), Code::InvalidSetting);
}
