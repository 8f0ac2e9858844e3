//! LoRA adapters, which two settings name. Their files are loaded with the model, and their scales go with each reply.

use std::collections::BTreeSet;

use super::{Settings, Value, keys};

/// A scale beyond this is a typing error.
pub const MOST_SCALE: f32 = 100.0;

/// An item of `lora-scaled`. A Windows path has a colon of its own.
pub fn file_and_scale(item: &str) -> Option<(&str, f32)> {
    let (file, scale) = item.rsplit_once(':').filter(|(file, _)| !file.is_empty())?;
    Some((file, scale.trim().parse().ok().filter(|scale: &f32| scale.abs() <= MOST_SCALE)?))
}

/// Each once, and in an order that does not depend on which setting names it.
pub fn files(settings: &Settings) -> Vec<String> {
    let scaled = settings.get(&keys::LORA_SCALED);
    let scaled = scaled.iter().filter_map(|item| Some(file_and_scale(item)?.0.to_owned()));
    Vec::from_iter(scaled.chain(settings.get(&keys::LORA)).collect::<BTreeSet<_>>())
}

/// None if `lora-scaled` does not have it, and so its scale is 1.
pub fn scale_of(file: &str, settings: &Settings) -> Option<f32> {
    let scaled = settings.get(&keys::LORA_SCALED);
    scaled
        .iter()
        .filter_map(|item| file_and_scale(item))
        .rfind(|(own, _)| *own == file)
        .map(|(_, scale)| scale)
}

/// For each of `files`.
pub fn scales(files: &[String], settings: &Settings) -> Vec<f32> {
    files.iter().map(|file| scale_of(file, settings).unwrap_or(1.0)).collect()
}

/// `settings` with just these adapters, each at the scale that it has there, and named by only one of the two keys.
pub fn with_only(settings: &Settings, files: &[String]) -> Settings {
    let (mut plain, mut scaled) = (Vec::new(), Vec::new());
    for file in files {
        match scale_of(file, settings) {
            Some(scale) => scaled.push(format!("{file}:{scale}")),
            None => plain.push(file.clone()),
        }
    }
    let mut settings = settings.clone();
    for (key, items) in [(&keys::LORA, plain), (&keys::LORA_SCALED, scaled)] {
        if settings.get(key) != items {
            settings.0.insert(key.spec.key.into(), Value::List(items));
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_is_no_part_of_a_load_but_its_file_is() {
        let at = |scale: &str| {
            Settings::default()
                .with(&keys::LORA, "b.gguf")
                .with(&keys::LORA_SCALED, &*format!(r"C:\a.gguf:{scale}"))
        };
        assert_eq!(at("0.5").for_loading(), at("-1").for_loading());
        let loaded = at("0.5").for_loading().get(&keys::LORA);
        assert_eq!(loaded, [r"C:\a.gguf", "b.gguf"]);
        assert_eq!(scales(&loaded, &at("0.5").for_replying()), [0.5, 1.0]);
        assert_eq!(with_only(&at("0.5").merged(&at("0").for_loading()), &loaded), at("0.5"));
    }

    #[test]
    fn lists_are_read_as_llama_server_reads_them() {
        let read = |key, text: &str| {
            let mut settings = Settings::default();
            settings.set(key, text.into()).map(|()| files(&settings))
        };
        assert_eq!(read("lora", r#"a.gguf,"b, ""new"".gguf""#).unwrap(), ["a.gguf", r#"b, "new".gguf"#]);
        for wrong in ["a.gguf", r"C:\a.gguf", "a.gguf:NaN", "a.gguf:1000", ":1"] {
            assert!(read("lora-scaled", wrong).unwrap_err().message.contains("adapter.gguf:0.5"), "{wrong}");
        }
    }
}
