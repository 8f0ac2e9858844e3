use super::*;
use crate::check::StepName;
use crate::diagnosis::{Exit, diagnose, explain, sign_in, wordings};
use crate::keys;
use crate::memory::Allocation;
use crate::plan::DevicePlan;
use crate::units::GIB;

fn plan(settings: Settings, note: &str) -> Plan {
    let device = DevicePlan {
        allocation: Allocation { name: "CUDA0".into(), weights_bytes: GIB, ..Allocation::default() },
        description: String::new(),
        free_bytes: None,
        budget_bytes: None,
        overhead_bytes: 0,
        saved_bytes: 0,
        scratch_bytes: 0,
        other_models_bytes: 0,
        overhead_is_measured: false,
        total_bytes: GIB,
    };
    let notes = vec![note.into()];
    Plan {
        speed: None,
        fits: true,
        settings,
        devices: vec![device],
        notes,
        warnings: vec![],
        shortfall: None,
        fixes: vec![],
    }
}

#[test]
fn it_holds_what_a_maintainer_asks_for() {
    let settings = Settings::default().with(&keys::MODEL, "/home/ann/models/m.gguf");
    let failure = Failure::new(Code::OutOfMemory, "No room.")
        .with_evidence(["failed to allocate CUDA0 buffer of size 4096".into()]);
    let mut check = CheckReport::new(false);
    check.record(StepName::Weights, Err(failure.clone()));
    let text = Report {
        version: "1.2.3",
        hardware: vec!["A processor".into()],
        devices: &[Device { name: "CUDA0".into(), total_bytes: Some(8 * GIB), ..Device::default() }],
        plan: Some(&plan(settings.clone().with(&keys::CTX_SIZE, 4096), "A note.")),
        settings,
        check: Some(&check),
        failure: Some(&failure.during(Phase::Loading)),
        ..Report::default()
    }
    .text();
    let expected = [
        "Plimsoll 1.2.3\n  llama.cpp b",
        "A processor",
        "unknown free of 8.0 GiB",
        "model = /home/<user>/models/m.gguf",
        "CUDA0: 1.0 GiB of a budget of unknown (weights 1.0 GiB",
        "ctx-size = 4096\n  A note.",
        "The model's file is complete: Failed. No room.",
        "out-of-memory, while loading the model\n  No room.\n  | failed to allocate CUDA0 buffer of size 4096",
    ];
    expected.iter().for_each(|part| assert!(text.contains(part), "{part} is not in {text}"));
}

#[test]
fn nothing_private_gets_through() {
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..500 {
        let [first, last, chat, key] =
            [(); 4].map(|()| (0..20).map(|_| random.alphanumeric()).collect::<String>());
        let joiner = random.choice([" ", ".", "'", ", ", "é", "Ж", "\\u0416"]).unwrap();
        let name = format!("{first}{joiner}{last}");
        let folders =
            ["/home", "/var/home", "/media", "/run/media", "/mnt/c/Users", "C:/Users", "c:/USERS", "/srv"];
        let folder = random.choice(folders).unwrap();
        // Only its being the home folder tells that a folder elsewhere is a user's.
        let name = if folder == "/srv" { name.replace('\\', "") } else { name };
        let slash = random.choice(["/", "\\", "\\\\", "\\\\\\\\", "\\/"]).unwrap();
        let end = random.choice(["", "/m.gguf"]).unwrap();
        let path = format!("{folder}/{name}{end}").replace('/', slash);
        let keyed = [
            "--api-key K",
            "API_KEY=K",
            "Bearer K",
            "\"apiKey\": \"K\"",
            "hf_K",
            "sk-K",
            "?token=K",
            "https://a:K@b/",
        ];
        let keyed = random.choice(keyed).unwrap();
        let keyed = keyed.rsplit_once('K').map(|(before, after)| format!("{before}{key}{after}")).unwrap();
        let settings = Settings::default()
            .with(&keys::MODEL, path.as_str())
            .with(&keys::MMPROJ, format!("run {keyed} now").as_str())
            .with(&keys::SYSTEM_PROMPT, format!("Be brief.\n{chat}").as_str())
            .with(&keys::STOP, Value::List(vec![chat.clone()]))
            .with(&keys::CHAT_TEMPLATE_KWARGS, format!("{{\"name\": \"{chat}\"}}").as_str());
        // A template can quote a message, which no setting holds.
        let (code, quote) =
            random.choice([(Code::TemplateError, &chat[1..]), (Code::Unknown, &chat)]).unwrap();
        let lines = [format!("failed to open '{path}'"), format!("run {keyed} now"), format!("near {quote}")];
        let failure = Failure::new(code, lines.join("\n")).with_evidence(lines);
        let mut check = CheckReport::new(false);
        check.record(StepName::Decode, Err(failure.clone()));
        let text = Report {
            plan: Some(&plan(settings.clone(), &format!("It drafts with {path}"))),
            settings,
            check: Some(&check),
            failure: Some(&failure),
            home_folder: (folder == "/srv").then(|| format!("/srv/{name}/")),
            ..Report::default()
        }
        .text();
        for private in [&first, &last, &chat[1..], &key] {
            assert!(!text.contains(private), "{private} is in {text}");
        }
        assert!(end.is_empty() || text.contains("m.gguf"), "{text}");
    }
}

fn example(sign: &str) -> String {
    sign.replace(['«', '»'], "")
}

#[test]
fn no_unknown_word_passes_in_any_place_of_a_known_line() {
    let mut random = fastrand::Rng::with_seed(12);
    let listed = words::listed(include_str!("phrases.txt"));
    let private =
        ["heron", "Heron7", "n_heron", "heron.weight", "heron.cpp", "цапля", "🦩", "555-0142", "b7c2d9f0a1"];
    for line in wordings().chain(listed).map(example) {
        let (word, parts) =
            (random.choice(private).unwrap(), line.split([' ', '\'', '(']).collect::<Vec<_>>());
        for part in parts.iter().filter(|part| !part.is_empty()) {
            for changed in [word.to_owned(), format!("{part}{word}"), format!("{word} {part} '{word}'")] {
                let kept = public_line(&line.replacen(part, &changed, 1));
                assert!(!kept.contains(word), "{word} is in {kept}");
            }
        }
    }
}

#[test]
fn a_known_line_keeps_its_meaning_its_figures_and_its_names() {
    for line in wordings().map(example).filter(|line| sign_in(line).is_some()) {
        assert_eq!(sign_in(&public_line(&line)), sign_in(&line), "{line}");
    }
    let whole = [
        "alloc_tensor_range: failed to allocate RPC1 buffer of size 17179869184",
        "llama_model_load: error loading model: missing tensor 'blk.12.ffn_up.weight'",
        "llama_model_load: error loading model: unknown model architecture: 'qwen4moe'",
        "ggml-backend.cpp:1367: GGML_ASSERT(n_inputs < GGML_SCHED_MAX_SPLIT_INPUTS) failed",
        "llama_context: n_ubatch = 512",
        "sched_reserve: Vulkan1 compute buffer size = 304.50 MiB",
        "The engine's process ended with SIGSEGV",
        "The prompt takes 9,000 tokens, and the context holds 8,192, reply included.",
        UNKNOWN_TEXT,
    ];
    assert_eq!(whole.map(public_line), whole);
    let crash =
        diagnose(Phase::Reading { token: Some(1536) }, &[], Some(Exit::Signal(11)), &Settings::default());
    assert_eq!(public_message(&crash), crash.message);
    let raised =
        Failure::new(Code::TemplateError, "The chat template failed: Error: Jinja Exception: My pin is 4711");
    assert_eq!(public_message(&raised), "The chat template failed: Error: Jinja Exception: …");
}

#[test]
fn a_chat_in_plain_words_leaves_nothing() {
    let chat = [
        "The model of my car is the same size as that of the user next door.",
        "Call me on 0171 555 0142, or at 10:30 in room 4.",
        "let output = model_size + n_tokens;",
        "Dear Ann, the test came back and it is not good",
    ];
    assert_eq!(chat.map(public_line), [UNKNOWN_TEXT; 4]);
}

#[test]
fn a_report_on_a_foreign_log_has_neither_its_chat_nor_our_settings() {
    let chats = [
        "2026-07-10 08:59:27 [INFO] [m] Accumulated 9 tokens: The heron\nwades by the heron pond",
        "Output: The heron\nError: the heron wades\nunknown model architecture: 'heron'",
        "Parsing input with format Generic: The heron\n[1] heron",
        "a program of next year says: the heron wades\nerror: invalid argument: heron",
    ];
    let settings = Settings::default().with(&keys::MODEL, "ours.gguf");
    for (chat, end) in
        chats.iter().flat_map(|chat| ["", "\nCUDA error: out of memory"].map(|end| (chat, end)))
    {
        let failure = explain(&format!("main: model loaded\n{chat}{end}")).unwrap();
        let text = Report {
            hardware: vec!["ours".into()],
            plan: Some(&plan(settings.clone(), "ours")),
            settings: settings.clone(),
            failure: Some(&failure),
            ..Report::default()
        }
        .text();
        assert!(["heron", "wades", "ours", ENGINE_VERSION].iter().all(|part| !text.contains(part)), "{text}");
        assert!(text.contains("| main: model loaded") && text.contains(end.trim()), "{text}");
    }
}
