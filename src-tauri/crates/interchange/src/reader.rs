//! From a text to drafts: which parts of it are read, and as what.

use plimsoll_core::{Failure, Result};

use crate::detect::{self, Document};
use crate::draft::Draft;
use crate::limits::Budget;
use crate::{Origin, Shell, apps, argument_lines, command, fragment, ini, pasted};

/// What a text was read as, and its presets.
type Reading<'a> = (&'static str, Vec<Draft<'a>>);

pub struct Reader<'a> {
    /// What a fence called the text.
    pub language: Option<&'a str>,
    pub origin: &'a Origin,
    pub budget: &'a Budget,
}

impl<'a> Reader<'a> {
    pub fn read(&self, text: &str) -> Result<Reading<'a>> {
        if text.trim().is_empty() {
            return Err(Failure::invalid("There is nothing to import, because the text or file is empty."));
        }
        let Some((files, commands)) = pasted::transcript(text) else { return self.file(text) };
        let (mut found, mut failures) = (Vec::new(), Vec::new());
        for file in &files {
            self.budget.spend(0);
            self.budget.check()?;
            match self.file(file) {
                Ok(reading) => found.push(reading),
                Err(failure) => failures.push(failure),
            }
        }
        found.extend(self.command(&commands).ok());
        self.budget.check()?;
        let Some(&(format, _)) = found.first() else { return Err(failures.swap_remove(0)) };
        let mut drafts: Vec<_> = found.into_iter().flat_map(|(_, drafts)| drafts).collect();
        for failure in failures {
            drafts[0].ignore("Another command's output", &failure.message);
        }
        Ok((format, drafts))
    }

    fn file(&self, text: &str) -> Result<Reading<'a>> {
        // JSON and YAML show by parsing whether they were meant. The other formats take nearly any text.
        let is_strict = |kind| matches!(kind, Document::Json | Document::Yaml);
        if let Some(reading) = self.below_heading(text, is_strict) {
            return Ok(reading);
        }
        let whole = match detect::document(text) {
            Some(kind) => self.document(kind, text),
            None if fragment::may_be_yaml(text) => {
                self.document(Document::Yaml, text).or_else(|_| self.command(text))
            }
            None => self.command(text),
        };
        whole.or_else(|failure| self.below_heading(text, |kind| !is_strict(kind)).ok_or(failure))
    }

    fn below_heading(&self, text: &str, is_wanted: impl Fn(Document) -> bool) -> Option<Reading<'a>> {
        pasted::headings(text).find_map(|(heading, file)| {
            let kind = detect::document(file).or(fragment::may_be_yaml(file).then_some(Document::Yaml))?;
            let (format, mut drafts) = is_wanted(kind).then(|| self.document(kind, file).ok())??;
            // Only its start is shown, since a command may hold a password.
            for start in heading.iter().filter_map(|line| line.split([' ', '=']).next()) {
                drafts[0]
                    .ignore(&format!("{start} …"), "This line stands above the file, and is no part of it.");
            }
            drafts.iter().any(|draft| draft.settings().iter().next().is_some()).then_some((format, drafts))
        })
    }

    fn document(&self, kind: Document, text: &str) -> Result<Reading<'a>> {
        let Self { origin, budget, .. } = *self;
        self.checked(match kind {
            Document::Unit => return self.script(Shell::Bash, &detect::unit_as_script(text)),
            Document::Json => apps::read(fragment::from_json(text)?, origin, budget)?,
            Document::Yaml => apps::read(fragment::from_yaml(text)?, origin, budget)?,
            Document::Modelfile => ("an Ollama Modelfile", apps::ollama::read(text, origin, budget)?),
            Document::Ini => ("a llama-server INI file", ini::read(text, origin, budget)?),
            Document::ArgumentLines => {
                ("one argument a line", vec![argument_lines::read(text, origin, budget)?])
            }
        })
    }

    fn command(&self, text: &str) -> Result<Reading<'a>> {
        let (shell, text) = detect::command(text, self.language, self.origin);
        self.script(shell, &text)
    }

    fn script(&self, shell: Shell, text: &str) -> Result<Reading<'a>> {
        self.checked((shell.describe(), command::read(text, shell, self.origin, self.budget)?))
    }

    fn checked(&self, (format, drafts): Reading<'a>) -> Result<Reading<'a>> {
        self.budget.check()?;
        if drafts.is_empty() {
            return Err(Failure::invalid(format!(
                "This was read as {format}, and no settings for llama.cpp were found in it. Plimsoll takes a \
                 llama-server command or INI file, Compose, llama-swap, llamafile, LM Studio, Ollama, Lemonade \
                 and KoboldCpp."
            )));
        }
        Ok((format, drafts))
    }
}
