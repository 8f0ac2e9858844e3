//! A model's headers without its weights. The engine's dry run reads nothing else, so it plans these
//! files as it will plan the download.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use plimsoll_core::units::MIB;
use plimsoll_core::{Failure, Result};
use plimsoll_tasks::CancellationToken;
use reqwest::{Response, Url};
use tempfile::TempDir;

use super::back_off::BackOff;
use super::connection::{Connection, Stop};
use super::{Hub, Order};
use crate::gguf::Header;
use crate::{Retry, files};

/// A header with a large vocabulary has about 10 MiB, and that of a later shard a few KiB.
const FIRST_RANGE_BYTES: u64 = MIB / 4;
const RANGE_BYTES: u64 = 4 * MIB;

/// Sparse files of the full size, which are deleted with this.
pub struct Outline {
    pub model: PathBuf,
    _folder: TempDir,
}

impl Outline {
    pub fn fetch(
        hub: &Hub,
        order: &Order,
        cancel: &CancellationToken,
        waiting: &mut dyn FnMut(Option<Retry>),
    ) -> Result<Self> {
        let folder = TempDir::with_prefix("plimsoll-outline-")
            .map_err(|error| files::unwritable(&std::env::temp_dir(), &error))?;
        for (file, path) in order.targets(folder.path())?.into_iter().take(order.files.len()) {
            let connection =
                &Connection::open(hub, cancel, format!("The header of {} could not be fetched", file.name))?;
            let url = connection.file_url(&order.repository, &order.revision, &file.name);
            let mut remote = Remote {
                connection,
                back_off: BackOff::for_query(hub, cancel),
                waiting,
                url,
                size: file.size_bytes,
                bytes: Vec::new(),
                read: 0,
                body: None,
                failure: None,
            };
            let header = Header::parse(&mut remote, file.size_bytes, Path::new(&file.name));
            let header = header.map_err(|failure| remote.failure.take().unwrap_or(failure))?;
            remote.bytes.truncate(header.data_offset as usize);
            write_sparse(&path, &remote.bytes, file.size_bytes)
                .map_err(|error| files::unwritable(&path, &error))?;
        }
        Ok(Self { model: order.model_path(folder.path())?, _folder: folder })
    }
}

/// Reads a file on the hub from its start, a range at a time.
struct Remote<'a> {
    connection: &'a Connection<'a>,
    back_off: BackOff<'a>,
    waiting: &'a mut dyn FnMut(Option<Retry>),
    url: Url,
    size: u64,
    bytes: Vec<u8>,
    read: usize,
    /// The answer in hand, and where in the file it is to end.
    body: Option<(Response, u64)>,
    failure: Option<Failure>,
}

impl Remote<'_> {
    fn fetch_more(&mut self) -> std::result::Result<(), Stop> {
        let from = self.bytes.len() as u64;
        let Some((response, end)) = &mut self.body else {
            let to = (from + if from == 0 { FIRST_RANGE_BYTES } else { RANGE_BYTES }).min(self.size);
            let (response, sent) = self.connection.get_range(&self.url, from..to, self.size)?;
            // A server that ignores ranges starts over, and is hung up on once the header is in.
            self.bytes.truncate(sent.start as usize);
            self.body = Some((response, sent.end));
            return Ok(());
        };
        match self.connection.chunk(response)? {
            Some(chunk) => self.bytes.extend(chunk.as_ref()),
            None if from >= *end => self.body = None,
            None => return Err(self.connection.interrupted("the connection closed early")),
        }
        Ok(())
    }
}

impl Read for Remote<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.bytes.len() <= self.read && (self.read as u64) < self.size {
            let Err(stop) = self.fetch_more() else { continue };
            self.body = None;
            if let Err(stop) = self.back_off.wait(stop, self.bytes.len() as u64, self.waiting) {
                self.failure = Some(stop.into());
                return Err(io::ErrorKind::Other.into());
            }
        }
        let count = self.bytes.get(self.read..).unwrap_or_default().read(buffer)?;
        self.read += count;
        Ok(count)
    }
}

fn write_sparse(path: &Path, start: &[u8], size: u64) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = File::create(path)?;
    #[cfg(windows)]
    mark_sparse(&file)?;
    file.write_all(start)?;
    file.set_len(size)
}

/// NTFS would otherwise set the whole size aside.
#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library cannot make a file sparse")]
fn mark_sparse(file: &File) -> io::Result<()> {
    use std::os::windows::io::AsRawHandle;
    use std::ptr::{null, null_mut};

    use windows_sys::Win32::System::IO::DeviceIoControl;
    use windows_sys::Win32::System::Ioctl::FSCTL_SET_SPARSE;

    let mut answered = 0;
    // SAFETY: the handle is open, and this request has no buffers.
    let done = unsafe {
        DeviceIoControl(
            file.as_raw_handle(),
            FSCTL_SET_SPARSE,
            null(),
            0,
            null_mut(),
            0,
            &raw mut answered,
            null_mut(),
        )
    };
    if done == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
