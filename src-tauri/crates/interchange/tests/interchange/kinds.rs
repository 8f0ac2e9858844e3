//! One case for each kind of input, as written and as people save and paste it.

use plimsoll_core::model::ModelInfo;
use plimsoll_core::speculation::Drafter;
use plimsoll_interchange::Outcome::{self, Ignored, Invalid, Translated, Unknown};
use plimsoll_interchange::{Origin, import};

use crate::{read, settings};

struct Case {
    text: &'static str,
    /// What a terminal puts before the line that starts the server.
    prompt: Option<(&'static str, &'static str)>,
    presets: &'static [(&'static str, &'static str)],
    notes: &'static [(&'static str, Outcome)],
}

pub const TEXTS: [&str; 17] = [
    "#!/bin/sh\nDIR='/data/größe 2'\nexport LLAMA_ARG_BATCH=512\nHIP_VISIBLE_DEVICES=0 llama-server \\\n  --model \"${DIR}/a.gguf\" --alias Night \\\n  --mlock --flash-attn --draft-min 1 \\\n  --top_p=0.5 --top-p 0.7 --spec-type mtp --spec-type ngram_mod \\\n  --host :: --wibble 3 > log.txt 2>&1 &\n",
    "@echo off\nset \"ROOT=F:\\模型\"\nllama-server.exe ^\n  -m \"%ROOT%\\b c.gguf\" ^\n  --min-p 0.2^\n  -t 0.5 ^\n  -c 0\npause\n",
    "$root = 'G:\\llm'\n& .\\llama-server.exe `\n  -m \"$root\\c.gguf\" `\n  -ngl all -ts '1,4' `\n  --no-mmap\n",
    "-m ~/d.gguf\n-c 2048\n-nkvo\n",
    "LLAMA_ARG_MODEL=/m/e.gguf\nLLAMA_ARG_N_GPU_LAYERS=12\n",
    "docker run --rm --gpus all -p 80:80 -v /srv/w:/w \\\n  -e LLAMA_ARG_CTX_SIZE=1024 ghcr.io/ggml-org/llama.cpp:server-cuda \\\n  -m /w/f.gguf --temp 0\n",
    "services:\n  db:\n    image: postgres\n  model:\n    image: ghcr.io/ggml-org/llama.cpp:server\n    volumes: ['/opt/g:/models']\n    environment: ['LLAMA_ARG_THREADS=3']\n    command: ['-m', '/models/g.gguf', '--reasoning-budget', '64', '--fit-ctx', '9000']\n",
    "macros:\n  run: llama-server --port ${PORT} -ub 128\nmodels:\n  one:\n    cmd: |\n      ${run}\n      # -c 1\n      -m /h1.gguf\n  two:\n    cmd: ${run} -m /h2.gguf -fa 0\n",
    "[*]\nb = 256 # all of them\n\n[First]\nm = /i.gguf\nLLAMA_ARG_TOP_K = 5\nno-kv-offload = true\n\n[Second]\nmodel = /j.gguf\nb = 64\n",
    "FROM /k.gguf\nTEMPLATE \"\"\"{{ .Prompt }}\"\"\"\nSYSTEM \"\"\"Be\nbrief.\"\"\"\nPARAMETER stop \"<a>\"\nPARAMETER stop <b>\nPARAMETER num_ctx 3000\n",
    r#"{"name": "Calm", "operation": {"fields": [{"key": "llm.prediction.topPSampling", "value": {"checked": false, "value": 0.3}},
       {"key": "llm.prediction.topKSampling", "value": 7}]}, "load": {"fields": [{"key": "llm.load.llama.flashAttention", "value": true}]}}"#,
    r#"{"user.Tiny": {"ctx_size": -1, "llamacpp_backend": "vulkan", "llamacpp_args": "-ctk q4_0 --seed 5"}}"#,
    "python3 koboldcpp.py /l.gguf 5001 \\\n  --usevulkan 0 1 --gpulayers 22 --contextsize=6144 --tensor_split 2 1\n",
    "--server\n-m\n/my models/n.gguf\n--temp\n0.3\n--no-mmap\n-ngl\n7\n...\n",
    "  chat:\n    image: ghcr.io/ggml-org/llama.cpp:server\n    volumes:\n      - /opt/o:/models\n    command: -m /models/o.gguf\n",
    "p:\n  cmd: llama-server -m /p.gguf\n  filters:\n    setParams:\n      min_p: 0.02\n      stop: [END]\n",
    "llama-server --samplers dry;top_k --chat-template-kwargs {\"a\":1} -m /q.gguf\n",
];

const CASES: [Case; 17] = [
    Case {
        text: TEXTS[0],
        prompt: Some(("HIP_VISIBLE", "me@box:~/llm$ ")),
        presets: &[(
            "Night",
            "model=/data/größe 2/a.gguf | batch-size=512 | load-mode=mmap+mlock | flash-attn=on | spec-draft-n-min=1 | top-p=0.7 | spec-type=draft-mtp,ngram-mod",
        )],
        notes: &[("--host", Ignored), ("--wibble", Unknown), ("HIP_VISIBLE_DEVICES", Ignored)],
    },
    Case {
        text: TEXTS[1],
        prompt: Some(("llama-server.exe", "C:\\Users\\me>")),
        presets: &[("b c", "model=F:\\模型\\b c.gguf | min-p=0.2 | ctx-size=max")],
        notes: &[("-t 0.5", Invalid)],
    },
    Case {
        text: TEXTS[2],
        prompt: Some(("& .", "PS G:\\> ")),
        presets: &[("c", "model=G:\\llm\\c.gguf | n-gpu-layers=all | tensor-split=1,4 | load-mode=none")],
        notes: &[("--no-mmap", Translated)],
    },
    Case {
        text: TEXTS[3],
        prompt: None,
        presets: &[("d", "model=/home/me/d.gguf | ctx-size=2048 | kv-offload=false")],
        notes: &[],
    },
    Case { text: TEXTS[4], prompt: None, presets: &[("e", "model=/m/e.gguf | n-gpu-layers=12")], notes: &[] },
    Case {
        text: TEXTS[5],
        prompt: Some(("docker", "$ ")),
        presets: &[("f", "model=/srv/w/f.gguf | ctx-size=1024 | temp=0")],
        notes: &[],
    },
    Case {
        text: TEXTS[6],
        prompt: None,
        presets: &[("model", "model=/opt/g/g.gguf | threads=3 | reasoning-budget=64 | fit-ctx=9000")],
        notes: &[],
    },
    Case {
        text: TEXTS[7],
        prompt: None,
        presets: &[
            ("one", "model=/h1.gguf | ubatch-size=128"),
            ("two", "model=/h2.gguf | ubatch-size=128 | flash-attn=off"),
        ],
        notes: &[("--port", Ignored)],
    },
    Case {
        text: TEXTS[8],
        prompt: None,
        presets: &[
            ("First", "model=/i.gguf | batch-size=256 | top-k=5 | kv-offload=false"),
            ("Second", "model=/j.gguf | batch-size=64"),
        ],
        notes: &[],
    },
    Case {
        text: TEXTS[9],
        prompt: None,
        presets: &[(
            "k",
            "model=/k.gguf | system-prompt=Be\nbrief. | stop=[\"<a>\",\"<b>\"] | ctx-size=3000",
        )],
        notes: &[("TEMPLATE", Ignored)],
    },
    Case {
        text: TEXTS[10],
        prompt: None,
        presets: &[("Calm", "top-p=1 | top-k=7 | flash-attn=on")],
        notes: &[],
    },
    Case {
        text: TEXTS[11],
        prompt: None,
        presets: &[("Tiny", "ctx-size=auto | cache-type-k=q4_0 | seed=5")],
        notes: &[("llamacpp_backend", Ignored)],
    },
    Case {
        text: TEXTS[12],
        prompt: Some(("python3", "(kobold) me@box:~$ ")),
        presets: &[("l", "model=/l.gguf | n-gpu-layers=22 | ctx-size=6144 | tensor-split=2,1")],
        notes: &[("--usevulkan 0 1", Ignored), ("5001", Ignored)],
    },
    Case {
        text: TEXTS[13],
        prompt: None,
        presets: &[("n", "model=/my models/n.gguf | temp=0.3 | load-mode=none | n-gpu-layers=7")],
        notes: &[("--server", Unknown)],
    },
    Case { text: TEXTS[14], prompt: None, presets: &[("chat", "model=/opt/o/o.gguf")], notes: &[] },
    Case {
        text: TEXTS[15],
        prompt: None,
        presets: &[("p", "model=/p.gguf | min-p=0.02 | stop=END")],
        notes: &[],
    },
    Case {
        text: TEXTS[16],
        prompt: Some(("llama-server", "$ ")),
        presets: &[("q", "model=/q.gguf | chat-template-kwargs={\"a\":1}")],
        notes: &[("--samplers dry;top_k", Ignored)],
    },
];

fn as_people_save_it(Case { text, prompt, .. }: &Case) -> Vec<String> {
    let padded = ["\\", "^", "`"]
        .iter()
        .fold((*text).to_owned(), |text, mark| text.replace(&format!("{mark}\n"), &format!("{mark}  \n")));
    let prompted = prompt.map(|(line, prompt)| text.replacen(line, &format!("{prompt}{line}"), 1));
    let fenced = format!("This works for me:\n\n```text\n{text}\n```\n\nGood luck!");
    [
        (*text).to_owned(),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        padded,
        fenced,
        format!("me@box:~$ cat settings\n{text}\nme@box:~$"),
    ]
    .into_iter()
    .chain(prompted)
    .collect()
}

#[test]
fn each_kind_is_read_however_it_was_saved() {
    for case in &CASES {
        let expected: Vec<_> =
            case.presets.iter().map(|(name, pairs)| ((*name).to_owned(), settings(pairs))).collect();
        for text in as_people_save_it(case) {
            let presets = read(&text);
            let found: Vec<_> =
                presets.iter().map(|preset| (preset.name.clone(), preset.settings.clone())).collect();
            assert_eq!(found, expected, "{text}");
            let notes = &presets[0].notes;
            for (input, outcome) in case.notes {
                assert!(
                    notes.iter().any(|note| note.input.starts_with(input) && note.outcome == *outcome),
                    "{input}: {notes:#?}"
                );
            }
            let surprises = notes.iter().filter(|note| matches!(note.outcome, Unknown | Invalid)).count();
            assert_eq!(
                surprises,
                case.notes.iter().filter(|(_, outcome)| matches!(outcome, Unknown | Invalid)).count(),
                "{notes:#?}"
            );
        }
    }
}

#[test]
fn a_word_processors_quotes_are_quotes() {
    assert_eq!(
        read("llama-server -m “/a b.gguf” --temp 0.1")[0].settings,
        settings("model=/a b.gguf | temp=0.1")
    );
}

#[test]
fn a_fraction_of_a_thread_points_to_temp() {
    assert!(read("llama-server -t 0.6")[0].notes[0].message.contains("--temp"));
}

#[test]
fn a_repository_becomes_a_download_and_no_secret_is_shown() {
    let preset = &read("llama-server -hf maker/m-GGUF:Q8_0 --api-key sesame --hf-token=hf_sesame")[0];
    assert_eq!(preset.download.as_deref(), Some("maker/m-GGUF:Q8_0"));
    assert!(!format!("{preset:?}").contains("sesame"), "{preset:?}");
}

#[test]
fn what_a_shell_would_run_is_never_a_value() {
    let preset = &read("llama-server -c 512 -t $(nproc) -m \"$UNSET/a.gguf\"")[0];
    assert!(!preset.settings.iter().any(|(spec, _)| spec.key == "threads"), "{preset:?}");
    assert!(
        preset.notes.iter().any(|note| note.input.contains("nproc") && note.outcome != Translated),
        "{preset:?}"
    );
}

#[test]
fn kobolds_file_is_read_without_its_command() {
    let origin = Origin { file: Some("/kobold/Story.kcpps".into()), user_folder: None };
    let text = r#"{"model_param": "/l.gguf", "contextsize": 8192, "gpulayers": 20, "onready": "echo hi", "quantkv": 1}"#;
    let preset = &import(text, &origin).unwrap().presets[0];
    let expected =
        settings("model=/l.gguf | ctx-size=8192 | n-gpu-layers=20 | cache-type-k=q8_0 | cache-type-v=q8_0");
    assert_eq!((&*preset.name, &preset.settings), ("Story", &expected));
    assert!(preset.notes.iter().any(|note| note.input.starts_with("onready") && note.outcome == Ignored));
}

#[test]
fn the_headers_settle_a_share_of_layers_and_a_drafters_kind() {
    let text =
        r#"{"load": {"fields": [{"key": "llm.load.llama.acceleration.offloadRatio", "value": 0.25}]}}"#;
    let mut preset = read(text).remove(0);
    let drafter = ModelInfo { drafter_kind: Some(Drafter::Eagle3), ..ModelInfo::default() };
    preset.complete(Some(&ModelInfo { layers: 40, ..ModelInfo::default() }), Some(&drafter));
    assert_eq!(preset.settings, settings("n-gpu-layers=10 | spec-type=draft-eagle3"));
}

#[test]
fn what_surrounds_a_command_takes_nothing_from_it_and_adds_nothing() {
    for text in [
        "llama-server --port <port> -m /a.gguf --api-key <key> -c 512",
        "llama-server.exe --port <port> -m /a.gguf ^\n -c 512",
        "llama-server -m /a.gguf \\ -c 512 \\ # -t 3",
        "Here, it's fast:\nllama-server -m /a.gguf -c 512\nmain: couldn't bind\n",
        "`llama-server -m /a.gguf -c 512\n`",
        "bash -c \"llama-server -m /a.gguf -c 512 | tee -a log\"",
        "Start-Process llama-server.exe -ArgumentList \"-m /a.gguf -c 512\"",
        "T=2\nif [ -n \"$1\" ]; then T=4; fi\nllama-server -m /a.gguf -c 512 -t $T",
        "[Service]\nExecStart=/bin/llama-server \\\n -m a.gguf\nEnvironment=\"X=1\" \"LLAMA_ARG_CTX_SIZE=512\"\nWorkingDirectory=/\n",
        "models:\n  a:\n    cmd: |\n      llama-server -c 512 # was -c 64\n      -m /a.gguf\n",
        "services:\n  a:\n    command: sh -c \"./llama-server -m /a.gguf -c 512 && tail -n 5 log\"\n",
        "Version = 1\n[a]\nm = /a.gguf\nc = 512\n",
    ] {
        assert_eq!(
            read(text).iter().map(|preset| &preset.settings).collect::<Vec<_>>(),
            [&settings("model=/a.gguf | ctx-size=512")],
            "{text}"
        );
    }
}

#[test]
fn a_value_stays_whole() {
    let prompt = "Line\n> quoted\n$ cost\n```\ncode\n```\nend";
    assert_eq!(
        read(&format!("llama-server -sys '{prompt}'"))[0].settings,
        settings(&format!("system-prompt={prompt}"))
    );
    assert_eq!(
        read("llama-server -m models\\a.gguf \\\n -c 1")[0].settings,
        settings("model=models\\a.gguf | ctx-size=1")
    );
    let ini = "[*]\nchat-template-kwargs = {\"a\":1}\n[m]\nchat-template-kwargs = {\"b\":2}\n";
    assert_eq!(read(ini)[0].settings, settings("chat-template-kwargs={\"b\":2}"));
}
