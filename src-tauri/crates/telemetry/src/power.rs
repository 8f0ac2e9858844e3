//! Whether this is a laptop, and whether it is saving power.

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Power {
    pub has_battery: bool,
    /// It runs on its battery, or in a power-saving mode.
    pub is_saving: bool,
}

impl Power {
    #[cfg(not(windows))]
    pub fn read() -> Self {
        Self::at(std::path::Path::new("/sys"))
    }

    #[cfg(not(windows))]
    fn at(sys: &std::path::Path) -> Self {
        let says =
            |path: std::path::PathBuf, word| std::fs::read_to_string(path).is_ok_and(|it| it.trim() == word);
        let supplies =
            sys.join("class/power_supply").read_dir().into_iter().flatten().flatten().map(|it| it.path());
        // A wireless mouse has a battery too, whose scope is its own device.
        let batteries: Vec<_> = supplies
            .filter(|it| says(it.join("type"), "Battery") && !says(it.join("scope"), "Device"))
            .collect();
        Self {
            has_battery: !batteries.is_empty(),
            is_saving: batteries.iter().any(|battery| says(battery.join("status"), "Discharging"))
                || says(sys.join("firmware/acpi/platform_profile"), "low-power"),
        }
    }

    #[cfg(windows)]
    #[expect(unsafe_code, reason = "Windows has no safe call for this")]
    pub fn read() -> Self {
        use windows_sys::Win32::System::Power::{GetSystemPowerStatus, SYSTEM_POWER_STATUS};
        /// Also set where the state is unknown.
        const NO_BATTERY: u8 = 128;
        let mut status = SYSTEM_POWER_STATUS::default();
        // SAFETY: the call fills in the struct that it is given.
        if unsafe { GetSystemPowerStatus(&raw mut status) } == 0 {
            return Self::default();
        }
        Self {
            has_battery: status.BatteryFlag & NO_BATTERY == 0,
            is_saving: status.ACLineStatus == 0 || status.SystemStatusFlag == 1,
        }
    }
}

#[cfg(all(test, not(windows)))]
mod tests {
    use super::*;

    #[test]
    fn only_the_battery_of_the_computer_itself_counts() {
        let sys = tempfile::tempdir().unwrap();
        let add = |name: &str, files: &[(&str, &str)]| {
            let folder = sys.path().join("class/power_supply").join(name);
            std::fs::create_dir_all(&folder).unwrap();
            files
                .iter()
                .for_each(|(file, text)| std::fs::write(folder.join(file), format!("{text}\n")).unwrap());
            Power::at(sys.path())
        };
        let mouse = [("type", "Battery"), ("scope", "Device"), ("status", "Discharging")];
        assert_eq!(add("hidpp_battery_0", &mouse), Power::default());
        assert_eq!(
            add("BAT0", &[("type", "Battery"), ("status", "Full")]),
            Power { has_battery: true, is_saving: false }
        );
        assert!(add("BAT0", &[("status", "Discharging")]).is_saving);
    }
}
