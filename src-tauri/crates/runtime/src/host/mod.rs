//! This machine as one process sees it: its sensors, its probers, and the engines that hold its memory.

pub(crate) mod prober;

use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use plimsoll_core::Result;
use plimsoll_core::memory::{Allocation, Device};
use plimsoll_store::Home;
use plimsoll_supervisor::Engine;
use plimsoll_tasks::Actor;
use plimsoll_telemetry::{Hardware, Readings, Sensors};

use self::prober::Prober;
use crate::installation::Installation;

const WORK_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Host {
    pub installation: Installation,
    pub(crate) prober: Actor<Prober>,
    /// Apart from the other, whose log must stay free of any user's text.
    pub(crate) tokenizer: Actor<Prober>,
    sensors: Actor<LazyLock<Sensors>>,
    tenants: Arc<Mutex<Vec<Tenant>>>,
}

/// An engine of ours that holds memory. A survey counts that as free, and the ledger says who keeps it.
#[derive(Clone)]
pub(crate) struct Tenant {
    pub engine: Weak<Engine>,
    /// The RPC servers that it is connected to. They answer no one else meanwhile.
    pub servers: Vec<String>,
    /// Once it has loaded.
    pub allocations: Vec<(Device, Allocation)>,
}

impl Host {
    pub fn new(installation: Installation) -> Self {
        Self {
            prober: Prober::spawn(installation.clone(), "planner"),
            tokenizer: Prober::spawn(installation.clone(), "tokenizer"),
            sensors: Actor::spawn(|_| LazyLock::new(Sensors::new as fn() -> Sensors)),
            tenants: Arc::default(),
            installation,
        }
    }

    pub fn home(&self) -> &Home {
        &self.installation.home
    }

    pub async fn hardware(&self) -> Result<Hardware> {
        self.sensors.ask(|sensors| Ok(sensors.hardware())).await
    }

    /// The readings with the share of these engine processes together, and then with that of each.
    pub async fn read(&self, engines: Vec<u32>) -> Result<(Readings, Vec<Readings>)> {
        self.sensors.ask(move |sensors| Ok(sensors.read_each(&engines))).await
    }

    /// The next survey starts the drivers afresh, as it must after a backend has come or gone.
    pub async fn rest_prober(&self) -> Result<()> {
        self.prober
            .ask(|prober| {
                prober.rest();
                Ok(())
            })
            .await
    }

    /// It replaces an earlier entry for the same engine.
    pub(crate) fn register(&self, tenant: Tenant) {
        let mut tenants = self.tenants.lock();
        tenants.retain(|other| other.engine.strong_count() > 0 && !other.engine.ptr_eq(&tenant.engine));
        tenants.push(tenant);
    }

    pub(crate) fn tenants(&self) -> Vec<(Arc<Engine>, Tenant)> {
        let tenants = self.tenants.lock().clone();
        let alive =
            |tenant: Tenant| Some((tenant.engine.upgrade().filter(|engine| !engine.has_ended())?, tenant));
        tenants.into_iter().filter_map(alive).collect()
    }

    /// Whether none of our engines is loading or has a request.
    pub fn is_idle(&self) -> bool {
        self.tenants().iter().all(|(engine, tenant)| engine.is_free() && !tenant.allocations.is_empty())
    }

    /// Waits until it is not [idle](Self::is_idle).
    pub(crate) async fn work_begins(self) {
        while self.is_idle() {
            tokio::time::sleep(WORK_INTERVAL).await;
        }
    }

    /// The engine that is connected to one of these RPC servers, and so must ask it for us.
    pub(crate) fn client_of(&self, servers: &[&str]) -> Option<Arc<Engine>> {
        let is_connected =
            |tenant: &Tenant| tenant.servers.iter().any(|held| servers.contains(&held.as_str()));
        self.tenants().into_iter().find(|(_, tenant)| is_connected(tenant)).map(|(engine, _)| engine)
    }
}
