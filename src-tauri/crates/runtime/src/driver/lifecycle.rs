//! The task of one instance. It plans, loads and stops when the scheduler says so, and reports what came of it.

use std::sync::Arc;
use std::time::Duration;

use plimsoll_core::check::CheckReport;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_supervisor::Engine;
use plimsoll_tasks::{CancellationToken, blocking, blocking_while_awaited, unless_cancelled};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::check::remembered_check;
use crate::host::Host;
use crate::planning::Planned;
use crate::remedies::with_remedies;
use crate::running::Running;
use crate::spec::{ModelSpec, Purpose, Room};
use crate::{contexts, launch};

pub(super) enum Order {
    Plan(Arc<ModelSpec>, Room),
    Load,
    /// A later failure is explained by this plan.
    Resized(Arc<Planned>),
}

pub(super) enum News {
    Planned(Arc<Planned>),
    Started {
        process_id: u32,
    },
    Progress(f32),
    /// With the verdict of an earlier load of the same.
    Loaded(Arc<Running>, Option<CheckReport>),
    /// It can serve no more. Its failure follows with `Ended`.
    Failed,
    /// Its memory is free.
    Stopped,
    Ended {
        failure: Option<Failure>,
        was_killed: bool,
    },
}

pub(super) struct Lifecycle<R> {
    pub host: Host,
    pub orders: UnboundedReceiver<Order>,
    /// How long a stop waits for contexts that the engine had no idle time to write.
    pub saving_time: Duration,
    pub report: R,
    pub progress: Progress,
}

#[derive(Default)]
pub(super) struct Progress {
    planned: Option<Arc<Planned>>,
    engine: Option<Arc<Engine>>,
    keeps_contexts: bool,
}

impl<R: Fn(News) + Sync> Lifecycle<R> {
    pub async fn run(mut self, stop: CancellationToken) {
        let failure = unless_cancelled(&stop, self.serve()).await.err().filter(|_| !stop.is_cancelled());
        let Self {
            host, report, saving_time, progress: Progress { planned, engine, keeps_contexts }, ..
        } = self;
        if failure.is_some() {
            report(News::Failed);
        }
        match &engine {
            Some(engine) if keeps_contexts => engine.save_and_stop(saving_time).await,
            Some(engine) => engine.stop().await,
            None => {}
        }
        report(News::Stopped);
        let was_killed = engine.as_ref().is_some_and(|engine| engine.was_killed());
        let failure = match (failure, planned.filter(|_| engine.is_some())) {
            (Some(failure), Some(planned)) => Some(with_remedies(&host, &planned, was_killed, failure).await),
            (failure, _) => failure,
        };
        let was_killed =
            was_killed && failure.as_ref().is_some_and(|failure| failure.code != Code::OutOfMemory);
        report(News::Ended { failure, was_killed });
    }

    /// It ends only by a failure.
    async fn serve(&mut self) -> Result<()> {
        let Self { host, orders, report, progress, .. } = self;
        while let Order::Plan(spec, room) = orders.recv().await.ok_or_else(Failure::cancelled)? {
            let host = host.clone();
            let planned = Arc::new(
                blocking_while_awaited(move |cancel| Planned::for_load(&host, &spec, &room, cancel)).await?,
            );
            report(News::Planned(Arc::clone(progress.planned.insert(planned))));
        }
        let planned = progress.planned.as_ref().ok_or_else(Failure::cancelled)?;
        let engine = &*progress.engine.insert(launch::start_engine(host, planned).await?);
        report(News::Started { process_id: engine.process_id() });
        let report = &*report;
        let running =
            Arc::new(launch::load(host, planned, engine, |fraction| report(News::Progress(fraction))).await?);
        let mut remembered = None;
        if planned.spec.purpose == Purpose::Chat {
            let own = Arc::clone(&running);
            remembered = blocking(move || Ok(remembered_check(&own))).await?;
            contexts::keep(&running, remembered.as_ref().is_none_or(|report| report.error.is_none())).await?;
            progress.keeps_contexts = true;
        }
        report(News::Loaded(running, remembered));
        loop {
            tokio::select! {
                failure = engine.ended() => return Err(failure),
                Some(Order::Resized(planned)) = orders.recv() => progress.planned = Some(planned),
            }
        }
    }
}
