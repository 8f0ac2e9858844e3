//! Closes a folder to every other user of the machine. Whatever is in it is then out of their reach too.

use std::fs;
use std::io;
use std::path::Path;

/// The owner's own rights stay as they are, so a read-only folder stays read-only.
#[cfg(unix)]
pub fn close_to_others(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    const GROUP_AND_OTHERS: u32 = 0o077;
    const STICKY: u32 = 0o1000;
    let mode = || fs::metadata(folder).map(|metadata| metadata.permissions().mode());
    let before = mode()?;
    if before & GROUP_AND_OTHERS == 0 {
        return Ok(());
    }
    // Closing /tmp would break every other program.
    if before & STICKY != 0 || folder.parent().is_none() {
        return Err(io::Error::other("it is a folder that the whole system shares"));
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(before & !GROUP_AND_OTHERS))?;
    if mode()? & GROUP_AND_OTHERS != 0 {
        return Err(io::Error::other("its file system keeps no permissions"));
    }
    Ok(())
}

/// What is in the user's profile is closed already. Elsewhere a folder inherits a right for all users.
#[cfg(windows)]
pub fn close_to_others(folder: &Path) -> io::Result<()> {
    use std::os::windows::process::CommandExt;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    const SYSTEM_AND_ADMINISTRATORS: [&str; 2] = ["*S-1-5-18", "*S-1-5-32-544"];
    const GROUPS_OF_ALL_USERS: [&str; 3] = ["*S-1-1-0", "*S-1-5-11", "*S-1-5-32-545"];
    let variable = |name| std::env::var(name).map_err(|_| io::Error::other(format!("{name} is not set")));
    let real = fs::canonicalize(folder)?;
    if real.starts_with(fs::canonicalize(variable("USERPROFILE")?)?) {
        return Ok(());
    }
    if real.parent().is_none() {
        return Err(io::Error::other("it is a whole drive"));
    }
    let user = format!(r"{}\{}", variable("USERDOMAIN")?, variable("USERNAME")?);
    let owners = SYSTEM_AND_ADMINISTRATORS.into_iter().chain([user.as_str()]);
    let outcome =
        std::process::Command::new(Path::new(&variable("SYSTEMROOT")?).join(r"System32\icacls.exe"))
            .arg(folder)
            .args(["/inheritance:r", "/grant:r"])
            .args(owners.map(|owner| format!("{owner}:(OI)(CI)F")))
            .arg("/remove:g")
            .args(GROUPS_OF_ALL_USERS)
            .creation_flags(CREATE_NO_WINDOW)
            .output()?;
    if outcome.status.success() { Ok(()) } else { Err(io::Error::other("Windows did not change its rights")) }
}

/// It is closed from its first moment. The folders above it are made as any program would make them.
pub fn create_closed(folder: &Path) -> io::Result<()> {
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
