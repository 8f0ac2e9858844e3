//! `plimsoll serve`.

use std::sync::mpsc;
use std::time::Duration;

use clap::Args;
use plimsoll_app::window::{App, EngineState, Event, LoggedRequest, Serving, State};
use plimsoll_core::{Failure, Result};
use plimsoll_store::{ApiSettings, Home};
use plimsoll_supervisor::installed_engine;
use serde_json::json;

use crate::interrupt;
use crate::output::{Output, note};
use crate::plan::tell_choices;
use crate::setting_args::SettingArgs;

const POLL: Duration = Duration::from_millis(200);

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
    /// Unload the model after so long without a request
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    idle_unload: Option<u32>,
    /// Serve without the check, and also settings whose output it found wrong
    #[arg(long)]
    skip_check: bool,
    #[command(flatten)]
    settings: SettingArgs,
}

/// What has been told already.
#[derive(Default)]
struct Told {
    request: u64,
    status: String,
    failure: Option<Failure>,
}

pub fn run(arguments: Arguments, output: Output) -> Result<()> {
    let Arguments { port, host, api_key, allow_origin, pin, idle_unload, skip_check, settings } = arguments;
    let serving = Serving {
        api: ApiSettings {
            is_on: true,
            host,
            port,
            key: api_key.unwrap_or_default(),
            origins: allow_origin,
            is_pinned: pin,
        },
        preset: settings.preset_name()?,
        settings: settings.settings()?,
        idle_seconds: idle_unload,
        skips_checks: skip_check,
    };
    let app = App::open_headless(Home::locate()?, installed_engine(), serving, plimsoll_api::start)?;
    // Printed here, so that a full pipe cannot hold the requests up.
    let (sender, events) = mpsc::sync_channel(256);
    app.subscribe(move |event| {
        if matches!(event, Event::State(_) | Event::Api(_)) {
            drop(sender.try_send(event));
        }
    });
    interrupt::cancellable(|cancel| {
        let url = app.api_url().unwrap_or_default();
        output.result(&json!({ "url": url }), || format!("Listening on {url}"));
        let mut told = Told::default();
        while !cancel.is_cancelled() {
            match events.recv_timeout(POLL) {
                Ok(Event::State(state)) => told.tell_state(*state),
                Ok(Event::Api(api)) => api.log.iter().rev().for_each(|request| told.tell_request(request)),
                _ => {}
            }
        }
    });
    app.close();
    Ok(())
}

impl Told {
    fn tell_state(&mut self, State { engine, check, problem, .. }: State) {
        let check = match check.map(|check| check.report.verdict) {
            Some(Some(verdict)) => format!(" Its check: {}.", json!(verdict).as_str().unwrap_or_default()),
            Some(None) => " Requests wait for its check, which --skip-check leaves out.".into(),
            None => String::new(),
        };
        let status = match &engine {
            EngineState::Loading { model, .. } => format!("Loading {}.", model.name),
            EngineState::Ready { model, loaded, .. } => {
                format!("Loaded {} on {}.{check}", model.name, loaded.backend)
            }
            EngineState::Off | EngineState::Failed { .. } => "No model is loaded.".into(),
        };
        if status != self.status {
            if let (EngineState::Ready { plan, .. }, false) = (&engine, self.status.starts_with("Loaded")) {
                tell_choices(plan);
            }
            note(&status);
            self.status = status;
        }
        let failure = if let EngineState::Failed { failure } = engine { Some(failure) } else { problem };
        if failure != self.failure {
            failure.iter().for_each(|failure| Output { json: false }.failure(failure));
            self.failure = failure;
        }
    }

    fn tell_request(&mut self, request: &LoggedRequest) {
        if request.number <= self.request {
            return;
        }
        self.request = request.number;
        let details = [
            request.model.clone(),
            request.prompt_tokens.map(|tokens| format!("{tokens} tokens in")),
            request.generated_tokens.map(|tokens| format!("{tokens} out")),
            request.code.map(|code| code.to_string()),
            request.remark.clone(),
        ];
        let details: String = details.into_iter().flatten().map(|detail| format!(", {detail}")).collect();
        note(&format!("{} {}, {:.1} s{details}", request.status, request.route, request.seconds));
    }
}
