//! A document's text. A parser can panic, loop, overflow its stack or fill the memory on a strange file, so it runs in
//! a second copy of this program.

use std::io::{self, Read, Write};
use std::process::{self, Command, Stdio};
use std::thread;
use std::time::Duration;

use plimsoll_core::units::{self, MIB};
use plimsoll_tasks::CancellationToken;

use crate::{MAX_TEXT_BYTES, archives, html, pdf};

pub(crate) const NEEDS_PASSWORD: &str = "needs a password. Save a copy without one";
const ARGUMENT: &str = "--read-document-from-input";
/// For any file, and for each MiB of it.
const SECONDS: (u64, u64) = (30, 5);
const REFUSED: i32 = 3;
const OUT_OF_TIME: i32 = 4;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Format {
    Pdf,
    Archive,
    Html,
}

/// An error completes a sentence that starts with the file's name.
pub(crate) type Outcome<T> = Result<T, String>;

/// A program that attaches files calls this first. In the second copy it does not return.
pub fn serve_if_asked() {
    let argument = |place| std::env::args_os().nth(place).unwrap_or_default();
    if argument(1) != ARGUMENT {
        return;
    }
    let mut file = Vec::new();
    let _ = io::stdin().read_to_end(&mut file);
    // The first copy may have gone, and then cannot end this one.
    let limit = time_limit(&file);
    thread::spawn(move || {
        thread::sleep(limit);
        process::exit(OUT_OF_TIME)
    });
    #[cfg(unix)]
    limit_memory();
    let (text, status) = match argument(2).to_str() {
        Some("Pdf") => pdf::text_of(&file),
        Some("Archive") => archives::text_of(file),
        _ => html::text_of(&String::from_utf8_lossy(&file)),
    }
    .map_or_else(|reason| (reason, REFUSED), |text| (text, 0));
    process::exit(io::stderr().write_all(text.as_bytes()).map_or(1, |()| status))
}

pub(crate) fn text_of(format: Format, file: &[u8], cancel: &CancellationToken) -> Outcome<String> {
    let read = || -> io::Result<_> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([ARGUMENT, &format!("{format:?}")]);
        // A parser prints its remarks, so the text comes on the other stream.
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        child.stdin.take().map_or(Ok(()), |mut input| input.write_all(file))?;
        let (output, mut text, ended) = (child.stderr.take(), Vec::new(), cancel.child_token());
        let status = thread::scope(|scope| {
            let waiting = scope.spawn(|| {
                plimsoll_tasks::block_on(ended.cancelled());
                if cancel.is_cancelled() { child.kill() } else { Ok(()) }.and_then(|()| child.wait())
            });
            let read = output.map_or(Ok(0), |output| output.take(MAX_TEXT_BYTES + 1).read_to_end(&mut text));
            ended.cancel();
            read.and(waiting.join().expect("waiting does not panic"))
        })?;
        Ok((status.code(), text))
    };
    let (status, text) = read().map_err(|error| format!("cannot be read: {error}"))?;
    if text.len() as u64 > MAX_TEXT_BYTES {
        return Err(format!("has more than {} of text", units::bytes(MAX_TEXT_BYTES)));
    }
    match (status, String::from_utf8_lossy(&text).into_owned()) {
        (Some(0), text) => Ok(text),
        (Some(REFUSED), reason) => Err(reason),
        (Some(OUT_OF_TIME), _) => Err(format!("could not be read in {} s", time_limit(file).as_secs())),
        _ => Err(damaged(format)),
    }
}

pub(crate) fn damaged(format: Format) -> String {
    let kind = match format {
        Format::Pdf => "a PDF",
        Format::Archive => "a document",
        Format::Html => "a web page",
    };
    format!("is {kind} that is damaged, or that Plimsoll cannot read. Copy its text instead")
}

fn time_limit(file: &[u8]) -> Duration {
    Duration::from_secs(SECONDS.0 + SECONDS.1 * (file.len() as u64 / MIB))
}

#[cfg(unix)]
fn limit_memory() {
    use rustix::process::{Resource, Rlimit, setrlimit};
    const MOST_BYTES: Option<u64> = Some(3072 * MIB);
    // It fails only where there is a lower limit already.
    let _ = setrlimit(Resource::Data, Rlimit { current: MOST_BYTES, maximum: MOST_BYTES });
}
