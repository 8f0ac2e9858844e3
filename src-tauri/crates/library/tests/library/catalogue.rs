//! Finding models in each app's layout.

use std::fs;
use std::path::{Path, PathBuf};

use plimsoll_core::{Code, keys};
use plimsoll_library::catalogue::{Ability, Listing, Place, Source, places_of_other_apps, scan};
use plimsoll_library::inspect;
use plimsoll_tasks::CancellationToken;
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::drafters::File;

pub struct User(TempDir);

impl User {
    pub fn new() -> Self {
        Self(tempdir().unwrap())
    }

    pub fn write(&self, name: &str, text: impl ToString) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.to_string()).unwrap();
        path
    }

    pub fn save(&self, name: &str, file: &File) -> PathBuf {
        self.write(name, "");
        file.save(self.0.path(), name)
    }

    pub fn scan(&self, folders: &[&str]) -> Listing {
        let root = self.0.path();
        let variable = |name: &str| (name == "APPDATA").then(|| root.join(".local/share").into());
        let mut places = places_of_other_apps(root, &variable);
        places.retain(|place| place.path.starts_with(root));
        places.extend(folders.iter().map(|name| Place {
            source: Source::Folder,
            path: root.join(name),
            is_chosen: true,
        }));
        scan(&places, &root.join("index.json"), &CancellationToken::new(), &mut |_| {}).unwrap()
    }
}

pub fn model() -> File {
    File::new("llama", &["blk.0.attn_norm.weight"])
}

pub fn projector(width: u32) -> File {
    File::new("clip", &["v"]).with("vision.projection_dim", width)
}

fn names(listing: &Listing) -> Vec<(&str, Source)> {
    listing.models.iter().map(|entry| (&*entry.name, entry.sources[0])).collect()
}

#[test]
fn each_apps_models_are_found_under_their_own_names() {
    let user = User::new();
    user.save(".cache/huggingface/hub/models--maker--big-GGUF/snapshots/abc/Q4/big-Q4.gguf", &model());
    user.save(".cache/huggingface/hub/models--maker--big-GGUF/snapshots/abc/mmproj.gguf", &projector(128));
    user.write(
        ".cache/huggingface/hub/models--maker--big-GGUF/snapshots/abc/next.gguf.downloadInProgress",
        "x",
    );
    user.write(".lmstudio-home-pointer", format!("{}\r\n", user.0.path().join("studio").display()));
    user.write("studio/settings.json", json!({ "downloadsFolder": user.0.path().join("drive") }));
    user.save("drive/pub/chat-GGUF/chat.gguf", &model());
    let layer = |kind: &str, hash: &str| json!({ "mediaType": format!("application/vnd.ollama.image.{kind}"), "digest": format!("sha256:{hash}") });
    let manifests = ".ollama/models/manifests/registry.ollama.ai/library";
    for tag in ["1b", "latest"] {
        let layers = [layer("model", "aa"), layer("projector", "bb")];
        user.write(&format!("{manifests}/small/{tag}"), json!({ "layers": layers }));
    }
    user.write(&format!("{manifests}/small/cloud"), json!({ "layers": null }));
    user.write(&format!("{manifests}/odd/path"), json!({ "layers": [layer("model", "../../x")] }));
    user.save(".ollama/models/blobs/sha256-aa", &model());
    user.save(".ollama/models/blobs/sha256-bb", &projector(768));
    let jan = ".local/share/Jan/data/llamacpp/models/Helper";
    user.write(&format!("{jan}/model.yml"), "model_path: llamacpp/models/Helper/model.gguf\nsize_bytes: 1\n");
    user.save(&format!("{jan}/model.gguf"), &model());

    let listing = user.scan(&[]);
    let expected = [
        ("big-Q4", Source::HuggingFace),
        ("chat", Source::LmStudio),
        ("small:1b", Source::Ollama),
        ("Helper", Source::Jan),
    ];
    assert_eq!(names(&listing), expected);
    assert_eq!(listing.models[2].other_names, ["small:latest"]);
    let facts: Vec<_> = listing
        .models
        .iter()
        .map(|entry| (entry.repository.as_deref(), entry.projector.is_some(), &entry.problem))
        .collect();
    assert_eq!(
        facts,
        [
            (Some("maker/big-GGUF"), true, &None),
            (Some("pub/chat-GGUF"), false, &None),
            (None, true, &None),
            (None, false, &None)
        ]
    );
}

#[test]
fn shards_are_one_model_and_companions_go_with_theirs() {
    let user = User::new();
    let mut able = model().shard(0);
    able.metadata.set("tokenizer.chat_template", "{% if tools %}{% endif %}<think></think>");
    let first = user.save("m/a-00001-of-00002.gguf", &able);
    let second = user.save("m/a-00002-of-00002.gguf", &model().shard(1));
    let drafter = user.save(
        "m/x.gguf",
        &File::new("llama", &["blk.7.nextn.eh_proj.weight"]).with("nextn_predict_layers", 1_u32),
    );
    user.save("m/y.gguf", &projector(128));
    user.save("m/z.gguf", &projector(999));

    let listing = user.scan(&["m"]);
    let [whole, stray] = &listing.models[..] else { panic!("{listing:#?}") };
    assert_eq!((&*whole.name, &whole.path, whole.drafter.as_ref()), ("a", &first, Some(&drafter)));
    assert_eq!(whole.size_bytes, first.metadata().unwrap().len() + second.metadata().unwrap().len());
    assert_eq!(whole.abilities, [Ability::Mtp, Ability::Vision, Ability::Tools, Ability::Reasoning]);
    assert_eq!((&*stray.name, stray.problem.as_ref().unwrap().code), ("z", Code::ModelIsCompanion));
    assert_eq!(user.scan(&["m"]), listing, "the index gives the same");

    fs::remove_file(first).unwrap();
    assert_eq!(user.scan(&["m"]).models[0].problem.as_ref().unwrap().code, Code::ModelShardMissing);
}

#[cfg(unix)]
#[test]
fn a_file_is_one_entry_by_any_link_and_bad_ones_have_their_reasons() {
    use std::os::unix::fs::symlink;
    let user = User::new();
    let (file, folder) =
        (user.save(".lmstudio/models/p/m/a.gguf", &model()), user.write("m/page.gguf", "<!DOCTYPE html>"));
    symlink(&file, folder.with_file_name("soft.gguf")).unwrap();
    fs::hard_link(&file, folder.with_file_name("hard.gguf")).unwrap();
    symlink("nowhere", folder.with_file_name("gone.gguf")).unwrap();
    symlink(".", folder.with_file_name("loop")).unwrap();

    let listing = user.scan(&["m", "unplugged"]);
    assert_eq!(listing.models[0].sources, [Source::LmStudio, Source::Folder]);
    let mut reasons: Vec<_> =
        listing.models[1..].iter().map(|entry| &entry.problem.as_ref().unwrap().message).collect();
    reasons.sort();
    assert!(
        matches!(reasons[..], [gone, page] if gone.contains("is a link") && page.contains("HTML")),
        "{reasons:?}"
    );
    let problems: Vec<_> = listing.folders.iter().map(|folder| folder.problem.is_some()).collect();
    assert_eq!(problems, [false, false, true]);
}

#[test]
fn a_header_is_read_again_only_when_its_file_changes() {
    let user = User::new();
    let context = || user.scan(&["m"]).models[0].trained_context;
    let path = user.save("m/a.gguf", &model().with("context_length", 1_u32));
    let written = path.metadata().unwrap().modified().unwrap();
    let date =
        |path: &Path, time| fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    assert_eq!(context(), Some(1));
    date(&user.save("m/a.gguf", &model().with("context_length", 2_u32)), written);
    assert_eq!(context(), Some(1));
    date(&path, written + std::time::Duration::from_secs(5));
    assert_eq!(context(), Some(2));
    user.write("index.json", "{ damaged");
    assert_eq!(context(), Some(2));
}

#[test]
fn a_headers_sampling_is_taken_where_it_is_valid() {
    let mut file = model();
    file.metadata.set("general.sampling.temp", 0.6_f32);
    file.metadata.set("general.sampling.top_k", 20);
    file.metadata.set("general.sampling.top_p", 7.0_f32);
    let user = User::new();
    let sampling = inspect(&user.save("a.gguf", &file)).unwrap().sampling;
    assert_eq!(json!(sampling), json!({ "temp": 0.6, "top-k": 20 }));
    assert_eq!(sampling.get(&keys::TOP_P), 0.95);
}

#[cfg(unix)]
#[test]
fn a_model_in_two_snapshots_keeps_the_projector_of_either() {
    let (user, snapshots) = (User::new(), ".cache/huggingface/hub/models--a--b/snapshots");
    let newer = user.save(&format!("{snapshots}/2/m.gguf"), &model());
    let seeing = user.save(&format!("{snapshots}/2/p.gguf"), &projector(128));
    fs::hard_link(newer, user.write(&format!("{snapshots}/1/note"), "").with_file_name("m.gguf")).unwrap();
    assert!(
        user.scan(&[])
            .models
            .iter()
            .any(|entry| entry.projector.as_ref() == Some(&seeing) && entry.path.ends_with("1/m.gguf"))
    );
}

#[test]
fn files_of_the_same_name_are_told_apart_by_their_folders() {
    let user = User::new();
    let paths = ["a/new/m.gguf", "a/old/m.gguf", "b/old/M.gguf"].map(|name| user.save(name, &model()));
    let listed: Vec<_> = user.scan(&["a", "b"]).models.into_iter().map(|row| (row.name, row.path)).collect();
    assert_eq!(listed, ["m", "old/m", "b/M"].map(String::from).into_iter().zip(paths).collect::<Vec<_>>());
}
