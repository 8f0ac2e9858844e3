//! From the arguments to a loaded model, for the commands that need one.

use std::sync::Arc;

use clap::Args;
use plimsoll_app::{Prober, Proposal, Running};
use plimsoll_core::{Code, Result, Settings};
use plimsoll_store::Home;
use plimsoll_supervisor::installed_engine;

use crate::output::{note, status};
use crate::plan::tell_choices;
use crate::setting_args::SettingArgs;

#[derive(Args)]
pub struct LoadArgs {
    /// Load the model even if the plan says that it does not fit
    #[arg(long)]
    load_anyway: bool,
    #[command(flatten)]
    pub settings: SettingArgs,
}

impl LoadArgs {
    pub fn load(&self, settings: &Settings) -> Result<Running> {
        let mut prober = Prober::new(Home::locate()?, installed_engine());
        let mut proposal = Proposal::open(&mut prober, settings, None, &|| false)?;
        let plan = proposal.plan_for_load(self.load_anyway)?;
        tell_choices(&plan);
        let plan_fits = plan.fits;
        let launch = Arc::new(proposal.launch(plan, self.load_anyway).map_err(|mut failure| {
            if !plan_fits && failure.code == Code::OutOfMemory {
                failure.message += " --load-anyway tries it all the same.";
            }
            failure
        })?);
        let loaded =
            Arc::clone(&launch).load(&mut |fraction| status(&format!("Loading {:.0}%", fraction * 100.0)));
        status("");
        let running = loaded.map_err(|failure| launch.with_remedies(failure))?;
        note(&format!("Loaded {} on {}.", launch.model.name, running.loaded.backend));
        Ok(running)
    }
}
