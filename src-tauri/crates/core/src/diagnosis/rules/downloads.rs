//! Downloads and disks, as the programs around llama.cpp report them.

use super::{Rule, rule};
use crate::Code;

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    rule(Code::StorageFailed, "The disk is full", &[
        "write /models/partial: «no space left on device»",
        "There is «not enough space on the disk».",
        "write /models/partial: «disk quota exceeded»",
    ]).foreign(),
    rule(Code::StorageFailed, "The program may not write to its folder", &[
        "«Error: mkdir» /usr/share/ollama: «permission denied»",
        "«Error: mkdir» /models: «read-only file system»",
        "«Error: mkdir» /models: «Access is denied».",
        "«failed to create cache directory»: /models",
        "«error opening local file for writing»: m.gguf.downloadInProgress",
    ]).foreign(),
    rule(Code::TokenNeeded, "The repository is gated (its terms must be accepted first), private or \
        misspelled", &[
        "error: «model is private or does not exist»; if you are accessing a gated model, please provide a valid HF token",
        "«download failed»: Unauthorized «(status: 401)»",
        "«GET failed (401)»: Invalid username or password.",
        "Error: «pull model manifest: 401»",
    ]).foreign(),
    rule(Code::ModelMissing, "The registry or repository has no such model or file", &[
        "Error: «pull model manifest: file does not exist»",
        "«no GGUF files found in repository» owner/name",
        "file 'm.gguf' «not found in repository»",
        "«Repository is not GGUF» or is not compatible with llama.cpp",
        "required file is «not available in cache (offline mode)»: m.gguf",
    ]).foreign(),
    rule(Code::DownloadFailed, "The download arrived damaged", &[
        "Error: «digest mismatch», file must be downloaded again",
    ]).foreign(),
    rule(Code::DownloadFailed, "The server's certificate is not trusted, as happens behind a proxy that opens HTTPS", &[
        "Error: pull model manifest: tls: «failed to verify certificate»",
        "x509: «certificate signed by unknown authority»",
        "HTTPLIB failed: «SSL server verification failed»",
    ]).foreign(),
    rule(Code::DownloadFailed, "This build cannot download over HTTPS", &[
        "error: «HTTPS is not supported». Please rebuild with OpenSSL",
        "llama.cpp «built without libcurl», downloading from Hugging Face not supported.",
    ]).foreign(),
    rule(Code::DownloadFailed, "A download broke off or was refused", &[
        "«Error: max retries exceeded»: unexpected EOF",
        "Error: «pull model manifest:» dial tcp: i/o timeout",
        "common_download_file_single: «download failed after» 3 attempts",
        "«download failed:» Not Found «(status:» 404)",
        "«failed to download model» from the hub",
        "«HTTPLIB failed:» Could not establish connection",
        "error: «cannot make GET request»",
    ]).foreign(),
];
