use plimsoll_core::diagnosis::diagnose;
use plimsoll_core::report::public_line;
use plimsoll_core::{Code, Failure, Phase, Settings};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone)]
pub enum Error {
    /// The cause is known, and the engine can go on.
    Refused(Failure),
    /// llama.cpp's errors carry no cause: the app finds it in the log. The state cannot be trusted.
    Broke(String),
}

impl Error {
    pub fn broke(detail: impl ToString) -> Self {
        Self::Broke(detail.to_string())
    }

    /// For an error in a template, a sampler or a parser. They touch no context, so the other requests can go on.
    pub fn of_one_request(self, settings: &Settings) -> Failure {
        match self {
            Self::Refused(failure) => failure,
            Self::Broke(detail) => diagnose(Phase::Generating, &[public_line(&detail)], None, settings),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

pub fn out_of_order() -> Error {
    Failure::new(Code::InvalidRequest, "An engine loads one model, and then serves it.").into()
}
