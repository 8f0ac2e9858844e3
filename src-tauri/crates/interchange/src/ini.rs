//! llama-server's INI file: `[*]` holds for every model, and each other section is one.

use plimsoll_core::{Result, keys};

use crate::draft::Draft;
use crate::limits::Budget;
use crate::{Origin, Outcome, flags, remark};

pub fn read<'a>(text: &str, origin: &'a Origin, budget: &'a Budget) -> Result<Vec<Draft<'a>>> {
    let mut sections = vec![("", Vec::new())];
    for line in text.lines().map(str::trim) {
        match (section_name(line), sections.last_mut()) {
            (Some(name), _) => sections.push((name, Vec::new())),
            (None, Some((_, lines))) if remark::find(line).is_some() => lines.push(line),
            (None, Some((_, lines))) => lines.extend(without_comment(line)),
            (None, None) => {}
        }
    }
    let (shared, mut models): (Vec<_>, Vec<_>) = sections.into_iter().partition(|(name, _)| *name == "*");
    let shared: Vec<_> = shared.into_iter().flat_map(|(_, lines)| lines).collect();
    // What stands before any section is a preset too, unless it is only the file's version.
    if models[0].1.iter().all(|line| line.to_lowercase().starts_with("version"))
        && (models.len() > 1 || shared.is_empty())
    {
        models.remove(0);
    }
    let read_model = |(name, lines): (&str, Vec<&str>)| {
        let mut draft = Draft::new(name, origin, budget)?;
        // A section replaces these, where a command line would add to them.
        let has_variables = lines.iter().any(|line| sets_template_variables(line));
        let inherited = shared.iter().filter(|line| !(has_variables && sets_template_variables(line)));
        inherited.chain(&lines).take_while(|_| budget.spend(0)).for_each(|line| read_line(&mut draft, line));
        // llama-server takes such a name for a model in its cache.
        if name.contains('/') && draft.preset.download.is_none() {
            draft.preset.download =
                Some(name.to_owned()).filter(|_| draft.settings().get(&keys::MODEL).is_none());
        }
        Ok(draft)
    };
    models.into_iter().map(read_model).collect()
}

pub fn section_name(line: &str) -> Option<&str> {
    let (name, rest) = line.strip_prefix('[')?.split_once(']')?;
    without_comment(rest).is_none().then_some(name.trim())
}

fn sets_template_variables(line: &str) -> bool {
    let flag = line.split_once('=').and_then(|(key, _)| flags::find_undashed(key.trim()));
    flag.is_some_and(|flag| flag.meaning == flags::Meaning::Translated("chat-template-kwargs"))
}

fn without_comment(line: &str) -> Option<&str> {
    line.split([';', '#']).next().map(str::trim).filter(|line| !line.is_empty())
}

fn read_line(draft: &mut Draft, line: &str) {
    if let Some(remark) = remark::find(line) {
        return remark::read(draft, remark);
    }
    let Some((key, value)) = line.split_once('=').map(|(key, value)| (key.trim(), value.trim())) else {
        return draft.note(line, Outcome::Invalid, "A line must be KEY = VALUE.");
    };
    match flags::find_undashed(key) {
        None if key.eq_ignore_ascii_case("version") => draft.ignore(line, "It is the version of the file."),
        None => draft.unknown(line, &format!("--{key}")),
        Some(flag) => {
            // A section replaces a list of `[*]`, where a command line would add to it.
            if let flags::Meaning::Translated(
                list @ ("spec-type" | "override-tensor" | "stop" | "dry-sequence-breaker"),
            ) = flag.meaning
            {
                draft.preset.settings.unset(list);
            }
            draft.flag(if flag.is_secret { key } else { line }, flag, &value.into());
        }
    }
}
