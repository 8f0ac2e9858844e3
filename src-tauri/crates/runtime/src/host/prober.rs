//! An engine process that loads no weights: it probes devices, makes dry runs and counts tokens. A driver that
//! hangs or an abort in there cannot end a chat. It is started when it is needed, and ends when it is not.

use std::collections::HashMap;
use std::time::Duration;

use plimsoll_core::cards::with_shared_addresses;
use plimsoll_core::memory::{Allocation, Device, GPU_BACKENDS};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_supervisor::{Answer, Engine, Query};
use plimsoll_tasks::{Actor, Address, DropGuard, block_on};

use crate::installation::Installation;

/// A card that wakes from sleep and a driver's first start can take several seconds.
pub const PROBE_TIME: Duration = Duration::from_secs(20);
const DRY_RUN_TIME: Duration = Duration::from_secs(60);
/// Long enough to span the pauses in dragging a slider.
const IDLE_TIME: Duration = Duration::from_secs(5);

/// Devices, and each backend that did not start, with the reason.
pub type Listing = (Vec<Device>, Vec<(String, String)>);

pub struct Prober {
    installation: Installation,
    /// Its source in the log.
    name: &'static str,
    address: Address<Self>,
    engine: Option<Engine>,
    idle_timer: Option<DropGuard>,
    /// Backends whose driver crashed or hung. Kept until [`rest`](Self::rest), so a hang is waited out once.
    failed_drivers: HashMap<&'static str, String>,
    dry_runs: HashMap<String, Vec<Allocation>>,
}

impl Prober {
    pub fn spawn(installation: Installation, name: &'static str) -> Actor<Self> {
        Actor::spawn(move |address| Self {
            installation,
            name,
            address,
            engine: None,
            idle_timer: None,
            failed_drivers: HashMap::new(),
            dry_runs: HashMap::new(),
        })
    }

    pub fn process_id(&self) -> Option<u32> {
        self.engine.as_ref().map(Engine::process_id)
    }

    /// Ends the process, whose drivers hold VRAM, and forgets what may change while it is away.
    pub fn rest(&mut self) {
        self.engine.take().into_iter().for_each(|engine| block_on(engine.stop()));
        self.failed_drivers.clear();
        self.dry_runs.clear();
    }

    /// Each backend by itself, so that one bad driver does not take the others with it.
    pub fn local_devices(&mut self) -> Result<Listing> {
        let (mut devices, mut problems) =
            listed(self.ask(Query::Devices { gpu_backend: None, servers: vec![] }, Some(PROBE_TIME))?)?;
        for (backend, _) in GPU_BACKENDS {
            if !self.failed_drivers.contains_key(backend) {
                let query = Query::Devices { gpu_backend: Some(backend.into()), servers: vec![] };
                match self.ask(query, Some(PROBE_TIME)).and_then(listed) {
                    Ok((found, unloaded)) => {
                        devices.extend(found.into_iter().filter(|device| device.backend == backend));
                        problems.extend(unloaded);
                    }
                    Err(failure) => drop(self.failed_drivers.insert(backend, failure.message)),
                }
            }
            problems
                .extend(self.failed_drivers.get(backend).map(|reason| (backend.to_owned(), reason.clone())));
        }
        Ok((with_shared_addresses(&devices), problems))
    }

    /// `sizes` are those of the files, which may be replaced under the same name.
    pub fn dry_run(&mut self, query: Query, sizes: &[u64]) -> Result<Vec<Allocation>> {
        let key = format!("{query:?} {sizes:?}");
        if !self.dry_runs.contains_key(&key) {
            let allocations = measured(self.ask(query, Some(DRY_RUN_TIME))?)?;
            self.dry_runs.insert(key.clone(), allocations);
        }
        Ok(self.dry_runs[&key].clone())
    }

    pub fn ask(&mut self, query: Query, time_limit: Option<Duration>) -> Result<Answer> {
        self.ask_until(query, time_limit, std::future::pending())
    }

    /// The query is cancelled when `interruption` ends.
    pub fn ask_until(
        &mut self,
        query: Query,
        time_limit: Option<Duration>,
        interruption: impl Future<Output = ()>,
    ) -> Result<Answer> {
        self.idle_timer = None;
        let engine = self.engine.take().filter(|engine| !engine.has_ended());
        let engine = engine.map_or_else(|| block_on(self.installation.start_engine(self.name)), Ok)?;
        let asked = self.engine.insert(engine).query(query, time_limit);
        let answer = block_on(async {
            tokio::select! {
                biased;
                () = interruption => Err(Failure::cancelled()),
                answer = asked => answer,
            }
        });
        self.idle_timer = Some(self.address.tell_after(IDLE_TIME, Self::rest));
        answer
    }
}

pub fn listed(answer: Answer) -> Result<Listing> {
    let Answer::Devices { devices, problems } = answer else { return Err(out_of_turn()) };
    Ok((devices, problems))
}

pub fn measured(answer: Answer) -> Result<Vec<Allocation>> {
    if let Answer::Measured(allocations) = answer { Ok(allocations) } else { Err(out_of_turn()) }
}

pub fn out_of_turn() -> Failure {
    Failure::new(Code::Unknown, "The engine answered another question than it was asked.")
}
