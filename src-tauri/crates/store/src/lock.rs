//! Locks between processes. The system releases one when its process ends, however it ends.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use plimsoll_core::{Code, Failure, Result};

use crate::{Home, files};

pub const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(5);

/// Each taking opens the file anew, so it also keeps the threads of one process apart.
#[derive(Debug, Clone)]
pub struct Lock {
    home: Home,
    path: PathBuf,
    subject: &'static str,
}

#[derive(Debug)]
pub struct Held(pub File);

impl Lock {
    pub fn new(home: &Home, subject: &'static str) -> Self {
        Self { home: home.clone(), path: home.root().join("locks").join(subject), subject }
    }

    pub fn exclusive(&self) -> Result<Held> {
        self.exclusive_within(PATIENCE)?.ok_or_else(|| self.busy())
    }

    /// `None` if someone else holds it all that time.
    pub fn exclusive_within(&self, patience: Duration) -> Result<Option<Held>> {
        self.take(File::try_lock, patience)
    }

    /// `None` where no lock can be had at all, as in a read-only folder, which must stay readable.
    pub fn shared(&self) -> Result<Option<Held>> {
        match self.take(File::try_lock_shared, PATIENCE) {
            Ok(None) => Err(self.busy()),
            outcome => Ok(outcome.ok().flatten()),
        }
    }

    fn take(
        &self,
        attempt: fn(&File) -> std::result::Result<(), TryLockError>,
        patience: Duration,
    ) -> Result<Option<Held>> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let open = || File::options().read(true).write(true).create(true).truncate(false).open(&self.path);
        let file = open().or_else(|_| {
            // The data folder may have been deleted under a running program.
            self.home.make_private().ok();
            fs::create_dir_all(folder).and_then(|()| open())
        });
        let failed = |error| {
            files::io_failed(
                &format!("change the {} in", self.subject),
                folder.parent().unwrap_or(folder),
                &error,
            )
        };
        let (file, started) = (file.map_err(failed)?, Instant::now());
        loop {
            match attempt(&file) {
                Ok(()) => return Ok(Some(Held(file))),
                Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(None),
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
        }
    }

    fn busy(&self) -> Failure {
        Failure::new(Code::StorageFailed, busy_message(self.subject))
            .with_evidence([format!("{} is locked", self.path.display())])
    }
}

pub fn busy_message(subject: &str) -> String {
    format!(
        "Another Plimsoll window or command has been using the {subject} for over {} seconds, and may be \
         frozen. Close it, or wait for it, and try again.",
        PATIENCE.as_secs()
    )
}

impl Drop for Held {
    /// Closing is not enough: a child that is being started shares the file until it runs its program.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}
