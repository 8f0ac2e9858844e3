//! Explains a log from llama-server, or from a program that is built on llama.cpp.

mod endings;
mod marks;
mod rejoin;
mod story;
mod unwrap;

use self::story::{Incident, Story};
use super::cause::{Cause, evidence, matched_lines};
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
    Ok(conclude(&Story::of(&lines), &lines))
}

fn conclude(story: &Story, lines: &[String]) -> Failure {
    // A retry that says less than the first attempt did is taken to have failed as that did.
    let unanswered = story.earlier.as_ref().filter(|earlier| earlier.is_explained() && !earlier.is_past);
    let incident =
        story.latest.as_ref().map(|latest| unanswered.filter(|_| !latest.is_explained()).unwrap_or(latest));
    // A log that was copied for its warning often ends within the load.
    let cut_off = story.work.filter(|work| *work != Phase::Loading || story.warning.is_none());
    match (incident, cut_off, story.warning) {
        (_, Some(work), _) if incident.is_none_or(|incident| incident.is_past) => {
            let message = format!(
                "The log stops without an error while {work}, so the engine probably crashed or was killed."
            );
            let fixes = fixes::for_log(Code::EngineCrashed, Remedy::ByCode, Some(work), story.has_drafter);
            Failure {
                code: Code::EngineCrashed,
                message,
                evidence: evidence(&[], lines),
                fixes,
                phase: Some(work),
            }
        }
        (Some(incident), ..) if incident.is_explained() => describe(incident, lines),
        (_, _, Some(warning)) => {
            let mut incident = Incident::default();
            (incident.causes, incident.end) = (vec![warning], lines.len() - 1);
            describe(&incident, lines)
        }
        (Some(incident), ..) => describe(incident, lines),
        (None, ..) => {
            let message = "No failure that Plimsoll knows shows in this log, and wrong or slow answers leave no line in one.";
            Failure::new(Code::Unknown, message).with_evidence(evidence(&[], lines))
        }
    }
}

fn describe(incident: &Incident, lines: &[String]) -> Failure {
    let phase = incident.phase;
    // A refused request does not end a server, so it explains no crash that came after the server went on.
    let is_stale = |cause: &Cause| {
        incident.is_past
            && incident.crash.is_some()
            && matches!(cause.rule().code, Code::ContextFull | Code::TemplateError)
    };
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
    first.extend(ending.filter(|line| !first.contains(line)));
    let until = if incident.is_past { incident.end + 1 } else { lines.len() };
    let remedy = cause.map_or(Remedy::ByCode, |cause| cause.rule().remedy);
    let fixes = fixes::for_log(code, remedy, phase, incident.has_drafter);
    Failure { code, message, evidence: evidence(&first, &lines[..until]), fixes, phase }
}

#[cfg(test)]
mod tests;
