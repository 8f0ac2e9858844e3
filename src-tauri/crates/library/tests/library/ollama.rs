//! What an Ollama manifest adds to its GGUF file. scripts/api/ollama.test.js runs the translated templates.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use plimsoll_core::Code;
use plimsoll_core::model::{ModelInfo, OllamaModel};
use plimsoll_library::{inspect, is_same_file, moved_to};
use serde_json::{Value, json};

use crate::assert_fails;
use crate::catalogue::{User, model, projector};

const LEGACY: &str = ".ollama/models/manifests/registry.ollama.ai/library";
const CURRENT: &str = ".ollama/models/manifests-v2/ollama.com/library";

fn layer(kind: &str, hash: &str) -> Value {
    json!({ "mediaType": format!("application/vnd.ollama.image.{kind}"), "digest": format!("sha256:{hash}") })
}

impl User {
    /// With the weights `aa`, which have this chat template.
    fn of_ollama(template: &str) -> Self {
        let (user, mut weights) = (Self::new(), model());
        weights.metadata.set("tokenizer.chat_template", template);
        user.save(".ollama/models/blobs/sha256-aa", &weights);
        user
    }

    /// Answers its hash.
    fn blob(&self, text: impl ToString) -> String {
        let (text, mut hasher) = (text.to_string(), DefaultHasher::new());
        text.hash(&mut hasher);
        let hash = format!("{:x}", hasher.finish());
        self.write(&format!(".ollama/models/blobs/sha256-{hash}"), text);
        hash
    }

    fn manifest(&self, additions: &[(&str, &str)]) -> Value {
        let layers = additions.iter().map(|(kind, text)| layer(kind, &self.blob(text)));
        json!({ "layers": layers.chain([layer("model", "aa")]).collect::<Value>() })
    }

    fn create(&self, name: &str, additions: &[(&str, &str)]) -> PathBuf {
        self.write(&format!("{LEGACY}/{name}"), self.manifest(additions))
    }

    fn inspect(&self, additions: &[(&str, &str)]) -> (ModelInfo, OllamaModel) {
        let info = inspect(&self.create("mine/latest", additions)).unwrap();
        (info.clone(), info.ollama.unwrap())
    }
}

#[test]
fn a_system_prompt_and_parameters_become_the_models_own_settings() {
    let parameters =
        r#"{"temperature":0.3,"top_k":7,"stop":["<|end|>","\n\n"],"num_ctx":4096,"use_mmap":false}"#;
    let (info, ollama) = User::of_ollama("").inspect(&[("system", "Be a pilot."), ("params", parameters)]);
    assert_eq!(info.name, "mine:latest");
    assert!(info.file().ends_with("blobs/sha256-aa") && info.path.ends_with("mine/latest"));
    assert_eq!(
        json!(info.sampling),
        json!({ "system-prompt": "Be a pilot.", "temp": 0.3, "top-k": 7, "stop": ["<|end|>", "\n\n"] })
    );
    assert_eq!(json!(ollama.loading), json!({ "ctx-size": 4096, "load-mode": "none" }));
    assert_eq!((ollama.warnings, ollama.notes), (vec![], vec![]));
}

#[test]
fn what_cannot_be_applied_is_named_and_the_rest_still_applies() {
    let user = User::of_ollama("");
    let parameters = r#"{"mirostat":2,"tfs_z":1,"top_p":7,"seed":3}"#;
    for (kind, text, words) in [
        ("adapter", "GGUF", "without the LoRA adapter"),
        ("messages", "[]", "without the example messages"),
        ("hologram", "", "\"hologram\""),
        ("draft", "not a model", "without the draft model"),
        ("params", parameters, "parameters mirostat, tfs_z"),
        ("params", parameters, "top-p must be a number from 0 to 1"),
        ("params", "{ cut", "Their file is damaged"),
        ("template", "{{ range .Tools }}{{ end }}", "it uses `.Tools`"),
        ("template", "{{ if .System }}", "an `end` is missing"),
        ("template", "{{ .Prompt ", "never closed"),
        ("template", &"{{ if .System }}".repeat(40), "nested more than 32 deep"),
        (
            "template",
            &format!("{{{{ {}1{} }}}}", "(".repeat(9000), ")".repeat(9000)),
            "nested more than 32 deep",
        ),
    ] {
        let (info, ollama) = user.inspect(&[(kind, text), ("system", "Kept.")]);
        assert!(ollama.warnings.iter().any(|warning| warning.contains(words)), "{words}: {ollama:?}");
        assert_eq!(json!(info.sampling)["system-prompt"], "Kept.");
    }
    assert_eq!(json!(user.inspect(&[("params", parameters)]).0.sampling), json!({ "seed": 3 }));
    let lost = user.write(
        &format!("{LEGACY}/lost/1"),
        json!({ "layers": [layer("model", "aa"), layer("system", "ff")] }),
    );
    assert!(inspect(&lost).unwrap().ollama.unwrap().warnings[0].contains("without the system prompt"));
}

#[test]
fn the_files_own_template_stays_where_it_can_do_more_or_ollama_has_none() {
    let plain = "Q: {{ .Prompt }} A: ";
    for (own, theirs, is_replaced, is_noted) in [
        ("{{ messages }}", plain, true, false),
        ("{{ messages }}{{ tools }}", plain, false, true),
        ("{{ messages }}", "{{ if .Think }}{{ end }}", false, true),
        ("{{ messages }}", "{{ .Prompt }}\n", false, false),
    ] {
        let (_, ollama) = User::of_ollama(own).inspect(&[("template", theirs)]);
        let outcome = (ollama.template.is_some(), !ollama.notes.is_empty(), ollama.warnings);
        assert_eq!(outcome, (is_replaced, is_noted, vec![]), "{own} {theirs}");
    }
}

#[test]
fn models_that_share_a_file_have_a_row_each_unless_they_are_the_same() {
    let user = User::of_ollama("");
    user.create("base/1b", &[("license", "MIT")]);
    let alias = user.create("base/latest", &[]);
    user.create("pilot/latest", &[("system", "Be a pilot."), ("adapter", "GGUF")]);
    let rows = user.scan(&[]).models;
    let facts: Vec<_> = rows.iter().map(|row| (&*row.name, row.warnings.len(), &row.other_paths)).collect();
    assert_eq!(facts, [("base:1b", 0, &vec![alias]), ("pilot:latest", 1, &vec![])]);
    assert_eq!(rows[0].file, rows[1].file);
    assert_eq!(inspect(&rows[1].path).unwrap().name, "pilot:latest");
}

#[test]
fn manifests_v2_are_read_with_their_lists_and_replace_the_older_ones() {
    let user = User::of_ollama("");
    user.save(".ollama/models/blobs/sha256-bb", &projector(128));
    let older = user.create("listed/latest", &[("system", "Old.")]);
    let mut seeing = user.manifest(&[("system", "New.")]);
    seeing["layers"].as_array_mut().unwrap().push(layer("projector", "bb"));
    let variant = |runner, hash: &str| json!({ "runner": runner, "digest": format!("sha256:{hash}") });
    let variants = [
        variant("mlx", "00"),
        variant("ggml", &user.blob(user.manifest(&[("system", "For Ollama's own engine.")]))),
        variant("llamacpp", &user.blob(seeing)),
    ];
    let current =
        user.write(&format!("{CURRENT}/listed/latest"), json!({ "layers": null, "manifests": variants }));
    user.write(
        &format!("{CURRENT}/inline/1"),
        json!({ "manifests": [user.manifest(&[("system", "Inline.")])] }),
    );
    let elsewhere = user.write(&format!("{CURRENT}/apple/1"), json!({ "manifests": [variant("mlx", "00")] }));

    let rows = user.scan(&[]).models;
    let prompt = |path| json!(inspect(path).unwrap().sampling)["system-prompt"].clone();
    let facts: Vec<_> =
        rows.iter().map(|row| (&*row.name, prompt(&row.path), row.projector.is_some())).collect();
    assert_eq!(facts, [("inline:1", json!("Inline."), false), ("listed:latest", json!("New."), true)]);
    assert!(is_same_file(&older, &current));
    assert_eq!(moved_to(&older), Some(current));
    assert_fails(inspect(&elsewhere), Code::ModelUnsupported, "no GGUF file");
}
