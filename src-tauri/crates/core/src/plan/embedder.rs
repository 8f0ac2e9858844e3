//! The plan of an embedding model. It is small, so it goes on one device whole, and the engine sizes its context.

use super::placement::Candidate;
use super::selection::select;
use super::{Plan, Planner};
use crate::memory::{Device, DeviceKind};
use crate::{Result, Settings, keys};

/// No text may be longer, whatever the model.
const MOST_TOKENS: u32 = 8192;

/// On the first GPU that has room for it, or else on the CPU.
pub fn plan_embedder(planner: &mut Planner, asked: &Settings) -> Result<Plan> {
    let selection = select(asked, planner.devices)?;
    let threads = asked.get(&keys::THREADS_BATCH).or(asked.get(&keys::THREADS)).unwrap_or(planner.math_cores);
    let tokens = planner.models.target.trained_context.unwrap_or(MOST_TOKENS).clamp(1, MOST_TOKENS);
    let settings = selection.settings.with(&keys::THREADS_BATCH, threads).with(&keys::CTX_SIZE, tokens);
    let settings = settings.with(&keys::SPEC_TYPE, "none");
    let local: Vec<&Device> =
        selection.gpus.into_iter().filter(|gpu| gpu.kind != DeviceKind::Remote).collect();
    let finish =
        |Candidate { settings, devices }, note: String| Plan::new(settings, devices, vec![note], Vec::new());
    for gpu in &local {
        let candidate = planner.place(settings.clone().with(&keys::N_GPU_LAYERS, "all"), &[gpu])?;
        if candidate.gpu_excess() <= 0 {
            return Ok(finish(candidate, format!("It runs on {} ({}).", gpu.name, gpu.description)));
        }
    }
    let reason = if local.is_empty() { "" } else { ", since no GPU has room for it" };
    Ok(finish(
        planner.place(settings.with(&keys::N_GPU_LAYERS, 0), &[])?,
        format!("It runs on the CPU{reason}."),
    ))
}
