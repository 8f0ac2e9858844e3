//! Export and then import gives the same settings.

use fastrand::Rng;
use plimsoll_core::settings::{Kind, Spec};
use plimsoll_core::{Settings, Value, keys};
use plimsoll_interchange::{Shell, Target, export};

use crate::{read, settings};

const TARGETS: [Target; 4] = [
    Target::Command(Shell::Bash),
    Target::Command(Shell::Cmd),
    Target::Command(Shell::PowerShell),
    Target::Ini,
];
const PIECES: [&str; 40] = [
    "a", "Z9", " ", "  ", "'", "\"", "\\", "\\\\", "`", "$x", "${y}", "$(z)", "%P%", "%", "!", "^", "&", "|",
    ";", "#", "<", ">", "(", ")", "*", "~", ",", "=", "-", "--temp", "é", "模型", "🙂", "“", "’", "\n", "\t",
    "\\n", "```", "[s]",
];

fn awkward(rng: &mut Rng) -> String {
    (0..rng.usize(1..8)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn value(spec: &Spec, rng: &mut Rng) -> Value {
    let word = rng.choice(spec.words).copied().unwrap_or_default();
    match spec.kind {
        Kind::Integer { .. } | Kind::Number { .. } if !word.is_empty() && rng.u8(..4) == 0 => word.into(),
        Kind::Integer { min, max } => Value::Integer(rng.i64(min..=max)),
        Kind::Number { min, max } => {
            Value::Number(((min + rng.f64() * (max - min)) * 1000.0).round() / 1000.0)
        }
        Kind::Flag => Value::Flag(rng.bool()),
        Kind::Choice | Kind::Choices => word.into(),
        Kind::File { .. } => format!(
            "{}{}.gguf",
            ["/models/", "C:\\My models\\", "\\\\nas\\llm\\"][rng.usize(..3)],
            awkward(rng)
        )
        .as_str()
        .into(),
        Kind::Text => awkward(rng).as_str().into(),
        Kind::JsonObject => serde_json::json!({ "note": awkward(rng) }).to_string().as_str().into(),
        Kind::List => Value::List((0..rng.usize(..3)).map(|_| awkward(rng)).collect()),
        Kind::Files { is_scaled: true } => {
            Value::List(vec!["/m/a, b.gguf:0.5".into(), "/m/c.gguf:-1".into()])
        }
        Kind::Files { is_scaled: false } => Value::List(vec!["/m/d e.gguf".into()]),
        Kind::Line { example, .. } => example.into(),
        Kind::Devices => [word, "Vulkan0,Vulkan1"][rng.usize(..2)].into(),
    }
}

#[test]
fn any_settings_come_back_from_every_target() {
    for seed in 0..600 {
        let (rng, mut given) = (&mut Rng::with_seed(seed), Settings::default());
        for spec in keys::ALL {
            let is_awkward =
                matches!(spec.kind, Kind::File { .. } | Kind::Text | Kind::List | Kind::JsonObject);
            if rng.u8(..if is_awkward { 2 } else { 8 }) == 0 {
                given.set(spec.key, value(spec, rng)).unwrap();
            }
        }
        for target in TARGETS {
            let text = export("My preset", &given, target).text;
            let [back] = &read(&text)[..] else { panic!("seed {seed}: not one preset\n{text}") };
            let changed: Vec<_> = given
                .differences(&back.settings)
                .map(|spec| (spec.key, given.effective(spec), back.settings.effective(spec)))
                .collect();
            assert!(
                changed.is_empty() && back.name == "My preset",
                "seed {seed}: {changed:?} {}\n{text}",
                back.name
            );
        }
    }
}

/// Otherwise the test above would pass with everything in the comment.
#[test]
fn only_what_llama_server_cannot_take_goes_in_the_comment() {
    let given = settings(
        "model=/it's $a \"b\".gguf | ctx-size=max | kv-offload=false | stop=[\"x\\ny\"] | system-prompt=Hi",
    );
    let exported = export("N", &given, TARGETS[0]);
    let (command, comment) = exported.text.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(read(command)[0].settings, given.clone().without(&[&keys::SYSTEM_PROMPT.spec]));
    assert!(
        comment.starts_with('#') && exported.notes.len() == 1 && exported.notes[0].contains("system-prompt"),
        "{exported:?}"
    );
    let ini = export("N", &settings("model=/a;b.gguf | temp=0.5"), Target::Ini);
    assert!(ini.text.starts_with("[N]\ntemp = 0.5\n;") && ini.notes[0].contains("model"), "{ini:?}");
}
