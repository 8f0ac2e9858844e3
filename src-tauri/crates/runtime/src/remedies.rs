//! The fixes that need more than a failure's log: a plan, the other devices, or a file.

use std::sync::Arc;

use plimsoll_core::check::other_devices;
use plimsoll_core::diagnosis::failed_allocation;
use plimsoll_core::plan::{Plan, Shortage};
use plimsoll_core::units::grouped;
use plimsoll_core::{Code, Failure, Fix, Result, Settings, keys};
use plimsoll_tasks::{CancellationToken, blocking_while_awaited};

use crate::host::Host;
use crate::planning::{Planned, Proposal};
use crate::spec::{ModelSpec, Purpose};

/// The format that most models understand.
const CHATML: &str = "{% for message in messages %}\
    {{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}{% endfor %}\
    {% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}";

/// For a failure of the load that was `planned`. It may take a second or two of dry runs.
pub(crate) async fn with_remedies(
    host: &Host,
    planned: &Arc<Planned>,
    was_killed: bool,
    failure: Failure,
) -> Failure {
    // Its settings are few, and not the form's.
    if planned.spec.purpose != Purpose::Chat {
        return failure;
    }
    let (host, planned, plain) = (host.clone(), Arc::clone(planned), failure.clone());
    let work = move |cancel: &CancellationToken| {
        Ok(Remedies { host: &host, planned: &planned, was_killed, cancel }.add_to(failure))
    };
    blocking_while_awaited(work).await.unwrap_or(plain)
}

struct Remedies<'a> {
    host: &'a Host,
    planned: &'a Planned,
    was_killed: bool,
    cancel: &'a CancellationToken,
}

impl Remedies<'_> {
    /// A fix that cannot be planned is not offered; the failure itself is what matters.
    fn add_to(self, mut failure: Failure) -> Failure {
        match failure.code {
            Code::OutOfMemory => {
                let (device, refused_bytes) = failed_allocation(&failure.evidence).unwrap_or_default();
                if let Some(shortage) = Shortage::of(&self.planned.plan, device.as_deref(), refused_bytes) {
                    failure.message += &shortage.describe(&self.planned.plan, refused_bytes);
                    failure.fixes.extend(self.with_less_memory(&shortage));
                }
            }
            Code::ContextFull => {
                let is_larger = |fix: &Fix| fix.set.is_set(&keys::CTX_SIZE.spec);
                let planned =
                    |fix: &Fix| if is_larger(fix) { self.made_to_fit(fix) } else { Some(fix.clone()) };
                // None is offered for a prompt that is past the model's own limit.
                let could_grow = failure.fixes.iter().any(is_larger);
                failure.fixes = failure.fixes.iter().filter_map(planned).collect();
                if could_grow && !failure.fixes.iter().any(is_larger) {
                    failure.message +=
                        " A larger context does not fit in memory: shorten it, or start a new chat.";
                }
            }
            Code::EngineCrashed | Code::EngineStalled | Code::DeviceLost | Code::BackendUnavailable
                if !self.was_killed =>
            {
                let elsewhere =
                    other_devices(&self.planned.plan, &self.planned.survey.devices).into_iter().flatten();
                // Not planned here: a plan would wait on the very driver that may have hung. Going on without
                // the servers already comes to running on the CPU.
                let has_servers = |fix: &Fix| fix.set.is_set(&keys::RPC.spec);
                let is_known = failure.fixes.iter().any(has_servers);
                failure.fixes.extend(elsewhere.filter(|fix| !(is_known && has_servers(fix))));
            }
            Code::TemplateError if failure.fixes.is_empty() => failure.fixes.extend(self.plain_template()),
            _ => {}
        }
        failure
    }

    /// With its fixes, if it does not fit.
    fn plan(&self, change: &Settings) -> Result<Plan> {
        let spec = ModelSpec::chat(&self.planned.spec.settings().merged(change));
        let mut proposal = Proposal::open(self.host, spec.purpose, spec.settings(), self.cancel)?;
        let plan = Planned::beside(&mut proposal, &spec, &self.planned.room)?.plan;
        proposal.with_fixes(plan)
    }

    /// The device has less than it said, so each fix also caps it, or `auto` would grow into the gain.
    fn with_less_memory(&self, shortage: &Shortage) -> Vec<Fix> {
        let cap = shortage.cap(self.planned.spec.settings());
        let before = self.planned.plan.settings.clone().without(&keys::OF_SAVED_CONTEXTS);
        let has_changed = |plan: &Plan| {
            plan.settings.clone().without(&keys::OF_SAVED_CONTEXTS).differences(&before).count() > 1
        };
        match self.plan(&cap.set) {
            Ok(plan) if has_changed(&plan) && plan.fits => {
                let cost = format!("The context is then {} tokens.", grouped(plan.context_tokens()));
                let lost = plan.outcome().placement_lost_since(&self.planned.plan.outcome());
                vec![cap.costing(
                    cost + &lost.map(|lost| format!(" The model then runs with {lost}.")).unwrap_or_default(),
                )]
            }
            Ok(plan) => {
                plan.fixes.into_iter().map(|fix| Fix { set: cap.set.merged(&fix.set), ..fix }).collect()
            }
            Err(_) => Vec::new(),
        }
    }

    /// A larger context, with whatever else it takes to make room for it.
    fn made_to_fit(&self, larger: &Fix) -> Option<Fix> {
        let plan = self.plan(&larger.set).ok()?;
        if plan.fits {
            return Some(larger.clone());
        }
        let room = plan.fixes.into_iter().find(|fix| !fix.set.is_set(&keys::CTX_SIZE.spec))?;
        let cost = format!("To make room: {}. {}", room.label.to_lowercase(), room.cost.unwrap_or_default());
        Some(Fix { set: larger.set.merged(&room.set), ..larger.clone() }.costing(cost))
    }

    fn plain_template(&self) -> Option<Fix> {
        let path = self.host.home().root().join("chatml.jinja");
        if std::fs::read_to_string(&path).ok().is_none_or(|text| text != CHATML) {
            std::fs::write(&path, CHATML).ok()?;
        }
        let fix = Fix::new("Use the plain ChatML template", &keys::CHAT_TEMPLATE_FILE, path.to_str()?);
        Some(fix.costing("A model that was trained on another format answers less well."))
    }
}
