//! Packs from files, as they may arrive: whole, cut, changed, of another build, or made to escape.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use flate2::Compression;
use flate2::write::GzEncoder;
use plimsoll_core::{Code, Result};
use plimsoll_releases::{Card, PackKind, PackState, Packs};
use plimsoll_tasks::CancellationToken;
use serde_json::{Value, json};
use tar::{EntryType, Header};
use tempfile::TempDir;

const MODULE: &str = "kernels/module.so";
const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

struct Machine(TempDir);

fn manifest(build: &str, file: &str) -> Value {
    let files = [json!({ "name": file, "size_bytes": 3, "sha256": SHA256_OF_ABC })];
    json!({ "name": "cuda", "version": "0.0.9", "engine_build": build, "targets": ["86-real"], "files": files })
}

impl Machine {
    fn new() -> Self {
        let machine = Self(TempDir::new().unwrap());
        machine.release("ours", json!([]));
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn release(&self, build: &str, packs: Value) {
        fs::write(self.path("release.json"), json!({ "engine_build": build, "packs": packs }).to_string())
            .unwrap();
    }

    fn packs(&self) -> Packs {
        Packs::new(self.path("backends"), &self.path("plimsoll-engine"))
    }

    fn write(&self, manifest: &Value, entries: &[(&str, EntryType, &str)]) {
        let file = fs::File::create(self.path("pack.tar.gz")).unwrap();
        let (mut tar, manifest) =
            (tar::Builder::new(GzEncoder::new(file, Compression::fast())), manifest.to_string());
        for (name, kind, text) in [("pack.json", EntryType::Regular, manifest.as_str())].iter().chain(entries)
        {
            let mut header = Header::new_gnu();
            // The library's own setter refuses a path with "..".
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(*kind);
            header.set_size(text.len() as u64);
            header.set_cksum();
            tar.append(&header, text.as_bytes()).unwrap();
        }
        tar.into_inner().unwrap().finish().unwrap();
    }

    fn install(&self) -> Result<PackKind> {
        self.packs().install_file(&self.path("pack.tar.gz"), &CancellationToken::new(), &mut |_| ())
    }

    fn with_pack() -> Self {
        let machine = Self::new();
        machine.write(&manifest("ours", MODULE), &[(MODULE, EntryType::Regular, "abc")]);
        machine.install().unwrap();
        machine
    }

    fn state(&self) -> PackState {
        self.packs().list(&[])[0].state
    }

    #[track_caller]
    fn assert_refused(&self, reason: &str) {
        let failure = self.install().unwrap_err();
        assert!(failure.code == Code::PackRefused && failure.message.contains(reason), "{failure}");
        assert_eq!(self.state(), PackState::Installed, "the pack before it stays");
        assert_eq!(fs::read_dir(self.path("backends")).unwrap().count(), 1);
    }
}

#[test]
fn a_pack_is_installed_over_an_older_one_and_removed() {
    let machine = Machine::with_pack();
    let kind = machine.install().unwrap();
    assert_eq!(machine.packs().sound_folders(), [machine.path("backends").join("cuda")]);
    assert_eq!(fs::read(machine.path("backends/cuda").join(MODULE)).unwrap(), b"abc");
    machine.packs().remove(kind).unwrap();
    assert_eq!(
        (machine.state(), fs::read_dir(machine.path("backends")).unwrap().count()),
        (PackState::Absent, 0)
    );
}

#[test]
fn nothing_is_written_outside_the_pack_or_beyond_its_list() {
    let machine = Machine::with_pack();
    for name in ["../escaped", "a/../../escaped", "/escaped", "..\\escaped", "C:escaped"] {
        machine.write(&manifest("ours", name), &[(name, EntryType::Regular, "abc")]);
        machine.assert_refused("not safe to write");
        machine.write(&manifest("ours", MODULE), &[(name, EntryType::Regular, "abc")]);
        machine.assert_refused("not one of the files");
    }
    for (kind, text) in [(EntryType::Symlink, "abc"), (EntryType::Link, "abc"), (EntryType::Regular, "abcd")]
    {
        machine.write(&manifest("ours", MODULE), &[(MODULE, kind, text)]);
        machine.assert_refused("not one of the files");
    }
    assert!(!machine.path("escaped").exists());
}

#[test]
fn another_build_a_wrong_checksum_and_a_cut_or_foreign_file_are_refused() {
    let machine = Machine::with_pack();
    let whole = fs::read(machine.path("pack.tar.gz")).unwrap();
    fs::write(machine.path("pack.tar.gz"), &whole[..whole.len() - 40]).unwrap();
    assert_eq!(machine.install().unwrap_err().code, Code::PackRefused);
    fs::write(machine.path("pack.tar.gz"), "<html>").unwrap();
    machine.assert_refused("not a backend pack");
    machine.write(&manifest("theirs", MODULE), &[(MODULE, EntryType::Regular, "abc")]);
    machine.assert_refused("another build of Plimsoll: version 0.0.9");
    machine.write(&manifest("ours", MODULE), &[(MODULE, EntryType::Regular, "abd")]);
    machine.assert_refused("wrong checksum");
    machine.write(&manifest("ours", MODULE), &[]);
    machine.assert_refused("is missing");

    fs::write(machine.path("pack.tar.gz"), &whole).unwrap();
    let released = json!({ "name": "cuda", "file": "a", "size_bytes": whole.len(), "sha256": SHA256_OF_ABC, "unpacked_bytes": 3, "targets": [] });
    machine.release("ours", json!([released]));
    machine.assert_refused("checksum of the pack that was released");
    let mut other_kind = manifest("ours", MODULE);
    other_kind["name"] = "vulkan".into();
    machine.write(&other_kind, &[(MODULE, EntryType::Regular, "abc")]);
    machine.assert_refused("none was released");
}

#[test]
fn an_installed_pack_is_only_for_the_cards_that_it_names() {
    let machine = Machine::with_pack();
    let packs = machine.packs();
    let cards = [("GTX 1660", 75), ("RTX 3060", 86)]
        .map(|(name, capability)| Card { name, compute_capability: Some(capability) });
    assert_eq!(cards.each_ref().map(|card| packs.lacks_kernels("cuda", card)), [true, false]);
    assert!(!packs.lacks_kernels("vulkan", &cards[0]));
    assert_eq!(packs.list(&cards)[0].suits.as_deref(), Some("RTX 3060"));
}

#[test]
fn a_pack_that_has_gone_stale_or_changed_is_named_and_not_loaded() {
    let machine = Machine::with_pack();
    let module = machine.path("backends/cuda").join(MODULE);
    let rewrite = |text: &str| {
        fs::write(&module, text).unwrap();
        let later = SystemTime::now() + Duration::from_secs(5);
        fs::File::options().write(true).open(&module).unwrap().set_modified(later).unwrap();
        (machine.state(), machine.packs().sound_folders().len())
    };
    assert_eq!(["ab", "abd"].map(rewrite), [(PackState::Damaged, 0); 2]);
    assert_eq!(rewrite("abc"), (PackState::Installed, 1));
    machine.release("newer", json!([]));
    assert_eq!((machine.state(), machine.packs().sound_folders().len()), (PackState::Stale, 0));
}
