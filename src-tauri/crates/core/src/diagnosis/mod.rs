//! Names the cause of an engine failure from its log and from how its process ended.

mod allocation;
mod cause;
mod clue;
mod exit;
mod fixes;
mod foreign;
mod rules;
mod signs;

pub use allocation::failed_allocation;
pub(crate) use cause::sign_in;
pub use exit::Exit;
pub use fixes::without_servers;
pub use foreign::{MAX_LOG_BYTES, explain};
pub(crate) use signs::stable_parts;

use self::cause::{Cause, evidence, matched_lines};
use self::clue::Clue;
use self::fixes::Remedy;
use crate::plan::CONTEXT_STEP;
use crate::report::ENGINE_VERSION;
use crate::units::grouped;
use crate::{Code, Failure, Fix, Phase, Settings, keys};

/// How many of a log's last lines a failure shows.
pub const EVIDENCE_LINES: usize = 12;

/// `settings` are the planned ones. `exit` is `None` if the engine lived to report the failure.
pub fn diagnose(phase: Phase, log: &[String], exit: Option<Exit>, settings: &Settings) -> Failure {
    // A kill comes from outside, whatever the engine said before it.
    let was_killed = matches!(exit, Some(Exit::KILLED | Exit::KilledForMemory));
    let looks_for_devices = exit.is_none() && matches!(phase, Phase::Starting | Phase::Probing);
    let start = log.iter().rposition(|line| line.contains(rules::SECOND_TRY)).unwrap_or(0);
    let causes: Vec<_> = (start..log.len())
        .filter_map(|place| Some((place, Cause::of(&log[place])?)))
        .filter(|(_, cause)| !was_killed && !cause.rule().is_foreign)
        .filter(|(_, cause)| looks_for_devices || !cause.rule().is_warning)
        .collect();
    let cause = causes.iter().map(|(_, cause)| *cause).min_by_key(|cause| cause.rank);
    let clue = (cause.is_none() && exit.is_none()).then(|| Clue::among(&log[start..])).flatten();
    let (code, message) = match (cause, exit) {
        (Some(cause), Some(exit)) if cause.rule().code == Code::EngineCrashed => {
            (Code::EngineCrashed, format!("{} ({}).", cause.rule().cause, exit.name()))
        }
        (Some(cause), _) => {
            (cause.rule().code, cause.sentence().replace(rules::THIS_VERSION, ENGINE_VERSION))
        }
        (None, Some(exit)) => (exit.code(), exit.sentence(Some(phase))),
        (None, None) => {
            (Code::Unknown, unrecognized(Some(phase)) + &clue.map(Clue::sentence).unwrap_or_default())
        }
    };
    let ending = exit.map(|exit| format!("The engine's process ended with {}", exit.name()));
    let mut first = cause.map(|cause| matched_lines(cause, &causes, log)).unwrap_or_default();
    first.extend(clue.map(|clue| clue.line).or(ending.as_deref()));
    let fixes = match exit {
        Some(Exit::KILLED) => vec![Fix::restart()],
        _ => fixes::for_settings(
            code,
            cause.map_or(Remedy::ByCode, |cause| cause.rule().remedy),
            phase,
            settings,
        ),
    };
    Failure { fixes, ..Failure::new(code, message).with_evidence(evidence(&first, log)).during(phase) }
}

/// The failure of an engine that has finished no work for `seconds`.
pub fn stalled(phase: Phase, seconds: u32, log: &[String], settings: &Settings) -> Failure {
    let code = Code::EngineStalled;
    let message = format!("The engine made no progress for {} seconds while {phase}.", grouped(seconds));
    let fixes = fixes::for_settings(code, Remedy::ByCode, phase, settings);
    Failure { fixes, ..Failure::new(code, message).with_evidence(evidence(&[], log)).during(phase) }
}

/// Every line that the diagnosis knows, as a sign, and every cause that it can name.
pub(crate) fn wordings() -> impl Iterator<Item = &'static str> {
    let of_rules = rules::RULES.iter().flat_map(|rule| rule.signs.iter().copied().chain([rule.cause]));
    let of_exits = exit::KNOWN.iter().flat_map(|known| [known.name, known.meaning]);
    of_rules.chain(rules::HARMLESS.iter().copied()).chain(of_exits).chain(foreign::signs())
}

fn during(phase: Option<Phase>) -> String {
    phase.map(|phase| format!(" while {phase}")).unwrap_or_default()
}

fn unrecognized(phase: Option<Phase>) -> String {
    format!("The engine failed{}, for a cause that Plimsoll does not recognize.", during(phase))
}

/// The refusal of a prompt that leaves no room for a reply. It is never cut to fit.
pub fn context_full(prompt_tokens: u32, context: u32, trained: u32) -> Failure {
    let mut message = format!(
        "The prompt takes {} tokens, and the context holds {}, reply included.",
        grouped(prompt_tokens),
        grouped(context)
    );
    let overflow = Some(crate::Overflow { prompt_tokens, context_tokens: context });
    if prompt_tokens >= trained {
        message += &format!(
            " This model's limit is {} tokens, so shorten your message or start a new chat.",
            grouped(trained)
        );
        return Failure { overflow, ..Failure::new(Code::ContextFull, message) };
    }
    let larger = (prompt_tokens + CONTEXT_STEP).next_power_of_two().min(trained);
    let fix = Fix::new(format!("Use a context of {}", grouped(larger)), &keys::CTX_SIZE, larger);
    Failure { overflow, ..Failure::new(Code::ContextFull, message).with_fix(fix) }
}

#[cfg(test)]
mod tests;
