//! A summary in place of a chat's oldest turns.

use plimsoll_core::chat::{Conversation, Reply, Role, Turn};
use plimsoll_core::tools::ToolChoice;
use plimsoll_core::{Code, Failure, Result, overflow};
use plimsoll_runtime::Lease;
use plimsoll_store::AttachedFile;
use plimsoll_supervisor::Progress;
use plimsoll_tasks::{CancellationToken, unless_cancelled};

use crate::notes::condense;
use crate::reader::{too_small, word_limit};
use crate::{Reader, Report, StepKind};

const REQUEST: &str = "Summarize our conversation so far, including any earlier summary, so that we can go on from the \
    summary alone. Keep every name, number, decision and open question. Write only the summary.";
const PURPOSE: &str = "It is from a conversation. Keep every name, number, decision and open question.";
/// The summary takes up to this part of the context, and the turns that stay up to the second.
const SUMMARY_PARTS: u32 = 8;
const KEPT_PARTS: u32 = 4;
const MOST_TOKENS: u32 = 1024;

pub(crate) fn most_tokens(context: u32) -> u32 {
    (context / SUMMARY_PARTS).min(MOST_TOKENS)
}

/// What the model is given in place of the turns. It joins the question that follows.
pub fn summary_turn(summary: &str) -> Turn {
    Turn::new(
        Role::User,
        format!("This is a summary of our conversation so far:\n<summary>\n{summary}\n</summary>"),
    )
}

/// As [`Lease::reply`]. If there is no room and the settings ask for it, summaries first take the place of the oldest
/// turns of `conversation`. `summarized` gets each, with how many turns it has replaced. A system turn always stays.
pub async fn reply(
    (reader, lease): (&Reader, &Lease),
    conversation: &mut Conversation,
    (cancel, report): (&CancellationToken, &Report),
    mut summarized: impl FnMut(usize, String),
    mut progress: impl FnMut(Progress),
) -> Result<Reply> {
    let wants_summary = |failure: &Failure| {
        overflow::summarizes(&reader.sampling) && failure.fixes.contains(&overflow::summary_fix())
    };
    conversation.may_summarize = true;
    loop {
        match lease.reply(conversation.clone(), &reader.sampling, cancel, &mut progress).await {
            Err(failure) if wants_summary(&failure) => {}
            outcome => return outcome,
        }
        let (cut, summary) =
            unless_cancelled(cancel, summarize((reader, lease), conversation, report)).await?;
        let turns = &mut conversation.turns;
        let start = turns.iter().take_while(|turn| turn.role == Role::System).count();
        let mut first = summary_turn(&summary);
        first.append(&turns[cut]);
        turns.splice(start..=cut, [first]);
        summarized(cut - start, summary);
    }
}

/// For a conversation that has no room. Answers how many of its first turns the summary stands for, any system turn
/// included. A question follows them.
async fn summarize(
    (reader, lease): (&Reader, &Lease),
    conversation: &Conversation,
    report: &Report,
) -> Result<(usize, String)> {
    report(StepKind::Summarizing.at(0, 0));
    let (turns, context) = (&conversation.turns, lease.running.latest().loaded.context_tokens);
    let most_tokens = most_tokens(context);
    let asked = format!("{REQUEST} {}", word_limit(most_tokens));
    let cuts: Vec<_> = (0..turns.len()).filter(|place| turns[*place].role == Role::User).skip(1).collect();
    let first = *cuts.first().ok_or_else(|| too_small("this message"))?;
    let with_turns = |turns| Conversation {
        turns,
        tool_choice: ToolChoice::None,
        may_summarize: false,
        ..conversation.clone()
    };
    // It goes on from the chat's own start, which the model has read already.
    let request = |cut: usize| with_turns([&turns[..cut], &[Turn::new(Role::User, &*asked)]].concat());

    let keeps_too_much = |cut: usize| async move {
        Ok(reader.count(turns[cut..].to_vec().into()).await? > context / KEPT_PARTS)
    };
    let wanted = count_while(&cuts, keeps_too_much).await?.min(cuts.len() - 1);
    let fits = |cut| async move { Ok(reader.count(request(cut)).await? + most_tokens <= context) };
    let written = |tokens: u32| report(StepKind::Summarizing.at(tokens.into(), 0));
    let mut fitting = cuts[..count_while(&cuts[..=wanted], fits).await?].to_vec();
    while let Some(cut) = fitting.pop() {
        match reader.write(lease, request(cut), most_tokens, written).await {
            // Its images were not counted.
            Err(failure) if failure.code == Code::ContextFull => {}
            summary => return checked(cut, summary?),
        }
    }
    // Even the first exchange has no room, so it is read in parts.
    let said = turns[..first].iter().filter(|turn| turn.role != Role::System);
    let content = said.map(|turn| format!("{:?}: {}\n\n", turn.role, turn.content)).collect();
    let chat = AttachedFile { name: "chat".into(), preview: None, content };
    let notes = condense((reader, lease), vec![chat], (PURPOSE, 0), report).await?;
    let notes = notes.into_iter().map(|it| it.text).collect::<Vec<_>>().join("\n\n");
    let mut turn = summary_turn(&notes);
    turn.add_text(&asked);
    let request = Conversation { is_confidential: true, ..vec![turn].into() };
    checked(first, reader.write(lease, request, most_tokens, written).await?)
}

fn checked(cut: usize, summary: String) -> Result<(usize, String)> {
    if summary.is_empty() {
        let message = "The chat does not fit in the context, and the model wrote nothing when it was asked for a summary.";
        return Err(Failure::new(Code::ContextFull, message).with_fix(overflow::fix()));
    }
    Ok((cut, summary))
}

/// How many of the first `cuts` it holds for. It holds for none after one for which it does not.
async fn count_while<F: Future<Output = Result<bool>>>(
    cuts: &[usize],
    holds: impl Fn(usize) -> F,
) -> Result<usize> {
    let (mut low, mut high) = (0, cuts.len());
    while low < high {
        let middle = low.midpoint(high);
        if holds(cuts[middle]).await? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}
