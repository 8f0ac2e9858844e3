//! Damaged and oversized input. `FUZZ_ROUNDS` runs more rounds.

use fastrand::Rng;
use plimsoll_interchange::{MAX_INPUT_BYTES, Origin, import};

use crate::kinds::TEXTS;

const MARKS: [&str; 24] = [
    "\"", "'", "\\", "^", "`", "$", "${", "$(", "%", "{", "[", "]", "}", "\n", ":", "=", "&a ", "*a", "é",
    "“", "\0", "-", "```", "\"\"\"",
];

#[test]
fn damaged_text_is_read_or_refused() {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap());
    let mut refused = 0;
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let mut letters: Vec<_> = TEXTS[rng.usize(..TEXTS.len())].chars().collect();
        for _ in 0..rng.u8(1..6) {
            let start = rng.usize(..=letters.len());
            let end = (start + rng.usize(..12)).min(letters.len());
            let new: Vec<_> = match rng.u8(..3) {
                0 => TEXTS[rng.usize(..TEXTS.len())]
                    .chars()
                    .skip(rng.usize(..100))
                    .take(rng.usize(..40))
                    .collect(),
                _ => MARKS[rng.usize(..MARKS.len())].chars().collect(),
            };
            letters.splice(start..end, new);
        }
        let text: String = letters.into_iter().collect();
        match std::panic::catch_unwind(|| import(&text, &Origin::default()))
            .unwrap_or_else(|_| panic!("seed {seed}: {text:?}"))
        {
            Ok(import) => assert!(import.presets.iter().all(|preset| !preset.name.is_empty())),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > rounds / 50 && refused < rounds * 9 / 10, "{refused}");
}

#[test]
fn each_limit_is_named() {
    let doubling = |line: &dyn Fn(usize) -> String| (1..60).map(line).collect::<String>();
    let variables =
        format!("v0=xxxx\n{}llama-server -sys $v59", doubling(&|n| format!("v{n}=$v{0}$v{0}\n", n - 1)));
    let macros = doubling(&|n| format!("  m{n}: ${{m{0}}} ${{m{0}}}\n", n - 1));
    let anchors = doubling(&|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    for text in [
        "-c 1 ".repeat(MAX_INPUT_BYTES as usize / 4),
        variables,
        format!("macros:\n  m0: -c 1\n{macros}models:\n  a:\n    cmd: llama-server ${{m59}}\n"),
        format!("a0: &a0 [x]\n{anchors}services: {{}}\n"),
        "{\"load\":".repeat(10_000),
        (0..600).map(|n| format!("[m{n}]\nc = 1\n")).collect(),
    ] {
        let message = import(&text, &Origin::default()).map(|import| import.format).unwrap_err().message;
        assert!(message.contains("limit"), "{message}");
    }
}

#[test]
fn an_empty_text_is_called_empty() {
    for text in ["", " \r\n\t"] {
        let failure = import(text, &Origin { file: None, user_folder: None }).err().unwrap();
        assert!(failure.message.contains("is empty"), "{failure}");
    }
}
