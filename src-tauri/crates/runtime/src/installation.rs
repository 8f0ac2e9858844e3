//! Where this copy of Plimsoll has its engine, its backend packs and its data.

use std::path::PathBuf;

use plimsoll_core::Result;
use plimsoll_releases::Packs;
use plimsoll_store::{EngineLog, Home};
use plimsoll_supervisor::{Engine, installed_engine};

#[derive(Clone)]
pub struct Installation {
    pub home: Home,
    pub engine_program: PathBuf,
}

impl Installation {
    /// With the engine that was installed with the running program.
    pub fn at(home: Home) -> Self {
        Self { home, engine_program: installed_engine() }
    }

    pub fn packs(&self) -> Packs {
        Packs::new(self.home.backends_dir(), &self.engine_program)
    }

    /// Its lines go to the log, under `source`.
    pub(crate) async fn start_engine(&self, source: &str) -> Result<Engine> {
        let (this, log) = (self.clone(), EngineLog::new(&self.home).writer(source));
        let packs = plimsoll_tasks::blocking(move || Ok(this.packs().sound_folders())).await?;
        Engine::start(&self.engine_program, &packs, Box::new(move |line| log.line(line))).await
    }
}
