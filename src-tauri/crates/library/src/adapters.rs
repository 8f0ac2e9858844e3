//! What a LoRA adapter's tensors tell of the model that it was trained on.

use crate::gguf::Header;

pub(crate) fn is_adapter(header: &Header) -> bool {
    header.metadata.text("general.type") == Some("adapter")
}

/// It completes a sentence about the file.
pub(crate) fn why_unusable(header: &Header) -> Option<&'static str> {
    if header.metadata.text("adapter.type") != Some("lora") {
        Some("is an adapter of another kind than LoRA, which the engine cannot load")
    } else if header.metadata.get("adapter.alora.invocation_tokens").is_some() {
        Some(
            "is an activated LoRA adapter (aLoRA), which acts only after certain words. Plimsoll cannot use it",
        )
    } else {
        None
    }
}

/// The model has at least so many.
pub(crate) fn layers(header: &Header) -> u32 {
    let layer = |name: &str| name.strip_prefix("blk.")?.split_once('.')?.0.parse::<u32>().ok();
    header.tensors.iter().filter_map(|tensor| layer(&tensor.name)?.checked_add(1)).max().unwrap_or(0)
}

/// 0 if it changes no matrix that reads the hidden state.
pub(crate) fn hidden_size(header: &Header) -> u32 {
    let reads_state = |name: &str| {
        ["attn_q", "attn_k", "attn_v", "ffn_up"]
            .iter()
            .any(|it| name.ends_with(&format!(".{it}.weight.lora_a")))
    };
    let first = header.tensors.iter().find(|tensor| reads_state(&tensor.name));
    first.and_then(|tensor| u32::try_from(*tensor.shape.first()?).ok()).unwrap_or(0)
}
