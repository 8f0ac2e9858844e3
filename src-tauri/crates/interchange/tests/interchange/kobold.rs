//! KoboldCpp's command line.

use plimsoll_interchange::Outcome::{Ignored, Invalid, Unknown};
use plimsoll_interchange::{Origin, import};

use crate::{assert_reads, noted, read, settings};

#[test]
fn its_command_is_known_by_its_program_or_by_its_flags() {
    for text in [
        "koboldcpp_cu12.exe --contextsize 2048 --gpulayers 9 --model /a.gguf",
        "./koboldcpp-linux-x64 /a.gguf 5001 -c 2048 -ngl 9",
        "python -u koboldcpp.py --usecuda mmq --gpul 9 --context=2048 --quiet /a.gguf",
        "chmod +x koboldcpp\n./koboldcpp --usevulkan /a.gguf --contextsize 2048 --gpulayers 9",
        "./renamed /a.gguf --contextsize 2048 --gpulayers 9",
        "--model /a.gguf\n--contextsize 2048\n--gpulayers 9",
        "--model\n/a.gguf\n--contextsize\n2048\n--gpulayers\n9",
        "@echo off\nset LAYERS=9\nkoboldcpp.exe --model /a.gguf ^\n --contextsize 2048 --gpulayers %LAYERS%",
        "models:\n  a:\n    cmd: koboldcpp --port ${PORT} --model /a.gguf --contextsize 2048 --gpulayers 9",
    ] {
        assert_reads(text, "model=/a.gguf | ctx-size=2048 | n-gpu-layers=9");
    }
    assert_reads("llama-server -a koboldcpp -b 256", "batch-size=256");
    assert!(
        import("git clone https://example.org/koboldcpp\nmake -C koboldcpp -j 4", &Origin::default())
            .is_err()
    );
}

#[test]
fn a_flag_means_what_it_does_to_koboldcpp() {
    for (flags, pairs) in [
        ("--usecublas normal 0 lowvram", "kv-offload=false"),
        ("--blasbatchsize 256 --blasthreads 3 --threads 5", "ubatch-size=256 | threads-batch=3 | threads=5"),
        ("-b 128 -fa -ts 7 3", "ubatch-size=128 | flash-attn=on | tensor-split=7,3"),
        ("--gpulayers -1 --blasbatchsize -1 --blasthreads 0", "n-gpu-layers=auto"),
        ("--gpulayers --moecpu", "n-gpu-layers=1 | n-cpu-moe=999"),
        ("--quantkv 2 --nommap --usemlock", "cache-type-k=q4_0 | cache-type-v=q4_0 | load-mode=mlock"),
        ("--ropeconfig 0.5", "rope-freq-scale=0.5 | rope-freq-base=10000"),
        ("--ropeconfig 0.0 10000 --usecpu", "device=none"),
        ("--draftamount 4 --draftmodel /d.gguf", "spec-draft-n-max=4 | spec-draft-model=/d.gguf"),
        ("--mmproj /p.gguf --mmprojcpu --sdmodel /s.gguf", "mmproj=/p.gguf | mmproj-offload=false"),
        ("--threads 2 --split-mode none", "threads=2 | split-mode=none"),
    ] {
        let preset = &read(&format!("koboldcpp {flags}"))[0];
        assert_eq!(preset.settings, settings(pairs), "{flags}");
        assert_eq!([noted(preset, Unknown), noted(preset, Invalid)].concat(), [""; 0], "{flags}");
    }
    assert_reads(
        r#"{"gpulayers": 3, "usecublas": ["lowvram", "0"], "lowvram": false}"#,
        "n-gpu-layers=3 | kv-offload=false",
    );
}

#[test]
fn what_is_not_taken_is_named_and_no_secret_is_shown() {
    let text = "koboldcpp story.kcpps --password sesame --hordekey=sesame --onready 'rm x' --wibble 3 --threads $(nproc) --contextsize";
    let preset = &read(text)[0];
    assert_eq!(preset.settings, settings(""));
    assert_eq!(noted(preset, Ignored), ["story.kcpps", "--password", "--hordekey", "--onready rm x"]);
    assert_eq!(noted(preset, Unknown), ["--wibble 3"]);
    assert_eq!(noted(preset, Invalid), ["--threads $(nproc)", "--contextsize"]);
}
