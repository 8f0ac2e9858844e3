//! What a panic prints. The hook is the whole process's, so the panic is in a second copy of this test.

use std::env;
use std::process::Command;

#[test]
fn a_panic_names_its_place_and_not_the_text_at_hand() {
    if let Ok(chat) = env::var("PANIC_WITH") {
        plimsoll_app::bug_report::keep_chats_out_of_panics();
        panic!("cannot cut {chat}");
    }
    let mut copy = Command::new(env::current_exe().unwrap());
    let output = copy.arg("--nocapture").env("PANIC_WITH", "the heron").output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(printed.contains("panics.rs:") && !printed.contains("heron"), "{printed}");
}
