use serde_json::json;

use super::endings::{ENDINGS, Says, ending};
use super::marks::{DRAFTER_SIGNS, MARKS, mark, shows_drafter};
use super::*;
use crate::diagnosis::Exit;
use crate::diagnosis::rules::{HARMLESS, RULES};
use crate::diagnosis::signs::Squeezed;
use crate::diagnosis::tests::example;
use crate::keys;

const START: &str = "srv    load_model: loading model 'D:\\new\\tiny.gguf'
llama_model_loader: loaded meta data with 30 key-value pairs and 290 tensors from tiny.gguf (version GGUF V3)
llama_model_loader: - kv   3: general.description str = Explains CUDA error: out of memory
load_tensors: loading model tensors, this can take a while... (mmap = true, direct_io = false)
llama_context: n_ctx_seq (4096) < n_ctx_train (32768) -- the full capacity of the model will not be utilized
";
const DRAFTER: &str = "srv    load_model: loading draft model 'head.gguf'\n";
const READY: &str = "main: model loaded\nsrv  update_slots: all slots are idle\n";
const READING: &str = "slot launch_slot_: id  0 | task 7 | processing task, is_child = 0
slot update_slots: id  0 | task 7 | prompt processing progress, n_tokens = 1536, batch.n_tokens = 512, progress = 0.5
";
const SERVED: &str = "      total time =  900.00 ms /  40 tokens
slot      release: id  0 | task 7 | stop processing: n_tokens = 3100, truncated = 0
";
const LOAD_FAILED: &str = "srv    load_model: failed to load model, 'tiny.gguf'
srv    operator(): operator(): cleaning up before exit...
main: exiting due to model loading error
";
const NO_MEMORY: &str = "alloc_tensor_range: failed to allocate CUDA0 buffer of size 943718400\n";
const AT_1536: Option<Phase> = Some(Phase::Reading { token: Some(1536) });

fn explained(parts: &[&str]) -> Failure {
    explain(&parts.concat()).unwrap()
}

fn broken_at(width: usize, line: &str) -> String {
    let characters: Vec<_> = line.chars().collect();
    characters.chunks(width).map(String::from_iter).collect::<Vec<_>>().join("\r\n")
}

fn broken_between_words(width: usize, line: &str) -> String {
    let mut rows = vec![String::new()];
    for word in line.split_inclusive(' ') {
        if rows.last().unwrap().len() + word.len() > width {
            rows.push(String::new());
        }
        *rows.last_mut().unwrap() += word;
    }
    rows.join("\r\n")
}

/// The log as each program, console and web page would hand it on.
fn forms(log: &str) -> Vec<String> {
    let each = |change: &dyn Fn(&str) -> String| log.lines().map(change).collect::<Vec<_>>().join("\n");
    let coloured = |line: &str| format!("\u{1B}[34m0.01.250.300\u{1B}[0m \u{1B}[32mI {line}\u{1B}[0m");
    vec![
        log.into(),
        log.replace('\n', " \r\n\r\n"),
        log.replace('\n', "\r"),
        format!("\u{FEFF}{log}\0\0\0"),
        format!("It fails:\n<details>\n\n```shell\n{log}\n```\n</details>"),
        each(&|line| format!("> > {line}")),
        each(&coloured),
        each(&|line| coloured(line).replace('\u{1B}', "←")),
        each(&|line| format!("Jun 04 01:48:05 tower ollama[4242]: {line}")),
        each(&|line| format!("llama-1  | [40357] {line}")),
        each(&|line| format!("2026-07-10 08:59:27 [DEBUG]\n {line}")),
        each(&|line| format!("2026-06-05 15:51:49.973 [Info] (Process) {line}")),
        each(&|line| {
            format!("[2026-07-06][19:20:52][tauri_plugin_llamacpp::commands][INFO] [llamacpp] {line}")
        }),
        each(&|line| format!("time=2026-06-04T01:48:06Z level=INFO source=server.go:12 msg={line:?}")),
        each(&|line| json!({ "log": coloured(line) + "\n", "stream": "stderr", "time": "2026" }).to_string()),
        each(&|line| json!({ "log": json!({ "level": "info", "msg": line }).to_string() }).to_string()),
        each(&|line| json!({ "MESSAGE": coloured(line).as_bytes(), "_CMDLINE": "a b" }).to_string()),
        format!("{:#}", json!({ "lines": log.lines().collect::<Vec<_>>() })),
        format!("Error: {}", json!({ "error": { "code": "PROCESS_ERROR", "details": log } })),
        format!("LlamacppError {{ details: Some({log:?}) }}"),
        format!("{{\"details\":{}", json!(log)).trim_end_matches('"').into(),
        each(&|line| broken_at(80, line)),
        each(&|line| broken_at(61, line)),
        each(&|line| broken_between_words(79, line)),
    ]
}

#[test]
fn each_sign_is_found_in_each_form() {
    let mut missed = Vec::new();
    for rule in RULES.iter() {
        for line in rule.signs.iter().map(|sign| example(sign)) {
            let forms = forms(&[START, &line, "\n", LOAD_FAILED].concat());
            let wrong = (0..forms.len()).filter(|form| explain(&forms[*form]).unwrap().code != rule.code);
            missed.extend(wrong.map(|form| format!("form {form}: {line}")));
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_healthy_log_shows_no_failure_in_any_form() {
    let harmless: String = HARMLESS.iter().map(|sign| example(sign) + "\n").collect();
    let ends = [SERVED, "^Csrv operator(): cleaning up before exit...\n", "llama-1 exited with code 0\n"];
    for form in ends.iter().flat_map(|end| forms(&[START, &harmless, READY, READING, end].concat())) {
        let failure = explain(&form).unwrap();
        assert!(
            failure.code == Code::Unknown && failure.message.starts_with("No failure"),
            "{failure:?}\n{form}"
        );
    }
}

#[test]
fn a_log_that_stops_mid_work_is_a_probable_crash_in_any_form() {
    for form in forms(&[START, DRAFTER, READY, READING, SERVED, READING].concat()) {
        let failure = explain(&form).unwrap();
        assert_eq!((failure.code, failure.phase), (Code::EngineCrashed, AT_1536), "{form}");
        assert!(failure.message.contains("probably"));
        assert_eq!(failure.fixes[0].set.get(&keys::SPEC_TYPE), "none");
        assert!(failure.evidence.iter().all(|line| !line.contains(['\u{1B}', '←', '\r'])), "{failure:?}");
    }
    assert_eq!(explained(&[START]).phase, Some(Phase::Loading));
}

#[test]
fn each_mark_and_ending_is_read() {
    for (sign, expected) in MARKS {
        assert_eq!(mark(&Squeezed::new(&example(sign))).map(|(mark, _)| mark), Some(*expected), "{sign}");
    }
    assert!(DRAFTER_SIGNS.iter().all(|sign| shows_drafter(&Squeezed::new(&example(sign)))));
    for (sign, says) in ENDINGS {
        let expected = if let Says::Exit(exit) = says { *exit } else { Exit::Signal(11) };
        assert_eq!(ending(&Squeezed::new(&example(sign))), Some(expected), "{sign}");
    }
}

#[test]
fn statuses_are_read_however_they_are_written() {
    let cases = [
        ("exit status 0xc0000005", Code::EngineCrashed, "0xC0000005"),
        ("Process ended (3221225477)", Code::EngineCrashed, "0xC0000005"),
        ("exit code: 18446744072635809797", Code::EngineCrashed, "0xC0000005"),
        ("(Exit code: 18446744072635812000)", Code::EngineCrashed, "does not say why"),
        ("OSError: [WinError -1073741795] Windows Error", Code::CpuUnsupported, "0xC000001D"),
        ("{\"exitCode\": -1073741515}", Code::BackendUnavailable, "0xC0000135"),
        ("SIGILL: illegal instruction\nexit status 2", Code::CpuUnsupported, "SIGILL"),
        ("CUDA error: an illegal instruction was encountered", Code::EngineCrashed, "graphics card"),
        ("run.sh: line 3:  4242 Killed      ./llama-server", Code::EngineCrashed, "SIGKILL"),
        ("Killed", Code::EngineCrashed, "SIGKILL"),
        ("signal: killed\nkernel: Out of memory: Killed process 4242", Code::OutOfMemory, "RAM ran out"),
        ("main.run(0xc000013500, 0xc000001d00)\nexit status 2", Code::Unknown, "does not recognize"),
    ];
    for (end, code, words) in cases {
        let failure = explained(&[START, READY, READING, end]);
        assert_eq!((failure.code, failure.phase), (code, AT_1536), "{end}");
        assert!(failure.message.contains(words), "{failure:?}");
    }
}

#[test]
fn memory_that_runs_out_on_the_first_message_has_unplanned_fixes() {
    let end = "ROCm error: out of memory\n  current device: 0, in function alloc\nAborted (core dumped)";
    let failure = explained(&[START, DRAFTER, READY, READING, end]);
    assert_eq!((failure.code, failure.phase), (Code::OutOfMemory, AT_1536));
    assert_eq!(failure.evidence[..3], end.lines().collect::<Vec<_>>());
    assert_eq!(failure.fixes[0].set.effective(&keys::CTX_SIZE.spec), "auto".into());
    assert!(failure.fixes.iter().all(|fix| fix.cost.as_ref().unwrap().contains("based on the log alone")));
}

#[test]
fn a_warning_line_explains_a_failed_start_and_its_retry() {
    let warning =
        "W llama_init_from_model: context type MTP requested but model doesn't contain MTP layers\n";
    let gave_up = "process has terminated with exit code: 1\n[Error] (Router) llama-server failed to start\n";
    for retry in [&[START, warning, gave_up][..], &[START, gave_up], &[START]] {
        let failure = explained(&[&[START, warning, LOAD_FAILED, gave_up], retry].concat());
        assert_eq!((failure.code, failure.phase), (Code::MtpMissing, Some(Phase::Loading)));
    }
}

#[test]
fn the_latest_failure_wins() {
    let old = "error loading model: unknown model architecture: 'novel'\n";
    let code = |later: &[&str]| explained(&[&[START, old, LOAD_FAILED], later].concat()).code;
    assert_eq!(code(&[START, NO_MEMORY, LOAD_FAILED]), Code::OutOfMemory);
    assert_eq!(code(&[START, READY, READING]), Code::EngineCrashed);
    assert_eq!(code(&[START, READY, READING, "llama_decode: failed to decode, ret = -3"]), Code::Unknown);
    let refused = "srv send_error: request exceeds the available context size\n";
    assert_eq!(code(&[START, READY, READING, refused, "all slots are idle\n"]), Code::ContextFull);
    assert_eq!(code(&[START, READY, READING, refused, READING]), Code::EngineCrashed);
    assert_eq!(code(&[START, READY, refused, "all slots are idle\nSegmentation fault"]), Code::EngineCrashed);
    let overcome = explained(&[START, old, START, READY, READING, SERVED]);
    assert!(overcome.code == Code::ModelUnsupported && overcome.message.ends_with("went well."));
}

#[test]
fn what_the_engine_got_past_is_no_cause() {
    assert_eq!(explained(&[START, NO_MEMORY, READY]).code, Code::Unknown);
    assert_eq!(
        explained(&[START, NO_MEMORY, READY, READING, "Segmentation fault"]).code,
        Code::EngineCrashed
    );
    let no_gpu = "warning: no usable GPU found, --gpu-layers option will be ignored\n";
    assert_eq!(explained(&[no_gpu, START, READY]).code, Code::BackendUnavailable);
    assert_eq!(explained(&[no_gpu, START, READY, READING]).code, Code::EngineCrashed);
}

#[test]
fn a_chat_about_errors_is_not_one() {
    let chats = [
        "srv log_server_r: request: {\"messages\":[{\"role\":\"user\",\"content\":\"a\\nCUDA error: out of memory\"}]}\n",
        "Input: {\"n\": 1, \"story\": \"What is a Segmentation fault?\"}\nOutput: It is a SIGSEGV.\n",
        "      \"content\": \"Why does it say:\\nfailed to allocate?\"\n",
        "{{- raise_exception('out of memory') }}\n",
    ];
    let failure = explained(&[START, READY, &chats.concat(), SERVED]);
    assert!(failure.message.starts_with("No failure"), "{failure:?}");
}

#[test]
fn a_reply_of_several_lines_is_no_cause_but_what_follows_it_is() {
    let reply = "It is one of these:\nout of memory\nIt may be a Segmentation fault.\n";
    let starts =
        ["Output: ", "Output: \n", "[m] Accumulated 12 tokens: ", "Parsing input with format Generic: "];
    for start in starts.map(String::from).into_iter().chain([format!("Output: {}", "long ".repeat(99))]) {
        let code = |end| explained(&[START, READY, &start, reply, end]).code;
        assert_eq!(code(""), Code::Unknown, "{start}");
        assert_eq!(code("CUDA error: out of memory\nInput: {}\n"), Code::Unknown, "{start}");
        assert_eq!(code("Illegal instruction (core dumped)"), Code::CpuUnsupported, "{start}");
        assert_eq!(code("ggml_vulkan: device lost on Vulkan0"), Code::DeviceLost, "{start}");
    }
    let quoting = "level=WARN msg=\"qwen3 tool call parsing failed\" content=\"out of memory\"";
    assert_eq!(explained(&[quoting]).code, Code::InvalidReply);
}

#[test]
fn projectors_ports_grammars_templates_and_batches_are_told_apart() {
    let projector =
        "clip_init: failed to load model 'p.gguf': operator(): unable to find tensor v.blk.2.ffn_up.weight
mtmd_init_from_file: error: Failed to load CLIP model from p.gguf
srv    load_model: failed to load multimodal model, 'p.gguf'";
    let grammar = json!({ "error": { "message": "Failed to initialize samplers: failed to parse grammar" } });
    let repetitions = "WARNING: JSON schema conversion was incomplete: Unsupported pattern syntax
parse: error parsing grammar: number of repetitions exceeds sane defaults";
    let filter = "\n------------\nWhile executing FilterExpression at line 9, column 30 in source:
...{%- for key, value in call|items %}\n   ^\nError: Unknown (built-in) filter 'items' for type String";
    let filter = json!({ "error": { "code": 500, "message": filter } });
    let load = |reason| format!("{START}E llama_model_load: error loading model: {reason}\n{LOAD_FAILED}");
    let cases = [
        (format!("{START}{projector}"), Code::ModelUnsupported, Some("mmproj")),
        ("mmproj embedding mismatch (2560 and 4096)!".into(), Code::InvalidSetting, Some("mmproj")),
        ("srv start: couldn't bind HTTP server socket, port: 9000".into(), Code::InvalidSetting, None),
        (load("vk::PhysicalDevice::createDevice: ErrorExtensionNotPresent"), Code::BackendUnavailable, None),
        (load("error loading model vocabulary: cannot find tokenizer vocab"), Code::ModelUnsupported, None),
        (load("check_tensor_dims: tensor 'output.weight' not found"), Code::ModelUnsupported, None),
        (format!("[ERROR][m] The request returned 400: {grammar}"), Code::InvalidRequest, None),
        (format!("{READING}{READING}{repetitions}"), Code::InvalidRequest, None),
        (format!("srv operator(): got exception: {filter}"), Code::TemplateError, None),
        ("srv send_error: input is too large to process".into(), Code::ContextFull, Some("ubatch-size")),
    ];
    for (log, code, setting) in cases {
        let failure = explained(&[&log]);
        let set = failure.fixes.first().and_then(|fix| fix.set.iter().map(|(spec, _)| spec.key).max());
        assert_eq!((failure.code, set), (code, setting), "{log}");
    }
}

#[test]
fn the_line_that_matters_is_quoted_for_a_cause_that_no_rule_knows() {
    let noise = "ggml_backend_load_best: failed to load libggml-novel.so\n";
    let filler = "print_info: n_layer = 32\n".repeat(30);
    let cases = [
        (START, "llama_model_load: error loading model: the moon is full", LOAD_FAILED, Code::Unknown),
        (START, "novel_init: could not align the moon", LOAD_FAILED, Code::Unknown),
        (START, "clip_init: failed to load model 'p.gguf': the moon is full", LOAD_FAILED, Code::Unknown),
        (READING, "0.21.011.451 E novel_step: the moon is full", "", Code::Unknown),
        (READING, "novel_step: error: the moon is full", "Aborted (core dumped)", Code::EngineCrashed),
        (
            "terminate called after throwing an instance of 'x'\n",
            "what():  the moon is full",
            "",
            Code::EngineCrashed,
        ),
        (
            "Traceback (most recent call last):\n  raise KeyError(moon)\n",
            "KeyError: the moon",
            "",
            Code::Unknown,
        ),
        ("srv operator(): got exception:\n", "the moon is full", SERVED, Code::Unknown),
        ("2026-07-10 08:59:27 [ERROR]\n", "The moon is full.", "", Code::Unknown),
        (READY, "level=ERROR source=routes.go:1 msg=moon error=full", "", Code::Unknown),
        (READY, "[ERROR][m] The moon is full", SERVED, Code::Unknown),
        ("", "The moon cannot be aligned", "", Code::Unknown),
    ];
    for (before, line, after, code) in cases {
        let failure = explained(&[noise, before, line, "\n", &filler, after]);
        assert_eq!(failure.code, code, "{failure}");
        assert!(failure.message.ends_with(&format!("\"{line}\".")), "{line}: {failure}");
        assert!(failure.evidence[..2].contains(&line.to_owned()), "{failure:?}");
    }
    assert!(!explained(&[noise, START, READY, READING, SERVED]).message.contains('"'));
}

#[test]
fn progress_lines_give_the_phase() {
    let reading =
        "Processing Prompt [BLAS] (512 / 4000 tokens)\rProcessing Prompt [BLAS] (1536 / 4000 tokens)";
    let failure = explained(&["Load Text Model OK: True\n", reading, "CUDA error: out of memory"]);
    assert_eq!((failure.code, failure.phase), (Code::OutOfMemory, AT_1536));
    assert_eq!(explained(&[reading, "\nGenerating (3 / 200 tokens)"]).phase, Some(Phase::Generating));
}

#[test]
fn a_windows_path_keeps_its_backslashes() {
    for form in forms("failed to open GGUF file 'C:\\new\\tiny.gguf'") {
        assert!(explain(&form).unwrap().message.ends_with(": C:\\new\\tiny.gguf."), "{form}");
    }
}

#[test]
fn nothing_and_too_much_are_refused() {
    assert_eq!(explain("\u{FEFF} \r\n\0").unwrap_err().code, Code::InvalidRequest);
    assert!(explain(&"x".repeat(MAX_LOG_BYTES as usize + 1)).unwrap_err().message.contains("64 MiB"));
}

#[test]
fn any_text_gets_an_answer_of_bounded_size() {
    let pieces: Vec<_> = "{\"|\"|}|[|\\|\\u|\\x|\\n|\n|\u{1B}[|0m|é|😀| |> |```|'|:|-|0x|exit code|1|out of|memory|invalid argument:"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(5);
    let noise =
        (0..2000).map(|_| (0..random.usize(1..60)).map(|_| pieces[random.usize(..pieces.len())]).collect());
    for text in noise.chain(pieces.iter().map(|piece| piece.repeat(20_000))) {
        let failure = explain(&format!("x{text}")).unwrap();
        assert!(failure.message.len() < 1000 && failure.evidence.concat().len() < 120_000);
    }
    assert_eq!(explained(&[&"word ".repeat(50_000), NO_MEMORY]).code, Code::OutOfMemory);
}
