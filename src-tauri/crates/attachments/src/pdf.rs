//! A PDF's text. The parser can panic, loop or overflow its stack on a strange file, so it runs in a second
//! copy of this program.

use std::io::{self, Read, Write};
use std::process::{self, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::units;

const ARGUMENT: &str = "--read-pdf-from-input";
const TIME_LIMIT: Duration = Duration::from_secs(30);
const ENCRYPTED: i32 = 3;

/// A program that attaches files calls this first. In the second copy it does not return.
pub fn serve_if_asked() {
    if std::env::args_os().nth(1).is_none_or(|argument| argument != ARGUMENT) {
        return;
    }
    // The first copy may have gone, and then cannot end this one.
    thread::spawn(|| {
        thread::sleep(TIME_LIMIT);
        process::exit(1)
    });
    let mut file = Vec::new();
    let _ = io::stdin().read_to_end(&mut file);
    // Unlike the one that goes by pages, it fails on a page that it cannot read.
    process::exit(match pdf_extract::extract_text_from_mem(&file) {
        Ok(text) => io::stderr().write_all(text.as_bytes()).map_or(1, |()| 0),
        Err(_) if file.windows(8).any(|word| word == b"/Encrypt") => ENCRYPTED,
        Err(_) => 1,
    })
}

/// An error completes a sentence that starts with the file's name.
pub(super) fn text_of(file: &[u8], most_bytes: u64) -> Result<String, String> {
    let started = Instant::now();
    let read = || -> io::Result<_> {
        let mut command = Command::new(std::env::current_exe()?);
        // The parser prints its remarks, so the text comes on the other stream.
        let mut child = command
            .arg(ARGUMENT)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        child.stdin.take().map_or(Ok(()), |mut input| input.write_all(file))?;
        let mut text = Vec::new();
        child.stderr.take().map_or(Ok(0), |output| output.take(most_bytes + 1).read_to_end(&mut text))?;
        Ok((child.wait()?.code(), text))
    };
    let (status, text) = read().map_err(|error| format!("cannot be read: {error}"))?;
    match (status, String::from_utf8_lossy(&text).trim()) {
        _ if text.len() as u64 > most_bytes => {
            Err(format!("has more than {} of text", units::bytes(most_bytes)))
        }
        (Some(0), "") => Err("has no text, and may be a scan. Attach its pages as images".into()),
        (Some(0), text) => Ok(text.to_owned()),
        (Some(ENCRYPTED), _) => Err("needs a password. Save a copy without one".into()),
        _ if started.elapsed() >= TIME_LIMIT => {
            Err(format!("could not be read in {} s", TIME_LIMIT.as_secs()))
        }
        _ => Err("is a PDF that is damaged, or that Plimsoll cannot read. Copy its text instead".into()),
    }
}
