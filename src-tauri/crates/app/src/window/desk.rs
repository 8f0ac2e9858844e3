//! Where the API's requests wait for their turn, and are served. The window's own message goes before all
//! that wait, and no request ends a reply that has begun.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::MutexGuard;
use plimsoll_core::chat::{Conversation, Count, Embeddings, Reply};
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_supervisor::Progress;
use plimsoll_tasks::CancellationToken;

use super::borrowing::Choice;
use super::on_demand::Need;
use super::{App, Inner};
use crate::{Embedder, Prober, Running};

/// The one being served included.
const MOST_REQUESTS: usize = 16;
const POLL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Desk {
    /// The numbers of the tickets that are out.
    pub open: Vec<u64>,
    /// Those of them that want the chat model, in order.
    queue: VecDeque<u64>,
    pub serving: Option<u64>,
    issued: u64,
    /// A request is changing the form, and a load may follow.
    pub is_switching: bool,
    /// The user has chosen to serve settings whose output was wrong.
    pub is_overridden: bool,
    pub embedder: Option<Arc<Embedder>>,
}

/// A request's place. Dropping it lets the next one in.
pub struct Ticket {
    app: Arc<App>,
    number: u64,
    pub cancel: CancellationToken,
}

impl App {
    pub fn admit(self: &Arc<Self>) -> Result<Ticket> {
        let desk = &mut self.inner.lock().desk;
        if desk.open.len() >= MOST_REQUESTS {
            return Err(Failure::new(
                Code::Busy,
                format!("{MOST_REQUESTS} requests are waiting already. Try again shortly."),
            ));
        }
        desk.issued += 1;
        desk.open.push(desk.issued);
        Ok(Ticket { app: Arc::clone(self), number: desk.issued, cancel: CancellationToken::new() })
    }

    /// Holds the lock again once `is_time`.
    pub(super) fn wait_until(
        &self,
        cancel: &CancellationToken,
        is_time: impl Fn(&Inner) -> bool,
    ) -> Result<MutexGuard<'_, Inner>> {
        let mut inner = self.inner.lock();
        while !cancel.is_cancelled() {
            if is_time(&inner) {
                return Ok(inner);
            }
            self.desk_changed.wait_for(&mut inner, POLL);
        }
        Err(Failure::cancelled())
    }
}

impl Ticket {
    /// `progress` also gets the name of the model that answers. `sampling` is laid over the form's.
    pub fn reply(
        &self,
        model: &str,
        conversation: Conversation,
        sampling: &Settings,
        progress: &mut dyn FnMut(&str, Progress),
    ) -> Result<Reply> {
        let (running, settings) = self.take_turn(model, sampling)?;
        let name = self.app.inner.lock().served_name(&running.launch.model.path);
        let outcome = running.reply(conversation, &settings, &|| self.cancel.is_cancelled(), &mut |news| {
            self.app.inner.lock().meters.note(&news);
            progress(&name, news);
        });
        let reply = outcome.map_err(|failure| self.explain(&running, failure))?;
        if reply.usage.generated_tokens > 0 {
            self.app.inner.lock().note_working();
        }
        Ok(reply)
    }

    pub fn count(&self, model: &str, conversation: Conversation, sampling: &Settings) -> Result<Count> {
        let (running, settings) = self.take_turn(model, sampling)?;
        running.count(conversation, &settings)
    }

    /// With the name of the model that gave them. The chat model's queue is not waited for.
    pub fn embed(&self, model: &str, texts: Vec<String>) -> Result<(String, Embeddings)> {
        let app = &self.app;
        let path = app.embedding_model(model, &self.cancel)?;
        let _one_at_a_time = app.embedding.lock();
        let is_it = |embedder: &Arc<Embedder>| embedder.path == path && !embedder.engine.has_ended();
        let kept = app.inner.lock().desk.embedder.take();
        let start = |path: &PathBuf| {
            Embedder::start(Prober::new(app.home.clone(), app.engine_program.clone()), path).map(Arc::new)
        };
        let embedder = kept.filter(is_it).map_or_else(|| start(&path), Ok)?;
        app.inner.lock().desk.embedder = Some(Arc::clone(&embedder));
        let embeddings = embedder.engine.embed(texts, &|| self.cancel.is_cancelled())?;
        Ok((app.inner.lock().served_name(&path), embeddings))
    }

    fn take_turn(&self, model: &str, sampling: &Settings) -> Result<(Arc<Running>, Settings)> {
        let Self { app, number, cancel } = self;
        app.inner.lock().desk.queue.push_back(*number);
        let choice: Option<Choice> = app.choice_named(model, cancel)?;
        let mut inner = app.wait_until(cancel, |inner| {
            inner.desk.queue.front() == Some(number) && inner.writing.is_none()
        })?;
        let has_model = inner.on_demand.last_load.is_some() || inner.plans.load.is_some();
        let choice = choice.filter(|_| !(inner.preferences.api.is_pinned && has_model));
        (inner.desk.serving, inner.desk.is_switching) = (Some(*number), true);
        inner.ahead.stop();
        let (before, present) = (inner.before_switch(), inner.present_choice());
        drop(inner);
        let switched = choice.map_or(Ok(false), |choice| app.switch_to(&choice));
        let mut inner = app.inner.lock();
        if switched == Ok(true)
            && inner.slot.running().is_some()
            && inner.needs_load()
            && inner.plans.load.is_none()
        {
            app.queue_load(&mut inner, Default::default());
            inner.publish_state();
        }
        if inner.on_demand.displaced.is_none() && inner.present_choice() != present {
            inner.on_demand.displaced = present;
        }
        inner.desk.is_switching = false;
        drop(inner);
        let is_the_forms = switched?;
        let running = app.await_model(Need { is_the_forms, is_for_api: true }, cancel);
        if is_the_forms && running.is_err() {
            app.undo_switch(before);
        }
        // A client cannot be told that turns were left out.
        let form = app.inner.lock().preferences.settings.clone().without(&[&keys::CONTEXT_OVERFLOW.spec]);
        Ok((running?, form.for_request(sampling)?))
    }

    fn explain(&self, running: &Running, failure: Failure) -> Failure {
        if failure.code == Code::Cancelled && !self.cancel.is_cancelled() {
            return Failure::new(Code::Busy, "The model was unloaded or replaced in the window. Try again.");
        }
        if !matches!(failure.code, Code::ContextFull | Code::TemplateError | Code::InvalidSetting) {
            return failure;
        }
        let mut failure = running.with_remedies(failure);
        failure.fixes.retain(|fix| !fix.set.is_set(&keys::CONTEXT_OVERFLOW.spec));
        self.app.report(Err(Failure {
            message: format!("A request to the API was refused. {}", failure.message),
            ..failure.clone()
        }));
        failure
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut inner = self.app.inner.lock();
        inner.on_demand.last_used = None;
        let desk = &mut inner.desk;
        desk.open.retain(|other| *other != self.number);
        desk.queue.retain(|other| *other != self.number);
        desk.serving.take_if(|serving| *serving == self.number);
        self.app.desk_changed.notify_all();
    }
}

impl Desk {
    pub fn is_busy(&self) -> bool {
        !self.open.is_empty()
    }
}

impl Inner {
    /// What keeps the API from serving the last load.
    pub(super) fn wrong_output(&self) -> Option<Failure> {
        let failure = self
            .checker
            .shown
            .as_ref()?
            .report
            .error
            .clone()
            .filter(|failure| failure.code == Code::WrongOutput)?;
        (!self.desk.is_overridden && !self.skips_checks).then_some(failure)
    }
}
