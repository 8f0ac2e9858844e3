//! The user's variables: the few that a server inherits, and where its program is looked for.

use std::collections::BTreeMap;
use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::Outcome;

/// What the protocol's TypeScript and Python SDKs pass on, taken together.
const INHERITED: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "PROCESSOR_ARCHITECTURE",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};

/// Where installers put `npx`, `uvx` and their like: a variable, and a folder below the one that it names.
const USUAL_FOLDERS: &[(&str, &str)] = if cfg!(windows) {
    &[("USERPROFILE", r".local\bin"), ("PROGRAMFILES", "nodejs"), ("APPDATA", "npm")]
} else {
    &[("HOME", ".local/bin"), ("HOME", ".cargo/bin"), ("HOME", ".volta/bin"), ("HOME", ".bun/bin")]
};

#[derive(Clone)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl<N: AsRef<OsStr>, V: AsRef<OsStr>> FromIterator<(N, V)> for Environment {
    fn from_iter<T: IntoIterator<Item = (N, V)>>(variables: T) -> Self {
        Self(variables.into_iter().map(|(name, value)| (key(name.as_ref()), value.as_ref().into())).collect())
    }
}

/// Windows knows no case in a variable's name.
fn key(name: &OsStr) -> OsString {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.into() }
}

impl Environment {
    pub fn of_this_process() -> Self {
        std::env::vars_os().collect()
    }

    /// With what a terminal would have besides, and the usual folders at the end of `PATH`.
    pub async fn completed(&self) -> Self {
        #[cfg(unix)]
        let mut all = Self(crate::login_shell::variables(&self.0).await.unwrap_or_default());
        #[cfg(not(unix))]
        let mut all = Self(BTreeMap::new());
        let of_shell = all.folders();
        // Those that only we have come first: the user chose them for this run.
        let mut folders: Vec<_> = self.folders().into_iter().filter(|own| !of_shell.contains(own)).collect();
        folders.extend(of_shell);
        for (variable, below) in USUAL_FOLDERS {
            let usual = self.get(variable).map(|base| Path::new(base).join(below));
            folders.extend(usual.filter(|usual| usual.is_dir() && !folders.contains(usual)));
        }
        all.0.extend(self.0.clone());
        all.0.extend(join_paths(folders).map(|path| ("PATH".into(), path)));
        all
    }

    /// Where a shell with these variables would find `program`.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        which::which_in_global(program, self.get("PATH")).ok()?.next()
    }

    pub fn variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.to_string_lossy().into_owned())
    }

    pub(crate) fn is_inherited(name: &str) -> bool {
        INHERITED.contains(&name)
    }

    /// `program` with the variables that it inherits and its `own`, and no others.
    pub(crate) fn command(
        &self,
        program: &str,
        own: &BTreeMap<String, String>,
        folder: Option<&str>,
    ) -> Outcome<Command> {
        if let Some(folder) = folder.filter(|folder| !Path::new(folder).is_dir()) {
            return Err(format!("there is no folder {folder}"));
        }
        let own: Self = own.iter().collect();
        let searched = join_paths([own.folders(), self.folders()].concat()).ok();
        let starts = folder.into_iter().chain(["."]).flat_map(std::path::absolute);
        let found = starts.flat_map(|start| which::which_in(program, searched.as_ref(), start)).next();
        let found = found.ok_or_else(|| {
            format!(
                "there is no program {program} on the PATH. Install it, or give its whole path as the command"
            )
        })?;

        let mut command = Command::new(&found);
        // A shell would take a value that starts with `()` for a function.
        let inherited = INHERITED.iter().filter_map(|name| Some((name, self.get(name)?)));
        command.env_clear().envs(inherited.filter(|(_, value)| !value.as_encoded_bytes().starts_with(b"()")));
        // `npx` needs the `node` beside it.
        let mut folders = self.folders();
        folders.extend(found.parent().map(Path::to_owned).filter(|beside| !folders.contains(beside)));
        command.envs(join_paths(folders).map(|path| ("PATH", path))).envs(own.0);
        folder.into_iter().for_each(|folder| _ = command.current_dir(folder));
        Ok(command)
    }

    fn get(&self, name: &str) -> Option<&OsString> {
        self.0.get(&key(name.as_ref()))
    }

    fn folders(&self) -> Vec<PathBuf> {
        self.get("PATH").into_iter().flat_map(split_paths).collect()
    }
}
