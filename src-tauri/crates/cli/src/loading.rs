//! From the arguments to a loaded model, for the commands that need one.

use std::time::Duration;

use clap::Args;
use plimsoll_core::{Code, Phase, Result, Settings};
use plimsoll_runtime::{Client, Host, Installation, Lease, ModelSpec, Options, Runtime, Stage};
use plimsoll_store::Home;
use plimsoll_tasks::block_on;

use crate::output::{note, status};
use crate::plan::tell_choices;
use crate::setting_args::SettingArgs;

/// Nobody is waiting for the memory, and the next command is the quicker for what is saved.
const SAVING_TIME: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct LoadArgs {
    /// Load the model even if the plan says that it does not fit
    #[arg(long)]
    load_anyway: bool,
    #[command(flatten)]
    pub settings: SettingArgs,
}

pub fn client() -> Client {
    Client::person("The command line")
}

pub fn host() -> Result<Host> {
    Ok(Host::new(Installation::at(Home::locate()?)))
}

/// For a command that is its only client, and checks a model only when it is asked to.
pub fn runtime() -> Result<Runtime> {
    Ok(Runtime::start(host()?, Options { checks: false, saving_time: SAVING_TIME }))
}

impl LoadArgs {
    pub fn spec(&self, settings: &Settings) -> ModelSpec {
        let mut spec = ModelSpec::chat(settings);
        spec.anyway = self.load_anyway;
        spec
    }

    pub fn load(&self, runtime: &Runtime, settings: &Settings) -> Result<Lease> {
        load(runtime, &self.spec(settings)).map_err(|mut failure| {
            if failure.code == Code::OutOfMemory && failure.phase == Some(Phase::Planning) {
                failure.message += " --load-anyway tries it all the same.";
            }
            failure
        })
    }
}

/// It tells of its progress, and of what the plan has chosen.
pub fn load(runtime: &Runtime, spec: &ModelSpec) -> Result<Lease> {
    let (mut instances, mut has_told) = (runtime.instances(), false);
    let mut tell = |runtime: &Runtime| {
        let Some(instance) = runtime.instance_of(spec) else { return };
        if let Some(planned) = instance.planned.filter(|_| !has_told) {
            tell_choices(&planned.plan);
            has_told = true;
        }
        if let Stage::Loading { fraction } = instance.stage {
            status(&format!("Loading {:.0}%", fraction * 100.0));
        }
    };
    let loaded = block_on(async {
        let mut loading = std::pin::pin!(runtime.load(spec, &client(), None));
        loop {
            tokio::select! {
                loaded = &mut loading => return loaded,
                Ok(()) = instances.changed() => tell(runtime),
            }
        }
    });
    tell(runtime);
    status("");
    let lease = loaded?;
    note(&format!("Loaded {} on {}.", lease.running.planned.model.name, lease.running.loaded.backend));
    Ok(lease)
}
