//! What the window tells the user unasked, until it is dismissed.

use plimsoll_core::{Code, Failure, Result};
use plimsoll_releases::Update;
use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Notices(watch::Sender<Shown>);

#[derive(Clone, Default)]
pub struct Shown {
    pub problem: Option<Failure>,
    /// The last refusal of a load that the user may overrule.
    pub refusal: Option<Failure>,
    pub is_held_back: bool,
    pub new_pack: Option<&'static str>,
    pub update: Option<Update>,
}

impl Notices {
    pub fn follow(&self) -> watch::Receiver<Shown> {
        self.0.subscribe()
    }

    pub fn get(&self) -> Shown {
        self.0.borrow().clone()
    }

    pub fn change(&self, change: impl FnOnce(&mut Shown)) {
        self.0.send_modify(change);
    }

    /// Shows the failure of work that no command is waiting for.
    pub fn report(&self, outcome: Result<()>) {
        if let Some(failure) = outcome.err().filter(|failure| failure.code != Code::Cancelled) {
            self.change(|shown| shown.problem = Some(failure));
        }
    }

    /// For a new attempt. A notice about stored data stays until the user has dismissed it.
    pub fn clear_problem(&self) {
        self.change(|shown| {
            shown.problem.take_if(|problem| problem.code != Code::StorageFailed);
            shown.is_held_back = false;
        });
    }
}
