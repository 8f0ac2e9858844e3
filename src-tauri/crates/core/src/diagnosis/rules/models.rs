//! Model files that are missing, damaged or unknown to the engine.

use super::{Rule, rule};
use crate::Code;
use crate::diagnosis::fixes::Remedy;

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    rule(Code::ModelUnsupported, "This version of llama.cpp does not know the model's architecture", &[
        "llama_model_load: error loading model: «unknown model architecture»: 'novel'",
        "llama_model_load: error loading model: «unsupported model architecture»: 'novel'",
    ]).naming(),
    rule(Code::ModelUnsupported, "This version of llama.cpp does not know the model's architecture", &[
        "Error: «unsupported architecture» \"NovelForCausalLM\"",
        "Error when loading model: «ValueError: Model type» novel «not supported».",
        "«Unknown Model, cannot load».",
    ]).foreign(),
    rule(Code::ModelUnsupported, "This version of llama.cpp does not know the model's tokenizer", &[
        "error loading model vocabulary: «unknown pre-tokenizer type»: 'novel'",
        "error loading model vocabulary: «unknown tokenizer:» 'novel'",
    ]).naming(),
    rule(Code::ModelUnsupported, "The file's tokenizer is incomplete, as after a faulty conversion", &[
        "error loading model vocabulary: «cannot find tokenizer» merges in model file",
        "error loading model vocabulary: «Byte token for» <0x0A> «is not set»",
        "error loading model vocabulary: «Index out of array bounds» in precompiled charsmap!",
        "llama-vocab.cpp:2100: GGML_ASSERT(«id_to_token.size() == token_to_id.size()») failed",
    ]),
    rule(Code::ModelUnsupported, "This version of llama.cpp does not know the file's format or quantization", &[
        "gguf_init_from_file_impl: tensor 'output.weight' «has invalid ggml type» 142. should be in [0, 42)",
        "gguf_init_from_file_impl: «GGUFv1 is no longer supported», please use a more up-to-date version",
        "gguf_init_from_file_impl: this GGUF file is version 9 but «this software only supports up to version» 3",
        "gguf_init_from_file_impl: tensor 'output.weight' of type 4 (DEPRECATED) has 64 «elements per row, not a multiple of block size» (0)",
        "gguf_init_from_file: tensor 'output.weight' of type 31 (TYPE_Q4_0_4_4 «REMOVED, use Q4_0 with runtime repacking»)",
        "gguf_init_from_file_impl: is there a «mismatch between the host and model endianness»?",
        "error loading model: «unknown (magic, version) combination»: 46554747, 00000003",
        "gguf_init_from_file_impl: «tensor name» 12 «is too long»: 70 >= 64",
    ]),
    rule(Code::ModelUnsupported, "This version of llama.cpp does not know the kind of the projector (mmproj)", &[
        "clip_init: failed to load model 'p.gguf': load_hparams: «unknown projector type»: novel",
        "load_hparams: «unknown vision projector type» novel",
    ]).naming().remedy(Remedy::NoProjector),
    rule(Code::ModelUnsupported, "This version of llama.cpp expects other contents in the projector (mmproj), so the file was made for another version or program", &[
        "clip_init: failed to load model 'p.gguf': operator(): «unable to find tensor» v.blk.3.ln1.weight",
        "«clip_init:» failed to load model 'p.gguf': «Key not found»: clip.vision.image_size",
        "mtmd_init_from_file: error: «unsupported minicpmv version»: 9",
    ]).remedy(Remedy::NoProjector),
    rule(Code::ModelUnsupported, "This version of llama.cpp expects other contents in a model of this architecture, so the file was made for another version or program", &[
        "error loading model: done_getting_tensors: «wrong number of tensors»; expected 2131, got 720",
        "error loading model hyperparameters: key qwen35.rope.dimension_sections «has wrong array length»; expected 4, got 3",
        "error loading model hyperparameters: «key not found in model»: gemma3.attention.layer_norm_rms_epsilon",
        "llama_model_load: error loading model: «missing tensor '»blk.0.ssm_dt.bias'",
        "error loading model: check_tensor_dims: tensor 'token_embd.weight' «has wrong shape»; expected 8, got 4",
        "error loading model: «check_tensor_dims: tensor» 'output_norm.weight' «not found»",
        "error loading model: «create_tensor: tensor» 'output_norm.weight' «not found»",
        "error loading model: «missing tensor info mapping» for output_norm.weight",
        "error loading model: done_getting_tensors: «too many tensors created»; expected 290, got 291",
        "error loading model hyperparameters: key llama.feed_forward_length «has wrong type» arr but expected type u32",
        "error loading model hyperparameters: llama.attention.head_count «has wrong array element type» str",
        "error loading model hyperparameters: «expected scalar, found array» for key: llama.attention.head_count",
        "error loading model hyperparameters: «invalid n_rot»: 128, expected 160",
        "error loading model: «model has expert layers but no expert layers are used»",
        "error loading model: «invalid model: tensor» 'output.weight' «is duplicated»",
    ]),
    rule(Code::ModelUnsupported, "The model needs another version of the program that runs it", &[
        "Error: pull model manifest: 412: The model you are attempting to pull «requires a newer version of Ollama».",
        "Error: this model is «not supported by your version of Ollama». You may need to upgrade",
        "Error: 'm' is «no longer compatible with your version of Ollama»",
        "this model may be «incompatible with your version of Ollama»",
    ]).foreign(),
    rule(Code::ModelNotGguf, "The file is a web page that was saved in place of the model", &[
        "gguf_init_from_file_impl: «invalid magic characters»: «'<!DO'», expected 'GGUF'",
        "gguf_init_from_file: «invalid magic characters» «'<htm'»",
    ]),
    rule(Code::ModelNotGguf, "The file is a Git LFS pointer, a small placeholder that was downloaded in \
        place of the model", &[
        "gguf_init_from_file_impl: «invalid magic characters»: «'vers'», expected 'GGUF'",
    ]),
    rule(Code::ModelNotGguf, "The file is in one of the GGML formats that came before GGUF", &[
        "gguf_init_from_file_impl: «invalid magic characters»: «'tjgg'», expected 'GGUF'",
        "gguf_init_from_file_impl: «invalid magic characters»: «'lmgg'», expected 'GGUF'",
    ]),
    rule(Code::ModelNotGguf, "The model is a checkpoint in the safetensors format, which has to be converted to GGUF", &[
        "«No LM Runtime found for» model format 'torch«Safetensors'»!",
    ]).foreign(),
    rule(Code::ModelNotGguf, "The file is empty, or is not a GGUF file", &[
        "gguf_init_from_file_impl: «invalid magic» characters: 'PK??', expected 'GGUF'",
        "gguf_init_from_file_impl: «failed to read magic»",
        "Error: «invalid file magic»",
        "gguf_init_from_file_impl: «bad GGUF version»: 0",
        "Error: «unsupported model format»",
    ]),
    rule(Code::ModelShardMissing, "A later part of a split model was opened in place of the first", &[
        "error loading model: «illegal split file idx»: 1 (file: m-00002-of-00003.gguf), model must be loaded with the first split",
    ]),
    rule(Code::ModelShardMissing, "Not all parts of the split model were given", &[
        "llama_model_load: error loading model: «invalid split count», given: 1 splits, but expected 3",
    ]),
    rule(Code::ModelTruncated, "The file is one part of a split model under another name, as when the parts are joined with cat", &[
        "llama_model_load: error loading model: «invalid split file» name: joined.gguf",
    ]),
    rule(Code::ModelTruncated, "The model file is incomplete or damaged", &[
        "error loading model: tensor 'blk.9.ffn_up.weight' «data is not within the file bounds», model is corrupted or incomplete",
        "llama_model_load: error loading model: «unexpectedly reached end of file»",
        "llama_model_load: error loading model: «corrupted model:» 579 tensors expected but 200 found",
        "llama_model_load: error loading model: «found tensors with invalid data»",
        "gguf_init_from_file_impl: «failed to read key-value pairs»",
        "gguf_init_from_file_impl: «failed to read tensor» info",
        "gguf_init_from_file_impl: string length 4096 «exceeds remaining file size» 12",
        "gguf_init_from_file_impl: «failed to read header»",
        "gguf_init_from_file_impl: «failed to seek to beginning of data» section",
        "gguf_init_from_file_impl: «tensor '»output.weight«' has offset» 4096, expected 8192",
        "error loading model: tensor 'output.weight' «has invalid data»",
        "Error: tensor \"output.weight\" «offset+size» (8192) «exceeds file size» (4096)",
    ]),
    rule(Code::ModelShardMissing, "A part of the split model cannot be opened", &[
        "llama_model_load: error loading model: «failed to load GGUF split from» m-00002-of-00003.gguf",
    ]).naming(),
    rule(Code::ModelMissing, "The model file does not exist, or may not be read", &[
        "gguf_init_from_file: «failed to open GGUF file» 'm.gguf' (Permission denied)",
        "«gguf_init_from_file: failed to open» 'm.gguf': 'No such file or directory'",
        "«Cannot find text model file»: m.gguf",
    ]).naming(),
    rule(Code::ModelMissing, "The model file does not exist, or may not be read", &[
        "llama_model_load: error loading model: failed to open m«.gguf: No such file» or directory",
        "llama_model_load: error loading model: failed to open m«.gguf: Permission denied»",
        "Error: model 'm' «not found, try pulling it first»",
        "«failed to load CLIP model from» p.gguf. «Does this file exist»?",
        "«Cannot find mmproj file»: p.gguf",
        "«Cannot find lora file»: a.gguf",
        "Error: open /models/«blobs/sha256»-00: «no such file» or directory",
        "Error: open /models/«blobs/sha256»-00: «permission denied»",
    ]),
];
