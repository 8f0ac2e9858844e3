//! Downloads from a repository that has changed, and what cancelling one deletes.

use std::fs;
use std::path::{Path, PathBuf};

use plimsoll_library::hub::Order;
use plimsoll_tasks::CancellationToken;
use tempfile::tempdir;

use crate::hub::{fetch, file, order};
use crate::server::{Reply, Server};

/// The versions of a file are of one size, so only the checksum tells them apart.
fn version(number: u8) -> Vec<u8> {
    vec![number; 100]
}

fn with_companion((model, of_model): (&str, u8), (companion, of_companion): (&str, u8)) -> Order {
    Order {
        companions: vec![file(companion, &version(of_companion))],
        ..order(&[(model, &version(of_model))])
    }
}

/// The files that it saved, below the repository's folder.
fn get(order: &Order, folder: &Path, served: &[u8]) -> Vec<String> {
    let server = Server::start(served.iter().map(|number| Reply::File(version(*number))));
    let saved =
        fetch(&server.hub, &order.placed(folder, &CancellationToken::new()).unwrap(), folder).unwrap();
    let inside = |path: &PathBuf| path.strip_prefix(folder.join("maker/m")).unwrap().to_owned();
    saved.iter().map(|path| inside(path).to_string_lossy().replace('\\', "/")).collect()
}

/// It breaks off after 40 bytes of the file that follows those that are `served`.
fn begin(order: &Order, folder: &Path, served: &[u8], broken: u8) {
    let whole = served.iter().map(|number| Reply::File(version(*number)));
    let server = Server::start(whole.chain([Reply::Cut(version(broken), 40)]));
    fetch(&server.hub, &order.placed(folder, &CancellationToken::new()).unwrap(), folder).unwrap_err();
}

#[test]
fn a_changed_companion_blocks_nothing_and_replaces_nothing() {
    for name in ["mmproj.gguf", "mtp-m.gguf"] {
        let folder = tempdir().unwrap();
        let get = |model, companion, served: &[u8]| {
            get(&with_companion(model, (name, companion)), folder.path(), served)
        };
        assert_eq!(get(("q4.gguf", 4), 1, &[1, 4]), [name, "q4.gguf"]);
        assert_eq!(get(("q5.gguf", 5), 2, &[2, 5]), [&format!("version-2/{name}"), "version-2/q5.gguf"]);
        assert_eq!(get(("Q6/q6.gguf", 6), 2, &[6]), ["version-2/Q6/q6.gguf"]);
        assert_eq!(get(("q7.gguf", 7), 1, &[7]), ["q7.gguf"]);
        assert_eq!(get(("q5.gguf", 5), 2, &[]), [""; 0]);
        // The model is there already, and is not fetched a second time for the sake of its companion.
        assert_eq!(get(("q4.gguf", 4), 3, &[3]), [format!("version-3/{name}")]);
        assert_eq!(fs::read(folder.path().join("maker/m").join(name)).unwrap(), version(1));
    }
}

#[test]
fn a_changed_model_is_kept_beside_the_earlier_one_with_all_its_shards() {
    let folder = tempdir().unwrap();
    let names = ["a-00001-of-00002.gguf", "a-00002-of-00002.gguf"];
    let shards = |first| order(&[(names[0], &version(first)), (names[1], &version(9))]);
    get(&shards(1), folder.path(), &[9, 1]);
    assert_eq!(get(&shards(2), folder.path(), &[9, 2]), [1, 0].map(|at| format!("version-2/{}", names[at])));
    assert_eq!(fs::read(folder.path().join("maker/m").join(names[0])).unwrap(), version(1));
}

#[test]
fn a_download_resumes_where_it_began() {
    let (folder, newer) = (tempdir().unwrap(), with_companion(("q5.gguf", 5), ("mmproj.gguf", 2)));
    get(&with_companion(("q4.gguf", 4), ("mmproj.gguf", 1)), folder.path(), &[1, 4]);
    begin(&newer, folder.path(), &[2], 5);
    fs::remove_file(folder.path().join("maker/m/mmproj.gguf")).unwrap();
    assert_eq!(
        newer.placed(folder.path(), &CancellationToken::new()).unwrap().done_bytes(folder.path()),
        140
    );
    assert_eq!(get(&newer, folder.path(), &[5]), ["version-2/q5.gguf"]);
}

#[test]
fn the_start_of_one_version_is_never_joined_to_the_end_of_another() {
    let folder = tempdir().unwrap();
    // With no checksum, nothing else would find it out.
    let unchecked = |revision: &str| {
        let mut order = Order { revision: revision.into(), ..order(&[("a.gguf", &version(0))]) };
        order.files[0].sha256 = None;
        order
    };
    begin(&unchecked("abc"), folder.path(), &[], 1);
    get(&unchecked("def"), folder.path(), &[2]);
    assert_eq!(fs::read(folder.path().join("maker/m/a.gguf")).unwrap(), version(2));
    assert_eq!(fs::read_dir(folder.path().join("maker/m")).unwrap().count(), 1);
}

#[test]
fn cancelling_deletes_what_it_counted_and_no_other_downloads_part() {
    let (folder, order) = (tempdir().unwrap(), with_companion(("q4.gguf", 4), ("mmproj.gguf", 1)));
    let (folder, projector) = (folder.path(), folder.path().join("maker/m/mmproj.gguf"));
    begin(&order, folder, &[], 1);

    let spared = [projector.clone()];
    assert_eq!([&[][..], &spared].map(|spared| order.discardable_bytes(folder, spared)), [40, 0]);
    order.discard(folder, &spared);
    with_companion(("q5.gguf", 5), ("mmproj.gguf", 2)).discard(folder, &[]);
    let other_window = fs::File::create(projector.with_added_extension("lock")).unwrap();
    other_window.lock().unwrap();
    order.discard(folder, &[]);
    assert_eq!(order.done_bytes(folder), 40);

    other_window.unlock().unwrap();
    order.discard(folder, &[]);
    assert_eq!(fs::read_dir(folder.join("maker/m")).unwrap().count(), 0);
}
