//! The user's models: where they are looked for, and the downloads that Plimsoll made and may delete.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use plimsoll_core::model::ModelInfo;
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_library::catalogue::{self, Entry, Listing, Place, Source};
use plimsoll_library::hub::Order;
use plimsoll_library::{Progress, STARTER, Starter, files_by_name};
use plimsoll_store::{Home, LibraryRecord, Record};
use plimsoll_tasks::CancellationToken;

pub struct Library<'a> {
    home: &'a Home,
    record: LibraryRecord,
}

/// The settings whose plan says whether a model fits, and with how much context.
pub fn largest_context(model: &Path) -> Settings {
    Settings::default().with(&keys::MODEL, &*model.to_string_lossy()).with(&keys::CTX_SIZE, "max")
}

impl<'a> Library<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        Ok(Self { home, record: LibraryRecord::load(home)? })
    }

    pub fn models_folder(&self) -> PathBuf {
        self.record.models_folder(self.home)
    }

    /// `opened` are single files to list as well.
    pub fn scan(
        &self,
        opened: &[PathBuf],
        cancel: &CancellationToken,
        show: &mut dyn FnMut(Listing),
    ) -> Result<Listing> {
        let at = |source, is_chosen| move |path: &PathBuf| Place { source, path: path.clone(), is_chosen };
        let user = std::env::home_dir();
        let others = user.map(|user| catalogue::places_of_other_apps(&user, &|name| std::env::var_os(name)));
        let mut places = vec![at(Source::Plimsoll, false)(&self.home.models_dir())];
        places.extend(others.into_iter().flatten());
        // After the other apps', since it may be one of theirs.
        places.extend(self.record.models_folder.iter().map(at(Source::Plimsoll, true)));
        let added =
            self.record.folders.iter().filter(|folder| Some(*folder) != self.record.models_folder.as_ref());
        places.extend(added.map(at(Source::Folder, true)));
        places.extend(opened.iter().map(at(Source::Opened, false)));
        catalogue::scan(&places, &self.home.library_index(), cancel, show)
    }

    pub fn add_folder(&self, path: &Path) -> Result<()> {
        let path = existing_folder(path)?;
        LibraryRecord::update(self.home, |record| {
            record.folders.retain(|other| *other != path);
            record.folders.push(path);
        })
    }

    /// Its files stay where they are.
    pub fn remove_folder(&self, path: &Path) -> Result<()> {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        if !self.record.folders.contains(&path) {
            return Err(Failure::invalid(format!("{} is not a folder that you added.", path.display())));
        }
        LibraryRecord::update(self.home, |record| record.folders.retain(|other| *other != path))
    }

    /// None is the data folder's. Earlier downloads stay where they are, and stay listed.
    pub fn set_models_folder(&self, path: Option<&Path>) -> Result<()> {
        let path = path.map(existing_folder).transpose()?.filter(|path| *path != self.home.models_dir());
        LibraryRecord::update(self.home, |record| {
            let earlier = std::mem::replace(&mut record.models_folder, path.clone());
            let has_downloads =
                |folder: &PathBuf| record.downloaded.iter().any(|file| file.starts_with(folder));
            let to_list = earlier.filter(|folder| has_downloads(folder) && !record.folders.contains(folder));
            record.folders.extend(to_list);
        })
    }

    pub fn download(
        &self,
        order: &Order,
        folder: &Path,
        cancel: &CancellationToken,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<PathBuf> {
        self.check_is_there(folder)?;
        order.fetch(&crate::hub_token::hub(self.home)?, folder, cancel, progress, &mut |file| {
            LibraryRecord::update(self.home, |record| record.downloaded.insert(file.to_owned())).map(drop)
        })
    }

    /// The models folder, unless the starter is in the data folder's already.
    pub fn starter_folder(&self) -> PathBuf {
        Some(self.home.models_dir())
            .filter(|own| own.join(STARTER.file_name).exists())
            .unwrap_or_else(|| self.models_folder())
    }

    pub fn get_starter(
        &self,
        starter: &Starter,
        folder: &Path,
        cancel: &CancellationToken,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<ModelInfo> {
        self.check_is_there(folder)?;
        // A file of that name that the user put there is used, and is not ours to delete.
        let is_new = !folder.join(starter.file_name).exists();
        let model = plimsoll_library::get_starter(starter, folder, cancel, progress)?;
        if is_new {
            LibraryRecord::update(self.home, |record| record.downloaded.insert(model.path.clone()))?;
        }
        Ok(model)
    }

    fn check_is_there(&self, folder: &Path) -> Result<()> {
        // Making the folder of an unplugged drive would fill the disk that it is mounted on.
        if folder != self.home.models_dir() && !folder.is_dir() {
            let message =
                format!("The models folder {} is not there. Its drive may be unplugged.", folder.display());
            return Err(Failure::new(Code::StorageFailed, message));
        }
        Ok(())
    }

    pub fn is_own(&self, file: &Path) -> bool {
        self.record.downloaded.contains(file) || file == self.home.models_dir().join(STARTER.file_name)
    }

    /// With its shards, and those of our companions that no other model in `all` uses, nor a download that is
    /// `awaited`.
    pub fn delete(&self, model: &Path, all: &[Entry], awaited: &[PathBuf]) -> Result<()> {
        if awaited.iter().any(|file| file == model) {
            return Err(Failure::invalid("This is part of an unfinished download. Cancel that first."));
        }
        if !self.is_own(model) {
            let message = format!("Plimsoll did not download {}, so it does not delete it.", model.display());
            return Err(Failure::invalid(message));
        }
        let companions = |is_it: bool| -> HashSet<&PathBuf> {
            let entries = all.iter().filter(|entry| (entry.path == model) == is_it);
            entries.flat_map(|entry| entry.projector.iter().chain(&entry.drafter)).collect()
        };
        let spare = &companions(true) - &companions(false);
        let files = spare.into_iter().map(PathBuf::as_path).chain([model]).flat_map(files_by_name);
        for file in files.filter(|file| self.is_own(file) && !awaited.contains(file)) {
            if let Some(error) = fs::remove_file(&file).err().filter(|_| file.exists()) {
                return Err(Failure::new(
                    Code::StorageFailed,
                    format!("{} could not be deleted: {error}.", file.display()),
                ));
            }
            LibraryRecord::update(self.home, |record| record.downloaded.remove(&file))?;
        }
        Ok(())
    }
}

fn existing_folder(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).ok().filter(|path| path.is_dir() && path.to_str().is_some());
    absolute.ok_or_else(|| Failure::invalid(format!("{} is not a folder.", path.display())))
}
