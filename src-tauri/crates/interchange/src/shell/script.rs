//! What the three shells share: the word and the command being built, and the variables.

use std::collections::HashMap;

use super::cursor::Cursor;
use super::{Shell, Statement, Word, logged};
use crate::Origin;
use crate::limits::Budget;
use crate::translate::is_flag;

pub struct Script<'a> {
    pub words: Vec<Word>,
    pub word: Option<Word>,
    /// Variables for the next command alone.
    pub prefixed: Vec<(String, Word)>,
    pub budget: &'a Budget,
    shell: Shell,
    origin: &'a Origin,
    variables: HashMap<String, Vec<Word>>,
    environment: Vec<(String, Word)>,
    folder: Option<String>,
    statements: Vec<Statement>,
}

impl<'a> Script<'a> {
    pub fn new(shell: Shell, origin: &'a Origin, budget: &'a Budget) -> Self {
        let mut script = Self {
            words: Vec::new(),
            word: None,
            prefixed: Vec::new(),
            budget,
            shell,
            origin,
            variables: HashMap::new(),
            environment: Vec::new(),
            folder: origin.folder().map(str::to_owned),
            statements: Vec::new(),
        };
        let (user, beside) = (origin.user_folder.as_deref(), origin.folder());
        for (name, value) in
            [("HOME", user), ("USERPROFILE", user), ("PSScriptRoot", beside), ("PWD", beside)]
        {
            value.into_iter().for_each(|value| script.assign(name, vec![value.into()], false));
        }
        script
    }

    fn key(&self, name: &str) -> String {
        if self.shell == Shell::Bash { name.to_owned() } else { name.to_uppercase() }
    }

    /// llama.cpp's own variables count even where they are not exported, as in an `.env` file.
    pub fn assign(&mut self, name: &str, value: Vec<Word>, is_exported: bool) {
        let key = self.key(name);
        let is_llamas = ["LLAMA_", "GGML_"].iter().any(|start| key.starts_with(start))
            && crate::flags::find(&key).is_some();
        if is_exported || is_llamas || key.starts_with("LLAMA_ARG_") || key.ends_with("_VISIBLE_DEVICES") {
            self.budget.spend(self.environment.len());
            self.environment.retain(|(earlier, _)| *earlier != key);
            self.environment.push((key.clone(), joined(&value)));
        }
        self.variables.insert(key, value);
    }

    pub fn value(&self, name: &str) -> Option<Vec<Word>> {
        let value = self.variables.get(&self.key(name))?;
        value.iter().all(|word| self.budget.spend(word.text.len())).then(|| value.clone())
    }

    pub fn current(&mut self) -> &mut Word {
        self.word.get_or_insert_default()
    }

    pub fn push(&mut self, letter: char) {
        self.current().text.push(letter);
    }

    pub fn push_word(&mut self, part: Word) {
        let word = self.current();
        word.text += &part.text;
        word.unresolved = word.unresolved.take().or(part.unresolved);
    }

    pub fn push_unresolved(&mut self, written: String) {
        self.push_word(Word { text: written.clone(), unresolved: Some(written), is_quoted: false });
    }

    /// Each as a word of its own, the first and the last joined to what is around them.
    pub fn push_words(&mut self, words: impl IntoIterator<Item = Word>) {
        for (index, word) in words.into_iter().enumerate() {
            if index > 0 {
                self.end_word();
            }
            self.current().is_quoted |= word.is_quoted;
            self.push_word(word);
        }
    }

    /// At the start of a word: takes it whole if it is a flag's value as a log prints it, with no quotes.
    pub fn take_logged_value(&mut self, at: &mut Cursor) -> bool {
        let previous = self.words.last().map_or("", |word| &word.text);
        let Some(value) = logged::value(previous, at.0) else { return false };
        at.0 = &at.0[value.len()..];
        self.push_word(value.into());
        true
    }

    pub fn end_word(&mut self) {
        if let Some(word) = self.word.take().filter(|word| self.budget.spend(word.text.len())) {
            self.words.push(word);
        }
    }

    pub fn take_words(&mut self) -> Vec<Word> {
        self.end_word();
        std::mem::take(&mut self.words)
    }

    pub fn end_statement(&mut self) {
        let (words, prefixed) = (self.take_words(), std::mem::take(&mut self.prefixed));
        let Some(first) = words.first() else { return };
        if ["cd", "pushd", "set-location"].contains(&first.text.to_lowercase().as_str()) {
            let place = words.last().filter(|place| words.len() > 1 && place.unresolved.is_none());
            if let Some(place) =
                place.filter(|_| self.budget.spend(self.folder.as_ref().map_or(0, String::len)))
            {
                self.folder = Some(self.origin.resolve(&place.text, self.folder.as_deref()));
            }
            return;
        }
        match self.statements.last_mut() {
            // One flag a line, with the continuation marks lost or a comment between them.
            Some(last) if is_flag(&first.text) && prefixed.is_empty() => last.words.extend(words),
            _ => self.add(words, prefixed),
        }
    }

    fn add(&mut self, words: Vec<Word>, prefixed: Vec<(String, Word)>) {
        let inherited = self
            .environment
            .iter()
            .take_while(|(name, value)| self.budget.spend(name.len() + value.text.len()));
        let environment = inherited.cloned().chain(prefixed).collect();
        if self.budget.spend(self.folder.as_ref().map_or(0, String::len)) {
            self.statements.push(Statement { words, environment, folder: self.folder.clone() });
        }
    }

    pub fn finish(mut self) -> Vec<Statement> {
        self.add(Vec::new(), Vec::new());
        self.statements
    }
}

pub fn joined(words: &[Word]) -> Word {
    Word {
        text: words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "),
        is_quoted: true,
        unresolved: words.iter().find_map(|word| word.unresolved.clone()),
    }
}
