//! The lines that tell what the engine was doing, written as the rules' signs are.

use std::sync::LazyLock;

use crate::diagnosis::signs::{Signs, Squeezed};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    /// Something failed, and the line does not say why.
    LoadFailed,
    Failed,
    /// A new attempt to load a model.
    Start,
    Loading,
    Ready,
    Reading,
    /// The number of tokens read follows.
    ReadingAt,
    Drafting,
    Generating,
    /// A request ended well.
    Served,
    /// A request ended, well or not.
    Idle,
    Shutdown,
}

#[rustfmt::skip]
pub const MARKS: &[(&str, Mark)] = &[
    ("llama_model_load: «error loading model»: something new", Mark::LoadFailed),
    ("srv load_model: «failed to load model», 'm.gguf'", Mark::LoadFailed),
    ("srv load_model: «failed to load draft model», 'd.gguf'", Mark::LoadFailed),
    ("srv load_model: «failed to load multimodal model», 'p.gguf'", Mark::LoadFailed),
    ("«Error when loading model»", Mark::LoadFailed),
    ("🥲 «Failed to load the model»", Mark::LoadFailed),
    ("Error: «unable to load model»: sha256-00", Mark::LoadFailed),
    ("Could not load text model: «Load Text Model OK: False»", Mark::LoadFailed),
    ("«Load Model OK: False»", Mark::LoadFailed),
    ("main: «exiting due to» model loading error", Mark::LoadFailed),
    ("common_init_result: «failed to create context» with model 'm.gguf'", Mark::LoadFailed),
    ("srv load_model: «failed to create MTP context»", Mark::LoadFailed),
    ("[Error] (Router) «llama-server failed to start»", Mark::LoadFailed),
    ("Error: llama runner «process has terminated»", Mark::Failed),
    ("Error: model runner has «unexpectedly stopped»", Mark::Failed),
    ("llama_decode: «failed to decode, ret» = -3", Mark::Failed),
    ("srv «send_error:» task id = 0, error: Compute error.", Mark::Failed),
    ("srv operator(): «got exception:»", Mark::Failed),
    ("Error: «an error was encountered while running the model»", Mark::Failed),
    ("Error: llama runner «process no longer running»", Mark::Failed),
    ("Error: «received prediction-error»", Mark::Failed),
    ("«Traceback (most recent call last)»:", Mark::Failed),
    ("[GIN] 2026/05/01 - 10:00:00 «| 500 |» 2.5s | 127.0.0.1 | «POST» \"/api/chat\"", Mark::Failed),
    ("srv operator(): «cleaning up before exit»...", Mark::Shutdown),
    ("«Received second interrupt», terminating immediately.", Mark::Shutdown),
    ("[Info] (Server) «Shutting down»", Mark::Shutdown),
    ("[Info] (LlamaCpp) «Unloading model»...", Mark::Shutdown),
    ("level=DEBUG msg=\"«stopping llama» server\"", Mark::Shutdown),
    ("systemd[1]: «Stopping» ollama«.service» - Ollama Service...", Mark::Shutdown),
    ("msg=\"client connection closed before server finished loading, «aborting load»\"", Mark::Shutdown),
    ("«KeyboardInterrupt»", Mark::Shutdown),
    ("srv «load_model: loading model» 'm.gguf'", Mark::Start),
    ("«main: loading model»", Mark::Start),
    ("[Info] (LlamaCpp) «Loading model:» m", Mark::Start),
    ("«Loading Text Model:» m.gguf", Mark::Start),
    ("level=INFO msg=\"«starting llama» server\"", Mark::Start),
    ("level=INFO msg=\"«starting runner»\" cmd=\"ollama runner «--model» m\"", Mark::Start),
    ("[DEBUG] «LlamaV4::load» called with model path: m.gguf", Mark::Start),
    ("load_tensors: «loading model tensors», this can take a while... (mmap = true)", Mark::Start),
    ("main: «model loaded»", Mark::Ready),
    ("main: «server is listening on» http://127.0.0.1:8080", Mark::Ready),
    ("srv llama_server: «listening on http»://127.0.0.1:8080", Mark::Ready),
    ("level=INFO msg=\"llama «runner started in» 2.51 seconds\"", Mark::Ready),
    ("level=INFO msg=\"«llama-server started in» 2.51 seconds\"", Mark::Ready),
    ("[Info] (Router) «llama-server is ready»", Mark::Ready),
    ("Load Text «Model OK: True»", Mark::Ready),
    ("main: «interactive mode on».", Mark::Ready),
    ("«llama_model_loader:» loaded meta data with 30 key-value pairs", Mark::Loading),
    ("«load_tensors:» offloaded 33/33 layers to GPU", Mark::Loading),
    ("«llama_context:» constructing llama_context", Mark::Loading),
    ("common_init_result: «fitting params to device memory»", Mark::Loading),
    ("common_init_from_params: «warming up the model» with an empty run", Mark::Loading),
    ("slot print_timing: id 0 | task 0 | «total time =» 900.00 ms / 40 tokens", Mark::Served),
    ("«[GIN]» 2026/05/01 - 10:00:00 «| 200 |» 2.5s | 127.0.0.1 | POST \"/api«/chat»\"", Mark::Served),
    ("«[GIN]» 2026/05/01 - 10:00:00 «| 200 |» 2.5s | 127.0.0.1 | POST \"/api«/generate»\"", Mark::Served),
    ("[10:00:00] «CtxLimit:»600/8192, Amt:40/200, Init:0.01s", Mark::Served),
    ("[INFO] [m] «Finished streaming response»", Mark::Served),
    ("[INFO] [m] «Generated prediction»:", Mark::Served),
    ("slot release: id 0 | task 0 | «stop processing»: n_tokens = 600, truncated = 0", Mark::Idle),
    ("srv update_slots: «all slots are idle»", Mark::Idle),
    ("srv stop: «cancel task», id_task = 0", Mark::Idle),
    ("«Generation Aborted»", Mark::Idle),
    ("slot print_timing: id 0 | task 0 | «prompt processing», «n_tokens =» 2048, progress = 0.50", Mark::ReadingAt),
    ("slot update_slots: id 0 | task 0 | «prompt processing progress, n_past =» 2048", Mark::ReadingAt),
    ("slot update_slots: id 0 | task 0 | «prompt done, n_tokens =» 2048, batch.n_tokens = 4", Mark::ReadingAt),
    ("slot update_slots: id 0 | task 0 | «prompt done, n_past =» 2048", Mark::ReadingAt),
    ("slot update_slots: id 0 | task 0 | «| cached n_tokens =» 2048, memory_seq_rm [2048, end)", Mark::ReadingAt),
    ("«Processing Prompt» [BLAS] «(»2048 / 4096 tokens)", Mark::ReadingAt),
    ("slot launch_slot_: id 0 | task 0 «| processing task»", Mark::Reading),
    ("slot update_slots: id 0 | task 0 «| new prompt», n_ctx_slot = 8192", Mark::Reading),
    ("[INFO] [m] «Prompt processing progress»: 50.0%", Mark::Reading),
    ("[DEBUG] «PromptProcessing:» 50.0", Mark::Reading),
    ("spec draft: - «draft candidate» 0, pos 0: 42 (0.900)", Mark::Drafting),
    ("slot print_timing: id 0 | task 0 «| n_decoded =» 100, tg = 40.00 t/s", Mark::Generating),
    ("slot update_slots: id 0 | task 0 «| accepted» 2/3 «draft tokens»", Mark::Generating),
    ("«Generating (»12 / 200 «tokens)»", Mark::Generating),
    ("[INFO] [m] «First token generated». Continuing to stream response..", Mark::Generating),
];

#[rustfmt::skip]
pub const DRAFTER_SIGNS: &[&str] = &[
    "srv load_model: «loading draft model» 'd.gguf'",
    "srv load_model: creating «MTP draft context» against the target model 'm.gguf'",
    "spec init: adding speculative «implementation 'draft»-eagle3'",
    "llama-server «--spec-type draft»-mtp",
    "llama-server «--model-draft» d.gguf",
    "llama-server «--spec-draft-model» d.gguf",
];

static SIGNS: LazyLock<Signs<Mark>> = LazyLock::new(|| Signs::new(MARKS.iter().copied()));
static DRAFTERS: LazyLock<Signs<()>> =
    LazyLock::new(|| Signs::new(DRAFTER_SIGNS.iter().map(|sign| (*sign, ()))));

/// With the number that follows the sign, if one does.
pub fn mark(line: &Squeezed) -> Option<(Mark, Option<u32>)> {
    if line.line.starts_with("^C") {
        return Some((Mark::Shutdown, None));
    }
    let (mark, end) = SIGNS.find(line)?;
    let digits = line.after(end).trim_start().split(|part: char| !part.is_ascii_digit()).next();
    Some((mark, digits.and_then(|digits| digits.parse().ok())))
}

pub fn shows_drafter(line: &Squeezed) -> bool {
    DRAFTERS.find(line).is_some()
}
