//! Text from a terminal or a log, and lists of arguments.

use plimsoll_interchange::Outcome::Ignored;
use plimsoll_interchange::unwrapped;

use crate::kinds::TEXTS;
use crate::{assert_reads, noted, read, settings};

#[test]
fn any_file_may_stand_below_any_prompt() {
    let presets =
        |text: &str| Vec::from_iter(read(text).into_iter().map(|preset| (preset.name, preset.settings)));
    for prompt in [
        "me@box:~/llm$ ",
        "[root@box srv]# ",
        "(base) me@Mac ~ % ",
        "$ ",
        "bash-5.2$ ",
        "me@box ~/llm (main)> ",
        "➜  llm git:(main) ✗ ",
        "me@box MINGW64 ~/llm\n$ ",
        "┌──(me㉿box)-[~]\n└─$ ",
        "C:\\Users\\me>",
        "PS D:\\llm> ",
        // Of no kind that is known.
        "Mac:llm me$ ",
        "12:03 llm ⚡ ",
    ] {
        for file in TEXTS[6..12].iter().chain(&TEXTS[13..16]) {
            for closing in ["", prompt.trim_end()] {
                let text = format!("{prompt}ssh tower show-settings\n{}\n{closing}", file.trim_end());
                assert_eq!(presets(&text), presets(file), "{text}");
            }
        }
    }
}

#[test]
fn each_file_and_command_of_a_session_is_read_and_a_log_is_not() {
    let text = "$ ollama list\nNAME ID\n$ ollama show --modelfile a\nFROM /a.gguf\nSYSTEM \"\"\"Say\n$ ls\n\"\"\"\n\
                $ cat > m.ini <<'END'\n> [b]\n> m = /b.gguf\n> END\n$ llama-server -m /c.gguf\nsystem info: n_threads = 8\n$";
    let found: Vec<_> = read(text).into_iter().map(|preset| preset.settings).collect();
    assert_eq!(
        found,
        ["model=/a.gguf | system-prompt=Say\n$ ls\n", "model=/b.gguf", "model=/c.gguf"].map(settings)
    );

    let preset = &read("My own settings\nFROM /a.gguf")[0];
    assert_eq!(noted(preset, Ignored), ["My …"]);
    assert_eq!(
        unwrapped("me@box:~$ plimsoll export A\nformat = 1\ntemp = 0\nme@box:~$ "),
        "format = 1\ntemp = 0"
    );
}

#[test]
fn one_argument_a_line_needs_no_quotes() {
    for (text, pairs) in [
        ("-m\n/a b.gguf\n--port\n80\n-c\n512\n", "model=/a b.gguf | ctx-size=512"),
        ("llama-server\n-m\nC:\\new\\a.gguf\n--seed\n-1\n", "model=C:\\new\\a.gguf | seed=-1"),
        (
            "-sys\nIt's $5; say \"no\" & go\\n# on\n--mlock\n...",
            "system-prompt=It's $5; say \"no\" & go\n# on | load-mode=mmap+mlock",
        ),
        (
            "# mine\n-sys\n\"Be brief\"\n\n-c 512\n--temp=0.1\n-fa\non",
            "system-prompt=Be brief | ctx-size=512 | temp=0.1 | flash-attn=on",
        ),
        ("-r\n###\n-t\n2", "stop=### | threads=2"),
        ("sh ./tiny.llamafile -ngl 3", "n-gpu-layers=3"),
    ] {
        assert_reads(text, pairs);
    }
}

#[test]
fn a_value_from_a_log_keeps_its_operators() {
    for program in ["llama-server", "llama-server.exe", "& llama-server"] {
        for (flags, pairs) in [
            ("--samplers penalties;dry;top-n-sigma;temperature", ""),
            ("--samplers=top_k;temp", ""),
            ("--samplers top_k;a_forks_own", ""),
            ("--a-forks-flag one;two", ""),
            ("-r User;Bot", "stop=User;Bot"),
            ("-r <|end|>", "stop=<|end|>"),
            ("-ot up_exps|down_exps=CPU", "override-tensor=up_exps|down_exps=CPU"),
            ("-m /R&D;old/a.gguf", "model=/R&D;old/a.gguf"),
            ("-mu https://example.org/a.gguf?x=1&y=2", ""),
            (r#"--chat-template-kwargs {"a": "b;c"}"#, r#"chat-template-kwargs={"a": "b;c"}"#),
        ] {
            assert_reads(
                &format!("{program} {flags} --top-p 0.5 -c 512"),
                &format!("{pairs} | top-p=0.5 | ctx-size=512"),
            );
        }
    }
    assert_reads("llama-server --samplers top_k;temp \\\n -c 512", "ctx-size=512");
}

#[test]
fn a_semicolon_between_commands_still_parts_them() {
    for end in [
        "; other --temp 1",
        ";other --temp 1",
        " --port 80;tail -n 5 log",
        " --samplers top_k;temp; other --temp 1",
        " -a x;./other --temp 1",
        " --host ::|tee -a log",
    ] {
        assert_reads(&format!("llama-server -c 512{end}"), "ctx-size=512");
    }
    assert_eq!(read("llama-server -m /a.gguf;llama-server -m /b.gguf").len(), 2);
}
