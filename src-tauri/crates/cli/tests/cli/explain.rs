//! `explain` and `report`.

use serde_json::{Value, json};

use crate::{Cli, text};

const LOG: &str = "srv    load_model: loading model 'C:\\Users\\Zoë\\tiny.gguf'
main: model loaded
slot update_slots: id  0 | task 0 | prompt processing progress, n_tokens = 512, progress = 0.5
ROCm error: out of memory
";

fn explain(cli: &Cli, name: &str, content: impl AsRef<[u8]>) -> Value {
    cli.json(&["explain", cli.file(name, content).to_str().unwrap()])
}

#[test]
fn a_log_is_explained_in_any_encoding_and_under_any_name() {
    let marked = format!("\u{FEFF}{}", LOG.replace('\n', "\r\n"));
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let contents = [
        LOG.trim_end().into(),
        LOG.replace('\n', "\r").into_bytes(),
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(LOG, u16::to_le_bytes),
        utf16(LOG, u16::to_be_bytes),
        LOG.chars().map(|latin| latin as u8).collect(),
        [&b"\x83\x65\xFF\n"[..], LOG.as_bytes(), &[0; 4096]].concat(),
    ];
    let cli = Cli::new();
    for content in contents {
        let failure = explain(&cli, "журнал (copy 2)/server.LOG", content);
        assert_eq!(failure["code"], "out-of-memory", "{failure}");
        assert_eq!(failure["evidence"][0], "ROCm error: out of memory");
        assert_eq!(failure["phase"], json!({ "name": "reading", "token": 512 }));
        assert_eq!(failure["fixes"][0]["set"]["ctx-size"], "auto");
    }
}

#[test]
fn standard_input_is_explained_in_words() {
    let output = Cli::new().run(&["explain", "-"], LOG);
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && printed.starts_with("out-of-memory: "), "{printed}");
    assert!(printed.contains("at token 512") && printed.contains("--set ctx-size=auto"), "{printed}");
}

#[test]
fn a_report_on_a_log_holds_its_known_lines_alone() {
    let output = Cli::new().run(&["explain", "--report", "-"], &format!("The heron wades\n{LOG}"));
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("| ROCm error: out of memory") && report.contains("at token 512"), "{report}");
    assert!(["heron", "Zoë", "Hardware"].iter().all(|part| !report.contains(part)), "{report}");
}

#[test]
fn an_empty_missing_or_oversized_log_is_refused() {
    let cli = Cli::new();
    std::fs::File::create(cli.file("large.log", "")).unwrap().set_len((64 << 20) + 1).unwrap();
    let refusals = [
        (explain(&cli, "empty.log", " \r\n"), "empty"),
        (cli.json(&["explain", "missing.log"]), "missing.log"),
        (cli.json(&["explain", "large.log"]), "64 MiB"),
    ];
    for (refusal, cause) in refusals {
        let error = &refusal["error"];
        assert!(error["code"] == "invalid-request" && text(&error["message"]).contains(cause), "{error}");
    }
}

#[test]
fn a_report_holds_the_failure_and_nothing_private() {
    let model = "/home/someone/no-such-model.gguf";
    let answer = Cli::new().json(&["report", "--model", model, "--set", "system-prompt=Keep this quiet"]);
    let report = text(&answer["report"]);
    assert!(["llama.cpp b", "CPU: ", "model-missing"].iter().all(|part| report.contains(part)), "{report}");
    assert!(!report.contains("someone") && !report.contains("Keep this quiet"), "{report}");
}
