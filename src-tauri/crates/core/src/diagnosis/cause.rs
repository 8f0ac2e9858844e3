//! Applies the rules to lines.

use std::sync::LazyLock;

use super::EVIDENCE_LINES;
use super::rules::{HARMLESS, RULES, Rule};
use super::signs::{Signs, Squeezed};

const MOST_MATCHED_LINES: usize = 6;
const SUBJECT_CHARACTERS: usize = 200;

/// Each sign, with its rule's place in the list, or none for a harmless line.
static SIGNS: LazyLock<Signs<(&str, Option<usize>)>> = LazyLock::new(|| {
    let ranked = RULES.iter().enumerate();
    let telling = ranked.flat_map(|(rank, rule)| rule.signs.iter().map(move |sign| (*sign, Some(rank))));
    Signs::new(HARMLESS.iter().map(|sign| (*sign, None)).chain(telling).map(|found| (found.0, found)))
});

#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    Harmless,
    Cause(Cause<'a>),
    Nothing,
}

/// A line that a rule matches.
#[derive(Clone, Copy)]
pub struct Cause<'a> {
    pub rank: usize,
    after_sign: &'a str,
}

pub fn meaning<'a>(line: &Squeezed<'a>) -> Meaning<'a> {
    match SIGNS.find(line) {
        Some(((_, Some(rank)), end)) => Meaning::Cause(Cause { rank, after_sign: line.after(end) }),
        Some(((_, None), _)) => Meaning::Harmless,
        None => Meaning::Nothing,
    }
}

/// The sign of a rule, or of a harmless line, that is found in `line`.
pub fn sign_in(line: &str) -> Option<&'static str> {
    SIGNS.find(&Squeezed::new(line)).map(|((sign, _), _)| sign)
}

impl<'a> Cause<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        match meaning(&Squeezed::new(line)) {
            Meaning::Cause(cause) => Some(cause),
            _ => None,
        }
    }

    pub fn rule(self) -> &'static Rule {
        RULES[self.rank]
    }

    pub fn sentence(self) -> String {
        let Rule { cause, names_subject, .. } = self.rule();
        match self.subject().filter(|_| *names_subject) {
            Some(subject) => format!("{cause}: {subject}."),
            None => format!("{cause}."),
        }
    }

    fn subject(self) -> Option<String> {
        let rest = self.after_sign.trim_start_matches([':', ' ']);
        let subject = match rest.strip_prefix(['\'', '"']) {
            Some(quoted) => quoted.split(&rest[..1]).next()?,
            None => rest.split(": ").next()?.split('"').next()?,
        };
        let subject: String = subject.trim_end_matches(['.', ' ']).chars().take(SUBJECT_CHARACTERS).collect();
        (!subject.is_empty()).then_some(subject)
    }
}

/// The lines that show `cause`, its own first, among `causes`, which hold their places in `log`.
pub fn matched_lines<'a>(cause: Cause, causes: &[(usize, Cause)], log: &'a [String]) -> Vec<&'a str> {
    let mut alike: Vec<_> =
        causes.iter().filter(|(_, other)| other.rule().code == cause.rule().code).collect();
    alike.sort_by_key(|(_, other)| other.rank != cause.rank);
    let mut lines = Vec::new();
    for (place, _) in alike {
        // On the next line CUDA and ROCm name the device, and the C++ runtime gives an exception's text.
        let detail =
            log.get(place + 1).filter(|next| next.contains("current device") || next.contains("what():"));
        for line in [&log[*place]].into_iter().chain(detail) {
            if lines.len() < MOST_MATCHED_LINES && !lines.contains(&line.as_str()) {
                lines.push(line.as_str());
            }
        }
    }
    lines
}

/// `first`, and then the end of `log`.
pub fn evidence(first: &[&str], log: &[String]) -> Vec<String> {
    let last = log[log.len().saturating_sub(EVIDENCE_LINES)..].iter().map(String::as_str);
    first.iter().copied().chain(last.filter(|line| !first.contains(line))).map(str::to_owned).collect()
}
