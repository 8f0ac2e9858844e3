use super::exit::KNOWN;
use super::rules::{HARMLESS, RULES};
use super::*;
use crate::settings::ContextSize;
use crate::units::MIB;

const READING: Phase = Phase::Reading { token: Some(1536) };
const SEGFAULT: Option<Exit> = Some(Exit::Signal(11));

pub(super) fn example(sign: &str) -> String {
    sign.replace(['«', '»'], "")
}

fn log(text: &str) -> Vec<String> {
    text.lines().map(str::to_owned).collect()
}

fn loading(text: &str, exit: Option<Exit>) -> Failure {
    diagnose(Phase::Loading, &log(text), exit, &Settings::default())
}

fn labels(failure: Failure) -> Vec<String> {
    failure.fixes.into_iter().map(|fix| fix.label).collect()
}

fn with_drafter() -> Settings {
    Settings::default().with(&keys::SPEC_TYPE, "auto,draft-eagle3").with(&keys::SPEC_DRAFT_MODEL, "d.gguf")
}

#[test]
fn each_sign_finds_its_own_rule_far_above_the_last_error() {
    for (rank, rule) in RULES.iter().enumerate() {
        for line in rule.signs.iter().map(|sign| example(sign)) {
            assert_eq!(Cause::of(&line).map(|cause| cause.rank), Some(rank), "{line}");
            let lines = log(&format!("{line}\n{}failed to load model", "later line\n".repeat(40)));
            let failure = diagnose(Phase::Probing, &lines, None, &Settings::default());
            if rule.is_foreign {
                assert_eq!(failure.code, Code::Unknown, "{line}");
                continue;
            }
            assert_eq!((failure.code, &failure.evidence[0]), (rule.code, &line));
            assert_eq!(failure.evidence.last(), lines.last());
        }
    }
}

#[test]
fn harmless_lines_and_warnings_explain_nothing() {
    let warnings = RULES.iter().filter(|rule| rule.is_warning).flat_map(|rule| rule.signs);
    for line in HARMLESS.iter().chain(warnings).map(|sign| example(sign)) {
        assert_eq!(loading(&line, None).code, Code::Unknown, "{line}");
        assert!(loading(&line, SEGFAULT).message.contains("SIGSEGV"), "{line}");
    }
    let retried =
        "failed to allocate CUDA0 buffer of size 9\nallocation failed, retrying without pipeline parallelism";
    assert_eq!(loading(retried, SEGFAULT).code, Code::EngineCrashed);
}

#[test]
fn each_exit_is_named_in_the_message_and_the_evidence() {
    for known in KNOWN {
        let failure = diagnose(READING, &[], Some(known.exit), &Settings::default());
        assert_eq!((failure.code, failure.phase), (known.code, Some(READING)));
        assert!(failure.message.contains(known.name) && failure.message.contains("at token 1,536"));
        assert!(failure.evidence[0].contains(known.name));
    }
    assert_eq!(loading("", Some(Exit::Status(-1_073_741_515))).code, Code::BackendUnavailable);
    assert!(loading("", Some(Exit::Status(0xC000_0096_u32 as i32))).message.contains("0xC0000096"));
}

#[test]
fn a_line_outranks_the_signal_unless_that_is_a_kill() {
    assert_eq!(loading("CUDA error: out of memory", Some(Exit::Signal(6))).code, Code::OutOfMemory);
    assert_eq!(loading("CUDA error: out of memory", Some(Exit::KILLED)).code, Code::EngineCrashed);
    assert_eq!(loading("Jinja Exception", Some(Exit::KilledForMemory)).code, Code::OutOfMemory);
}

#[test]
fn a_message_names_what_is_at_fault() {
    let message = loading("error loading model: unknown model architecture: 'novel'", None).message;
    assert_eq!(message, format!("{ENGINE_VERSION} does not know the model's architecture: novel."));
    let shard = "failed to open GGUF file 'b 2.gguf' (No such file)\nfailed to load GGUF split from b 2.gguf";
    assert_eq!(loading(shard, None).message, "A part of the split model cannot be opened: b 2.gguf.");
}

#[test]
fn a_cause_that_no_rule_knows_is_quoted() {
    let line = "llama_model_load: error loading model: rope section order z requires M-RoPE";
    let failure =
        loading(&format!("{line}\n{}llama.cpp could not load the model", "later\n".repeat(20)), None);
    assert_eq!((failure.code, failure.evidence[0].as_str()), (Code::Unknown, line));
    assert!(failure.message.ends_with(&format!("\"{line}\".")), "{failure}");
}

#[test]
fn fixes_follow_the_phase() {
    let [drafter, restart] = ["Go on without the drafter", "Restart the engine"];
    let on_cpu = with_drafter().with(&keys::DEVICE, "none");
    let crash = |phase, exit, settings: &Settings| labels(diagnose(phase, &[], exit, settings));
    assert_eq!(crash(READING, SEGFAULT, &with_drafter()), [drafter, "Use micro-batches of 256", restart]);
    assert_eq!(crash(READING, SEGFAULT, &on_cpu), [drafter, restart]);
    assert_eq!(crash(Phase::Drafting, SEGFAULT, &on_cpu), [drafter, restart]);
    assert_eq!(crash(Phase::Drafting, SEGFAULT, &Settings::default()), ["Turn speculation off", restart]);
    assert_eq!(crash(Phase::Idle, SEGFAULT, &on_cpu), [restart]);
    assert_eq!(crash(READING, Some(Exit::KILLED), &with_drafter()), [restart]);
    assert_eq!(crash(Phase::Generating, SEGFAULT, &Settings::default()), [restart]);
    assert!(loading("CUDA error: out of memory", None).fixes.is_empty());
}

#[test]
fn a_models_own_mtp_layers_stay_out_once_left_out() {
    let settings = Settings::default().with(&keys::SPEC_TYPE, "auto,draft-mtp");
    let fixes = diagnose(Phase::Drafting, &[], SEGFAULT, &settings).fixes;
    assert_eq!((fixes.len(), fixes[0].set.get(&keys::SPEC_TYPE)), (2, "none".into()));
}

#[test]
fn rpc_servers_are_blamed_for_a_stall_and_for_their_own_loss() {
    let settings = with_drafter().with(&keys::RPC, "tower:50052");
    let failure = stalled(Phase::Generating, 25, &log("last line"), &settings);
    assert_eq!(failure.message, "The engine made no progress for 25 seconds while generating.");
    assert_eq!((&failure.fixes[0], failure.fixes.len()), (&without_servers(), 3));
    let lost = |line| diagnose(READING, &log(line), Some(Exit::Signal(6)), &settings);
    assert_eq!(lost("Remote RPC server crashed").fixes, [without_servers(), Fix::restart()]);
    assert_eq!(labels(lost("ErrorDeviceLost")), ["Use micro-batches of 256", "Restart the engine"]);
}

#[test]
fn the_failed_allocation_is_read_from_the_evidence() {
    let cases = [
        ("failed to allocate Vulkan1 buffer of size 4096", Some("Vulkan1"), Some(4096)),
        ("failed to allocate RPC0[tower:50052] buffer of size 4096", Some("RPC0"), Some(4096)),
        ("failed to allocate CUDA_Host buffer of size 4096", Some("CPU"), Some(4096)),
        ("unable to allocate CPU_REPACK buffer", Some("CPU"), None),
        (
            "ggml_aligned_malloc: insufficient memory (attempted to allocate   2.00 MB)",
            Some("CPU"),
            Some(2 * MIB),
        ),
        ("allocating 2.00 MiB on device 1: cudaMalloc failed: out of memory", Some("CUDA1"), Some(2 * MIB)),
        ("on device 0: cudaMalloc failed\nfailed to allocate ROCm0 buffer of size 9", Some("ROCm0"), Some(9)),
        ("ROCm error: out of memory\n  current device: 2, in function alloc", Some("ROCm2"), None),
        ("ggml_vulkan: Device memory allocation of size 4096 failed.", None, Some(4096)),
    ];
    for (text, device, bytes) in cases {
        let failure = loading(&format!("{text}\n{}", "CPU buffer size = 7.00 MiB\n".repeat(20)), None);
        assert_eq!(failed_allocation(&failure.evidence), Some((device.map(String::from), bytes)), "{text}");
    }
    let killed = loading("", Some(Exit::KilledForMemory));
    assert_eq!(failed_allocation(&killed.evidence), Some((Some("CPU".into()), None)));
    assert_eq!(failed_allocation(&log("failed to allocate compute buffers")), None);
}

#[test]
fn a_larger_context_is_offered_only_within_the_trained_one() {
    let fix = &context_full(900, 512, 8192).fixes[0];
    assert_eq!(fix.set.get(&keys::CTX_SIZE), ContextSize::Tokens(2048));
    assert!(context_full(9000, 8192, 8192).fixes.is_empty());
}
