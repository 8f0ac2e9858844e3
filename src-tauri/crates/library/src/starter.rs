//! The small models offered to someone who has none, and how they are fetched.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use plimsoll_core::model::ModelInfo;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;

use crate::convert::{Family, convert_as};
use crate::hub::{Download, HubFile, Stop};
use crate::{Hub, Progress, Stage, files, inspect};

#[derive(Debug, Clone, Copy)]
pub struct RemoteFile {
    pub name: &'static str,
    pub size_bytes: u64,
    pub sha256: &'static str,
}

#[derive(Debug, Clone, Copy)]
pub struct Starter {
    pub name: &'static str,
    /// Its name in the models folder, whichever source it came from.
    pub file_name: &'static str,
    /// The publisher's own GGUF, as a file called `file_name`. Tried first.
    pub gguf: Option<Repository>,
    /// The publisher's checkpoint, converted here if the hub does not serve the GGUF.
    pub checkpoint: Repository,
}

#[derive(Debug, Clone, Copy)]
pub struct Repository {
    pub id: &'static str,
    pub revision: &'static str,
    pub files: &'static [RemoteFile],
}

impl Starter {
    /// Where its parts wait until it is whole.
    pub fn work_folder(&self, models_dir: &Path) -> PathBuf {
        models_dir.join(format!(".{}.download", self.name))
    }

    /// Deletes its parts, unless another process is at work on them.
    pub fn discard(&self, models_dir: &Path) {
        let work = self.work_folder(models_dir);
        if File::open(work.join("lock")).is_ok_and(|lock| lock.try_lock().is_ok()) {
            // What stays is used by the next download.
            let _ = fs::remove_dir_all(work);
        }
    }

    /// How many bytes are in its work folder, and of how many. Conversion adds to the first, so that may be more.
    pub fn progress_in(&self, work: &Path) -> (u64, u64) {
        let entries = fs::read_dir(work).into_iter().flatten().flatten();
        let bytes = entries.filter_map(|entry| fs::metadata(entry.path()).ok()).map(|file| file.len()).sum();
        let has_checkpoint = self.checkpoint.files.iter().any(|file| work.join(file.name).exists());
        (bytes, self.gguf.filter(|_| !has_checkpoint).unwrap_or(self.checkpoint).size_bytes())
    }
}

impl Repository {
    pub fn size_bytes(&self) -> u64 {
        self.files.iter().map(|file| file.size_bytes).sum()
    }
}

/// Every size of SmolLM2 Instruct has the same tokenizer.
pub const SMOLLM2_TOKENIZER: RemoteFile = RemoteFile {
    name: "tokenizer.json",
    size_bytes: 2_104_556,
    sha256: "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
};
pub const SMOLLM2_TOKENIZER_CONFIG: RemoteFile = RemoteFile {
    name: "tokenizer_config.json",
    size_bytes: 3764,
    sha256: "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
};

/// How often the progress of another process is looked at. Only its files can tell it.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

const STARTER_FILE: &str = "smollm2-360m-instruct-q8_0.gguf";

pub const STARTER: Starter = Starter {
    name: "SmolLM2-360M-Instruct",
    file_name: STARTER_FILE,
    gguf: Some(Repository {
        id: "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF",
        revision: "main",
        files: &[RemoteFile {
            name: STARTER_FILE,
            size_bytes: 386_404_992,
            sha256: "48ab3034d0dd401fbc721eb1df3217902fee7dab9078992d66431f09b7750201",
        }],
    }),
    checkpoint: Repository {
        id: "HuggingFaceTB/SmolLM2-360M-Instruct",
        revision: "a10cc1512eabd3dde888204e902eca88bddb4951",
        files: &[
            RemoteFile {
                name: "config.json",
                size_bytes: 846,
                sha256: "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee",
            },
            SMOLLM2_TOKENIZER_CONFIG,
            SMOLLM2_TOKENIZER,
            RemoteFile {
                name: "model.safetensors",
                size_bytes: 723_674_912,
                sha256: "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
            },
        ],
    },
};

/// For searching documents by meaning. It knows English alone.
pub const EMBEDDER: Starter = Starter {
    name: "all-MiniLM-L6-v2",
    file_name: "all-minilm-l6-v2-q8_0.gguf",
    gguf: None,
    checkpoint: Repository {
        id: "sentence-transformers/all-MiniLM-L6-v2",
        revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        files: &[
            RemoteFile {
                name: "config.json",
                size_bytes: 612,
                sha256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
            },
            RemoteFile {
                name: "tokenizer.json",
                size_bytes: 466_247,
                sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
            },
            RemoteFile {
                name: "model.safetensors",
                size_bytes: 90_868_376,
                sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
            },
        ],
    },
};

/// Returns at once if the model is there and whole. It must not be called from async code.
pub fn get_starter(
    starter: &Starter,
    models_dir: &Path,
    cancel: &CancellationToken,
    progress: &mut dyn FnMut(Progress),
) -> Result<ModelInfo> {
    get_starter_from(&Hub::from_environment(), starter, models_dir, cancel, progress)
}

pub fn get_starter_from(
    hub: &Hub,
    starter: &Starter,
    models_dir: &Path,
    cancel: &CancellationToken,
    progress: &mut dyn FnMut(Progress),
) -> Result<ModelInfo> {
    let target = models_dir.join(starter.file_name);
    if let Ok(info) = inspect(&target) {
        return Ok(info);
    }
    let work = starter.work_folder(models_dir);
    // Long enough for the other process to drop a silent connection and try again.
    let lock = lock(starter, &work, hub.patience * 2, cancel, progress);
    // Whoever held the lock before may have finished the job, and cleared the folder away.
    if inspect(&target).is_err() {
        lock.as_ref().map_err(Failure::clone)?;
        build(hub, starter, &work, cancel, progress)?;
        fs::rename(work.join(starter.file_name), &target)
            .map_err(|error| files::unwritable(&target, &error))?;
    }
    drop(lock);
    // The model is in place, so sources that cannot be removed are no reason to fail.
    let _ = fs::remove_dir_all(&work);
    inspect(&target)
}

/// Leaves the model in `work`, under its final name.
fn build(
    hub: &Hub,
    starter: &Starter,
    work: &Path,
    cancel: &CancellationToken,
    progress: &mut dyn FnMut(Progress),
) -> Result<()> {
    let output = work.join(starter.file_name);
    let refusal = match starter.gguf.map(|gguf| fetch(hub, &gguf, work, cancel, progress)) {
        Some(Ok(())) => return Ok(()),
        Some(Err(Stop::Unavailable(failure))) => Some(failure.message),
        Some(Err(stop)) => return Err(stop.into()),
        None => None,
    };
    fetch(hub, &starter.checkpoint, work, cancel, progress).map_err(|stop| match Failure::from(stop) {
        // The starter is public, so no token would help.
        failure if matches!(failure.code, Code::DownloadFailed | Code::TokenNeeded) => {
            Failure { code: Code::DownloadFailed, ..failure.with_evidence(refusal) }
        }
        failure => failure,
    })?;
    if output.exists() {
        fs::remove_file(&output).map_err(|error| files::unwritable(&output, &error))?;
    }
    let family = if starter.name.contains("MiniLM") { Family::MiniLm } else { Family::Llama };
    convert_as(family, starter.name, work, &output, cancel, progress).map(drop)
}

fn fetch(
    hub: &Hub,
    repository: &Repository,
    folder: &Path,
    cancel: &CancellationToken,
    progress: &mut dyn FnMut(Progress),
) -> std::result::Result<(), Stop> {
    let (mut earlier, total_bytes) = (0, repository.size_bytes());
    for file in repository.files {
        let file = &HubFile {
            name: file.name.into(),
            size_bytes: file.size_bytes,
            sha256: Some(file.sha256.into()),
        };
        let source = &format!("{}/resolve", repository.id);
        let download = Download { hub, folder: source, revision: repository.revision, file, cancel };
        download.save(&folder.join(&file.name), &mut |stage, done| {
            progress(Progress { stage, done_bytes: earlier + done, total_bytes });
        })?;
        earlier += file.size_bytes;
    }
    Ok(())
}

/// Keeps the window and the command line from appending to the same partial file. While another
/// process has it, this shows that one's progress, and gives up if there is none.
fn lock(
    starter: &Starter,
    work: &Path,
    patience: Duration,
    cancel: &CancellationToken,
    progress: &mut dyn FnMut(Progress),
) -> Result<File> {
    let unwritable = |error| files::unwritable(work, &error);
    fs::create_dir_all(work).map_err(unwritable)?;
    let file = File::options().create(true).write(true).truncate(false).open(work.join("lock"));
    let file = file.map_err(unwritable)?;
    let (mut seen_bytes, mut changed) = (0, Instant::now());
    loop {
        plimsoll_tasks::check(cancel)?;
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => plimsoll_tasks::pause(cancel, LOOK_INTERVAL)?,
            Err(TryLockError::Error(error)) => return Err(unwritable(error)),
        }
        let (bytes, total_bytes) = starter.progress_in(work);
        if bytes != seen_bytes {
            (seen_bytes, changed) = (bytes, Instant::now());
            progress(Progress { stage: Stage::Downloading, done_bytes: bytes.min(total_bytes), total_bytes });
        } else if changed.elapsed() >= patience {
            let message = format!(
                "Another Plimsoll window or command is downloading {}, and has got no further in {} seconds. \
                 Close it, and try again to resume.",
                starter.name,
                patience.as_secs_f32()
            );
            return Err(Failure::new(Code::DownloadFailed, message));
        }
    }
}
