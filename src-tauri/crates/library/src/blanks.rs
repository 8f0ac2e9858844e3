//! Finds a stretch of zeros among a model's weights. A download that reserves its file first and is then
//! cut off leaves one, in a file of the right size that loads without a word.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Code, Result};

use crate::gguf::Header;
use crate::{ModelFile, files};

/// Reading it all would double the time of a load.
const SAMPLES: u64 = 128;
const SAMPLE_BYTES: u64 = 4096;
/// About 3% of the file, and more than the unused rows that pad a vocabulary.
const LEAST_RUN: u64 = 4;
const LEAST_BLANK_BYTES: u64 = 4 * MIB;

/// Returns how many places were looked at.
pub fn check_for_blanks(model: &Path) -> Result<u64> {
    let shards = ModelFile::open(model)?.shard_paths();
    for shard in &shards {
        let (start, (mut file, size)) = (Header::read(shard)?.data_offset, files::open(shard)?);
        let blank =
            longest_blank(&mut file, start, size).map_err(|error| files::unreadable(shard, &error))?;
        if let Some((at, length)) = blank {
            let predicate = format!(
                "has about {} of zeros where its weights should be, {}% of the way in. This happens when a \
                 download is cut off. Download it again",
                bytes(length),
                100 * at / size
            );
            return Err(files::about(Code::ModelTruncated, shard, predicate));
        }
    }
    Ok(SAMPLES * shards.len() as u64)
}

/// Its offset and its length.
fn longest_blank(file: &mut (impl Read + Seek), start: u64, end: u64) -> io::Result<Option<(u64, u64)>> {
    let stride = end.saturating_sub(start + SAMPLE_BYTES) / (SAMPLES - 1);
    if stride * SAMPLES < LEAST_BLANK_BYTES {
        return Ok(None);
    }
    let (mut run, mut longest) = (0, (0, 0));
    let mut sample = [0; SAMPLE_BYTES as usize];
    for index in 0..SAMPLES {
        file.seek(SeekFrom::Start(start + index * stride))?;
        file.read_exact(&mut sample)?;
        run = if sample.iter().all(|byte| *byte == 0) { run + 1 } else { 0 };
        longest = longest.max((run, index + 1 - run));
    }
    let (run, first) = longest;
    Ok((run >= LEAST_RUN && run * stride >= LEAST_BLANK_BYTES)
        .then_some((start + first * stride, run * stride)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_blank_is_found_wherever_it_is_and_a_short_one_is_padding() {
        let blank = |from: u64, to: u64| {
            let mut weights = vec![1; 64 * MIB as usize];
            weights[(from * MIB) as usize..(to * MIB) as usize].fill(0);
            let found = longest_blank(&mut io::Cursor::new(weights), 0, 64 * MIB).unwrap();
            found.map(|(at, length)| (at / MIB, length / MIB))
        };
        assert_eq!([blank(58, 64), blank(0, 10), blank(30, 32)], [Some((58, 6)), Some((0, 10)), None]);
    }
}
