//! Planning beside the models that are loaded. As many of them stay as can without making the plan much worse.

use std::sync::Arc;

use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::{Plan, without_saved_contexts};
use plimsoll_core::settings::ContextSize;
use plimsoll_core::{Code, Failure, Phase, Result, keys};
use plimsoll_library::name_by_path;
use plimsoll_tasks::CancellationToken;

use super::claims::{demand_of, servers_of};
use super::{Proposal, Survey, read_chat_template};
use crate::host::Host;
use crate::ledger::{Claim, Demand, InstanceId, Resident};
use crate::spec::{ModelSpec, Purpose, Room};

/// All that a load needs.
pub struct Planned {
    pub spec: ModelSpec,
    pub model: ModelInfo,
    pub plan: Plan,
    pub survey: Survey,
    /// The instances that would be unloaded for it, as things stood.
    pub victims: Vec<InstanceId>,
    pub(crate) demand: Demand,
    pub(crate) room: Room,
    pub(crate) chat_template: Option<String>,
}

impl Planned {
    /// Refuses a plan that does not fit, with its fixes, unless the user said to load it anyway. It blocks.
    pub fn for_load(host: &Host, spec: &ModelSpec, room: &Room, cancel: &CancellationToken) -> Result<Self> {
        let mut proposal = Proposal::open(host, spec.purpose, spec.settings(), cancel)?;
        let planned = Self::beside(&mut proposal, spec, room)?;
        if !spec.anyway {
            proposal.with_fixes(planned.plan.clone())?.check_fit()?;
        }
        planned.with_chat_template()
    }

    /// The plan may not fit. `proposal` is left with the memory that it was made in.
    pub fn beside(proposal: &mut Proposal, spec: &ModelSpec, room: &Room) -> Result<Self> {
        let is_wanted = |other: &&Resident<Arc<ModelSpec>>| {
            spec.beside.contains(&other.key) || spec.embeds_with(&other.key)
        };
        let (wanted, others): (Vec<_>, Vec<_>) = room.others.iter().partition(is_wanted);
        let pinned: Vec<_> = room.pinned.iter().map(|resident| resident.claim.clone()).collect();
        let mut kept =
            [pinned.clone(), wanted.iter().map(|resident| resident.claim.clone()).collect()].concat();
        if room.pinned.iter().chain(&room.others).any(|other| spec.embeds_with(&other.key)) {
            proposal.leave_out_embedder();
        }
        kept.extend(reserves(proposal, spec, room, &kept)?);
        let (mut plan, mut demand) = plan_beside(proposal, &kept, spec.anyway)?;
        if !(plan.fits && demand.fits_beside(&kept)) && kept != pinned {
            kept = pinned;
            (plan, demand) = plan_beside(proposal, &kept, spec.anyway)?;
        }
        for first in (0..others.len()).filter(|_| plan.fits && !demand.is_forced).collect::<Vec<_>>() {
            let staying: Vec<_> =
                kept.iter().chain(others[first..].iter().map(|other| &other.claim)).cloned().collect();
            let (tight, its_demand) = plan_beside(proposal, &staying, false)?;
            if its_demand.fits_beside(&staying) && is_good_enough(&tight, &plan, spec) {
                let is_smaller = tight.context_tokens() < plan.context_tokens();
                (kept, plan, demand) = (staying, tight, its_demand);
                let names = names_of(&others[first..]);
                plan.notes.extend(is_smaller.then(|| {
                    format!(
                        "The context is kept smaller to leave room for {names}, which can then stay loaded."
                    )
                }));
                break;
            }
        }
        // Its budget is the chat model's, which must be free to raise it.
        if spec.purpose == Purpose::Embeddings {
            demand.claim.limits.clear();
        }
        demand.spared = wanted.iter().map(|resident| resident.id).collect();
        let victims = demand.victims(room).ok_or_else(|| held_by_pinned(&plan, &proposal.survey, room))?;
        // A small model may stay after all, since a larger one has to go anyway. The budgets must show it.
        let spared: Vec<_> = room.staying(&victims).filter(|claim| !kept.contains(claim)).cloned().collect();
        if plan.fits && !spared.is_empty() {
            let (tight, _) = plan_beside(proposal, &[&kept[..], &spared].concat(), false)?;
            if tight.fits && tight.settings == plan.settings {
                plan.devices = tight.devices;
                kept.extend(spared);
            }
        }
        proposal.leave_room_for(&kept);
        if let Some(shortfall) = plan.shortfall.as_mut().filter(|_| !room.pinned.is_empty()) {
            let names = names_of(&room.pinned.iter().collect::<Vec<_>>());
            *shortfall += &format!(" Pinned models stay loaded, so unpinning {names} would make more room.");
        }
        let (spec, model, survey) = (spec.clone(), proposal.model().clone(), proposal.survey.clone());
        Ok(Self { spec, model, plan, survey, victims, demand, room: room.clone(), chat_template: None })
    }

    /// As the user gave it, or else the model's own manifest.
    pub fn asked_context(&self) -> ContextSize {
        self.model.loading_under(self.spec.settings()).get(&keys::CTX_SIZE)
    }

    /// Those that the same load would unload in another room, without a new plan.
    pub fn victims_in(&self, room: &Room) -> Vec<InstanceId> {
        self.demand.victims(room).unwrap_or_default()
    }

    pub(crate) fn with_chat_template(self) -> Result<Self> {
        Ok(Self { chat_template: read_chat_template(self.spec.settings(), &self.model)?, ..self })
    }

    pub(crate) fn servers(&self) -> Vec<String> {
        servers_of(&self.plan, &self.survey)
    }
}

fn plan_beside(proposal: &mut Proposal, claims: &[Claim], anyway: bool) -> Result<(Plan, Demand)> {
    proposal.leave_room_for(claims);
    let plan = proposal.plan_for_load(anyway)?;
    let demand = demand_of(&plan, &proposal.survey);
    Ok((plan, demand))
}

fn is_good_enough(tight: &Plan, best: &Plan, spec: &ModelSpec) -> bool {
    let wants_all = spec.settings().get(&keys::CTX_SIZE) == ContextSize::Max;
    match spec.purpose {
        // It is quick enough on the CPU, and must not push a chat model off the GPU.
        Purpose::Embeddings => tight.fits,
        _ => {
            tight.is_nearly_as_good_as(best) && !(wants_all && tight.context_tokens() < best.context_tokens())
        }
    }
}

/// Room for the models that are wanted beside it and are not loaded yet: all that they would take alone if that
/// costs little, and else the least that they can do with.
fn reserves(proposal: &mut Proposal, spec: &ModelSpec, room: &Room, kept: &[Claim]) -> Result<Vec<Claim>> {
    let is_absent = |other: &&ModelSpec| {
        *other != spec && room.pinned.iter().chain(&room.others).all(|it| *it.key != **other)
    };
    let (mut whole, mut least) = (Vec::new(), Vec::new());
    for other in spec.beside.iter().filter(is_absent) {
        let settings = without_saved_contexts(other.settings());
        let smallest = match settings.get(&keys::CTX_SIZE) {
            ContextSize::Tokens(_) => settings.clone(),
            ContextSize::Auto | ContextSize::Max => {
                settings.clone().with(&keys::CTX_SIZE, settings.get(&keys::FIT_CTX))
            }
        };
        for (claims, settings) in [(&mut whole, settings), (&mut least, smallest)] {
            // One that cannot be planned needs no room, and says why when it is loaded.
            let planned =
                proposal.open_other(&settings).and_then(|mut other| plan_beside(&mut other, kept, false));
            claims.extend(planned.ok().filter(|(plan, _)| plan.fits).map(|(_, demand)| demand.claim));
        }
    }
    if whole == least {
        return Ok(least);
    }
    let [beside_whole, beside_least] =
        [&whole, &least].map(|claims| plan_beside(proposal, &[kept, claims].concat(), spec.anyway));
    Ok(if is_good_enough(&beside_whole?.0, &beside_least?.0, spec) { whole } else { least })
}

fn names_of(residents: &[&Resident<Arc<ModelSpec>>]) -> String {
    let names: Vec<_> = residents
        .iter()
        .filter_map(|resident| resident.key.model())
        .map(|path| name_by_path(&path))
        .collect();
    names.join(" and ")
}

/// A plan that fits and yet has no room can only want a server that is taken.
fn held_by_pinned(plan: &Plan, survey: &Survey, room: &Room) -> Failure {
    let message = format!(
        "An RPC server serves one model at a time, and a pinned model is using {}. Unpin or unload {}.",
        servers_of(plan, survey).join(" or "),
        names_of(&room.pinned.iter().collect::<Vec<_>>())
    );
    Failure::new(Code::Busy, message).during(Phase::Planning)
}
