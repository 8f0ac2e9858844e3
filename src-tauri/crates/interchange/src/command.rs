//! Finds llama-server, llamafile or KoboldCpp among a script's commands, also behind `docker run`.

use plimsoll_core::Result;

use crate::apps::kobold;
use crate::draft::Draft;
use crate::limits::Budget;
use crate::origin::{file_name, has_drive};
use crate::shell::{Statement, Word, plain};
use crate::translate::{find_spelled, is_flag};
use crate::{Origin, Shell, flags, remark};

/// They only talk of a program, or frame a script.
const CHATTER: [&str; 22] = [
    "echo",
    "printf",
    "write-host",
    "pause",
    "title",
    "chcp",
    "setlocal",
    "endlocal",
    "set",
    "exit",
    "if",
    "elif",
    "fi",
    "done",
    "cls",
    "pkill",
    "pgrep",
    "killall",
    "taskkill",
    "}",
    ")",
    "which",
];

pub fn read<'a>(text: &str, shell: Shell, origin: &'a Origin, budget: &'a Budget) -> Result<Vec<Draft<'a>>> {
    let mut statements = shell.read(text, origin, budget)?;
    let last = statements.pop().unwrap_or_default();
    statements.retain(|statement| !CHATTER.contains(&statement.words[0].text.to_lowercase().as_str()));
    statements.iter_mut().for_each(|statement| unwrap(&mut statement.words));
    let (mut servers, others): (Vec<_>, Vec<_>) =
        statements.into_iter().partition(|statement| runs_llama(&statement.words));
    if servers.is_empty() && last.environment.iter().any(|(name, _)| name.starts_with("LLAMA_ARG_")) {
        servers.push(last);
    }
    // An export writes one comment after each command.
    let remarks: Vec<_> = text.lines().filter_map(remark::find).collect();
    let has_remarks = remarks.len() == servers.len();
    let read_server = |(index, Statement { words, environment, folder }): (usize, Statement)| {
        let mut draft = Draft::new("", origin, budget)?;
        draft.folder = folder;
        read_words(&mut draft, &words, &environment);
        for other in others.iter().take_while(|_| budget.has_room()) {
            draft.ignore(
                &other.words[0].text,
                "It is another command. Plimsoll never runs anything that you import.",
            );
        }
        match has_remarks {
            true => remark::read(&mut draft, remarks[index]),
            false => remarks.iter().for_each(|remark| {
                draft.ignore(
                    remark,
                    "It is not clear which command this comment belongs to. Import one command at a time.",
                )
            }),
        }
        Ok(draft)
    };
    servers.into_iter().enumerate().map(read_server).collect()
}

/// Opens a command that is one quoted word of another, as after `sh -c` or `-ArgumentList`.
pub fn unwrap(words: &mut Vec<Word>) {
    let is_wrapper = |three: &[Word]| {
        three[0].text.ends_with("sh") && three[1].text.starts_with('-') && three[1].text.ends_with('c')
            || three[1].text.eq_ignore_ascii_case("-ArgumentList")
                && three[2].text.contains(' ')
                && three[2].text.starts_with('-')
    };
    let Some(place) = words.windows(3).position(is_wrapper).filter(|_| docker_options(words).is_none())
    else {
        return;
    };
    let Ok(inner) = plain::split(&words[place + 2].text) else { return };
    let mut commands = inner.split(|word| {
        !word.is_quoted && ["&&", "||", ";", "|", "&", ">", "2>&1"].contains(&word.text.as_str())
    });
    if let Some(command) = commands.find(|command| runs_llama(command)) {
        *words = command.to_vec();
    }
}

pub fn is_program(word: &Word) -> bool {
    let name = file_name(&word.text).to_lowercase();
    let name = name.trim_end_matches(".exe");
    ["llama-server", "llama-cli", "llama-completion"].contains(&name)
        || name.rsplit('.').next() == Some("llamafile")
}

pub fn is_image(name: &str) -> bool {
    ["llama.cpp", "llama-cpp", "llamacpp", "llama-server"].iter().any(|part| name.contains(part))
}

fn docker_options(words: &[Word]) -> Option<&[Word]> {
    let is_docker =
        |word: &Word| ["docker", "podman"].contains(&file_name(&word.text).trim_end_matches(".exe"));
    let start = words.windows(2).position(|pair| is_docker(&pair[0]) && pair[1].text == "run")?;
    Some(&words[start + 2..])
}

pub fn runs_llama(words: &[Word]) -> bool {
    let is_known = |word: &Word| find_spelled(word.text.split('=').next().unwrap_or_default()).is_some();
    let names_model = words.windows(2).any(|pair| {
        let meaning = find_spelled(&pair[0].text).map(|flag| flag.meaning);
        meaning == Some(flags::Meaning::Translated("hf-repo"))
            || meaning == Some(flags::Meaning::Translated("model")) && pair[1].text.ends_with(".gguf")
    });
    let is_in_docker =
        docker_options(words).is_some_and(|options| options.iter().any(|word| is_image(&word.text)));
    // Any tool may be given a llamafile, which is a file like another.
    let is_run = |place: usize| {
        place == 0
            || !words[place].text.to_lowercase().contains("llamafile")
            || ["sh", "bash"].contains(&words[place - 1].text.as_str())
    };
    let is_named =
        |place: usize| place == 0 && words.len() == 1 || is_run(place) && words[place..].iter().any(is_known);
    let is_bare = words.first().is_some_and(|first| is_flag(&first.text)) && words.iter().any(is_known);
    names_model
        || is_in_docker
        || is_bare
        || words.iter().position(is_program).is_some_and(is_named)
        || kobold::arguments_in(words).is_some()
}

/// Flags override variables, as in llama-server.
pub fn read_words(draft: &mut Draft, words: &[Word], environment: &[(String, Word)]) {
    let words = match docker_options(words) {
        Some(options) => read_docker_options(draft, options, environment),
        None => {
            environment.iter().for_each(|(name, value)| draft.variable(name, value));
            words
        }
    };
    if let Some(arguments) = kobold::arguments_in(words) {
        return kobold::read_command(draft, arguments);
    }
    let is_bare = words.first().is_some_and(|first| is_flag(&first.text));
    let program = words.iter().position(is_program).filter(|_| !is_bare).map_or(0, |place| place + 1);
    let flags = words[program..].iter().position(|word| is_flag(&word.text));
    draft.arguments(flags.map_or(&[], |start| &words[program + start..]));
}

/// Takes Docker's own options, and gives what follows the image.
fn read_docker_options<'w>(
    draft: &mut Draft,
    mut words: &'w [Word],
    environment: &[(String, Word)],
) -> &'w [Word] {
    const SWITCHES: [&str; 7] =
        ["--rm", "--detach", "--interactive", "--tty", "--privileged", "--init", "--read-only"];
    let (mut volumes, mut variables) = (Vec::new(), Vec::new());
    while let [option, rest @ ..] = words {
        words = rest;
        if !option.text.starts_with('-') {
            break;
        }
        let is_switch = SWITCHES.contains(&option.text.as_str())
            || option.text[1..].chars().all(|letter| "ditP".contains(letter));
        let (name, value) = match (option.text.split_once('='), rest) {
            (Some((name, value)), _) => (name, Word { text: value.into(), ..option.clone() }),
            (None, [value, rest @ ..]) if !is_switch => {
                words = rest;
                (option.text.as_str(), value.clone())
            }
            _ => (option.text.as_str(), Word::default()),
        };
        match (name, value.text.split_once('=')) {
            ("-v" | "--volume", _) => volumes.extend(volume(&value.text)),
            ("--mount", _) => volumes.extend(mount(&value.text)),
            ("-e" | "--env", Some((name, text))) => {
                variables.push((name.to_owned(), Word { text: text.into(), ..value.clone() }))
            }
            ("-e" | "--env", None) => {
                draft.budget.spend(environment.len());
                let passed = environment
                    .iter()
                    .rfind(|(name, passed)| *name == value.text && draft.budget.spend(passed.text.len()));
                variables.extend(passed.cloned());
            }
            _ => draft.ignore(format!("{name} {}", value.text).trim(), "It is an option of the container."),
        }
    }
    draft.volumes = Some(volumes);
    variables.iter().for_each(|(name, value)| draft.variable(name, value));
    words
}

/// `HOST:CONTAINER[:OPTIONS]`, as the container's folder and the host's. A named volume has no folder.
pub fn volume(text: &str) -> Option<(String, String)> {
    let drive = if has_drive(text) { 2 } else { 0 };
    let (host, rest) = text.split_at(drive + text[drive..].find(':')?);
    let host = ["$(pwd)", "${PWD}", "$PWD", "%cd%"]
        .iter()
        .fold(host.to_owned(), |host, here| host.replace(here, "."));
    host.contains(['/', '\\', '.'])
        .then(|| (rest[1..].split(':').next().unwrap_or_default().trim_end_matches('/').to_owned(), host))
}

fn mount(text: &str) -> Option<(String, String)> {
    let field = |names: &[&str]| {
        text.split(',').filter_map(|part| part.split_once('=')).find(|(name, _)| names.contains(name))
    };
    volume(&format!("{}:{}", field(&["source", "src"])?.1, field(&["target", "dst", "destination"])?.1))
}
