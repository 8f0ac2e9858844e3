//! The devices of this machine and of the RPC servers, with the memory that Plimsoll's models may have of them.

use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use plimsoll_core::diagnosis::without_servers;
use plimsoll_core::memory::Device;
use plimsoll_core::settings::lists;
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_releases::Pack;
use plimsoll_store::Measurements;
use plimsoll_supervisor::Query;
use plimsoll_tasks::block_on;
use serde::Serialize;

use super::free_memory::{self, reading_of};
use super::{packs, unusable};
use crate::host::Host;
use crate::host::prober::{PROBE_TIME, listed};

const CONNECT_TIME: Duration = Duration::from_secs(5);

/// What this process's own engines hold counts as free.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ts_rs::TS)]
pub struct Survey {
    pub devices: Vec<Device>,
    /// Why a GPU that is in the machine, or a pack that is installed, cannot be used.
    pub warnings: Vec<String>,
    pub packs: Vec<Pack>,
}

impl Survey {
    /// With the RPC servers that `settings` name. It blocks.
    pub fn take(host: &Host, settings: &Settings) -> Result<Self> {
        let ((mut devices, problems), prober) =
            block_on(host.prober.ask(|prober| Ok((prober.local_devices()?, prober.process_id()))))?;
        let servers = settings.get(&keys::RPC);
        let remote =
            lists::endpoints(&servers).unwrap_or_default().into_iter().map(|server| devices_of(host, server));
        let remote = remote.collect::<Result<Vec<_>>>()?.into_iter().flatten().enumerate();
        devices.extend(remote.map(|(index, device)| Device { name: format!("RPC{index}"), ..device }));

        let tenants = host.tenants();
        let (readings, _) =
            block_on(host.read(tenants.iter().map(|(engine, _)| engine.process_id()).collect()))?;
        let allocations: Vec<_> = tenants.into_iter().flat_map(|(_, tenant)| tenant.allocations).collect();
        let overheads = Measurements::load(host.home()).overheads;
        let mut devices = free_memory::reconcile(devices, &readings, &allocations);
        let (of_prober, _) = block_on(host.read(prober.into_iter().collect()))?;
        for device in &mut devices {
            device.overhead_bytes = overheads.get(&device.identity()).copied();
            // The prober's own driver contexts are gone before a load starts.
            let ours = reading_of(device, &of_prober.gpus).and_then(|gpu| gpu.engine_bytes).unwrap_or(0);
            device.free_bytes =
                device.free_bytes.map(|free| (free + ours).min(device.total_bytes.unwrap_or(u64::MAX)));
        }
        let packs = host.installation.packs();
        packs::mark_unsuited(&packs, &mut devices, &readings.gpus);
        let packs = packs::survey(&packs, &devices, &readings.gpus, &problems);
        let mut warnings = unusable::explain(&devices, &readings.gpus, &problems);
        warnings.extend(packs.iter().filter_map(|pack| pack.problem.clone()));
        Ok(Self { devices, warnings, packs })
    }

    pub fn device(&self, name: &str) -> Option<&Device> {
        self.devices.iter().find(|device| device.name == name)
    }
}

fn devices_of(host: &Host, server: &str) -> Result<Vec<Device>> {
    let query = Query::Devices { gpu_backend: None, servers: vec![server.to_owned()] };
    let answer = match host.client_of(&[server]) {
        Some(engine) => block_on(engine.query(query, None))?,
        None => check_reachable(server)
            .and_then(|()| block_on(host.prober.ask(|prober| prober.ask(query, Some(PROBE_TIME)))))
            .map_err(|failure| without_answer(server, failure))?,
    };
    Ok(listed(answer)?.0.into_iter().filter(|device| device.backend == "rpc").collect())
}

fn without_answer(server: &str, failure: Failure) -> Failure {
    let cause = match failure.code {
        Code::EngineStalled => "It serves one client at a time, and may be busy with another.",
        Code::BackendUnavailable => &failure.message,
        _ => "It may be another program, or from another version of llama.cpp.",
    };
    let message = format!("The RPC server {server} does not answer. {cause}");
    Failure::new(Code::DeviceLost, message).with_evidence(failure.evidence).with_fix(without_servers())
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
