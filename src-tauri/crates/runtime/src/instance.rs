//! An instance as the rest of the program sees it: a snapshot, which is replaced whenever it changes.

use std::sync::Arc;

use plimsoll_core::{Code, Failure};
use plimsoll_library::name_by_path;

use crate::check::{CheckStage, CheckStatus};
use crate::ledger::InstanceId;
use crate::planning::Planned;
use crate::running::Running;
use crate::spec::ModelSpec;

/// The oldest first.
pub type Instances = Arc<[Instance]>;

/// One model in one engine process. One that has failed stays listed until it is unloaded or loaded again.
#[derive(Clone)]
pub struct Instance {
    pub id: InstanceId,
    pub spec: Arc<ModelSpec>,
    pub stage: Stage,
    pub planned: Option<Arc<Planned>>,
    /// From the start of its load until the process has gone.
    pub process_id: Option<u32>,
    /// While it is ready.
    pub running: Option<Arc<Running>>,
    pub check: Option<CheckStatus>,
    pub is_pinned: bool,
    /// It has passed its check, or has written a reply.
    pub has_worked: bool,
    /// The user has chosen to serve it although its output was wrong.
    pub is_overridden: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Stage {
    Planning,
    /// For other models to end their replies and make room.
    Waiting,
    Loading {
        fraction: f32,
    },
    Ready,
    Stopping,
    Failed(Box<Death>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Death {
    pub failure: Failure,
    /// It came from outside, and so says nothing of the settings.
    pub was_killed: bool,
    /// A person's reply has ended with it.
    pub was_replying: bool,
}

impl Instance {
    pub fn name(&self) -> String {
        self.spec.model().map(|path| name_by_path(&path)).unwrap_or_default()
    }

    /// Whether its load has begun, and it is not on its way out.
    pub fn is_resident(&self) -> bool {
        matches!(self.stage, Stage::Loading { .. } | Stage::Ready)
    }

    pub fn check_error(&self) -> Option<&Failure> {
        self.check.as_ref()?.report.error.as_ref()
    }

    /// What keeps it from serving programs.
    pub fn wrong_output(&self) -> Option<&Failure> {
        self.check_error().filter(|failure| failure.code == Code::WrongOutput && !self.is_overridden)
    }

    pub fn is_searching(&self) -> bool {
        self.check.as_ref().is_some_and(|check| check.stage == CheckStage::Searching)
    }
}
