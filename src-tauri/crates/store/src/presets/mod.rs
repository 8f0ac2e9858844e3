//! Presets: one TOML file each, which the user may edit by hand at any time.

mod name;
mod read;
mod text;
mod write;

use std::path::{Path, PathBuf};
use std::{fs, io};

use plimsoll_core::settings::nearest;
use plimsoll_core::{Code, Failure, Result, Settings};
use serde::Serialize;

use crate::lock::Lock;
use crate::{Home, files};
pub use name::MAX_NAME_CHARS;
use read::PresetFile;

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Preset {
    pub name: String,
    pub settings: Settings,
    pub problems: Vec<Problem>,
    /// Changes whenever the file's bytes do. None if they cannot be read.
    #[serde(skip)]
    pub version: Option<String>,
}

impl Preset {
    const HEADING: &str = "# A Plimsoll preset: ";

    /// As a file to share. The name is in its first line, for when it is pasted.
    pub fn to_text(name: &str, settings: &Settings) -> String {
        format!(
            "{}{}\n{}",
            Self::HEADING,
            name.replace(char::is_control, " "),
            write::render(PresetFile::default(), settings)
        )
    }

    /// None if `text` is not a preset's file. Its name is empty unless the text gives it.
    pub fn from_text(text: &str, file: &Path) -> Option<Result<Self>> {
        let name = text.lines().find_map(|line| line.strip_prefix(Self::HEADING));
        let has_format = text.lines().any(|line| {
            line.strip_prefix("format = ").is_some_and(|rest| rest.trim().parse::<u32>().is_ok())
        });
        let is_preset =
            name.is_some() || has_format || file.extension().is_some_and(|extension| extension == "toml");
        let entry = Entry { name: name.unwrap_or_default().trim().to_owned(), path: file.to_owned() };
        is_preset.then(|| entry.parsed(text.as_bytes()))
    }
}

/// Something in a preset's file that was not used. Without a line, it is the whole file.
#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Problem {
    pub key: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}

#[derive(Debug, Clone)]
pub struct Presets {
    folder: PathBuf,
    /// Held for each change. A reader needs none, since files are replaced whole.
    lock: Lock,
}

/// A preset's place in the folder.
struct Entry {
    name: String,
    path: PathBuf,
}

impl Presets {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.presets_dir(), lock: Lock::new(home, "presets") }
    }

    /// By name. A file that cannot be read at all is listed with that as its problem.
    pub fn list(&self) -> Result<Vec<Preset>> {
        Ok(self.entries()?.iter().map(Entry::listed).collect())
    }

    /// Fails for a file that cannot be read at all, so that it is never applied as an empty preset.
    pub fn get(&self, name: &str) -> Result<Preset> {
        self.existing(name)?.open()
    }

    pub fn path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.existing(name)?.path)
    }

    pub fn create(&self, name: &str, settings: &Settings) -> Result<Preset> {
        let _held = self.lock.exclusive()?;
        self.add(name, settings)
    }

    fn add(&self, name: &str, settings: &Settings) -> Result<Preset> {
        let entry = self.vacant(name, None)?;
        files::create(&entry.path, write::render(PresetFile::default(), settings).as_bytes())?;
        entry.open()
    }

    /// Creates the preset, or edits its file so that it holds exactly these settings.
    pub fn save(&self, name: &str, settings: &Settings) -> Result<Preset> {
        let _held = self.lock.exclusive()?;
        let Some(entry) = self.find(name)? else { return self.add(name, settings) };
        files::replace(&entry.path, entry.edited(&entry.bytes()?, settings)?.as_bytes())?;
        entry.open()
    }

    /// As [`Self::save`], but `None`, with nothing written, if that would alter a file of another version.
    pub fn save_over(
        &self,
        name: &str,
        settings: &Settings,
        version: Option<&str>,
    ) -> Result<Option<Preset>> {
        let _held = self.lock.exclusive()?;
        let Some(entry) = self.find(name)? else { return self.add(name, settings).map(Some) };
        let old = entry.bytes()?;
        let new = entry.edited(&old, settings)?;
        if new.as_bytes() != old {
            if version != Some(&files::stable_hash(&old)) {
                return Ok(None);
            }
            files::replace(&entry.path, new.as_bytes())?;
        }
        entry.parsed(new.as_bytes()).map(Some)
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<Preset> {
        let _held = self.lock.exclusive()?;
        let old = self.existing(from)?;
        let new = self.vacant(to, Some(&old))?;
        // Where names have no case, a change of case alone may be taken for no change.
        let step = new.path.with_extension("renamed.toml");
        let renamed = if name::same(&old.name, &new.name) && !step.exists() {
            fs::rename(&old.path, &step).and_then(|()| fs::rename(&step, &new.path))
        } else {
            fs::rename(&old.path, &new.path)
        };
        renamed.map_err(|error| files::io_failed("rename", &old.path, &error))?;
        Ok(new.listed())
    }

    /// Copies the file as it is, comments included.
    pub fn duplicate(&self, name: &str, new_name: Option<&str>) -> Result<Preset> {
        let _held = self.lock.exclusive()?;
        let original = self.existing(name)?;
        let copy = match new_name {
            Some(new_name) => self.vacant(new_name, None)?,
            None => {
                let taken = self.entries()?;
                let free = (1..)
                    .map(|number| name::of_copy(&original.name, number))
                    .find(|candidate| !taken.iter().any(|entry| name::same(&entry.name, candidate)));
                self.vacant(&free.expect("the numbers outlast the files"), None)?
            }
        };
        files::create(&copy.path, &original.bytes()?)?;
        Ok(copy.listed())
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let _held = self.lock.exclusive()?;
        let path = self.path(name)?;
        fs::remove_file(&path).map_err(|error| files::io_failed("delete", &path, &error))
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        let listing = fs::read_dir(&self.folder).and_then(|entries| entries.collect::<io::Result<Vec<_>>>());
        let entries = match listing {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            listing => listing.map_err(|error| files::failed("list", &self.folder, error))?,
        };
        let paths = entries.iter().map(fs::DirEntry::path);
        let mut entries: Vec<_> =
            paths.filter_map(|path| Some(Entry { name: name::from_path(&path)?, path })).collect();
        entries.sort_by_cached_key(|entry| (entry.name.to_lowercase(), entry.path.clone()));
        Ok(entries)
    }

    /// The exact spelling wins, as files made by hand on Linux can differ in case alone.
    fn find(&self, name: &str) -> Result<Option<Entry>> {
        let name = name.trim();
        let matches = self.entries()?.into_iter().filter(|entry| name::same(&entry.name, name));
        Ok(matches.min_by_key(|entry| entry.name != name))
    }

    fn existing(&self, name: &str) -> Result<Entry> {
        if let Some(entry) = self.find(name)? {
            return Ok(entry);
        }
        let name = name::checked(name)?;
        let entries = self.entries()?;
        let meant = nearest(name, entries.iter().map(|entry| entry.name.as_str()));
        let hint = meant.map(|meant| format!(" Did you mean \"{meant}\"?")).unwrap_or_default();
        Err(Failure::new(Code::InvalidSetting, format!("There is no preset \"{name}\".{hint}")))
    }

    fn vacant(&self, name: &str, leaving: Option<&Entry>) -> Result<Entry> {
        let name = name::checked(name)?;
        let is_in_the_way = |entry: &Entry| {
            name::same(&entry.name, name) && leaving.is_none_or(|leaving| leaving.path != entry.path)
        };
        match self.entries()?.into_iter().find(is_in_the_way) {
            Some(entry) => Err(Failure::invalid(format!("There is already a preset \"{}\".", entry.name))),
            None => Ok(Entry { name: name.to_owned(), path: self.folder.join(name::to_file_name(name)) }),
        }
    }
}

impl Entry {
    fn bytes(&self) -> Result<Vec<u8>> {
        files::read(&self.path)?
            .ok_or_else(|| files::failed("read", &self.path, "it is gone, or is a broken link"))
    }

    fn open(&self) -> Result<Preset> {
        self.parsed(&self.bytes()?)
    }

    fn parsed(&self, bytes: &[u8]) -> Result<Preset> {
        let PresetFile { settings, problems, .. } = read::parse(&self.path, bytes)?;
        Ok(Preset { name: self.name.clone(), settings, problems, version: Some(files::stable_hash(bytes)) })
    }

    fn edited(&self, bytes: &[u8], settings: &Settings) -> Result<String> {
        let old = if read::is_wiped(bytes) { PresetFile::default() } else { read::parse(&self.path, bytes)? };
        Ok(write::render(old, settings))
    }

    fn listed(&self) -> Preset {
        self.open().unwrap_or_else(|failure| Preset {
            name: self.name.clone(),
            settings: Settings::default(),
            problems: vec![Problem { key: None, line: None, message: failure.message }],
            version: self.bytes().ok().map(|bytes| files::stable_hash(&bytes)),
        })
    }
}
