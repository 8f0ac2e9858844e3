//! The text of a bug report. It is meant to be posted in public, so it is built from what is known to be safe.

mod known;
mod redact;
mod words;

use self::known::{ELLIPSIS, known_part};
use crate::check::{CheckReport, StepOutcome};
use crate::memory::Device;
use crate::plan::Plan;
use crate::settings::{Kind, Spec};
use crate::units::bytes;
use crate::{Code, Failure, Phase, Settings, Value};

/// The engine that `llama-cpp-4` builds.
pub const ENGINE_VERSION: &str = "llama.cpp b12032";

pub const UNKNOWN_TEXT: &str = "Text is left out here, since it may quote a chat.";

#[derive(Default)]
pub struct Report<'a> {
    pub version: &'a str,
    /// A line each for the system, the processor, RAM and the graphics cards.
    pub hardware: Vec<String>,
    pub devices: &'a [Device],
    /// Why a graphics card cannot be used.
    pub device_warnings: &'a [String],
    pub settings: Settings,
    pub plan: Option<&'a Plan>,
    pub check: Option<&'a CheckReport>,
    pub failure: Option<&'a Failure>,
    /// Its last part is the user's name, which is then left out of any path.
    pub home_folder: Option<String>,
}

impl Report<'_> {
    /// Plain text, in sections.
    pub fn text(&self) -> String {
        if let Some(failure) = self.failure.filter(|failure| failure.is_foreign) {
            return on_foreign_log(self.version, failure);
        }
        let devices = self.devices.iter().map(device_line).chain(self.device_warnings.iter().cloned());
        let text = sections(&[
            ("Versions", vec![format!("Plimsoll {}", self.version), ENGINE_VERSION.into()]),
            ("Hardware", self.hardware.clone()),
            ("Devices", devices.collect()),
            ("Settings", self.settings.iter().map(setting_line).collect()),
            ("Plan", self.plan.map(|plan| self.plan_lines(plan)).unwrap_or_default()),
            ("Check", self.check.map(|check| self.check_lines(check)).unwrap_or_default()),
            (
                "Failure",
                self.failure.map(|failure| failure_lines(failure, &self.public_texts())).unwrap_or_default(),
            ),
        ]);
        redact::without_secrets(&redact::without_user(&text, self.home_folder.as_deref()))
    }

    fn plan_lines(&self, plan: &Plan) -> Vec<String> {
        let verdict =
            plan.shortfall.as_ref().map_or("It fits.".into(), |lack| format!("It does not fit. {lack}"));
        let devices = plan.devices.iter().map(|device| {
            let held = &device.allocation;
            let [weights, cache, compute, draft, overhead, total] = [
                held.weights_bytes,
                held.cache_bytes,
                held.compute_bytes,
                held.draft_bytes,
                device.overhead_bytes,
                device.total_bytes,
            ]
            .map(bytes);
            let parts = format!(
                "weights {weights}, cache {cache}, compute {compute}, drafter {draft}, overhead {overhead}"
            );
            format!("{}: {total} of a budget of {} ({parts})", held.name, known(device.budget_bytes))
        });
        let chosen = plan.settings.iter().filter(|(spec, value)| self.settings.effective(spec) != **value);
        let remarks = plan.notes.iter().chain(&plan.warnings).cloned();
        [verdict].into_iter().chain(devices).chain(chosen.map(setting_line)).chain(remarks).collect()
    }

    fn check_lines(&self, check: &CheckReport) -> Vec<String> {
        let verdict = check.verdict.map_or("none yet".into(), |verdict| format!("{verdict:?}"));
        let steps = check.steps.iter().map(|step| {
            // What a step finds is made of its figures alone, but a failure can come from anywhere.
            let detail = match (step.outcome, &check.error) {
                (StepOutcome::Failed, error) => {
                    error.iter().map(|error| message(error, &self.public_texts())).collect()
                }
                _ => step.detail.clone(),
            };
            format!("{}: {:?}. {detail}", step.title, step.outcome).trim_end().to_owned()
        });
        [format!("Verdict: {verdict}")].into_iter().chain(steps).collect()
    }

    /// The files and addresses that the report shows anyway, as a line may name them.
    fn public_texts(&self) -> Vec<String> {
        let named = self.settings.iter().filter(|(spec, _)| matches!(spec.kind, Kind::Line { .. }));
        let with_file_name =
            |text: String| [text.rsplit(['/', '\\']).next().unwrap_or_default().to_owned(), text];
        named
            .map(|(_, value)| value.to_string())
            .chain(crate::settings::paths::all(&self.settings))
            .flat_map(with_file_name)
            .collect()
    }
}

/// The report on a failure in another program's log, which may be from any machine.
pub fn on_foreign_log(version: &str, failure: &Failure) -> String {
    let source = format!("A log of another program, as Plimsoll {version} explains it");
    sections(&[("Source", vec![source]), ("Failure", failure_lines(failure, &[]))])
}

/// A failure's message as a log may hold it.
pub fn public_message(failure: &Failure) -> String {
    message(failure, &[])
}

/// What a log may hold of a line whose writer has seen a chat.
pub fn public_line(line: &str) -> String {
    known_part(line, &[]).unwrap_or_else(|| UNKNOWN_TEXT.into())
}

fn sections(sections: &[(&str, Vec<String>)]) -> String {
    let section = |(title, lines): &(&str, Vec<String>)| {
        format!("{title}\n  {}\n", if lines.is_empty() { "none".into() } else { lines.join("\n  ") })
    };
    sections.iter().map(section).collect::<Vec<_>>().join("\n")
}

fn failure_lines(failure: &Failure, public: &[String]) -> Vec<String> {
    let phase = failure.phase.map(|phase| format!(", while {phase}")).unwrap_or_default();
    let evidence = failure.evidence.iter().map(|line| known_part(line, public));
    let mut evidence: Vec<_> =
        evidence.map(|line| format!("| {}", line.as_deref().unwrap_or(ELLIPSIS))).collect();
    evidence.dedup();
    let mut lines = [vec![format!("{}{phase}", failure.code), message(failure, public)], evidence].concat();
    if lines.iter().any(|line| line.contains(ELLIPSIS)) {
        lines.push(format!("Each {ELLIPSIS} stands for text that is not known to be safe in public."));
    }
    lines
}

fn message(failure: &Failure, public: &[String]) -> String {
    if is_about_files_or_devices(failure) {
        return failure.message.clone();
    }
    known_part(&failure.message, public).unwrap_or_else(|| UNKNOWN_TEXT.into())
}

/// Plimsoll writes such a message from a model's file, the hub and the devices, with no chat at hand.
fn is_about_files_or_devices(failure: &Failure) -> bool {
    use Code::*;
    let has_no_chat = matches!(
        failure.phase,
        None | Some(Phase::Starting | Phase::Probing | Phase::Planning | Phase::Loading)
    );
    let by_code = matches!(
        failure.code,
        ModelMissing
            | ModelNotGguf
            | ModelTruncated
            | ModelShardMissing
            | ModelUnsupported
            | ModelIsCompanion
            | MtpMissing
            | DraftMismatch
            | CacheTypeUnsupported
            | OutOfMemory
            | DeviceLost
            | BackendUnavailable
            | CpuUnsupported
            | DownloadFailed
            | PackRefused
            | TokenNeeded
    );
    by_code && has_no_chat && !failure.is_foreign
}

/// By its kind, so that a new kind of setting is private from the start.
fn setting_line((spec, value): (&Spec, &Value)) -> String {
    use Kind::*;
    let is_public = matches!(
        spec.kind,
        Flag | Integer { .. } | Number { .. } | Choice | Choices | File { .. } | Line { .. } | Devices
    );
    format!("{} = {}", spec.key, if is_public { value.to_string() } else { "(left out)".into() })
}

fn device_line(device: &Device) -> String {
    let [free, total] = [device.free_bytes, device.total_bytes].map(known);
    format!("{}: {} ({}), {free} free of {total}", device.name, device.description, device.backend)
}

fn known(count: Option<u64>) -> String {
    count.map_or("unknown".into(), bytes)
}

#[cfg(test)]
mod tests;
