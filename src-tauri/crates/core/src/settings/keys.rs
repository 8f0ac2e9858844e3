//! Every setting, declared once. Forms, validation, presets and docs/settings.md all come from here.
//! Keys and defaults are llama-server's, and a released key is never renamed.

use std::path::PathBuf;

use super::spec::{integer, number, setting};
use super::{ContextSize, Group, Key, Kind, Layers, Spec, lists};
use crate::speculation;

macro_rules! declare {
    ($($group:ident { $($name:ident: $type:ty = $spec:expr;)+ })+) => {
        $($(pub static $name: Key<$type> = Key::new(Group::$group, $spec);)+)+
        pub static ALL: &[&Spec] = &[$($(&$name.spec,)+)+];
    };
}

pub const MAX_CONTEXT: i64 = 1 << 24;
const GGUF: Kind = Kind::File { extensions: &["gguf"] };
const AUTO: &[&str] = &["auto"];
const NOT_POSITIVE_IS_AUTO: &[(&str, &str)] = &[("0", "auto"), ("-1", "auto")];
const ON_OFF: &[(&str, &str)] = &[("true", "on"), ("1", "on"), ("false", "off"), ("0", "off")];
const LAYER_WORDS: &[&str] = &["auto", "all"];
const LAYER_SYNONYMS: &[(&str, &str)] = &[("-1", "auto"), ("-2", "all")];
const SHARES: Kind = Kind::Line { example: "3,2", is_valid: |text| lists::shares(text).is_some() };
const OVERRIDES: Kind = Kind::Line { example: "exps=CPU", is_valid: |text| lists::overrides(text).is_some() };
const SERVERS: Kind =
    Kind::Line { example: "tower:50052", is_valid: |text| lists::endpoints(text).is_some() };
const BUDGETS: Kind =
    Kind::Line { example: "Vulkan0:20000,CPU:16000", is_valid: |text| lists::budgets(text).is_some() };
const CACHE_TYPES: &[&str] = &["f32", "f16", "bf16", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl"];

/// What these come to changes nothing that a load computes.
pub static OF_SAVED_CONTEXTS: [&Spec; 3] = [&CTX_CHECKPOINTS.spec, &CACHE_RAM.spec, &CACHE_DISK.spec];

/// A loaded model takes new values of these without loading its weights again.
pub static OF_CONTEXT_SIZE: [&Spec; 5] =
    [&CTX_SIZE.spec, &FIT_CTX.spec, &PARALLEL.spec, &CTX_CHECKPOINTS.spec, &CACHE_RAM.spec];

declare! {
    Model {
        MODEL: Option<PathBuf> = setting("model", "Model file", GGUF, "")
            .flags(&["-m"]).basic()
            .help("The GGUF file to chat with.");
        MMPROJ: Option<PathBuf> = setting("mmproj", "Image projector", GGUF, "")
            .flags(&["-mm"]).per_model()
            .help("The model's mmproj file, which lets it see images.");
        MMPROJ_OFFLOAD: bool = setting("mmproj-offload", "Projector on the GPU", Kind::Flag, "true")
            .flags(&["--no-mmproj-offload"])
            .help("Runs the image projector on the GPU. Turning this off frees GPU memory, but images are \
                read more slowly.");
        EMBEDDING_MODEL: Option<PathBuf> = setting("embedding-model", "Embedding model", GGUF, "")
            .help("A small second model that searches documents by meaning, and answers the API's requests \
                for embeddings. Plimsoll keeps memory free for it.");
        LORA_SCALED: Vec<String> = setting("lora-scaled", "LoRA adapters", Kind::Files { is_scaled: true }, "")
            .per_reply().per_model()
            .help("Small files that change how the model answers, each with a scale: 1 is as it was trained, and 0 is off. A new file needs a reload, and a new scale does not.");
        LORA: Vec<String> = setting("lora", "LoRA adapters at scale 1", Kind::Files { is_scaled: false }, "")
            .per_model()
            .help("Adapters that are used as they were trained, unless lora-scaled gives them another scale.");
        LOAD_MODE: String = setting("load-mode", "Load mode", Kind::Choice, "auto")
            .words(&["auto", "none", "mmap", "mlock", "mmap+mlock", "dio"])
            .flags(&["-lm", "--mmap", "--no-mmap", "--mlock", "--direct-io"])
            .help("How the model's file gets into memory. mmap reads parts of it as they are needed, and \
                none copies all of it into RAM. mlock keeps it from being swapped out, and dio bypasses the \
                system's disk cache.");
        REPACK: String = setting("repack", "Repack weights", Kind::Choice, "auto")
            .words(&["auto", "on", "off"]).synonyms(ON_OFF).flags(&["-nr", "--no-repack"])
            .help("Copies weights into a layout that the CPU reads faster. Auto does so if RAM holds the copy.");
        CHAT_TEMPLATE_FILE: Option<PathBuf> =
            setting("chat-template-file", "Chat template", Kind::File { extensions: &["jinja", "j2", "txt"] }, "")
            .per_model()
            .help("The chat template lays out the messages as the text that the model reads. Choose a Jinja \
                file to use in place of the model's own.");
        CHAT_TEMPLATE_KWARGS: String = setting("chat-template-kwargs", "Template variables", Kind::JsonObject, "")
            .per_reply().per_model()
            .help("Extra variables for the template, such as {\"enable_thinking\": false}.");
        THREADS: Option<u32> = setting("threads", "Threads", integer(1, 512), "auto")
            .words(AUTO).synonyms(NOT_POSITIVE_IS_AUTO).flags(&["-t"])
            .help("CPU threads for generating. Auto is one per core, without Intel's efficiency cores.");
        THREADS_BATCH: Option<u32> = setting("threads-batch", "Prompt threads", integer(1, 512), "auto")
            .words(AUTO).synonyms(NOT_POSITIVE_IS_AUTO).flags(&["-tb"])
            .help("CPU threads for reading a prompt. Auto is the same as for generating.");
    }
    Context {
        CTX_SIZE: ContextSize = setting("ctx-size", "Context size", integer(1, MAX_CONTEXT), "auto")
            .words(&["auto", "max"]).synonyms(&[("0", "max")]).unit("tokens").flags(&["-c"])
            .slider(512.0, 131_072.0, 256.0).basic()
            .help("How much of a chat the model can see, in tokens (words or pieces of words). Auto starts \
                at up to 32,768 and grows when needed. Max is as much as fits in memory.");
        PARALLEL: Option<u32> = setting("parallel", "Replies at once", integer(1, 64), "auto")
            .words(AUTO).synonyms(&[("-1", "auto")]).flags(&["-np"])
            .help("How many replies the model writes at the same time. They share the context. Auto allows \
                up to 8, if there is memory to spare.");
        FIT_CTX: u32 = setting("fit-ctx", "Minimum context", integer(1, MAX_CONTEXT), "4096")
            .unit("tokens").flags(&["-fitc"])
            .help("The smallest context that auto and max may choose. If memory is short, they move layers \
                from the GPU to the CPU rather than go below it. It is not an upper limit.");
        BATCH_SIZE: u32 = setting("batch-size", "Batch size", integer(1, 65_536), "2048")
            .unit("tokens").flags(&["-b"])
            .help("The most tokens handed to the engine at once.");
        UBATCH_SIZE: Option<u32> = setting("ubatch-size", "Micro-batch size", integer(1, 65_536), "auto")
            .words(AUTO).unit("tokens").flags(&["-ub"])
            .help("How many tokens are computed together. A larger number can read prompts faster, and takes \
                more memory. Auto is 512, or more where that is predicted to be faster.");
        FLASH_ATTN: String = setting("flash-attn", "Flash attention", Kind::Choice, "auto")
            .words(&["auto", "on", "off"])
            .synonyms(ON_OFF).flags(&["-fa"])
            .help("A way for the model to look back over the chat that takes less memory. It must be on if \
                the V cache is quantized, such as q8_0.");
        CONTEXT_OVERFLOW: String = setting("context-overflow", "When the context is full", Kind::Choice, "ask")
            .words(&["ask", "summarize", "drop-oldest"]).per_reply()
            .help("Ask lets you choose each time. Summarize has the model sum up the oldest turns, and drop-oldest leaves them out. The system prompt always stays.");
        CTX_CHECKPOINTS: Option<u32> = setting("ctx-checkpoints", "Checkpoints", integer(0, 256), "auto")
            .words(AUTO).flags(&["-ctxcp", "--swa-checkpoints"])
            .help("Saved points in a chat. After an edit, a hybrid or sliding-window model goes back to one \
                instead of reading the whole chat again. Auto keeps up to 16, if there is RAM to spare.");
        CACHE_RAM: Option<u32> = setting("cache-ram", "Other chats in RAM", integer(0, 1 << 24), "auto")
            .words(AUTO).synonyms(&[("-1", "auto")]).unit("MiB").flags(&["-cram"])
            .help("RAM for keeping what the model has read of other chats, so that returning to one is \
                quick. Auto keeps up to two full contexts, if there is RAM to spare. 0 is off.");
        CACHE_DISK: u32 = setting("cache-disk", "Chats on disk", integer(0, 1 << 24), "8192")
            .unit("MiB")
            .help("Disk space for keeping what the model has read of each chat, so that it need not read the \
                chat again after a restart. 0 is off.");
        SWA_FULL: bool = setting("swa-full", "Full sliding-window cache", Kind::Flag, "false")
            .per_model()
            .help("A sliding-window model keeps only the latest tokens in some layers. This makes it keep \
                them all, so less is read again after an edit. It takes far more memory.");
        ROPE_SCALING: String = setting("rope-scaling", "RoPE scaling", Kind::Choice, "auto")
            .words(&["auto", "none", "linear", "yarn"]).per_model()
            .help("The method that lets a model use a longer context than it was trained on. Auto uses the \
                model's own.");
        ROPE_FREQ_BASE: Option<f32> = setting("rope-freq-base", "RoPE base", number(1.0, 1e12), "auto")
            .words(AUTO).synonyms(&[("0", "auto")]).per_model()
            .help("The base frequency with which the model encodes each token's position. Change it only if \
                the model's publisher says so. Auto uses the model's own.");
        ROPE_FREQ_SCALE: Option<f32> = setting("rope-freq-scale", "RoPE scale", number(0.001, 100.0), "auto")
            .words(AUTO).synonyms(&[("0", "auto")]).per_model()
            .help("Stretches the model over a longer context than it was trained on: 0.5 doubles the length. \
                Auto uses the model's own value.");
    }
    CacheType {
        CACHE_TYPE_K: String = setting("cache-type-k", "K cache", Kind::Choice, "f16")
            .words(CACHE_TYPES).flags(&["-ctk"]).basic()
            .help("The model keeps what it has read as keys (K) and values (V). This sets the precision of \
                the keys. q8_0 takes about half the memory of f16.");
        CACHE_TYPE_V: String = setting("cache-type-v", "V cache", Kind::Choice, "f16")
            .words(CACHE_TYPES).flags(&["-ctv"]).basic()
            .help("The model keeps what it has read as keys (K) and values (V). This sets the precision of \
                the values. A lower precision takes less memory and loses some accuracy.");
    }
    Devices {
        DEVICE: String = setting("device", "Devices", Kind::Devices, "auto")
            .words(&["auto", "none"]).flags(&["-dev"]).basic()
            .help("Where the model runs. Auto prefers a graphics card; none is the CPU alone.");
        N_GPU_LAYERS: Layers = setting("n-gpu-layers", "GPU layers", integer(0, 100_000), "auto")
            .words(LAYER_WORDS).synonyms(LAYER_SYNONYMS).flags(&["-ngl", "--gpu-layers"])
            .slider(0.0, 100.0, 1.0).basic().per_model()
            .help("How much of the model goes on the GPU. Auto is as much as fits.");
        N_CPU_MOE: Option<u32> = setting("n-cpu-moe", "Experts on the CPU", integer(0, 1024), "auto")
            .words(AUTO).unit("layers").flags(&["-ncmoe"]).per_model()
            .help("In a mixture-of-experts model, the experts of this many layers stay in RAM, which frees \
                GPU memory. Auto does this before it moves whole layers off the GPU.");
        CPU_MOE: bool = setting("cpu-moe", "All experts on the CPU", Kind::Flag, "false")
            .flags(&["-cmoe"]).per_model()
            .help("In a mixture-of-experts model, keeps the experts of every layer in RAM. This frees GPU \
                memory, and replies are slower.");
        MOE_CACHE_MIB: u32 = setting("moe-cache-mib", "GPU cache for experts", integer(0, 1 << 24), "0")
            .unit("MiB").per_model()
            .help("Keeps copies of the most used experts from RAM on the GPU. llama.cpp calls it experimental. 0 is off.");
        SPLIT_MODE: String = setting("split-mode", "Split mode", Kind::Choice, "layer")
            .words(&["layer", "none"]).flags(&["-sm"])
            .help("How the model is divided among several GPUs. Layer gives each of them some of the layers, \
                and none uses only the main GPU.");
        TENSOR_SPLIT: String = setting("tensor-split", "Shares per device", SHARES, "")
            .flags(&["-ts"])
            .help("Each device's share of the layers, such as 3,2. Leave it empty to have Plimsoll divide \
                them by what fits.");
        MAIN_GPU: u32 = setting("main-gpu", "Main GPU", integer(0, lists::MAX_DEVICES as i64 - 1), "0")
            .flags(&["-mg"])
            .help("Which of the devices, counted from 0, takes the model when it is not split.");
        OVERRIDE_TENSOR: String = setting("override-tensor", "Tensor overrides", OVERRIDES, "")
            .flags(&["-ot"]).per_model()
            .help("Puts the tensors whose names match a regular expression on a given device.");
        KV_OFFLOAD: bool = setting("kv-offload", "KV cache on the GPU", Kind::Flag, "true")
            .flags(&["-kvo", "-nkvo", "--no-kv-offload"])
            .help("The KV cache holds what the model has read. Turning this off keeps it in RAM, which frees \
                GPU memory and is slower.");
        RPC: String = setting("rpc", "RPC servers", SERVERS, "")
            .help("The addresses of other computers that lend their memory and devices by running \
                llama.cpp's ggml-rpc-server. It has no authentication or encryption: use it only on a \
                network that you trust.");
        FIT_TARGET: u32 = setting("fit-target", "Margin", integer(0, 1 << 24), "1024")
            .unit("MiB").flags(&["-fitt"])
            .help("Memory to leave free on each device, for other programs. It sets the safe limit on the memory bar.");
        MEMORY_BUDGET: String = setting("memory-budget", "Memory budget", BUDGETS, "")
            .unit("MiB")
            .help("The most that all loaded models together may use of a device, margin included.");
    }
    Speculation {
        SPEC_TYPE: String = setting("spec-type", "Speculation", Kind::Choices, "auto")
            .words(speculation::KINDS).basic().per_model()
            .help("Speeds up replies by guessing several tokens ahead and having the model check them \
                together. Auto guesses only while that is faster.");
        SPEC_DRAFT_MODEL: Option<PathBuf> = setting("spec-draft-model", "Draft model", GGUF, "")
            .flags(&["-md", "--model-draft"]).basic().per_model()
            .help("The model that makes the guesses for speculation. It is either a much smaller model with \
                the same vocabulary, or a drafter made for this one.");
        SPEC_DRAFT_N_MAX: Option<u32> = setting("spec-draft-n-max", "Longest draft", integer(1, 128), "auto")
            .words(AUTO).unit("tokens").flags(&["--draft", "--draft-max"]).per_model()
            .help("The most tokens guessed at once. Auto is 3 from a drafter, and 7 from DFlash or DSpark.");
        SPEC_NGRAM_N_MAX: Option<u32> = setting("spec-ngram-n-max", "Longest copy", integer(1, 128), "auto")
            .words(AUTO).unit("tokens").flags(&["--spec-ngram-simple-size-m", "--spec-ngram-mod-n-max"])
            .help("The most tokens that are guessed at once by copying earlier text. Auto follows Longest \
                draft if that is set. Otherwise it is 15, or 31 when Speculation is auto.");
        SPEC_DRAFT_N_MIN: u32 = setting("spec-draft-n-min", "Shortest draft", integer(0, 128), "0")
            .unit("tokens").flags(&["--draft-min"]).per_model()
            .help("A guess of fewer tokens than this is thrown away without being checked.");
        SPEC_DRAFT_P_MIN: f32 = setting("spec-draft-p-min", "Draft confidence", number(0.0, 1.0), "0")
            .slider(0.0, 1.0, 0.01).flags(&["--draft-p-min"]).per_model()
            .help("The draft model stops guessing when it is less sure than this.");
        SPEC_DRAFT_NGL: Layers = setting("spec-draft-ngl", "Draft GPU layers", integer(0, 100_000), "all")
            .words(&["all"]).synonyms(&[("auto", "all"), ("-1", "all"), ("-2", "all")]).flags(&["-ngld"])
            .per_model()
            .help("How much of the draft model goes on the GPU.");
        SPEC_DRAFT_DEVICE: String = setting("spec-draft-device", "Draft devices", Kind::Devices, "auto")
            .words(&["auto", "none"]).flags(&["-devd"]).per_model()
            .help("Where the draft model runs. Auto is with the model.");
        SPEC_DRAFT_TYPE_K: String = setting("spec-draft-type-k", "Draft K cache", Kind::Choice, "f16")
            .words(CACHE_TYPES).flags(&["-ctkd"]).per_model()
            .help("Precision of the draft model's cached keys.");
        SPEC_DRAFT_TYPE_V: String = setting("spec-draft-type-v", "Draft V cache", Kind::Choice, "f16")
            .words(CACHE_TYPES).flags(&["-ctvd"]).per_model()
            .help("Precision of the draft model's cached values.");
    }
    Reasoning {
        REASONING: String = setting("reasoning", "Reasoning", Kind::Choice, "auto")
            .words(&["auto", "on", "off"]).synonyms(ON_OFF).flags(&["-rea"]).per_reply()
            .help("Whether a model that can think before it answers does so. Auto is on.");
        REASONING_BUDGET: Option<u32> = setting("reasoning-budget", "Reasoning budget", integer(-1, MAX_CONTEXT), "-1")
            .unit("tokens").per_reply()
            .help("The model must answer after this much thinking. -1 is no limit.");
        REASONING_BUDGET_MESSAGE: String = setting("reasoning-budget-message", "When the budget ends", Kind::Text, "")
            .per_reply()
            .help("Text that is added to the model's thinking when the reasoning budget cuts it short.");
    }
    Sampling {
        SYSTEM_PROMPT: String = setting("system-prompt", "System prompt", Kind::Text, "")
            .flags(&["-sys"]).basic()
            .help("Instructions that the model reads before every chat.");
        TEMP: f32 = setting("temp", "Temperature", number(0.0, 10.0), "0.8")
            .slider(0.0, 2.0, 0.05).flags(&["--temperature"]).basic()
            .help("Higher values make replies more varied. At 0 the model always takes the likeliest token.");
        N_PREDICT: Option<u32> = setting("n-predict", "Longest reply", integer(-1, MAX_CONTEXT), "-1")
            .unit("tokens").flags(&["-n", "--predict"])
            .help("The most tokens that one reply may have. With -1, a reply can go on until the context is \
                full.");
        TOP_K: u32 = setting("top-k", "Top K", integer(0, 1_000_000), "40")
            .unit("tokens").slider(0.0, 200.0, 1.0)
            .help("Picks among this many of the likeliest tokens. 0 is off.");
        TOP_P: f32 = setting("top-p", "Top P", number(0.0, 1.0), "0.95")
            .slider(0.0, 1.0, 0.01)
            .help("Picks among the likeliest tokens that add up to this probability. 1 is off.");
        MIN_P: f32 = setting("min-p", "Min P", number(0.0, 1.0), "0.05")
            .slider(0.0, 1.0, 0.01)
            .help("Drops tokens below this share of the likeliest one's probability. 0 is off.");
        TYPICAL: f32 = setting("typical", "Typical P", number(0.0, 1.0), "1")
            .slider(0.0, 1.0, 0.01).flags(&["--typical-p"])
            .help("Leaves out tokens that are much more or much less likely than is typical at that point. \
                Lower values leave out more. 1 is off.");
        REPEAT_PENALTY: f32 = setting("repeat-penalty", "Repeat penalty", number(0.01, 10.0), "1")
            .slider(1.0, 2.0, 0.01)
            .help("Makes recent tokens less likely. 1 is off.");
        REPEAT_LAST_N: u32 = setting("repeat-last-n", "Penalty window", integer(0, 1 << 20), "64")
            .unit("tokens")
            .help("How far back the repeat, presence and frequency penalties look. 0 is off.");
        PRESENCE_PENALTY: f32 = setting("presence-penalty", "Presence penalty", number(-10.0, 10.0), "0")
            .slider(-2.0, 2.0, 0.05)
            .help("Makes a token less likely once it has been used, however often. 0 is off.");
        FREQUENCY_PENALTY: f32 = setting("frequency-penalty", "Frequency penalty", number(-10.0, 10.0), "0")
            .slider(-2.0, 2.0, 0.05)
            .help("Makes a token less likely the more often it has been used. 0 is off.");
        DRY_MULTIPLIER: f32 = setting("dry-multiplier", "DRY strength", number(0.0, 100.0), "0")
            .slider(0.0, 2.0, 0.05)
            .help("DRY (Don't Repeat Yourself) makes the model less likely to repeat a whole phrase. 0 is \
                off.");
        DRY_BASE: f32 = setting("dry-base", "DRY base", number(1.0, 100.0), "1.75")
            .help("How fast the DRY penalty grows with the length of the repeat.");
        DRY_ALLOWED_LENGTH: u32 = setting("dry-allowed-length", "DRY free length", integer(0, 1024), "2")
            .unit("tokens")
            .help("Repeats up to this long are not penalized.");
        DRY_PENALTY_LAST_N: u32 = setting("dry-penalty-last-n", "DRY window", integer(0, 1 << 20), "64")
            .unit("tokens")
            .help("How far back DRY looks. 0 is off.");
        DRY_SEQUENCE_BREAKER: Vec<String> =
            setting("dry-sequence-breaker", "DRY breakers", Kind::List, r#"["\n",":","\"","*"]"#)
            .help("Texts that end a phrase for DRY.");
        XTC_PROBABILITY: f32 = setting("xtc-probability", "XTC probability", number(0.0, 1.0), "0")
            .slider(0.0, 1.0, 0.01)
            .help("XTC (Exclude Top Choices) makes writing less predictable by leaving out the most obvious \
                tokens. This sets how often it does so. 0 is off.");
        XTC_THRESHOLD: f32 = setting("xtc-threshold", "XTC threshold", number(0.0, 1.0), "0.1")
            .slider(0.0, 0.5, 0.01)
            .help("XTC counts a token as obvious if its probability is at least this.");
        SEED: Option<u32> = setting("seed", "Seed", integer(-1, u32::MAX as i64), "-1")
            .flags(&["-s"])
            .help("The same seed gives the same reply. -1 is a new one each time.");
        STOP: Vec<String> = setting("stop", "Stop strings", Kind::List, "")
            .flags(&["-r", "--reverse-prompt"])
            .help("The reply ends just before any of these.");
        IGNORE_EOS: bool = setting("ignore-eos", "Ignore end of turn", Kind::Flag, "false")
            .help("Never lets the model end its reply. For measuring speed.");
    }
}
