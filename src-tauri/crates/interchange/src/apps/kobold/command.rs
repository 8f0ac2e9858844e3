//! KoboldCpp's command line, as Python's argparse reads it.

use super::{is_its_own, read_argument};
use crate::Outcome;
use crate::command::is_program;
use crate::draft::{Draft, excerpt};
use crate::node::Node;
use crate::origin::file_name;
use crate::shell::Word;
use crate::translate::{find_spelled, is_flag};

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    One,
    /// With what it means when it has none.
    OneOr(&'static str),
    Many,
}

/// Each flag's spellings, with its name in a `.kcpps` file first. A flag that is not here takes one value.
const FLAGS: [(Takes, &str); 5] = [
    (
        Takes::Nothing,
        "usecpu, usemmap, nommap no-mmap, usemlock mlock, flashattention flash-attn fa, noflashattention, \
         lowvram nkvo no-kv-offload, mmprojcpu no-mmproj-offload, useswa, noshift no-context-shift, nofastforward, \
         smartcontext, noavx2, noblas, failsafe, launch, stream, cli, quiet, jinja, jinja_tools jinja-tools, \
         multiplayer, websearch, remotetunnel, highpriority, foreground, nocertify, ignoremissing, nomodel, \
         nobostoken, enableguidance, showgui, skiplauncher, singleinstance, admin",
    ),
    (
        Takes::One,
        "model m, config, mmproj, threads t, blasthreads batchthreads threadsbatch threads-batch, \
         contextsize ctx-size c, batchsize blasbatchsize batch-size b, maingpu main-gpu mg, quantkv, \
         draftmodel model-draft md, draftamount draft-max draft-n, genlimit promptlimit, defaultgenamt, \
         draftgpulayers gpu-layers-draft n-gpu-layers-draft ngld, overridetensors override-tensor ot, onready",
    ),
    (Takes::OneOr("1"), "gpulayers gpu-layers n-gpu-layers ngl"),
    (Takes::OneOr("999"), "moecpu n-cpu-moe ncmoe"),
    (
        Takes::Many,
        "usecuda usecublas usehipblas, usevulkan, useclblast, tensor_split tensorsplit tensor-split ts, \
         ropeconfig, draftgpusplit, lora, ssl, hordeconfig, sdconfig",
    ),
];

fn spellings() -> impl Iterator<Item = (&'static str, &'static str, Takes)> {
    FLAGS.into_iter().flat_map(|(takes, flags)| {
        flags.split(", ").flat_map(move |names| {
            let key = names.split(' ').next().unwrap_or(names);
            names.split(' ').map(move |name| (name, key, takes))
        })
    })
}

fn name_of(flag: &str) -> &str {
    flag.split('=').next().unwrap_or(flag).trim_start_matches(['-', '–', '—'])
}

fn find_exactly(flag: &str) -> Option<(&'static str, Takes)> {
    spellings().find(|(name, ..)| *name == name_of(flag)).map(|(_, key, takes)| (key, takes))
}

/// A long flag may be cut short for as long as it fits no other.
fn find(flag: &str) -> Option<(&'static str, Takes)> {
    find_exactly(flag).or_else(|| {
        let start = Some(name_of(flag)).filter(|start| flag.starts_with("--") && !is_its_own(start))?;
        let mut fitting = spellings().filter(|(name, ..)| name.starts_with(start));
        let (_, key, takes) = fitting.next()?;
        fitting.all(|(_, other, _)| other == key).then_some((key, takes))
    })
}

fn is_model(word: &Word) -> bool {
    [".gguf", ".bin"].iter().any(|ending| word.text.ends_with(ending))
}

fn is_config(word: &Word) -> bool {
    [".kcpps", ".kcppt"].iter().any(|ending| word.text.ends_with(ending))
}

/// What follows the program, if this is a command of KoboldCpp's. Its program may have any name, or be left out.
pub fn arguments_in(words: &[Word]) -> Option<&[Word]> {
    let is_kobold =
        |word: &Word| file_name(&word.text).to_lowercase().starts_with("koboldcpp") && !is_model(word);
    let is_known = |word: &Word| is_flag(&word.text) && find_exactly(&word.text).is_some();
    let is_telling = |word: &Word| {
        is_flag(&word.text)
            && !word.is_quoted
            && [
                "contextsize",
                "gpulayers",
                "blasbatchsize",
                "usecublas",
                "usecuda",
                "usevulkan",
                "useclblast",
            ]
            .contains(&name_of(&word.text))
    };
    if words.iter().any(is_program) {
        return None;
    }
    let first_flag = words.iter().position(|word| is_flag(&word.text)).unwrap_or(words.len());
    let is_run = |place: usize| place < first_flag || words[0].text.contains("python");
    match words.iter().position(is_kobold).filter(|place| is_run(*place)) {
        Some(place) => Some(&words[place + 1..]).filter(|rest| {
            rest.first().is_some_and(|first| is_model(first) || is_config(first)) || rest.iter().any(is_known)
        }),
        None => {
            let start = words[..first_flag].iter().position(is_model).unwrap_or(first_flag);
            words.iter().any(is_telling).then(|| &words[start..])
        }
    }
}

pub fn read_command(draft: &mut Draft, mut words: &[Word]) {
    let has_drafter = words
        .iter()
        .any(|word| is_flag(&word.text) && find(&word.text).is_some_and(|(key, _)| key == "draftmodel"));
    while let Some(first) = words.first().filter(|_| draft.budget.has_room()) {
        let (key, takes) = match is_flag(&first.text) {
            true => find(&first.text).unwrap_or((name_of(&first.text), Takes::One)),
            false if is_config(first) => ("config", Takes::One),
            false if first.text.parse::<u16>().is_ok() => ("port", Takes::One),
            false if is_model(first) || first.unresolved.is_some() => ("model", Takes::One),
            false => ("", Takes::One),
        };
        let attached = match is_flag(&first.text) {
            true => first.text.split_once('=').map(|(_, text)| Word { text: text.into(), ..first.clone() }),
            false => Some(first.clone()),
        };
        // The model may stand by itself after a flag whose value is optional.
        let is_value =
            |word: &&Word| !is_flag(&word.text) && (takes == Takes::One || key == "lora" || !is_model(word));
        let most = match takes {
            _ if attached.is_some() => 0,
            Takes::Nothing => 0,
            Takes::Many => usize::MAX,
            _ => 1,
        };
        let written;
        (written, words) = words.split_at(1 + words[1..].iter().take(most).take_while(is_value).count());
        let values: Vec<_> = attached.into_iter().chain(written[1..].iter().cloned()).collect();
        read_flag(draft, written, key, takes, &values, has_drafter);
    }
}

fn read_flag(
    draft: &mut Draft,
    written: &[Word],
    key: &str,
    takes: Takes,
    values: &[Word],
    has_drafter: bool,
) {
    let input = &written.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    let flag = &written[0].text;
    let as_node = |word: &Word| Node::Text(word.text.clone());
    let is_llamas = find(flag).is_none() && find_spelled(flag.split('=').next().unwrap_or(flag)).is_some();
    let missing = values.iter().find_map(|word| word.unresolved.as_deref());
    let value = match (takes, values) {
        _ if is_its_own(key) => Node::Null,
        // KoboldCpp takes more of llama.cpp's spellings with each release.
        _ if is_llamas => return draft.arguments(written),
        (_, [word]) if missing.is_some() && key == "model" => {
            return draft.arguments(&["--model".into(), word.clone()]);
        }
        _ if let Some(missing) = missing => {
            let cause = format!(
                "{} has no value in this text, and Plimsoll does not run commands to find one.",
                excerpt(missing)
            );
            return draft.note(input, Outcome::Invalid, cause);
        }
        (Takes::Many, _) => Node::List(values.iter().map(as_node).collect()),
        (_, [word, ..]) => as_node(word),
        (Takes::OneOr(text), []) => Node::Text(text.into()),
        (Takes::One, []) if find(flag).is_some() => {
            return draft.note(input, Outcome::Invalid, "It needs a value, and none follows it.");
        }
        (_, []) => Node::Literal("true".into()),
    };
    read_argument(draft, input, key, &value, has_drafter);
}
