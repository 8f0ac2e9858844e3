//! How a process ended, and what that means.

use crate::{Code, Phase};

/// How the engine's process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Signal(i32),
    Status(i32),
    /// A SIGKILL that the kernel counts as its own, for lack of memory.
    KilledForMemory,
}

pub(super) struct Known {
    pub exit: Exit,
    pub name: &'static str,
    pub code: Code,
    pub meaning: &'static str,
}

const fn signal(number: i32, name: &'static str, code: Code, meaning: &'static str) -> Known {
    Known { exit: Exit::Signal(number), name, code, meaning }
}

const fn status(number: u32, name: &'static str, code: Code, meaning: &'static str) -> Known {
    Known { exit: Exit::Status(number as i32), name, code, meaning }
}

const BAD_INSTRUCTION: &str = "it met an instruction that this processor lacks";
const BAD_ADDRESS: &str = "it touched memory that was not its own";
const BAD_MAPPING: &str = "a file that it had mapped changed, vanished or could not be read";
const NO_LIBRARY: &str = "a library that it needs is missing";
const WRONG_LIBRARY: &str = "a library that it needs is damaged or of another version";
const NO_MEMORY: &str = "the system had no more memory to give it";

#[rustfmt::skip]
pub(super) const KNOWN: &[Known] = &[
    signal(4, "SIGILL", Code::CpuUnsupported, BAD_INSTRUCTION),
    signal(6, "SIGABRT", Code::EngineCrashed, "it aborted"),
    signal(7, "SIGBUS", Code::EngineCrashed, BAD_MAPPING),
    signal(8, "SIGFPE", Code::EngineCrashed, "it divided by zero"),
    signal(9, "SIGKILL", Code::EngineCrashed, "another program or the system ended it"),
    signal(11, "SIGSEGV", Code::EngineCrashed, BAD_ADDRESS),
    signal(15, "SIGTERM", Code::EngineCrashed, "another program told it to end"),
    // The loader's status for a missing shared library.
    status(127, "status 127", Code::BackendUnavailable, NO_LIBRARY),
    status(0xC000_0005, "0xC0000005", Code::EngineCrashed, BAD_ADDRESS),
    status(0xC000_0006, "0xC0000006", Code::EngineCrashed, BAD_MAPPING),
    status(0xC000_0017, "0xC0000017", Code::OutOfMemory, NO_MEMORY),
    status(0xC000_001D, "0xC000001D", Code::CpuUnsupported, BAD_INSTRUCTION),
    status(0xC000_007B, "0xC000007B", Code::BackendUnavailable, WRONG_LIBRARY),
    status(0xC000_0094, "0xC0000094", Code::EngineCrashed, "it divided by zero"),
    status(0xC000_00FD, "0xC00000FD", Code::EngineCrashed, "its stack overflowed"),
    status(0xC000_012D, "0xC000012D", Code::OutOfMemory, NO_MEMORY),
    status(0xC000_0135, "0xC0000135", Code::BackendUnavailable, NO_LIBRARY),
    status(0xC000_0139, "0xC0000139", Code::BackendUnavailable, WRONG_LIBRARY),
    status(0xC000_0142, "0xC0000142", Code::BackendUnavailable, "a library that it needs could not start"),
    status(0xC000_0374, "0xC0000374", Code::EngineCrashed, "it damaged its own memory"),
    status(0xC000_0409, "0xC0000409", Code::EngineCrashed, "it aborted"),
    status(0xE06D_7363, "0xE06D7363", Code::EngineCrashed, "it met an exception that nothing handled"),
    Known { exit: Exit::KilledForMemory, name: "SIGKILL by the oom-killer", code: Code::OutOfMemory, meaning: "the system ended it because RAM ran out" },
];

impl Exit {
    pub(super) const KILLED: Self = Self::Signal(9);

    pub(super) fn known(self) -> Option<&'static Known> {
        KNOWN.iter().find(|known| known.exit == self)
    }

    pub(super) fn code(self) -> Code {
        self.known().map_or(Code::EngineCrashed, |known| known.code)
    }

    pub(super) fn name(self) -> String {
        match (self.known(), self) {
            (None, Self::Signal(signal)) => format!("signal {signal}"),
            (None, Self::Status(status @ ..-255)) => format!("{status:#010X}"),
            (None, Self::Status(status)) => format!("status {status}"),
            (known, _) => known.map_or("", |known| known.name).into(),
        }
    }

    pub(super) fn sentence(self, phase: Option<Phase>) -> String {
        let meaning = self.known().map(|known| format!(": {}", known.meaning)).unwrap_or_default();
        format!("The engine stopped{}{meaning} ({}).", super::during(phase), self.name())
    }
}
