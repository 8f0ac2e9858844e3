//! Whether a drive has room for a download.

use std::path::Path;

use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Code, Failure, Result};

/// A disk that is filled to the last byte cannot take the next chat either.
const SPARE_BYTES: u64 = 256 * MIB;

/// `promised_bytes` go to the downloads before this one, and `advice` is the sentence on what to do.
pub fn check_space(name: &str, needed: u64, folder: &Path, promised_bytes: u64, advice: &str) -> Result<()> {
    // Some network drives do not say. A full one still fails cleanly, later.
    let Some(free) = folder.ancestors().find_map(|folder| fs4::available_space(folder).ok()) else {
        return Ok(());
    };
    let free = free.saturating_sub(promised_bytes);
    if needed == 0 || needed.saturating_add(SPARE_BYTES) <= free {
        return Ok(());
    }
    let message = format!(
        "{name} needs {} of disk space plus {} to spare, and the drive of {} has {} free{}. {advice}",
        bytes(needed),
        bytes(SPARE_BYTES),
        folder.display(),
        bytes(free),
        if promised_bytes > 0 { " once the earlier downloads have finished" } else { "" }
    );
    Err(Failure::new(Code::StorageFailed, message))
}
