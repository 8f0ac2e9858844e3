//! The documents of one index: a project's files, or one attachment. Each has a file of its own, so that purging it is
//! deleting that file. All of it can be made again.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::{AttachedFile, Chats, Home, Project};
use plimsoll_tasks::{CancellationToken, blocking, blocking_while_awaited};
use rusqlite::ErrorCode;

use crate::index::{Contents, Document, Index};
use crate::{Report, StepKind, folders};

/// Raised when passages are split or stored otherwise. Files of another version are removed.
const ENDING: &str = "index-1";
/// An index that no chat or project has is kept this long, as a saved context is.
const UNUSED_TIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const LOCK_INTERVAL: Duration = Duration::from_millis(50);
const REPORT_BYTES: u64 = 256 * 1024;

type Load = Arc<dyn Fn() -> Result<AttachedFile> + Send + Sync>;

#[derive(Clone)]
pub struct Collection {
    /// It names the index's file.
    pub key: String,
    /// Of the project, or of the attachment.
    pub name: String,
    folder: PathBuf,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Paths(Vec<PathBuf>),
    Attachment(Load),
}

impl Collection {
    pub fn of_project(home: &Home, project: &Project) -> Self {
        let origin = Origin::Paths(project.paths.clone());
        Self {
            key: Self::project_key(project.id),
            name: project.name.clone(),
            folder: home.indexes_dir(),
            origin,
        }
    }

    pub fn project_key(id: i64) -> String {
        format!("project-{id}")
    }

    /// Its text is read only if it is not indexed yet.
    pub fn of_attachment(home: &Home, chats: Arc<Chats>, id: i64, name: &str, index_key: &str) -> Self {
        let origin = Origin::Attachment(Arc::new(move || chats.attached_file(id)));
        Self { key: format!("attachment-{index_key}"), name: name.into(), folder: home.indexes_dir(), origin }
    }

    /// For a file that is in no stored chat.
    pub fn of_file(home: &Home, file: AttachedFile) -> Self {
        let (key, name) = (format!("file-{}", file.index_key()), file.name.clone());
        Self {
            key,
            name,
            folder: home.indexes_dir(),
            origin: Origin::Attachment(Arc::new(move || Ok(file.clone()))),
        }
    }

    pub fn is_attachment(&self) -> bool {
        matches!(self.origin, Origin::Attachment(_))
    }

    /// None for a project.
    pub(crate) fn attachment(&self) -> Option<Load> {
        if let Origin::Attachment(load) = &self.origin { Some(Arc::clone(load)) } else { None }
    }

    /// Indexes the words of the files that are new or have changed. If it is dropped, those that are done stay so.
    pub async fn update(&self, report: &Report) -> Result<Contents> {
        let (this, report) = (self.clone(), Arc::clone(report));
        blocking_while_awaited(move |cancel| {
            let _alone = this.lock(cancel)?;
            this.attempt(|index| this.update_in(index, cancel, &report))
                // Damage has had the file removed by now.
                .or_else(|failure| {
                    if this.path().exists() {
                        Err(failure)
                    } else {
                        this.attempt(|index| this.update_in(index, cancel, &report))
                    }
                })?
        })
        .await
    }

    pub(crate) async fn with_index<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Index) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        // One that has been purged must not be made again.
        blocking(move || if this.path().exists() { this.attempt(work) } else { Err(Failure::cancelled()) })
            .await
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.{ENDING}", self.key))
    }

    fn attempt<T>(&self, work: impl FnOnce(&mut Index) -> rusqlite::Result<T>) -> Result<T> {
        Index::open(&self.path()).and_then(|mut index| work(&mut index)).map_err(|error| {
            if matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            {
                let _ = remove(&self.folder, |file| file.key == self.key && !file.is_lock);
                return self.failure("it was damaged, and is made again when it is next needed");
            }
            self.failure(error)
        })
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Failure {
        let message =
            format!("The index of {} in {} cannot be used: {cause}.", self.name, self.folder.display());
        Failure::new(Code::StorageFailed, message)
    }

    /// One thread or process updates it at a time. The lock's date is that of its last use.
    fn lock(&self, cancel: &CancellationToken) -> Result<File> {
        let open = || {
            fs::create_dir_all(&self.folder)?;
            let file = File::create(self.folder.join(format!("{}.{ENDING}-lock", self.key)))?;
            file.set_modified(SystemTime::now()).map(|()| file)
        };
        let file = open().map_err(|error| self.failure(error))?;
        loop {
            match file.try_lock() {
                Ok(()) => return plimsoll_tasks::check(cancel).map(|()| file),
                Err(TryLockError::WouldBlock) => plimsoll_tasks::pause(cancel, LOCK_INTERVAL)?,
                Err(TryLockError::Error(error)) => return Err(self.failure(error)),
            }
        }
    }

    fn update_in(
        &self,
        index: &mut Index,
        cancel: &CancellationToken,
        report: &Report,
    ) -> rusqlite::Result<Result<Contents>> {
        let known = index.known()?;
        let put = |index: &mut Index,
                   document: &Document,
                   text: Result<String>,
                   (before, own, all): (u64, u64, u64)| {
            let (text, mut told) = (text.as_deref().map_err(|failure| failure.message.as_str()), 0);
            let length = text.map_or(1, str::len) as u64;
            index.put(document, text, &mut |done| {
                if done as u64 >= told + REPORT_BYTES {
                    told = done as u64;
                    report(StepKind::IndexingWords.at(before + own * told / length, all));
                }
                !cancel.is_cancelled()
            })
        };
        match &self.origin {
            Origin::Attachment(_) if !known.is_empty() => {}
            Origin::Attachment(load) => {
                let text = match load() {
                    Ok(file) => file.content,
                    Err(failure) => return Ok(Err(failure)),
                };
                let (bytes, place) = (text.len() as u64, self.key.clone());
                report(StepKind::IndexingWords.at(0, bytes));
                put(
                    index,
                    &Document { place, name: self.name.clone(), stamp: String::new() },
                    Ok(text),
                    (0, bytes, bytes),
                )?;
            }
            Origin::Paths(paths) => {
                let mut files = match folders::list(paths, cancel) {
                    Ok(files) => files,
                    Err(failure) => return Ok(Err(failure)),
                };
                let present: std::collections::HashSet<_> =
                    files.iter().map(|file| &file.document.place).collect();
                index.purge(&known.keys().filter(|place| !present.contains(place)).collect::<Vec<_>>())?;
                files.retain(|folders::Listed { document: it, .. }| {
                    known.get(&it.place).is_none_or(|(name, stamp)| {
                        *name != it.name || ![&it.stamp, &failed_stamp(it)].contains(&stamp)
                    })
                });
                let (mut done, all) = (0, files.iter().map(|file| file.bytes).sum());
                for file in &files {
                    report(StepKind::IndexingWords.at(done, all));
                    let text = text_of(file, cancel);
                    if cancel.is_cancelled() {
                        break;
                    }
                    let stamp =
                        if text.is_ok() { file.document.stamp.clone() } else { failed_stamp(&file.document) };
                    let Document { place, name, .. } = &file.document;
                    put(
                        index,
                        &Document { place: place.clone(), name: name.clone(), stamp },
                        text,
                        (done, file.bytes, all),
                    )?;
                    done += file.bytes;
                }
            }
        }
        let contents = index.contents()?;
        Ok(plimsoll_tasks::check(cancel).map(|()| contents))
    }
}

/// A file that could not be read may only have been locked, or the computer busy. So the next start tries it again.
fn failed_stamp(document: &Document) -> String {
    format!("{} failed in {}", document.stamp, std::process::id())
}

fn text_of(file: &folders::Listed, cancel: &CancellationToken) -> Result<String> {
    match plimsoll_attachments::read(&file.path, cancel)? {
        AttachedFile { preview: None, content, .. } => Ok(content),
        image => Err(Failure::invalid(format!("{} is an image, and a project reads only text.", image.name))),
    }
}

/// An index, or a file that goes with one.
struct Stored {
    key: String,
    is_lock: bool,
    is_current: bool,
    has_expired: bool,
}

/// Those of projects and attachments that are gone. With no `chats`, only those of files that are in no chat, if they
/// have expired or `is_clearing`.
pub fn remove_indexes(home: &Home, chats: Option<&Chats>, is_clearing: bool) -> Result<()> {
    let folder = home.indexes_dir();
    let wanted = chats.map(|chats| -> Result<Vec<_>> {
        let projects =
            chats.projects().list()?.into_iter().map(|project| Collection::project_key(project.id));
        Ok(projects.chain(chats.index_keys()?.iter().map(|key| format!("attachment-{key}"))).collect())
    });
    let wanted = wanted.transpose()?;
    remove(&folder, |file| match file.key.starts_with("file-") {
        _ if !file.is_current => true,
        true => is_clearing || file.has_expired,
        false => wanted.as_ref().is_some_and(|wanted| !wanted.contains(&file.key)),
    })
    .map_err(|error| {
        Failure::new(
            Code::StorageFailed,
            format!("An index in {} could not be deleted: {error}.", folder.display()),
        )
    })
}

fn remove(folder: &std::path::Path, is_unwanted: impl Fn(&Stored) -> bool) -> io::Result<()> {
    let stored = |name: &str| {
        let (key, ending) = name.split_once('.').filter(|(_, ending)| ending.starts_with("index-"))?;
        let used = folder.join(format!("{key}.{ENDING}-lock")).metadata().and_then(|lock| lock.modified());
        Some(Stored {
            key: key.into(),
            is_lock: ending.ends_with("-lock"),
            is_current: ending == ENDING || ending.starts_with(&format!("{ENDING}-")),
            has_expired: !used.is_ok_and(|used| used.elapsed().unwrap_or_default() < UNUSED_TIME),
        })
    };
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let unwanted: Vec<_> = files
        .filter(|file| file.file_name().to_str().and_then(stored).is_some_and(|it| is_unwanted(&it)))
        .collect();
    let errors = unwanted.iter().filter_map(|file| fs::remove_file(file.path()).err());
    let mut errors: Vec<_> = errors.filter(|error| error.kind() != ErrorKind::NotFound).collect();
    errors.pop().map_or(Ok(()), Err)
}
