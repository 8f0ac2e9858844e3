//! A small JSON file in the data folder that several processes may change.

use std::path::PathBuf;

use plimsoll_core::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::lock::Lock;
use crate::{Home, files};

pub trait Record: Default + Serialize + DeserializeOwned {
    /// Of the file, without `.json`.
    const NAME: &str;
    /// Completes "… are reset".
    const CONTENTS: &str;
    const FORMAT: u64 = 1;

    fn path(home: &Home) -> PathBuf {
        home.root().join(Self::NAME).with_extension("json")
    }

    /// A damaged file is set aside, and that is the error, once.
    fn load(home: &Home) -> Result<Self> {
        let path = Self::path(home);
        let Some(bytes) = files::read(&path)? else { return Ok(Self::default()) };
        if let Some(newer) = files::newer_format(&path, Self::FORMAT) {
            return Err(newer);
        }
        files::parse_json(&bytes).or_else(|error| {
            let copy = files::set_aside(&path, &bytes)?;
            files::replace(&path, b"{}")?;
            let cause = format!(
                "{error}. {} are reset, and the file as it was is at {}",
                Self::CONTENTS,
                copy.display()
            );
            Err(files::failed("read", &path, cause))
        })
    }

    fn update<T>(home: &Home, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let _held = Lock::new(home, Self::NAME).exclusive()?;
        let (path, mut record) = (Self::path(home), Self::load(home)?);
        let answer = change(&mut record);
        let mut file = serde_json::to_value(&record).map_err(|error| files::failed("write", &path, error))?;
        file["format"] = json!(Self::FORMAT);
        files::replace(&path, format!("{file:#}").as_bytes()).map(|()| answer)
    }
}
