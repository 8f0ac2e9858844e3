//! Ollama's names for our settings, in a Modelfile and in a model that it stores.

const PARAMETERS: [(&str, &str); 16] = [
    ("num_ctx", "ctx-size"),
    ("num_predict", "n-predict"),
    ("num_batch", "batch-size"),
    ("num_gpu", "n-gpu-layers"),
    ("main_gpu", "main-gpu"),
    ("num_thread", "threads"),
    ("temperature", "temp"),
    ("top_k", "top-k"),
    ("top_p", "top-p"),
    ("min_p", "min-p"),
    ("typical_p", "typical"),
    ("repeat_penalty", "repeat-penalty"),
    ("repeat_last_n", "repeat-last-n"),
    ("presence_penalty", "presence-penalty"),
    ("frequency_penalty", "frequency-penalty"),
    ("seed", "seed"),
];

/// The key and the value that one of Ollama's parameters comes to. `stop` is a list, which each reader gathers.
pub fn from_ollama<'a>(parameter: &str, value: &'a str) -> Option<(&'static str, &'a str)> {
    match (parameter, value.to_lowercase().as_str()) {
        ("use_mmap", "true" | "1") => Some(("load-mode", "mmap")),
        ("use_mmap", "false" | "0") => Some(("load-mode", "none")),
        ("draft_num_predict", "0") => Some(("spec-type", "none")),
        ("draft_num_predict", _) => Some(("spec-draft-n-max", value)),
        // It means "until the context is full", which is what no limit comes to here.
        ("num_predict", "-2") => Some(("n-predict", "-1")),
        _ => PARAMETERS.iter().find(|(theirs, _)| *theirs == parameter).map(|(_, ours)| (*ours, value)),
    }
}
