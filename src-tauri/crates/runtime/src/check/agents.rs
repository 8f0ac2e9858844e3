//! Runs the errand of [`plimsoll_core::check::Errand`] on a loaded model.

use plimsoll_core::chat::{Conversation, FinishReason, Reply};
use plimsoll_core::check::{AgentReport, Errand};
use plimsoll_core::tools::ToolChoice;
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_tasks::CancellationToken;

use crate::driver::Lease;

/// `sampling` is what an agent's requests would get. It fails only if it is cancelled or the engine ends.
pub async fn check_for_agents(
    lease: &Lease,
    sampling: &Settings,
    cancel: &CancellationToken,
) -> Result<AgentReport> {
    let own = run(lease, &Errand::bounded(sampling), cancel).await?;
    // The template's variables belong to the model, and are not what is being tried.
    let plain = sampling.of_model().merged(&Errand::plain_sampling());
    let plain = if own.has_failed_to_work() { Some(run(lease, &plain, cancel).await?) } else { None };
    let checkpoints = lease.running.planned.plan.settings.get(&keys::CTX_CHECKPOINTS);
    Ok(own.judge(plain.as_ref(), checkpoints.is_some_and(|count| count > 0)))
}

async fn run(lease: &Lease, sampling: &Settings, cancel: &CancellationToken) -> Result<Errand> {
    let ask = async |conversation: Conversation| -> Result<Result<Reply>> {
        match lease.reply(conversation, sampling, cancel, drop).await {
            Ok(reply) if reply.finish_reason == FinishReason::Cancelled => Err(Failure::cancelled()),
            Err(failure) if failure.code == Code::Cancelled || lease.running.engine.has_ended() => {
                Err(failure)
            }
            outcome => Ok(outcome),
        }
    };
    let mut errand =
        Errand { first: ask(Errand::question(ToolChoice::Auto)).await?, forced: None, second: None };
    if errand.first.as_ref().is_ok_and(|reply| reply.tool_calls.is_empty()) {
        errand.forced = Some(ask(Errand::question(ToolChoice::Required)).await?);
    }
    if let Some(conversation) = errand.calling_reply().and_then(Errand::after_result) {
        errand.second = Some(ask(conversation).await?);
    }
    Ok(errand)
}
