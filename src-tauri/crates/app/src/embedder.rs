//! The engine process that gives embeddings, beside the chat model's.

use std::path::{Path, PathBuf};

use plimsoll_core::units::bytes;
use plimsoll_core::{Code, Failure, Phase, Result};

use plimsoll_supervisor::Engine;
use plimsoll_telemetry::{Sensors, math_cores};

use crate::Prober;

pub(crate) struct Embedder {
    pub path: PathBuf,
    pub engine: Engine,
}

impl Embedder {
    /// Planned first, like any load.
    pub fn start(mut prober: Prober, path: &Path) -> Result<Self> {
        let model = plimsoll_library::inspect_target(path)?;
        let (needed, free) =
            (prober.measure_embedder(&model)?, Sensors::new().read(None).ram.available_bytes);
        if needed > free {
            let message = format!(
                "{} needs {} of RAM, and {} is free. Make it the setting embedding-model, and the plan keeps room for it.",
                model.name,
                bytes(needed),
                bytes(free)
            );
            return Err(Failure::new(Code::OutOfMemory, message).during(Phase::Planning));
        }
        prober.rest();
        let engine = prober.start_engine(&model.name)?;
        engine.load_embedder(model.file(), math_cores())?;
        Ok(Self { path: path.to_owned(), engine })
    }
}
