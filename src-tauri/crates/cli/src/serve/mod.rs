//! `plimsoll serve`.

mod progress;

use std::sync::Arc;

use clap::Args;
use plimsoll_api::{Api, Owner, Server, Setup, Target};
use plimsoll_app::Library;
use plimsoll_core::{Result, Settings, keys};
use plimsoll_library::catalogue::Listing;
use plimsoll_library::{following_moves, inspect_target};
use plimsoll_runtime::{Client, ModelSpec, Options, Runtime};
use plimsoll_store::{ApiSettings, Home, Preferences, Presets};
use plimsoll_tasks::{CancellationToken, block_on, blocking, spawn};
use serde_json::json;
use tokio::sync::watch;

use self::progress::Told;
use crate::interrupt;
use crate::loading::host;
use crate::output::{Output, note};
use crate::setting_args::Overrides;

#[derive(Args)]
pub struct Arguments {
    /// 0 takes any free port
    #[arg(long, default_value_t = ApiSettings::default().port)]
    port: u16,
    /// The address to listen on; any beyond this machine needs --api-key
    #[arg(long, default_value_t = ApiSettings::default().host)]
    host: String,
    /// The key that every request must give
    #[arg(long, value_name = "KEY", env = "PLIMSOLL_API_KEY", hide_env_values = true)]
    api_key: Option<String>,
    /// Let a web page call the API, such as http://localhost:3000; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Answer with the loaded model, whichever a request names
    #[arg(long)]
    pin: bool,
    /// Unload a model after so long without a request
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    idle_unload: Option<u32>,
    /// Serve without the check, and also settings whose output it found wrong
    #[arg(long)]
    skip_check: bool,
    /// Load this preset at the start; may be repeated
    #[arg(long, value_name = "NAME")]
    preset: Vec<String>,
    #[command(flatten)]
    overrides: Overrides,
}

/// It does not change while the server runs.
struct Flags(Setup);

impl Owner for Flags {
    fn setup(&self) -> Setup {
        self.0.clone()
    }
}

/// A server with its runtime.
pub struct Serving {
    pub runtime: Runtime,
    pub server: Server,
    api: Arc<Api>,
    /// The models that its arguments name.
    to_load: Vec<ModelSpec>,
    /// What a request gets that names no model.
    pub usual: Option<ModelSpec>,
}

impl Serving {
    pub fn start(arguments: Arguments) -> Result<Self> {
        let runtime =
            Runtime::start(host()?, Options { checks: !arguments.skip_check, ..Options::default() });
        let home = runtime.host.home().clone();
        let (setup, to_load) = arguments.setup(&home)?;
        let Arguments { port, host, api_key, allow_origin, pin, idle_unload, .. } = arguments;
        let settings = ApiSettings {
            is_on: true,
            host,
            port,
            key: api_key.unwrap_or_default(),
            origins: allow_origin,
            is_pinned: pin,
        };
        runtime.set_idle_limit(idle_unload);
        let usual = setup.own.first().map(|target| target.spec.clone());
        let api = Api::new(runtime.clone(), scan(home, &setup.preferences), Flags(setup));
        let server = block_on(Server::start(Arc::clone(&api), &settings))?;
        Ok(Self { runtime, server, api, to_load, usual })
    }

    pub fn stop(self) {
        block_on(async {
            self.server.stop().await;
            self.runtime.close().await;
        });
    }
}

pub fn run(arguments: Arguments, output: Output) -> Result<()> {
    let mut serving = Serving::start(arguments)?;
    serving.server = serving.server.listed_in(serving.runtime.host.home());
    let Serving { runtime, server, api, to_load, .. } = &serving;
    for spec in to_load {
        let loading = runtime.load(spec, &Client::program("plimsoll serve"), None);
        let (runtime, spec) = (runtime.clone(), spec.clone());
        spawn(async move {
            // One that fails in its load is listed, and told of like any other.
            if let Some(failure) = loading.await.err().filter(|_| runtime.instance_of(&spec).is_none()) {
                Told::tell_failure(&failure);
            }
        });
    }
    // Printed on this thread, so that a full pipe cannot hold the requests up.
    interrupt::cancellable(|cancel| {
        output.result(&json!({ "url": server.url() }), || format!("Listening on {}", server.url()));
        block_on(cancel.run_until_cancelled(Told::default().follow(runtime, api)));
    });
    serving.stop();
    Ok(())
}

impl Arguments {
    /// For one client, which alone has the `key`, and one model.
    pub fn private(key: String, preset: Option<String>, overrides: Overrides, skip_check: bool) -> Self {
        Self {
            port: 0,
            host: ApiSettings::default().host,
            api_key: Some(key),
            allow_origin: Vec::new(),
            pin: true,
            idle_unload: None,
            skip_check,
            preset: preset.into_iter().collect(),
            overrides,
        }
    }

    /// With the models to load at once. With none, the window's last is loaded when it is asked for.
    fn setup(&self, home: &Home) -> Result<(Setup, Vec<ModelSpec>)> {
        let (preferences, _) = Preferences::load(home);
        let names = self
            .preset
            .iter()
            .map(|name| Ok(Some(Presets::new(home).get(name)?.name)))
            .collect::<Result<Vec<_>>>()?;
        let (mut own, mut to_load, mut flags) = (Vec::new(), Vec::new(), self.overrides.over(None)?);
        for preset in if names.is_empty() { vec![None] } else { names } {
            let mut settings = self.overrides.over(preset.as_deref())?;
            // A preset for any model is one more way to give flags.
            if let Some(name) = preset.as_ref().filter(|_| self.preset.len() == 1)
                && Presets::new(home).get(name)?.settings.get(&keys::MODEL).is_none()
            {
                flags = settings.clone();
            }
            let model = settings.get(&keys::MODEL);
            if let Some(model) = &model {
                settings = settings.with(&keys::MODEL, &*inspect_target(model)?.path.to_string_lossy());
                to_load.push(ModelSpec::chat(&settings));
            } else {
                let last = following_moves(&preferences.settings);
                settings = last.for_loading().merged(&last.of_model()).merged(&settings);
            }
            let is_whole = model.is_some() || preset.is_some();
            own.push(Target {
                spec: ModelSpec::chat(&settings),
                sampling: settings.for_replying(),
                is_whole,
                preset,
            });
        }
        let embedding =
            own.iter().rev().fold(Settings::default(), |all, own| all.merged(own.spec.settings()));
        own.retain(|target| target.spec.model().is_some());
        let together = to_load.clone();
        own.iter_mut()
            .map(|target| &mut target.spec)
            .chain(&mut to_load)
            .for_each(|spec| spec.beside.clone_from(&together));
        Ok((Setup { own, serves_only_own: self.pin, flags, embedding, preferences }, to_load))
    }
}

/// In the background. A library that cannot be read is empty, and says why.
fn scan(home: Home, preferences: &Preferences) -> watch::Receiver<Option<Arc<Listing>>> {
    let ((sender, listing), opened) = (watch::channel(None), preferences.recent_models.clone());
    drop(blocking(move || {
        let scanned = Library::open(&home)
            .and_then(|library| library.scan(&opened, &CancellationToken::new(), &mut drop));
        sender.send_replace(Some(Arc::new(
            scanned.inspect_err(|failure| note(&failure.message)).unwrap_or_default(),
        )));
        Ok(())
    }));
    listing
}
