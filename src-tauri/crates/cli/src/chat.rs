//! `plimsoll chat`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use plimsoll_api::request_from_json;
use plimsoll_attachments as attachments;
use plimsoll_core::chat::{Conversation, Reading, Reply, Role, Turn};
use plimsoll_core::memory::Allocation;
use plimsoll_core::plan::DevicePlan;
use plimsoll_core::speculation::{Slowdown, slowdown};
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result, Settings};
use plimsoll_runtime::{Awake, Lease, remembered_check};
use plimsoll_store::text_file;
use plimsoll_supervisor::Progress;
use plimsoll_tasks::block_on;
use serde::Serialize;

use crate::interrupt;
use crate::loading::{LoadArgs, runtime};
use crate::output::{Output, describe_fix, note, print, status};

const MAX_INPUT_BYTES: u64 = 16 * MIB;

#[derive(Args)]
pub struct Arguments {
    /// What to ask, or - to read it from standard input
    prompt: Option<String>,
    /// An OpenAI-style JSON array of messages, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    messages: Option<PathBuf>,
    /// A text, code, PDF or image file to send with the prompt; may be repeated
    #[arg(long, value_name = "FILE", requires = "prompt", conflicts_with = "messages")]
    attach: Vec<PathBuf>,
    #[command(flatten)]
    loading: LoadArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    reply: &'a Reply,
    backend: &'a str,
    planned: &'a [DevicePlan],
    allocated: Vec<Held<'a>>,
}

#[derive(Serialize)]
struct Held<'a> {
    #[serde(flatten)]
    allocation: &'a Allocation,
    /// What the system says that the engine holds there after the reply.
    measured_bytes: Option<u64>,
}

pub fn run(arguments: Arguments, output: Output) -> Result<()> {
    let settings = arguments.loading.settings.settings_with_model()?;
    let request = arguments.request()?;
    let runtime = runtime()?;
    let lease = arguments.loading.load(&runtime, &settings)?;
    if let Some(failure) = remembered_check(&lease.running).and_then(|report| report.error) {
        note(&format!("Warning: these settings failed their check. {}", failure.message));
        failure.fixes.iter().for_each(|fix| note(&describe_fix(fix)));
    }
    let outcome = match request {
        Some((conversation, sampling)) => settings
            .for_request(&sampling)
            .and_then(|settings| answer(&lease, conversation, &settings, output))
            .map(drop),
        None => converse(&lease, &settings, output),
    };
    block_on(runtime.close());
    outcome
}

fn read_messages(path: &Path) -> Result<(Conversation, Settings)> {
    request_from_json(&text_file::read(path, MAX_INPUT_BYTES, Code::InvalidRequest)?)
}

impl Arguments {
    fn request(&self) -> Result<Option<(Conversation, Settings)>> {
        let standard_input =
            || text_file::read_stream(io::stdin(), "The input", MAX_INPUT_BYTES, Code::InvalidRequest);
        let prompt = match (&self.messages, self.prompt.as_deref()) {
            (Some(path), _) if path.as_os_str() == "-" => {
                return request_from_json(&standard_input()?).map(Some);
            }
            (Some(path), _) => return read_messages(path).map(Some),
            (None, None) => return Ok(None),
            (None, Some("-")) => standard_input()?,
            (None, Some(prompt)) => prompt.to_owned(),
        };
        if prompt.trim().is_empty() {
            return Err(Failure::invalid("The prompt is empty."));
        }
        let mut turn = Turn::new(Role::User, "");
        for path in &self.attach {
            attachments::add_to(&mut turn, attachments::read(path)?);
        }
        turn.add_text(&prompt);
        Ok(Some((vec![turn].into(), Settings::default())))
    }
}

fn converse(lease: &Lease, settings: &Settings, output: Output) -> Result<()> {
    let is_person = io::stdin().is_terminal();
    let invite = || {
        if is_person {
            eprint!("\n> ");
        }
    };
    if is_person {
        note(
            "Type a message. Ctrl+C stops a reply, /new starts again, /open FILE answers a JSON array of messages, and /exit leaves.",
        );
    }
    let mut turns = Vec::new();
    invite();
    for line in io::stdin().lines() {
        let line = line.map_err(|error| Failure::invalid(format!("The input cannot be read: {error}.")))?;
        let asked = match line.trim() {
            "" => None,
            "/exit" => break,
            "/new" => {
                turns.clear();
                None
            }
            command if command.starts_with("/open ") => {
                Some(read_messages(Path::new(command["/open ".len()..].trim())))
            }
            _ => Some(Ok((
                [turns.clone(), vec![Turn::new(Role::User, line)]].concat().into(),
                Settings::default(),
            ))),
        };
        let answered = |(asked, sampling): (Conversation, Settings)| {
            Ok((answer(lease, asked.clone(), &settings.for_request(&sampling)?, output)?, asked))
        };
        match asked.map(|asked| asked.and_then(answered)) {
            None => {}
            Some(Ok((Reply { text, reasoning, .. }, asked))) => {
                turns = asked.turns;
                turns.push(Turn { reasoning_content: reasoning, ..Turn::new(Role::Assistant, text) });
            }
            Some(Err(failure))
                if is_person && matches!(failure.code, Code::ContextFull | Code::InvalidRequest) =>
            {
                output.failure(&failure)
            }
            Some(Err(failure)) => return Err(failure),
        }
        invite();
    }
    Ok(())
}

fn answer(lease: &Lease, conversation: Conversation, settings: &Settings, output: Output) -> Result<Reply> {
    let _awake = Awake::new("Writing a reply");
    let mut printed = String::new();
    let reply = interrupt::cancellable(|cancel| {
        block_on(lease.reply(conversation, settings, cancel, |progress| match progress {
            Progress::Reading(reading) if reading.is_done() => status(""),
            Progress::Reading(Reading { read_tokens, prompt_tokens, seconds_left }) => {
                let left = seconds_left.map(|seconds| format!(", {seconds:.0} s left")).unwrap_or_default();
                status(&format!("Reading {read_tokens} of {prompt_tokens} tokens{left}"));
            }
            Progress::Writing(_) if output.json => {}
            Progress::Writing(delta) if delta.text.is_empty() => {
                if printed.is_empty() && !delta.reasoning.is_empty() {
                    status(&format!("Thinking, {} tokens", delta.usage.generated_tokens));
                }
            }
            Progress::Writing(delta) => {
                if printed.is_empty() {
                    status("");
                }
                printed += &delta.text;
                if !print(&delta.text) {
                    cancel.cancel();
                }
            }
        }))
    });
    let reply = reply.map_err(|failure| {
        if !printed.is_empty() {
            print("\n");
        }
        block_on(lease.running.latest().explain(failure))
    })?;
    let running = lease.running.latest();
    let loaded = &running.loaded;
    let readings = block_on(running.measure(reply.usage.prompt_tokens))?;
    let allocated = loaded.allocations.iter().map(|allocation| Held {
        allocation,
        measured_bytes: running.measured_bytes(&allocation.name, &readings),
    });
    let report = Report {
        reply: &reply,
        backend: &loaded.backend,
        planned: &running.planned.plan.devices,
        allocated: allocated.collect(),
    };
    output.result(&report, || reply.text.strip_prefix(&printed).unwrap_or_default().to_owned());
    if !output.json {
        reply.tool_calls.iter().for_each(|call| _ = print(&format!("{}({})\n", call.name, call.arguments)));
        note(&summary(&reply));
    }
    reply.notes().into_iter().for_each(note);
    reply.usage.slowness.iter().for_each(|slowness| note(slowness));
    if reply.usage.left_out_messages > 0 {
        note(&format!(
            "The oldest {} messages did not fit, and were left out.",
            reply.usage.left_out_messages
        ));
    }
    if let Some(Slowdown { message, fix }) = slowdown(settings, std::slice::from_ref(&reply.usage)) {
        note(&format!("Warning: {message}\n{}", describe_fix(&fix)));
    }
    Ok(reply)
}

fn summary(Reply { usage, finish_reason, .. }: &Reply) -> String {
    use plimsoll_core::chat::FinishReason::{Cancelled, Length, Stop};
    let speed = usage.tokens_per_second().map(|speed| format!(", {speed:.1} tok/s"));
    let drafts = (usage.drafted_tokens > 0)
        .then(|| format!(", {} of {} drafted tokens kept", usage.accepted_tokens, usage.drafted_tokens));
    let gain = usage.estimated_gain.filter(|_| drafts.is_some()).map(|gain| format!(", about {gain:.1}x"));
    let reused = (usage.reused_tokens > 0).then(|| format!(", {} reused", usage.reused_tokens));
    let ending = match finish_reason {
        Stop => "",
        Length => "; cut off by n-predict or the end of the context",
        Cancelled => "; stopped",
    };
    format!(
        "[{} tokens{}{}{}{}{ending}]",
        usage.generated_tokens,
        speed.unwrap_or_default(),
        reused.unwrap_or_default(),
        drafts.unwrap_or_default(),
        gain.unwrap_or_default()
    )
}
