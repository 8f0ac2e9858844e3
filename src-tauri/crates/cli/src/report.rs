//! `plimsoll report`.

use plimsoll_app::bug_report::about_machine;
use plimsoll_core::report::Report;
use plimsoll_core::{Result, keys};
use plimsoll_runtime::{Proposal, Survey};
use plimsoll_tasks::CancellationToken;
use plimsoll_telemetry::Sensors;
use serde_json::json;

use crate::loading::host;
use crate::output::Output;
use crate::setting_args::SettingArgs;

/// A probe or a plan that fails is what the report is for, so it goes into the report.
pub fn run(arguments: &SettingArgs, output: Output) -> Result<()> {
    let settings = arguments.settings()?;
    let host = host()?;
    let survey = Survey::take(&host, &settings);
    let plan =
        settings.get(&keys::MODEL).map(|_| Proposal::alone(&host, &settings, &CancellationToken::new()));
    let plan = plan.transpose();
    let report = Report {
        settings,
        plan: plan.as_ref().ok().and_then(Option::as_ref),
        failure: plan.as_ref().err().or(survey.as_ref().err()),
        ..about_machine(&Sensors::new().hardware(), survey.as_ref().ok())
    };
    let text = report.text();
    output.result(&json!({ "report": text }), || text.trim_end().to_owned());
    Ok(())
}
