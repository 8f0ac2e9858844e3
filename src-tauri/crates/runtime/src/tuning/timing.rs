//! The workloads of one run. The first run to get through them sets them for all.

use std::time::Instant;

use plimsoll_core::chat::Usage;
use plimsoll_core::tune::{Sizes, Speeds, Task, Workload};
use plimsoll_core::units::grouped;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;

use super::Tune;
use crate::running::Running;

const FEWEST_TIMED_TOKENS: u32 = 8;

pub(super) struct Course<'a> {
    pub workloads: Vec<Workload>,
    pub context_tokens: u32,
    pub notes: Vec<String>,
    tune: &'a Tune,
    sizes: Option<Sizes>,
}

impl<'a> Course<'a> {
    pub fn new(tune: &'a Tune, context_tokens: u32) -> Self {
        let mut workloads = tune.workloads.clone();
        workloads.sort();
        workloads.dedup();
        Self { workloads, context_tokens, notes: Vec::new(), tune, sizes: None }
    }

    pub fn is_set(&self) -> bool {
        self.sizes.is_some()
    }

    /// The speeds, and the middle of the time in which they were taken.
    pub async fn time(&mut self, running: &Running) -> Result<(Instant, Speeds)> {
        let Tune { present, chat, budget_seconds, .. } = self.tune;
        let warm_up = ask(running, &Task::warm_up(present)).await?;
        let sizes = match self.sizes {
            Some(sizes) => sizes,
            None => {
                let probe = ask(running, &Task::probe(present, self.context_tokens)).await?;
                Sizes::new(&warm_up, &probe, self.context_tokens, (*budget_seconds).into())
            }
        };
        let started = Instant::now();
        let (mut speeds, mut notes) = (Speeds::new(), Vec::new());
        for workload in self.workloads.iter().copied() {
            let task = sizes.task(workload, present, chat);
            let mut usage = ask(running, &task).await?;
            if workload == Workload::Chat && usage.generated_tokens < FEWEST_TIMED_TOKENS {
                usage = ask(running, &task.prolonged()).await?;
            }
            let speed = workload.speed(&usage).ok_or_else(|| {
                let message = format!("The context leaves no room to time the {} workload.", workload.word());
                Failure::new(Code::ContextFull, message)
            })?;
            speeds.insert(workload, speed);
            notes.push(describe(workload, &usage));
        }
        if self.sizes.replace(sizes).is_none() {
            self.notes.push(format!("In a run, {}.", notes.join("; ")));
        }
        Ok((started + started.elapsed() / 2, speeds))
    }
}

async fn ask(running: &Running, task: &Task) -> Result<Usage> {
    let generation = running.generation(task.turns.clone().into(), &task.settings, Default::default());
    Ok(running.engine.generate(generation, &CancellationToken::new(), drop, drop).await?.usage)
}

fn describe(workload: Workload, usage: &Usage) -> String {
    match workload {
        Workload::LongPrompt => format!("the long prompt reads {} tokens", grouped(usage.prompt_tokens)),
        _ => format!("{} writes {} tokens", workload.word(), usage.generated_tokens),
    }
}
