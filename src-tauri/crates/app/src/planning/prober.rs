//! The second engine process, which probes devices and makes dry runs. A driver that hangs or an
//! abort in there cannot end a chat.

use std::collections::HashMap;
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use plimsoll_core::cards::with_shared_addresses;
use plimsoll_core::diagnosis::without_servers;
use plimsoll_core::memory::{Allocation, CPU, Device, GPU_BACKENDS};
use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::embedder_bytes;
use plimsoll_core::rules::Models;
use plimsoll_core::settings::lists;
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_releases::Packs;
use plimsoll_store::{EngineLog, Home, Measurements};
use plimsoll_supervisor::{Answer, Engine, Query};
use plimsoll_telemetry::Sensors;

use super::{Occupant, Survey, free_memory, packs, reading_of, unusable};

/// A card that wakes from sleep and a driver's first start can take several seconds.
const PROBE_TIME: Duration = Duration::from_secs(20);
const CONNECT_TIME: Duration = Duration::from_secs(5);
const DRY_RUN_TIME: Duration = Duration::from_secs(60);

/// Devices, and each backend that did not start, with the reason.
type Listing = (Vec<Device>, Vec<(String, String)>);

pub struct Prober {
    pub(crate) home: Home,
    pub(crate) engine_program: PathBuf,
    /// The process of an embedding model that the plan counts. Its RAM must not count as taken as well.
    pub(crate) embedder: Option<u32>,
    sensors: Sensors,
    engine: Option<Engine>,
    /// Backends whose driver crashed or hung. Kept until [`rest`](Self::rest), so a hang is waited out once.
    failed_drivers: HashMap<&'static str, String>,
    dry_runs: HashMap<String, Vec<Allocation>>,
}

impl Prober {
    pub fn new(home: Home, engine_program: PathBuf) -> Self {
        Self {
            home,
            engine_program,
            embedder: None,
            sensors: Sensors::new(),
            engine: None,
            failed_drivers: HashMap::new(),
            dry_runs: HashMap::new(),
        }
    }

    /// Ends the process, whose drivers hold VRAM, and forgets what may change while it is away.
    pub fn rest(&mut self) {
        self.engine = None;
        self.failed_drivers.clear();
        self.dry_runs.clear();
    }

    pub fn survey(&mut self, settings: &Settings, occupant: Option<&Occupant>) -> Result<Survey> {
        let (mut devices, problems) = self.local_devices()?;
        let servers = settings.get(&keys::RPC);
        let mut remote = Vec::new();
        for server in lists::endpoints(&servers).unwrap_or_default() {
            remote.extend(self.devices_of(server, occupant)?);
        }
        devices.extend(
            remote
                .into_iter()
                .enumerate()
                .map(|(index, device)| Device { name: format!("RPC{index}"), ..device }),
        );

        let readings = self.sensors.read(occupant.map(|occupant| occupant.engine.process_id()));
        let holdings = occupant.map_or(&[][..], |occupant| &occupant.holdings);
        let overheads = Measurements::load(&self.home).overheads;
        let mut devices = free_memory::reconcile(devices, &readings, holdings);
        let own = self.sensors.read(self.engine.as_ref().map(Engine::process_id)).gpus;
        for device in &mut devices {
            device.overhead_bytes = overheads.get(&device.identity()).copied();
            // The prober's own driver contexts are gone before a load starts.
            let ours = reading_of(device, &own).and_then(|gpu| gpu.engine_bytes).unwrap_or(0);
            device.free_bytes =
                device.free_bytes.map(|free| (free + ours).min(device.total_bytes.unwrap_or(u64::MAX)));
        }
        if let Some(ram) = self.embedder.map(|process| self.sensors.read(Some(process)).ram) {
            let held = ram.engine_bytes.unwrap_or(0).saturating_sub(ram.engine_mapped_bytes.unwrap_or(0));
            devices
                .iter_mut()
                .filter(|device| device.name == CPU)
                .flat_map(|cpu| &mut cpu.free_bytes)
                .for_each(|free| *free += held);
        }
        let packs = self.packs();
        packs::mark_unsuited(&packs, &mut devices, &readings.gpus);
        let packs = packs::survey(&packs, &devices, &readings.gpus, &problems);
        let mut warnings = unusable::explain(&devices, &readings.gpus, &problems);
        warnings.extend(packs.iter().filter_map(|pack| pack.problem.clone()));
        Ok(Survey { devices, warnings, packs })
    }

    pub fn packs(&self) -> Packs {
        Packs::new(self.home.backends_dir(), &self.engine_program)
    }

    /// Each backend by itself, so that one bad driver does not take the others with it.
    fn local_devices(&mut self) -> Result<Listing> {
        let (mut devices, mut problems) =
            listed(self.ask(Query::Devices { gpu_backend: None, servers: vec![] }, PROBE_TIME)?)?;
        for (backend, _) in GPU_BACKENDS {
            if !self.failed_drivers.contains_key(backend) {
                let query = Query::Devices { gpu_backend: Some(backend.into()), servers: vec![] };
                match self.ask(query, PROBE_TIME).and_then(listed) {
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

    fn devices_of(&mut self, server: &str, occupant: Option<&Occupant>) -> Result<Vec<Device>> {
        let query = Query::Devices { gpu_backend: None, servers: vec![server.to_owned()] };
        let answer = match occupant.filter(|occupant| occupant.servers.iter().any(|held| held == server)) {
            Some(occupant) => occupant.engine.query(query, None)?,
            None => {
                check_reachable(server).and_then(|()| self.ask(query, PROBE_TIME)).map_err(|failure| {
                    let cause = match failure.code {
                        Code::EngineStalled => {
                            "It serves one client at a time, and may be busy with another."
                        }
                        Code::BackendUnavailable => &failure.message,
                        _ => "It may be another program, or from another version of llama.cpp.",
                    };
                    Failure::new(
                        Code::DeviceLost,
                        format!("The RPC server {server} does not answer. {cause}"),
                    )
                    .with_evidence(failure.evidence)
                    .with_fix(without_servers())
                })?
            }
        };
        Ok(listed(answer)?.0.into_iter().filter(|device| device.backend == "rpc").collect())
    }

    pub(super) fn measure(
        &mut self,
        settings: &Settings,
        models: &Models,
        occupant: Option<&Occupant>,
    ) -> Result<Vec<Allocation>> {
        let settings = settings.for_loading();
        let key = format!(
            "{settings:?} {:?}",
            (models.target.size_bytes, models.drafter.as_ref().map(|drafter| drafter.size_bytes))
        );
        if let Some(known) = self.dry_runs.get(&key) {
            return Ok(known.clone());
        }
        let servers = settings.get(&keys::RPC);
        let servers = lists::endpoints(&servers).unwrap_or_default();
        let holder =
            occupant.filter(|occupant| occupant.servers.iter().any(|held| servers.contains(&held.as_str())));
        let query = Query::Measure {
            settings,
            target: (&models.target).into(),
            drafter: models.drafter.as_ref().map(Into::into),
        };
        let answer = match holder {
            Some(occupant) => occupant.engine.query(query, None)?,
            None => self.ask(query, DRY_RUN_TIME)?,
        };
        let Answer::Measured(mut allocations) = answer else { return Err(out_of_turn()) };
        let embedding_bytes = models.embedder.as_ref().map_or(Ok(0), |model| self.measure_embedder(model))?;
        allocations
            .iter_mut()
            .filter(|held| held.name == CPU)
            .for_each(|held| held.embedding_bytes = embedding_bytes);
        Ok(self.dry_runs.entry(key).or_insert(allocations).clone())
    }

    pub(crate) fn measure_embedder(&mut self, model: &ModelInfo) -> Result<u64> {
        let key = format!("{:?} {}", model.file(), model.size_bytes);
        if !self.dry_runs.contains_key(&key) {
            let query = Query::MeasureEmbedder {
                model: model.file().to_string_lossy().into_owned(),
                outline: model.into(),
            };
            let Answer::Measured(allocations) = self.ask(query, DRY_RUN_TIME)? else {
                return Err(out_of_turn());
            };
            self.dry_runs.insert(key.clone(), allocations);
        }
        Ok(embedder_bytes(
            self.dry_runs[&key].iter().map(Allocation::buffer_bytes).sum(),
            model.vocabulary.size,
        ))
    }

    /// Its lines go to the log, under `source`.
    pub(crate) fn start_engine(&self, source: &str) -> Result<Engine> {
        let log = EngineLog::new(&self.home).writer(source);
        Engine::start(
            &self.engine_program,
            &self.packs().sound_folders(),
            Box::new(move |line| log.line(line)),
        )
    }

    fn ask(&mut self, query: Query, time_limit: Duration) -> Result<Answer> {
        let engine = self.engine.take().filter(|engine| !engine.has_ended());
        let engine = engine.map_or_else(|| self.start_engine("planner"), Ok)?;
        self.engine.insert(engine).query(query, Some(time_limit))
    }
}

fn listed(answer: Answer) -> Result<Listing> {
    let Answer::Devices { devices, problems } = answer else { return Err(out_of_turn()) };
    Ok((devices, problems))
}

fn out_of_turn() -> Failure {
    Failure::new(Code::Unknown, "The engine answered another question than it was asked.")
}

/// llama.cpp would only abort; the system can say why.
fn check_reachable(server: &str) -> Result<()> {
    let connect = || {
        let address = server.to_socket_addrs()?.find(|address| address.is_ipv4());
        TcpStream::connect_timeout(
            &address.ok_or_else(|| std::io::Error::other("it has no IPv4 address"))?,
            CONNECT_TIME,
        )
    };
    connect()
        .map(drop)
        .map_err(|error| Failure::new(Code::BackendUnavailable, format!("The system says: {error}.")))
}
