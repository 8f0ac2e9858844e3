//! Searching, listing, planning from afar and downloading, against a hub that misbehaves.

use std::fs;
use std::path::{Path, PathBuf};

use plimsoll_core::{Code, Result};
use plimsoll_library::Hub;
use plimsoll_library::gguf::Header;
use plimsoll_library::hub::{Address, HubFile, Offer, Order, Outline, suggestions};
use plimsoll_tasks::CancellationToken;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::assert_fails;
use crate::drafters::File;
use crate::server::{Reply, Server};

fn answer(body: Value, headers: &str) -> Reply {
    Reply::Text(200, headers.into(), body.to_string())
}

pub fn headed(status: u16, header: &str) -> Reply {
    Reply::Text(status, format!("{header}\r\n"), "<html></html>".into())
}

pub fn file(name: &str, bytes: &[u8]) -> HubFile {
    let sha256 = digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    HubFile { name: name.into(), size_bytes: bytes.len() as u64, sha256: Some(sha256) }
}

pub fn order(files: &[(&str, &[u8])]) -> Order {
    let files = files.iter().map(|(name, bytes)| file(name, bytes)).collect();
    Order {
        repository: "maker/m".into(),
        revision: "abc".into(),
        files,
        companions: Vec::new(),
        placement: Default::default(),
    }
}

/// The files that it saved.
pub fn fetch(hub: &Hub, order: &Order, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut saved = Vec::new();
    order.fetch(hub, folder, &CancellationToken::new(), &mut |_| {}, &mut |path| {
        saved.push(path.to_owned());
        Ok(())
    })?;
    Ok(saved)
}

fn offer(server: &Server, address: &str) -> Result<Offer> {
    server.hub.offer(&Address::parse(address, &server.hub)?, &CancellationToken::new(), &mut |_| {})
}

#[test]
fn an_address_may_be_a_name_or_any_of_the_hubs_pages() {
    let hub = Hub::new("https://huggingface.co");
    for (text, revision, choice) in [
        (" maker/m.1 ", None, None),
        ("maker/m.1:Q4_K_M", None, Some("Q4_K_M")),
        ("hf.co/maker/m.1:latest", None, None),
        ("maker/m.1/Q8/a.gguf", None, Some("Q8/a.gguf")),
        ("https://huggingface.co/maker/m.1/tree/refs%2Fpr%2F2/Q8", Some("refs/pr/2"), Some("Q8")),
        (
            "https://huggingface.co/maker/m.1/resolve/main/a%20b+c.gguf?download=true",
            Some("main"),
            Some("a b+c.gguf"),
        ),
    ] {
        let expected = Address {
            repository: "maker/m.1".into(),
            revision: revision.map(Into::into),
            choice: choice.map(Into::into),
        };
        assert_eq!(Address::parse(text, &hub).unwrap(), expected);
    }
    for (text, words) in
        [("qwen", "OWNER/NAME"), ("https://example.org/a/b.gguf", "is not on"), ("../x", "letters")]
    {
        assert_fails(Address::parse(text, &hub), Code::InvalidRequest, words);
    }
}

#[test]
fn a_search_waits_out_a_rate_limit_and_follows_its_pages() {
    let server = Server::start([
        headed(429, "RateLimit: \"api\";r=0;t=0"),
        answer(json!([{ "id": "a/b", "downloads": 5 }]), "Link: </api/models?cursor=c%3D>; rel=\"next\"\r\n"),
        answer(json!([]), ""),
        headed(429, "Retry-After: 300"),
        headed(200, "Content-Type: text/html; charset=utf-8"),
    ]);
    let search = |cursor| server.hub.search("x & y", cursor, &CancellationToken::new(), &mut |_| {});
    let page = search(None).unwrap();
    assert_eq!((&*page.hits[0].id, page.hits[0].likes, page.cursor.as_deref()), ("a/b", None, Some("c=")));
    assert_eq!(search(Some("c=")).unwrap().cursor, None);
    assert_eq!(
        server.requests()[2].0,
        "/api/models?search=x+%26+y&filter=gguf&sort=downloads&limit=30&cursor=c%3D"
    );
    assert_fails(search(None), Code::DownloadFailed, "300 seconds");
    assert_fails(search(None), Code::DownloadFailed, "a web page");
}

#[test]
fn a_repository_is_offered_by_quantization_with_shards_and_companions() {
    let listed = |files: &[(&str, u64)]| {
        files
            .iter()
            .map(|(path, size)| json!({ "path": path, "size": size, "lfs": { "oid": "*".repeat(64) } }))
            .collect()
    };
    let pages = || {
        [
            answer(json!({ "sha": "abc" }), ""),
            answer(
                listed(&[
                    ("README.md", 1),
                    ("Q8/m-Q8_0-00002-of-00002.gguf", 40),
                    ("Q8/m-Q8_0-00001-of-00002.gguf", 40),
                    ("imatrix.gguf", 1),
                ]),
                "Link: <?cursor=2>; rel=\"next\"\r\n",
            ),
            answer(
                listed(&[
                    ("m-Q4_K_M.gguf", 45),
                    ("m-Q4_K_M-00001-of-00001.gguf", 45),
                    ("m-Q2_K.gguf", 20),
                    ("mmproj-F32.gguf", 8),
                    ("mmproj-F16.gguf", 4),
                    ("mtp-m.gguf", 2),
                ]),
                "",
            ),
        ]
    };
    let server = Server::start([pages(), pages(), pages()].into_iter().flatten());
    let Offer { variants, chosen, .. } = offer(&server, "maker/m").unwrap();
    let sizes: Vec<_> = variants
        .iter()
        .map(|variant| (&*variant.name, variant.size_bytes, variant.order.total_bytes()))
        .collect();
    assert_eq!((sizes, chosen), (vec![("m-Q2_K", 20, 26), ("m-Q4_K_M", 45, 51), ("m-Q8_0", 80, 86)], 1));
    assert_eq!(
        (&*variants[2].order.files[0].name, &variants[2].order.files[0].sha256),
        ("Q8/m-Q8_0-00001-of-00002.gguf", &None)
    );
    assert_eq!(server.requests()[2].0, "/api/models/maker/m/tree/abc?cursor=2");
    assert_eq!(offer(&server, "maker/m:q8_0").unwrap().chosen, 2);
    assert_fails(offer(&server, "maker/m:Q2"), Code::DownloadFailed, "has no Q2.");
}

#[test]
fn each_refusal_says_what_would_help() {
    for (reply, code, words) in [
        (headed(401, "X-Error-Code: GatedRepo"), Code::TokenNeeded, "gated"),
        (Reply::Status(401), Code::DownloadFailed, "Check its spelling"),
        (headed(404, "X-Error-Code: RevisionNotFound"), Code::DownloadFailed, "no such branch"),
        (Reply::Status(403), Code::TokenNeeded, "permission"),
        (Reply::Status(501), Code::DownloadFailed, "501"),
        (answer(json!([1]), ""), Code::DownloadFailed, "not what the hub's API gives"),
    ] {
        assert_fails(offer(&Server::start([reply]), "maker/m"), code, words);
    }
    let circle = Server::start((0..20).map(|_| headed(302, "Location: /again")));
    assert_fails(offer(&circle, "maker/m"), Code::DownloadFailed, "circle");
}

#[test]
fn the_token_goes_to_the_hub_alone() {
    let store = Server::start([headed(302, "Location: /second"), Reply::File(vec![7; 100])]);
    let mut server = Server::start([
        headed(307, "Location: /renamed"),
        headed(302, &format!("Location: {}/first", store.hub.endpoint)),
    ]);
    server.hub.token = Some("hf_secret".into());
    fetch(&server.hub, &order(&[("a.gguf", &[7; 100])]), tempdir().unwrap().path()).unwrap();
    assert_eq!((server.tokens(), store.tokens()), (vec![server.hub.token.clone(); 2], vec![None; 2]));
    assert!(!format!("{:?}", server.hub).contains("secret"));
}

#[test]
fn a_download_survives_drops_and_web_pages_and_replaces_nothing() {
    let (first, second, folder) = (vec![1; 3000], vec![2; 3000], tempdir().unwrap());
    let order = order(&[("Q/a-00001-of-00002.gguf", &first), ("Q/a-00002-of-00002.gguf", &second)]);
    let server = Server::start([
        Reply::Cut(second.clone(), 1000),
        headed(200, "Content-Type: text/html"),
        headed(429, "Retry-After: 0"),
        Reply::File(second),
        Reply::Cut(first.clone(), 500),
        Reply::Whole(first.clone()),
    ]);
    assert_fails(fetch(&server.hub, &order, folder.path()), Code::DownloadFailed, "a web page");
    assert_eq!(order.done_bytes(folder.path()), 1000);
    let saved = fetch(&server.hub, &order, folder.path()).unwrap();
    assert_eq!(
        Vec::from_iter(server.requests().iter().map(|request| request.1)),
        [0, 1000, 1000, 1000, 0, 500]
    );
    assert_eq!((&saved[1], fs::read(&saved[1]).unwrap()), (&order.model_path(folder.path()).unwrap(), first));
    assert_eq!(fs::read_dir(folder.path().join("maker/m/Q")).unwrap().count(), 2);

    assert_eq!(
        fetch(&server.hub, &order, folder.path()).unwrap(),
        [] as [PathBuf; 0],
        "what was there is not ours"
    );
    fs::write(&saved[0], "another app's").unwrap();
    assert_fails(fetch(&server.hub, &order, folder.path()), Code::StorageFailed, "is there already");
    assert_eq!(fs::read(&saved[0]).unwrap(), b"another app's");
}

#[test]
fn wrong_bytes_a_small_disk_and_unsafe_names_leave_no_file() {
    let (server, folder) = (Server::start([Reply::File(vec![2; 10])]), tempdir().unwrap());
    for name in [
        "../a.gguf",
        "/a.gguf",
        "x/../../../a.gguf",
        "..\\a.gguf",
        "C:a.gguf",
        "nul.gguf",
        "x//a.gguf",
        "a\n.gguf",
        "run.exe",
    ] {
        assert_fails(
            fetch(&server.hub, &order(&[(name, &[1])]), folder.path()),
            Code::DownloadFailed,
            "not safe",
        );
    }
    let mut huge = order(&[("a.gguf", &[1])]);
    huge.files[0].size_bytes = u64::MAX;
    assert_fails(fetch(&server.hub, &huge, folder.path()), Code::StorageFailed, "Free some space");
    assert_eq!((server.requests().len(), fs::read_dir(folder.path()).unwrap().count()), (0, 0));
    assert_fails(
        fetch(&server.hub, &order(&[("a.gguf", &[1; 10])]), folder.path()),
        Code::DownloadFailed,
        "SHA-256",
    );
    assert_eq!(fs::read_dir(folder.path().join("maker/m")).unwrap().count(), 0);
}

#[test]
fn an_outline_has_the_header_and_is_fetched_without_the_weights() {
    let (mut model, folder) = (File::new("llama", &[]).with_tensor("w", 3_000_000), tempdir().unwrap());
    model.metadata.set("general.description", "x".repeat(400_000));
    let path = model.save(folder.path(), "a.gguf");
    let bytes = fs::read(&path).unwrap();
    let order = order(&[("a.gguf", &bytes)]);
    for (replies, starts) in [
        (vec![Reply::File(bytes.clone()), Reply::File(bytes.clone())], vec![0, 1 << 18]),
        // It ignores the range, and would never send the end.
        (vec![Reply::Stall(bytes.clone(), 600_000)], vec![0]),
        (vec![Reply::Cut(bytes.clone(), 1000), Reply::File(bytes.clone())], vec![0, 1000]),
        (
            vec![Reply::Status(502), Reply::Cut(bytes.clone(), 1000), Reply::Whole(bytes.clone())],
            vec![0, 0, 1000],
        ),
    ] {
        let server = Server::start(replies);
        let outline = Outline::fetch(&server.hub, &order, &CancellationToken::new(), &mut |_| {}).unwrap();
        assert_eq!(Header::read(&outline.model), Header::read(&path));
        assert_eq!(Vec::from_iter(server.requests().iter().map(|request| request.1)), starts);
    }
}

#[test]
fn suggestions_follow_the_machine() {
    let best =
        |vram: u64, ram: u64| suggestions(vram << 30, ram << 30).first().map(|model| model.size_bytes >> 30);
    assert!(best(24, 32) > best(8, 8) && best(8, 8) > best(0, 8) && best(0, 8) > best(0, 2));
    let hub = Hub::new("https://huggingface.co");
    assert!(suggestions(0, 32 << 30).iter().all(|model| Address::parse(model.address, &hub).is_ok()));
}
