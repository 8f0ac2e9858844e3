//! Files and settings that do not go with the model.

use super::{Rule, rule};
use crate::Code;
use crate::diagnosis::fixes::Remedy;

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    rule(Code::ModelIsCompanion, "This file is a projector, which lets a model see images and cannot be \
        loaded without that model", &[
        "llama_model_load: error loading model: «CLIP cannot be used as main model», use it with --mmproj instead",
        "llama_model_load: error loading model: unknown model «architecture: 'clip'»",
    ]),
    rule(Code::MtpMissing, "MTP speculation was asked for, and this model file has no MTP layers", &[
        "llama_init_from_model: context type «MTP requested but model» doesn't contain MTP layers",
        "the model does not «contain MTP layers»",
        "qwen35.cpp:501: GGML_ASSERT(layer.nextn.eh_proj && \"«MTP block missing» nextn.eh_proj\") failed",
        "glm5.cpp:88: GGML_ASSERT(ok && \"GLM5-Next «MTP block is missing»\") failed",
        "qwen35.cpp:490: GGML_ASSERT(ok && \"QWEN35 «MTP requires n_layer_nextn» > 0\") failed",
        "error loading model: GLM5-Next «MTP requires the NextN block», convert without --no-mtp",
        "error loading model: DeepSeek-V4.1 «has no MTP graph»",
    ]),
    rule(Code::DraftMismatch, "The drafter's vocabulary differs from the model's", &[
        "spec init: the target and draft «vocabs are not compatible»",
        "spec init: «draft model vocab type must match» target model to use speculation",
        "srv load_model: «the draft model» 'small.gguf' «is not compatible with the target» model 'large.gguf'",
    ]),
    rule(Code::DraftMismatch, "The drafter was made for a model of another size", &[
        "speculative.cpp:840: GGML_ASSERT(ok && \"«MTP input row width must match» the target h_nextn width\") failed",
        "deepseek4.cpp:77: GGML_ASSERT(ok && \"DEEPSEEK4 «MTP hidden width mismatch»\") failed",
        "EAGLE3: target layer id 45 «exceeds target n_layer» 32",
        "spec process: target embeddings of size 4096 «do not fit the draft input width» 2048",
    ]),
    rule(Code::DraftMismatch, "This model cannot work with that kind of drafter, which needs to read the \
        model's internal state", &[
        "llama-graph.cpp:970: GGML_ASSERT(t_layer_inp[il] != nullptr && \"«layer input tensor is null»\") failed",
        "llama-context.cpp:2100: «layer input tensor not found»",
        "speculative.cpp:600: DFlash: «target layer» 2 «input not extracted».",
    ]),
    rule(Code::DraftMismatch, "The draft model is not of the kind that spec-type names", &[
        "spec init: «draft model is not eagle3» (expected 3 extract layers, got 0)",
    ]),
    rule(Code::CacheTypeUnsupported, "A quantized V cache needs flash attention, which is off", &[
        "llama_init_from_model: «V cache quantization requires flash_attn»",
        "llama_init_from_model: «quantized V cache requires flash_attn» to be enabled",
        "failed to initialize the context: «quantized V cache was requested, but» this requires Flash Attention",
        "Error: Using «--quantkv requires --flashattention»",
    ]).remedy(Remedy::FlashAttention),
    rule(Code::CacheTypeUnsupported, "This model cannot use a quantized KV cache, because the size of its \
        attention heads does not suit one", &[
        "llama_init_from_model: K cache type q8_0 with block size 32 «does not divide n_embd_head»_k=80",
    ]),
    rule(Code::CacheTypeUnsupported, "This model keeps K and V in one cache, so the K cache and V cache \
        settings must have the same type", &[
        "llama_init_from_model: model «does not support different K» (q8_0) and V (f16) cache types",
    ]),
    rule(Code::InvalidSetting, "The projector (mmproj) was made for another model", &[
        "mtmd_init_from_file: error: «mismatch between text model» (n_embd = 2048) and mmproj (n_embd = 4096)",
        "gpttype_load_model: «mmproj embedding mismatch» (2048 and 4096)! Make sure you use the correct mmproj file!",
        "hint: you may be «using wrong mmproj»",
        "main: «embedding dim of the multimodal projector» (2048) is not equal to that of LLaMA (4096).",
    ]).remedy(Remedy::NoProjector),
    rule(Code::InvalidSetting, "The LoRA adapter or control vector was made for another model, or is no such file", &[
        "llama_adapter_lora_init: failed to apply lora adapter: «model arch and LoRA arch mismatch»",
        "LoRA tensor 'blk.0.attn_q.weight' does not exist in base model (hint: «maybe wrong base model»?)",
        "failed to apply lora adapter: «expect general.type to be 'adapter'», but got: model",
        "failed to apply lora adapter: «lora_a tensor is not transposed»",
        "«control vector n_embd does not match» model",
    ]),
];
