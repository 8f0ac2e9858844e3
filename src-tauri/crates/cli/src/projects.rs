//! `plimsoll projects`.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, Subcommand, ValueEnum};
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_documents::{Collection, Method, remove_indexes, search};
use plimsoll_runtime::contexts;
use plimsoll_store::{Chats, Home, Presets, Project, text_file};
use plimsoll_tasks::block_on;
use serde_json::json;

use crate::documents::{embedder_for, place_of, report, wait_for};
use crate::loading::runtime;
use crate::output::{Output, note};
use crate::setting_args::SettingArgs;

#[derive(Subcommand)]
pub enum Action {
    /// List the projects
    List,
    /// Make a project or change it, and index its files
    Save(Changes),
    /// Print the passages of a project's files that best answer a question
    Search(Search),
    /// Delete a project and its index. Its files and its chats stay
    Delete { name: String },
}

#[derive(Args)]
pub struct Changes {
    name: String,
    /// The preset that its chats use; an empty name is none
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// What the model is told at the start of each of its chats
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// A file or a folder to add; may be repeated
    #[arg(long, value_name = "PATH")]
    add: Vec<PathBuf>,
    /// A file or a folder to take out; may be repeated
    #[arg(long, value_name = "PATH")]
    remove: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Search {
    name: String,
    /// The question, or - to read one from each line of standard input
    question: String,
    /// By the words, by the meaning, which needs an embedding model, or by both where there is one
    #[arg(long, value_enum, default_value = "both")]
    by: By,
    /// How many passages to print
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=50))]
    passages: u8,
    #[command(flatten)]
    settings: SettingArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Words,
    Meaning,
    Both,
}

pub fn run(action: Option<Action>, output: Output) -> Result<()> {
    let home = Home::locate()?;
    match action.unwrap_or(Action::List) {
        Action::List => {
            let projects = Chats::open(&home)?.projects().list()?;
            let line = |project: &Project| {
                let paths = project.paths.iter().map(|path| format!("\n  {}", path.display()));
                project.name.clone() + &paths.collect::<String>()
            };
            let lines = || projects.iter().map(line).collect::<Vec<_>>().join("\n");
            output.result(&json!({ "projects": projects }), || {
                if projects.is_empty() { "There are no projects.".into() } else { lines() }
            });
        }
        Action::Save(changes) => save(&home, changes, output)?,
        Action::Search(arguments) => find(&home, &arguments, output)?,
        Action::Delete { name } => {
            let (chats, project) = (Chats::open(&home)?, named(&home, &name)?);
            chats.projects().delete(project.id)?;
            remove_indexes(&home, Some(&chats), false)?;
            contexts::remove(&home, |file| file.chat == Some(Project::context_owner(project.id)))?;
            output.result(&json!({ "deleted": project.name }), || {
                format!("Deleted the project {}.", project.name)
            });
        }
    }
    Ok(())
}

pub fn named(home: &Home, name: &str) -> Result<Project> {
    let found = Chats::open(home)?.projects().named(name)?;
    found.ok_or_else(|| {
        Failure::invalid(format!("There is no project called {name}. `plimsoll projects` lists them."))
    })
}

fn save(
    home: &Home,
    Changes { name, preset, instructions, add, remove }: Changes,
    output: Output,
) -> Result<()> {
    let chats = Chats::open(home)?;
    let mut project = chats.projects().named(&name)?.unwrap_or(Project { name, ..Project::default() });
    project.instructions = instructions.unwrap_or(project.instructions);
    if let Some(name) = preset {
        project.preset =
            (!name.is_empty()).then(|| Presets::new(home).get(&name)).transpose()?.map(|preset| preset.name);
    }
    let whole = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
    for path in remove.iter().map(whole) {
        let place = project.paths.iter().position(|own| *own == path);
        project.paths.remove(
            place.ok_or_else(|| Failure::invalid(format!("{} is not in the project.", path.display())))?,
        );
    }
    for path in add.iter().map(whole) {
        if !path.exists() {
            return Err(Failure::invalid(format!("There is no file or folder {}.", path.display())));
        }
        project.paths.extend(Some(path).filter(|path| !project.paths.contains(path)));
    }
    project.id = chats.projects().save(&project)?;
    if !remove.is_empty() {
        contexts::remove(home, |file| file.chat == Some(Project::context_owner(project.id)))?;
    }
    let contents = wait_for(Collection::of_project(home, &project).update(&report()))?;
    contents.problems.iter().for_each(|problem| note(problem));
    output.result(&json!({ "project": project, "index": contents }), || {
        format!(
            "Saved the project {}. Files: {}. Passages: {}.",
            project.name, contents.files, contents.passages
        )
    });
    Ok(())
}

fn find(home: &Home, arguments: &Search, output: Output) -> Result<()> {
    let questions: Vec<String> = match &*arguments.question {
        "-" => text_file::read_stream(io::stdin(), "The input", 16 * MIB, Code::InvalidRequest)?
            .lines()
            .map(Into::into)
            .collect(),
        question => vec![question.into()],
    };
    let collections = [Collection::of_project(home, &named(home, &arguments.name)?)];
    wait_for(collections[0].update(&report()))?.problems.iter().for_each(|problem| note(problem));
    let (runtime, settings) = (runtime()?, arguments.settings.settings()?);
    let (method, embedder) = match arguments.by {
        By::Words => (Method::Words, None),
        By::Meaning => (Method::Meaning, embedder_for(&runtime, &settings, &collections)?),
        By::Both => (Method::Both, embedder_for(&runtime, &settings, &collections)?),
    };
    if method == Method::Meaning && embedder.is_none() {
        return Err(Failure::invalid(
            "The library has no embedding model. `plimsoll models embedder` downloads one.",
        ));
    }
    let (mut results, mut lines, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for question in &questions {
        let (started, wanted) = (Instant::now(), (&**question, arguments.passages.into()));
        let sources = wait_for(search(&collections, wanted, (embedder.as_ref(), method), &mut notes))?;
        results.push(
            json!({ "question": question, "sources": sources, "seconds": started.elapsed().as_secs_f64() }),
        );
        lines.extend(sources.iter().map(|source| format!("[{}]\n{}", place_of(source), source.text)));
    }
    block_on(runtime.close());
    notes.dedup();
    notes.iter().for_each(|text| note(text));
    output.result(&json!({ "results": results }), || {
        if lines.is_empty() { "No passage matches.".into() } else { lines.join("\n\n") }
    });
    Ok(())
}
