//! Gives a loaded model a context of another size: plans it, has the scheduler reserve it, and has the engine make it.

use std::sync::Arc;

use plimsoll_core::{Failure, Result, rules};
use plimsoll_tasks::{Address, CancellationToken, blocking, blocking_while_awaited};
use tokio::sync::oneshot;

use super::Driver;
use super::lifecycle::Order;
use crate::check::remembered_check;
use crate::ledger::InstanceId;
use crate::planning::{Planned, resizing};
use crate::running::Running;
use crate::scheduler::Event;
use crate::spec::{ModelSpec, Room};
use crate::{contexts, launch};

/// For a request that needs a context of `tokens`. If it cannot have one, the engine refuses it or ends its reply.
pub(super) async fn grow(driver: Address<Driver>, id: InstanceId, running: Arc<Running>, tokens: u32) {
    let plan = move |present: &Running, room: &Room, cancel: &CancellationToken| {
        // Another request may have had it grow meanwhile.
        if present.loaded.context_tokens >= tokens || resizing::largest_context(&present.planned) < tokens {
            return Ok(None);
        }
        resizing::for_growth(&present.host, &present.planned, tokens, room, cancel)
    };
    let _ = resize(driver, id, running, plan).await;
}

/// The largest context that it has, or that a request could make it grow to.
pub(crate) async fn reach(driver: &Address<Driver>, id: InstanceId, running: Arc<Running>) -> Result<u32> {
    let (running, room) =
        (running.latest(), ask(driver, move |driver| driver.scheduler.room_for_resize(id)).await?);
    blocking_while_awaited(move |cancel| resizing::reach(&running.host, &running.planned, &room, cancel))
        .await
}

/// Fails if `spec` needs a load after all.
pub(crate) async fn apply(
    driver: Address<Driver>,
    id: InstanceId,
    running: Arc<Running>,
    spec: ModelSpec,
) -> Result<()> {
    let plan = move |present: &Running, room: &Room, cancel: &CancellationToken| {
        resizing::for_settings(&present.host, &present.planned, &spec, room, cancel)
    };
    resize(driver, id, running, plan).await
}

async fn resize(
    driver: Address<Driver>,
    id: InstanceId,
    running: Arc<Running>,
    plan: impl FnOnce(&Running, &Room, &CancellationToken) -> Result<Option<Planned>> + Send + 'static,
) -> Result<()> {
    let turn = running.wait_for_resize().await;
    let (present, room) =
        (running.latest(), ask(&driver, move |driver| driver.scheduler.room_for_resize(id)).await?);
    let own = Arc::clone(&present);
    let planned = blocking_while_awaited(move |cancel| plan(&own, &room, cancel)).await?;
    let planned = Arc::new(planned.ok_or_else(Failure::cancelled)?);
    // From here on the scheduler must hear how it ends, even if nobody waits for that any more.
    let (cancel, (sender, outcome)) = (CancellationToken::new(), oneshot::channel());
    let _cancels = cancel.clone().drop_guard();
    plimsoll_tasks::spawn(async move {
        let _ = sender.send(carry_out(&driver, id, &present, planned, &cancel).await);
        drop(turn);
    });
    outcome.await.map_err(|_| Failure::cancelled())?
}

async fn carry_out(
    driver: &Address<Driver>,
    id: InstanceId,
    present: &Running,
    planned: Arc<Planned>,
    cancel: &CancellationToken,
) -> Result<()> {
    let ((sender, is_granted), spec, demand) =
        (oneshot::channel(), Arc::new(planned.spec.clone()), planned.demand.clone());
    driver.tell(move |driver| {
        if let Some(record) = driver.records.get_mut(&id) {
            record.resize_granted = Some(sender);
            driver.handle(Event::Resize(id, spec, demand));
        }
    });
    if !is_granted.await.unwrap_or(false) {
        return Err(Failure::cancelled());
    }
    let resized = launch::resize(present, &planned, cancel).await;
    let Ok(running) = resized else {
        ask(driver, move |driver| driver.handle(Event::Resized(id, None))).await?;
        return resized.map(drop);
    };
    // A context that has grown by itself keeps its verdict, since a reply is waiting. Other settings get their own.
    let (is_applied, own) = (planned.spec != present.planned.spec, Arc::clone(&running));
    let remembered = blocking(move || Ok(remembered_check(&own))).await.ok().flatten().filter(|_| is_applied);
    if remembered.as_ref().is_some_and(|report| report.error.is_some()) {
        // It waits for the replies that have begun, which may want the next resize.
        let own = Arc::clone(&running);
        plimsoll_tasks::spawn(async move { contexts::discard(&own).await });
    }
    ask(driver, move |driver| {
        let slots = rules::slots(&planned.plan.settings) as usize;
        let is_wanted = driver.records.get(&id).is_some_and(|record| record.shown.running.is_some());
        if is_wanted {
            drop(driver.records[&id].orders.send(Order::Resized(Arc::clone(&planned))));
            let spec = Arc::new(planned.spec.clone());
            driver.change(id, |shown| {
                (shown.spec, shown.planned, shown.running) = (spec, Some(planned), Some(running))
            });
        }
        if is_wanted && is_applied && driver.options.checks {
            let needs_check = remembered.is_none();
            driver.change(id, |shown| (shown.has_worked, shown.is_overridden) = (false, false));
            driver.records.get_mut(&id).into_iter().for_each(|record| record.task = None);
            driver.handle(Event::Checking(id, needs_check));
            driver.check_after_load(id, remembered);
        }
        driver.handle(Event::Resized(id, Some(slots)));
    })
    .await
}

async fn ask<T: Send + 'static>(
    driver: &Address<Driver>,
    work: impl FnOnce(&mut Driver) -> T + Send + 'static,
) -> Result<T> {
    let (sender, answer) = oneshot::channel();
    driver.tell(move |driver| drop(sender.send(work(driver))));
    answer.await.map_err(|_| Failure::cancelled())
}
