//! `plimsoll chat`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use plimsoll_api::request_from_json;
use plimsoll_attachments as attachments;
use plimsoll_core::chat::{Conversation, Reading, Reply, Role, Source, Turn};
use plimsoll_core::memory::Allocation;
use plimsoll_core::plan::DevicePlan;
use plimsoll_core::speculation::{Slowdown, slowdown};
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result, Settings};
use plimsoll_documents::{Reader, summary_turn};
use plimsoll_runtime::{Awake, Lease, remembered_check};
use plimsoll_store::{Home, Project, text_file};
use plimsoll_supervisor::Progress;
use plimsoll_tasks::block_on;
use serde::Serialize;

use crate::documents::{self, Question};
use crate::loading::{LoadArgs, client, runtime};
use crate::output::{Output, describe_fix, note, print, status};
use crate::{interrupt, projects};

const MAX_INPUT_BYTES: u64 = 16 * MIB;

#[derive(Args)]
pub struct Arguments {
    /// What to ask, or - to read it from standard input
    prompt: Option<String>,
    /// An OpenAI-style JSON array of messages, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    messages: Option<PathBuf>,
    /// A document, an image or any text file to send with the prompt; may be repeated. One that is too long is searched
    #[arg(long, value_name = "FILE", requires = "prompt", conflicts_with = "messages")]
    attach: Vec<PathBuf>,
    /// Read files that are too long from end to end, in parts, and do not search them
    #[arg(long, requires = "attach")]
    read_all: bool,
    /// Use this project's preset, instructions and files
    #[arg(long, value_name = "NAME", conflicts_with = "messages")]
    project: Option<String>,
    #[command(flatten)]
    loading: LoadArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    reply: &'a Reply,
    sources: &'a [Source],
    /// What the model was given in place of the oldest turns, if it has just written that.
    summary: Option<&'a str>,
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

enum Request {
    /// With the sampling that they set.
    Messages(Box<Conversation>, Settings),
    Question(Question),
}

/// A loaded model, and the project that it answers in.
struct Session {
    reader: Reader,
    lease: Lease,
    project: Option<Project>,
    output: Output,
}

pub fn run(mut arguments: Arguments, output: Output) -> Result<()> {
    let project =
        arguments.project.as_ref().map(|name| projects::named(&Home::locate()?, name)).transpose()?;
    arguments.loading.settings.default_to(project.as_ref().and_then(|project| project.preset.clone()));
    let settings = arguments.loading.settings.settings_with_model()?;
    let request = arguments.request()?;
    let runtime = runtime()?;
    let lease = arguments.loading.load(&runtime, &settings)?;
    // Its lease is held to the end, so an embedding model would wait for ever for its room.
    runtime.pin(lease.instance, true);
    if let Some(failure) = remembered_check(&lease.running).and_then(|report| report.error) {
        note(&format!("Warning: these settings failed their check. {}", failure.message));
        failure.fixes.iter().for_each(|fix| note(&describe_fix(fix)));
    }
    let reader = Reader::new(runtime.clone(), arguments.loading.spec(&settings), settings, client(), None);
    let session = Session { reader, lease, project, output };
    let outcome = match request {
        Some(request) => session.respond(request).map(drop),
        None => converse(&session),
    };
    block_on(runtime.close());
    outcome
}

fn read_messages(path: &Path) -> Result<Request> {
    messages_in(&text_file::read(path, MAX_INPUT_BYTES, Code::InvalidRequest)?)
}

fn messages_in(json: &str) -> Result<Request> {
    request_from_json(json).map(|(conversation, sampling)| Request::Messages(conversation.into(), sampling))
}

impl Arguments {
    fn request(&self) -> Result<Option<Request>> {
        let standard_input =
            || text_file::read_stream(io::stdin(), "The input", MAX_INPUT_BYTES, Code::InvalidRequest);
        let prompt = match (&self.messages, self.prompt.as_deref()) {
            (Some(path), _) if path.as_os_str() == "-" => {
                return messages_in(&standard_input()?).map(Some);
            }
            (Some(path), _) => return read_messages(path).map(Some),
            (None, None) => return Ok(None),
            (None, Some("-")) => standard_input()?,
            (None, Some(prompt)) => prompt.to_owned(),
        };
        if prompt.trim().is_empty() {
            return Err(Failure::invalid("The prompt is empty."));
        }
        let files = interrupt::cancellable(|cancel| {
            self.attach.iter().map(|path| attachments::read(path, cancel)).collect::<Result<_>>()
        })?;
        Ok(Some(Request::Question(Question {
            text: prompt,
            files,
            reads_all: self.read_all,
            history: Vec::new(),
        })))
    }
}

impl Session {
    /// Answers the turns that the next question follows. They have no passages, since it gets its own.
    fn respond(&self, request: Request) -> Result<Vec<Turn>> {
        let mut reader = self.reader.clone();
        let (mut turns, conversation, sources) = match request {
            Request::Messages(conversation, sampling) => {
                reader.sampling = reader.sampling.for_request(&sampling)?;
                (conversation.turns.clone(), *conversation, Vec::new())
            }
            Request::Question(question) => {
                let turns = [&question.history[..], &[Turn::new(Role::User, &question.text)]].concat();
                let (conversation, sources) =
                    documents::ask(&reader, &self.lease, self.project.as_ref(), question)?;
                (turns, conversation, sources)
            }
        };
        let (Reply { text, reasoning, .. }, summary) =
            answer((&reader, &self.lease), conversation, &sources, self.output)?;
        if let Some((count, summary)) = summary {
            let start = turns.iter().take_while(|turn| turn.role == Role::System).count();
            let mut first = summary_turn(&summary);
            first.append(&turns[start + count]);
            turns.splice(start..=start + count, [first]);
        }
        turns.push(Turn { reasoning_content: reasoning, ..Turn::new(Role::Assistant, text) });
        Ok(turns)
    }
}

fn converse(session: &Session) -> Result<()> {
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
            _ => Some(Ok(Request::Question(Question {
                history: turns.clone(),
                text: line,
                ..Question::default()
            }))),
        };
        match asked.map(|asked| session.respond(asked?)) {
            None => {}
            Some(Ok(longer)) => turns = longer,
            Some(Err(failure))
                if is_person && matches!(failure.code, Code::ContextFull | Code::InvalidRequest) =>
            {
                session.output.failure(&failure)
            }
            Some(Err(failure)) => return Err(failure),
        }
        invite();
    }
    Ok(())
}

/// With the last summary that was written for it, and how many turns that stands for.
fn answer(
    (reader, lease): (&Reader, &Lease),
    mut conversation: Conversation,
    sources: &[Source],
    output: Output,
) -> Result<(Reply, Option<(usize, String)>)> {
    let _awake = Awake::new("Writing a reply");
    let (mut printed, mut summarized, report) = (String::new(), None::<(usize, String)>, documents::report());
    let on_summary =
        |count, text| summarized = Some((count + summarized.as_ref().map_or(0, |(before, _)| *before), text));
    let reply = interrupt::cancellable(|cancel| {
        block_on(plimsoll_documents::reply(
            (reader, lease),
            &mut conversation,
            (cancel, &report),
            on_summary,
            |progress| match progress {
                Progress::Reading(reading) if reading.is_done() => status(""),
                Progress::Reading(Reading { read_tokens, prompt_tokens, seconds_left }) => {
                    let left =
                        seconds_left.map(|seconds| format!(", {seconds:.0} s left")).unwrap_or_default();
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
            },
        ))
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
        sources,
        summary: summarized.as_ref().map(|(_, text)| &**text),
        backend: &loaded.backend,
        planned: &running.planned.plan.devices,
        allocated: allocated.collect(),
    };
    output.result(&report, || reply.text.strip_prefix(&printed).unwrap_or_default().to_owned());
    if !output.json {
        reply.tool_calls.iter().for_each(|call| _ = print(&format!("{}({})\n", call.name, call.arguments)));
        note(&figures(&reply));
        let places: Vec<_> = sources.iter().map(documents::place_of).collect();
        let distinct = places.iter().enumerate().filter(|(index, place)| !places[..*index].contains(place));
        distinct.for_each(|(_, place)| note(&format!("Source: {place}")));
    }
    if let Some((count, _)) = &summarized {
        note(&format!("The oldest {count} messages did not fit, so the model was given a summary of them."));
    }
    reply.notes().into_iter().for_each(note);
    reply.usage.slowness.iter().for_each(|slowness| note(slowness));
    if reply.usage.left_out_messages > 0 {
        note(&format!(
            "The oldest {} messages did not fit, and were left out.",
            reply.usage.left_out_messages
        ));
    }
    if let Some(Slowdown { message, fix }) = slowdown(&reader.sampling, std::slice::from_ref(&reply.usage)) {
        note(&format!("Warning: {message}\n{}", describe_fix(&fix)));
    }
    Ok((reply, summarized))
}

fn figures(Reply { usage, finish_reason, .. }: &Reply) -> String {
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
