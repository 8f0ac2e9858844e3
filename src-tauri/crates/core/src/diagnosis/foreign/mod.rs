//! Explains a log from llama-server, or from a program that is built on llama.cpp.

mod chat;
mod endings;
mod marks;
mod rejoin;
mod story;
mod unwrap;

use self::story::{Incident, Story};
use super::cause::{Cause, evidence, matched_lines};
use super::clue::{Clue, Weight};
use super::fixes::{self, Remedy};
use super::unrecognized;
use crate::units::{MIB, bytes};
use crate::{Code, Failure, Phase, Result};

pub const MAX_LOG_BYTES: u64 = 64 * MIB;

/// The latest failure in `log`. It is an error only if there is nothing to read, or too much.
pub fn explain(log: &str) -> Result<Failure> {
    if log.len() as u64 > MAX_LOG_BYTES {
        let message =
            format!("The log is larger than the limit of {}. Give its end alone.", bytes(MAX_LOG_BYTES));
        return Err(Failure::invalid(message));
    }
    if log.trim_matches(|blank: char| blank.is_whitespace() || matches!(blank, '\0' | '\u{FEFF}')).is_empty()
    {
        return Err(Failure::invalid("The log is empty."));
    }
    let lines = unwrap::lines(log);
    Ok(Failure { is_foreign: true, ..conclude(&Story::of(&lines), &lines) })
}

pub(super) fn signs() -> impl Iterator<Item = &'static str> {
    let marks = marks::MARKS.iter().map(|(sign, _)| *sign).chain(marks::DRAFTER_SIGNS.iter().copied());
    marks.chain(endings::ENDINGS.iter().map(|(sign, _)| *sign))
}

fn conclude(story: &Story, lines: &[String]) -> Failure {
    // A retry that says less than the first attempt did is taken to have failed as that did.
    let unanswered = story.earlier.as_ref().filter(|earlier| earlier.is_explained() && !earlier.is_past);
    let incident =
        story.latest.as_ref().map(|latest| unanswered.filter(|_| !latest.is_explained()).unwrap_or(latest));
    // A log that was copied for its warning often ends within the load.
    let cut_off = story.work.filter(|work| *work != Phase::Loading || story.warning.is_none());
    let clue_around = |place| Clue::among(&lines[story.stretch_around(place, lines.len())]);
    let last_clue = clue_around(lines.len());
    if let Some(work) = cut_off.filter(|_| incident.is_none_or(|incident| incident.is_past)) {
        return stopped_short(work, story.has_drafter, last_clue, lines);
    }
    let clue = incident.map_or(last_clue, |incident| clue_around(incident.start));
    let has_error = clue.is_some_and(is_error);
    match (incident, story.warning) {
        (Some(incident), _) if incident.is_explained() || has_error => describe(incident, clue, lines),
        (_, Some(warning)) if !has_error => {
            let mut incident = Incident::default();
            (incident.causes, incident.end) = (vec![warning], lines.len() - 1);
            describe(&incident, None, lines)
        }
        (Some(incident), _) => describe(incident, clue, lines),
        (None, _) if has_error => quoting(Code::Unknown, unrecognized(None), clue, lines),
        (None, _) => {
            let message = "No failure that Plimsoll knows shows in this log. If the answers were wrong or \
                slow, the log cannot tell why, because such problems are not logged.";
            let earlier_error = Clue::among(lines).filter(|clue| is_error(*clue));
            quoting(Code::Unknown, message.into(), earlier_error.or(clue), lines)
        }
    }
}

fn is_error(clue: Clue) -> bool {
    clue.weight == Weight::Error
}

fn quoting(code: Code, message: String, clue: Option<Clue>, lines: &[String]) -> Failure {
    let first = clue.map(|clue| clue.line);
    Failure::new(code, message + &clue.map(Clue::sentence).unwrap_or_default())
        .with_evidence(evidence(first.as_slice(), lines))
}

/// The log ends in the middle of `work`, with no line that a rule knows.
fn stopped_short(work: Phase, has_drafter: bool, clue: Option<Clue>, lines: &[String]) -> Failure {
    if clue.is_some_and(is_error) {
        return quoting(Code::Unknown, unrecognized(Some(work)), clue, lines).during(work);
    }
    let message =
        format!("The log stops without an error while {work}, so the engine probably crashed or was killed.");
    let fixes = fixes::for_log(Code::EngineCrashed, Remedy::ByCode, Some(work), has_drafter);
    Failure { fixes, ..quoting(Code::EngineCrashed, message, clue, lines).during(work) }
}

fn describe(incident: &Incident, clue: Option<Clue>, lines: &[String]) -> Failure {
    let phase = incident.phase;
    let is_stale = |cause: &Cause| incident.is_past && incident.crash.is_some() && cause.rule().is_refusal();
    let causes = incident.causes.iter().map(|(_, cause)| *cause);
    let cause = causes.filter(|cause| !is_stale(cause)).min_by_key(|cause| cause.rank);
    let (code, mut message) = match (cause, incident.crash) {
        (Some(cause), _) => (cause.rule().code, cause.sentence()),
        (None, Some((_, exit))) => (exit.code(), exit.sentence(phase)),
        (None, None) => (Code::Unknown, unrecognized(phase)),
    };
    if incident.is_overcome {
        message.insert_str(message.len() - 1, ", though a later request went well");
    }
    let mut first = cause.map(|cause| matched_lines(cause, &incident.causes, lines)).unwrap_or_default();
    let ending =
        incident.crash.map(|(place, _)| place).or(incident.complaint).map(|place| lines[place].as_str());
    let echo = |line| Clue { line, weight: Weight::Echo };
    // A crash's own line names the check or the exception, which no rule's sentence does.
    let quoted = match (code, cause) {
        (Code::Unknown, _) => clue.or(ending.map(echo)),
        (Code::EngineCrashed, None) => clue.filter(|clue| is_error(*clue)),
        (Code::EngineCrashed, Some(_)) => {
            first.iter().take(2).find(|line| line.contains("what():")).or(first.first()).copied().map(echo)
        }
        _ => None,
    };
    message.extend(quoted.map(Clue::sentence));
    for line in quoted.map(|clue| clue.line).into_iter().chain(ending) {
        if !first.contains(&line) {
            first.push(line);
        }
    }
    let until = if incident.is_past { incident.end + 1 } else { lines.len() };
    let remedy = cause.map_or(Remedy::ByCode, |cause| cause.rule().remedy);
    let fixes = fixes::for_log(code, remedy, phase, incident.has_drafter);
    Failure { fixes, phase, ..Failure::new(code, message).with_evidence(evidence(&first, &lines[..until])) }
}

#[cfg(test)]
mod tests;
