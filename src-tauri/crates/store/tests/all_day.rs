//! Search, drafts, export and import.

use std::time::Duration;

use plimsoll_core::chat::FinishReason;
use plimsoll_core::{Code, Failure, Fix, keys};
use plimsoll_store::{AttachedFile, Chats, Home, ReplyState};
use serde_json::{Value, json};
use tempfile::TempDir;

fn open() -> (TempDir, Chats) {
    let folder = TempDir::new().unwrap();
    let chats = Chats::open(&Home::at(folder.path())).unwrap();
    (folder, chats)
}

fn exchange(chats: &Chats, question: &str, reply: ReplyState) -> (i64, i64) {
    let (chat, asked) = chats.add_question(None, question).unwrap();
    let id = chats.add_reply(chat, asked, "model", Some("preset")).unwrap();
    chats.save_reply(id, &reply).unwrap();
    (chat, id)
}

fn ended(text: &str) -> ReplyState {
    ReplyState { text: text.into(), finish_reason: Some(FinishReason::Stop), ..ReplyState::default() }
}

fn found(chats: &Chats, words: &str) -> Vec<i64> {
    chats.search(words).unwrap().into_iter().map(|hit| hit.chat).collect()
}

fn notes() -> AttachedFile {
    AttachedFile { name: "notes.txt".into(), preview: None, content: "sealed orders".into() }
}

#[test]
fn search_finds_words_in_any_script_and_takes_no_operators() {
    let (_folder, chats) = open();
    let (first, reply) = exchange(&chats, "One", ended("The CAFÉ by the harbour. 今日は晴れです c++ 100%"));
    let (second, _) = exchange(
        &chats,
        "Two",
        ReplyState { text: "A harbour, cut by a cra".into(), ..ReplyState::default() },
    );
    for words in ["cafe harb", "晴れ", "++", "100%", "\"café\"", "one"] {
        assert_eq!(found(&chats, words), [first], "{words}");
    }
    assert_eq!(found(&chats, "harbour"), [first, second]);
    for words in ["cafe OR zebra", "text:cafe", "NEAR(", "_", "'; --", "\0", ""] {
        assert!(found(&chats, words).is_empty(), "{words}");
    }
    chats.save_reply(reply, &ended("Something else")).unwrap();
    chats.delete(second).unwrap();
    assert_eq!((found(&chats, "harbour"), found(&chats, "else")), (vec![], vec![first]));
}

#[test]
fn a_draft_becomes_its_message_and_an_erased_chat_leaves_no_word() {
    let (folder, chats) = open();
    chats.attach(None, &notes()).unwrap();
    chats.set_system_prompt(None, Some("Be brief.")).unwrap();
    chats.save_draft(None, "typed").unwrap();
    let (chat, question) = chats.add_question(None, "").unwrap();
    assert_eq!(chats.draft(None).unwrap(), Default::default());
    assert_eq!(chats.draft(Some(chat)).unwrap().system_prompt.unwrap(), "Be brief.");
    chats.edit_question(chat, question, "zanzibar").unwrap();
    let shown = chats.get(chat).unwrap();
    assert_eq!(
        (&*shown.title, chats.attached_file(shown.messages[0].attachments[0].id).unwrap()),
        ("notes.txt", notes())
    );

    chats.save_draft(Some(chat), "unsent thought").unwrap();
    chats.delete(chat).unwrap();
    chats.purge_deleted(Duration::ZERO).unwrap();
    let file =
        String::from_utf8_lossy(&std::fs::read(folder.path().join("chats.sqlite")).unwrap()).into_owned();
    assert_eq!(["anzibar", "sealed orders", "unsent thought"].map(|words| file.contains(words)), [false; 3]);
}

#[test]
fn an_export_comes_back_whole_and_a_bad_one_adds_nothing() {
    let (_folder, chats) = open();
    chats.attach(None, &notes()).unwrap();
    let failure = Failure::new(Code::Unknown, "No.").with_fix(Fix::new("Mend", &keys::RPC, "tower:1"));
    let (chat, reply) = exchange(&chats, "One", ReplyState { failure: Some(failure), ..ended("First") });
    chats.edit_reply(chat, reply, "Second").unwrap();
    chats.show_version(chat, reply).unwrap();
    chats.pin(chat, true).unwrap();
    let mut export: Value = serde_json::from_str(&chats.export(&[chat]).unwrap()).unwrap();

    let (_folder, other) = open();
    let ids = other.import(&export.to_string()).unwrap();
    export["chats"][0]["messages"][1]["failure"]["fixes"] = json!([]);
    assert_eq!(serde_json::from_str::<Value>(&other.export(&ids).unwrap()).unwrap(), export);

    let sound = export["chats"][0].clone();
    for (place, value, cause) in [
        ("/chats/1/messages/0/parent", json!(2), "parent"),
        ("/chats/1/messages/2/id", json!(2), "twice"),
        ("/chats/1/leaf", json!(9), "last one shown"),
        ("/chats/1/title", json!(" "), "title"),
        ("/plimsoll_chats", json!(2), "newer"),
        ("/chats", json!({}), "not an export"),
    ] {
        let mut bad = json!({ "plimsoll_chats": 1, "chats": [sound, sound] });
        *bad.pointer_mut(place).unwrap() = value;
        assert!(other.import(&bad.to_string()).unwrap_err().message.contains(cause), "{place}");
    }
    assert_eq!(other.list().unwrap().len(), 1);
}
