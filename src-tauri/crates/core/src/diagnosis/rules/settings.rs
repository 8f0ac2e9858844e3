//! Arguments and settings that cannot be used.

use super::{Rule, rule};
use crate::Code;
use crate::diagnosis::fixes::Remedy;

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    rule(Code::InvalidSetting, "A pattern in override-tensor is not a valid regular expression", &[
        "llama_model_load: error loading model: Invalid range in «regular expression»",
        "terminate called after throwing an instance of 'std::«regex_error»'",
        "llama_model_load: error loading model: «Mismatched '('» and ')'",
    ]).remedy(Remedy::NoOverrides),
    rule(Code::InvalidSetting, "An argument is unknown, or its value cannot be used", &[
        "«error while handling argument» \"--cache-type-k\": Unsupported cache type: q3",
        "«error while handling environment variable» \"LLAMA_ARG_CTX_SIZE\": stoi",
        "error: «invalid argument:» --no-such-flag",
        "error: «unknown argument:» --no-such-flag",
        "koboldcpp.py: error: «unrecognized arguments:» --no-such-flag",
        "llama_model_load_from_file_impl: «invalid value for main_gpu»: 2 (available devices: 1)",
        "«koboldcpp.py: error: argument» --contextsize: invalid choice",
    ]).naming(),
    rule(Code::InvalidSetting, "No model was named", &[
        "error: «--model or -hf is required»",
        "error: «--model is required»",
        "«No ggml model or kcpps file was selected». Exiting.",
    ]).foreign(),
    rule(Code::InvalidSetting, "A file of presets or settings cannot be used", &[
        "failed to initialize router models: option 'ctx' «not recognized in preset» 'm'",
        "«preset file does not exist»: models.ini",
        "«failed to parse server config file»: models.ini",
        "Specified «kcpp config file invalid» or not found.",
    ]).foreign(),
    rule(Code::InvalidSetting, "The server cannot listen on its address or port, most often because another \
        program is using it", &[
        "main: «couldn't bind HTTP server socket», hostname: 127.0.0.1, port: 8080",
        "«couldn't bind to server socket»: hostname=127.0.0.1 port=8080",
        "Error: listen tcp 127.0.0.1:11434: bind: «address already in use»",
        "bind: «Only one usage of each socket address» is normally permitted.",
        "bind: An attempt was made to «access a socket in a way forbidden» by its access permissions.",
        "Error: listen tcp 192.0.2.1:11434: «bind: cannot assign requested address»",
        "Error: listen «EADDRINUSE»",
    ]).foreign(),
    rule(Code::InvalidSetting, "This split-mode does not work with the model, the devices or the other settings", &[
        "error loading model: LLAMA_«SPLIT_MODE_TENSOR not implemented» for architecture 'llama'",
        "llama_init_from_model: «SPLIT_MODE_TENSOR requires flash_attn» to be enabled",
        "LLAMA_«SPLIT_MODE_TENSOR needs» >= 1 devices",
        "error loading model: device Vulkan0 «does not support split buffers»",
    ]),
    rule(Code::InvalidSetting, "The number of replies at once (parallel) is above the limit of the engine", &[
        "failed to initialize the context: «n_seq_max must be <=» 256",
    ]),
    rule(Code::InvalidSetting, "A part of the model was placed on a device that cannot run it", &[
        "ggml-backend.cpp:750: «pre-allocated tensor» (cache_k_l0) in a buffer (CUDA0) «that cannot run the operation» (CPY)",
        "error loading model: «failed to find a compatible buffer type» for tensor output.weight",
    ]),
];
