use std::collections::HashSet;

use super::*;

fn set(key: &str, value: &str) -> Result<Settings> {
    let mut settings = Settings::default();
    settings.set(key, value.into()).map(|()| settings)
}

#[test]
fn every_key_is_unique_with_help_and_a_stable_default() {
    let mut seen = HashSet::new();
    for spec in keys::ALL {
        assert!(seen.insert(spec.key), "{} is declared twice", spec.key);
        assert!(spec.help.ends_with('.'), "{} has no help", spec.key);
        assert_eq!(spec.accept(spec.default_value()), Ok(spec.default_value()));
    }
}

#[test]
fn text_is_read_as_the_type_of_its_key() {
    assert_eq!(set("temp", " 1 ").unwrap().get(&keys::TEMP), 1.0);
    assert_eq!(set("--ctx_size", "4096").unwrap().get(&keys::CTX_SIZE), ContextSize::Tokens(4096));
    assert_eq!(set("ctx-size", "0").unwrap().get(&keys::CTX_SIZE), ContextSize::Max);
    assert_eq!(set("cache-type-k", "Q8_0").unwrap().get(&keys::CACHE_TYPE_K), "q8_0");
    assert_eq!(set("flash-attn", "true").unwrap().get(&keys::FLASH_ATTN), "on");
    assert_eq!(set("seed", "-1").unwrap().get(&keys::SEED), None);
    assert_eq!(set("stop", "END").unwrap().get(&keys::STOP), ["END"]);
    assert_eq!(set("stop", r#"["a", "\n"]"#).unwrap().get(&keys::STOP), ["a", "\n"]);
}

#[test]
fn a_wrong_value_is_refused_with_the_nearest_valid_one() {
    for (key, given, nearest) in [
        ("top-p", "1.5", "1"),
        ("temp", "0,7", "0.7"),
        ("temp", "NaN", "0.8"),
        ("ctx-size", "8,192", "8192"),
        ("threads", "0.7", "1"),
        ("cache-type-v", "q8", "q8_0"),
        ("chat-template-kwargs", "[1]", ""),
    ] {
        let failure = set(key, given).unwrap_err();
        assert_eq!(failure.code, Code::InvalidSetting);
        assert!(failure.message.contains(key) && failure.message.contains(given), "{failure}");
        assert_eq!(failure.fixes[0].set, set(key, nearest).unwrap());
    }
}

#[test]
fn an_unknown_key_names_the_one_that_was_meant() {
    assert_eq!(set("temprature", "0.5").unwrap_err().fixes[0].set, set("temp", "0.5").unwrap());
    assert_eq!(set("ctk", "q4_0").unwrap_err().fixes[0].set, set("cache-type-k", "q4_0").unwrap());
    assert!(set("zzz", "1").unwrap_err().fixes.is_empty());
}

#[test]
fn oversized_and_nul_text_is_refused() {
    assert!(set("system-prompt", &"x".repeat(300_000)).unwrap_err().message.contains("256 KiB"));
    assert!(set("system-prompt", "a\0b").unwrap_err().message.contains("NUL"));
}

#[test]
fn a_key_set_to_its_default_is_kept_but_is_no_difference() {
    let explicit = set("temp", "0.8").unwrap();
    assert_eq!(serde_json::to_string(&explicit).unwrap(), r#"{"temp":0.8}"#);
    assert_eq!(explicit.differences(&Settings::default()).count(), 0);
}

#[test]
fn json_cannot_smuggle_in_an_invalid_value() {
    assert!(serde_json::from_str::<Settings>(r#"{"top-k": -3}"#).is_err());
    assert_eq!(serde_json::from_str::<Settings>(r#"{"temp": 1}"#).unwrap().get(&keys::TEMP), 1.0);
}
