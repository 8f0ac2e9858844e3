//! `plimsoll models search`, `get` and `token`.

use clap::Args;
use plimsoll_app::{Library, TokenKept};
use plimsoll_core::units::{bytes, grouped};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_library::Hub;
use plimsoll_library::hub::{Address, Offer, Outline};
use plimsoll_runtime::Host;
use plimsoll_store::{Home, text_file};
use plimsoll_tasks::CancellationToken;
use serde_json::json;

use super::{fit, print_model};
use crate::loading::host;
use crate::output::{Output, note, status};
use crate::progress::{show, show_retry};

#[derive(Args)]
pub struct Arguments {
    /// OWNER/NAME, OWNER/NAME:QUANTIZATION, or the URL of a repository or a file
    address: String,
    /// Download nothing: list the quantizations, each with its plan
    #[arg(long)]
    plan: bool,
    /// Leave out the projector and the drafter
    #[arg(long)]
    no_companions: bool,
}

pub fn search(words: &str, cancel: &CancellationToken, output: Output) -> Result<()> {
    let hits = plimsoll_app::hub(&Home::locate()?)?.search(words, None, cancel, &mut show_retry)?.hits;
    output.result(&json!({ "repositories": hits }), || {
        let downloads = |count: Option<u64>| {
            count.map(|count| format!(" ({} downloads)", grouped(count))).unwrap_or_default()
        };
        let lines: Vec<_> =
            hits.iter().map(|hit| format!("{}{}", hit.id, downloads(hit.downloads))).collect();
        if lines.is_empty() { "No repository with GGUF files matches.".into() } else { lines.join("\n") }
    });
    Ok(())
}

pub fn get(arguments: &Arguments, cancel: &CancellationToken, output: Output) -> Result<()> {
    let home = Home::locate()?;
    let hub = plimsoll_app::hub(&home)?;
    let mut offer = hub.offer(&Address::parse(&arguments.address, &hub)?, cancel, &mut show_retry)?;
    if arguments.plan {
        return plan_each(&offer, &hub, &host()?, cancel, output);
    }
    let mut order = offer.variants.swap_remove(offer.chosen).order;
    order.companions.retain(|_| !arguments.no_companions);
    let library = Library::open(&home)?;
    let folder = library.models_folder();
    note(&format!("Getting {} ({}) into {}", order.name(), bytes(order.total_bytes()), folder.display()));
    let order = order.placed(&folder, cancel)?;
    if let Some(newer) = order.newer_folder(&folder) {
        note(&format!(
            "The repository has changed since an earlier download, which stays as it is. The new files go to {}.",
            newer.display()
        ));
    }
    let path = library.download(&order, &folder, cancel, &mut show);
    print_model(path.and_then(|path| plimsoll_library::inspect(&path)), output)
}

fn plan_each(
    offer: &Offer,
    hub: &Hub,
    host: &Host,
    cancel: &CancellationToken,
    output: Output,
) -> Result<()> {
    let (mut lines, mut rows) = (Vec::new(), Vec::new());
    for (place, variant) in offer.variants.iter().enumerate() {
        status(&format!("Planning {} of {}", place + 1, offer.variants.len()));
        let plan = Outline::fetch(hub, &variant.order, cancel, &mut show_retry)
            .and_then(|outline| fit::plan(host, &outline.model, cancel));
        if let Some(failure) =
            plan.as_ref().err().filter(|failure| matches!(failure.code, Code::Cancelled | Code::TokenNeeded))
        {
            return Err(failure.clone());
        }
        let (sentence, plan) = fit::describe(&plan);
        lines.push(format!("{} ({})\n  {sentence}", variant.name, bytes(variant.size_bytes)));
        rows.push(json!({ "name": variant.name, "size_bytes": variant.size_bytes, "plan": plan }));
    }
    status("");
    output.result(&json!({ "repository": offer.repository, "variants": rows }), || lines.join("\n"));
    Ok(())
}

pub fn keep_token(output: Output) -> Result<()> {
    let token = text_file::read_stream(std::io::stdin(), "Standard input", 4096, Code::InvalidRequest)?;
    let kept = plimsoll_app::set_hub_token(&Home::locate()?, &token)?;
    if kept == TokenKept::UntilExit {
        return Err(Failure::new(
            Code::StorageFailed,
            "The token could not be saved in the system's keyring. Set HF_TOKEN instead.",
        ));
    }
    output.result(&json!({ "token": kept }), || {
        if kept == TokenKept::InKeyring { "The token is in the keyring." } else { "No token is kept." }.into()
    });
    Ok(())
}
