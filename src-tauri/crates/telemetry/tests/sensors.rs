//! The sensors, on this machine and against the stand-in NVML.

use plimsoll_telemetry::{Sensors, physical_cores};

#[test]
fn a_processs_memory_is_read_and_a_missing_one_is_unknown() {
    const HELD: usize = 64 << 20;
    let mut sensors = std::thread::spawn(Sensors::new).join().unwrap();
    let held = std::hint::black_box(vec![1u8; HELD]);
    let ram = sensors.read(Some(std::process::id())).ram;
    drop(held);
    assert!(ram.engine_bytes.unwrap() - ram.engine_mapped_bytes.unwrap_or(0) >= HELD as u64);
    assert!((1..ram.total_bytes).contains(&ram.available_bytes));
    assert_eq!(sensors.hardware().ram_total_bytes, ram.total_bytes);
    assert_eq!(sensors.read(Some(u32::MAX)).ram.engine_bytes, None);
    assert!((1..=std::thread::available_parallelism().unwrap().get()).contains(&(physical_cores() as usize)));
}

#[cfg(target_os = "linux")]
mod nvml {
    use std::path::{Path, PathBuf};
    use std::process::{Command, Stdio};
    use std::{env, fs};

    use plimsoll_core::units::MIB;
    use plimsoll_telemetry::{GpuReading, Sensors};

    /// The loader reads its path at start, so the test runs itself again. Only that run gets the cards' file.
    fn with_library(install: impl FnOnce(&Path)) -> Option<PathBuf> {
        if let Some(cards) = env::var_os("STAND_IN_NVML") {
            return Some(cards.into());
        }
        let folder = tempfile::tempdir().unwrap();
        install(&folder.path().join("libnvidia-ml.so.1"));
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .env("LD_LIBRARY_PATH", folder.path())
            .env("STAND_IN_NVML", folder.path().join("cards"))
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && report.contains("1 passed"), "{report}");
        None
    }

    /// An empty root hides this machine's own cards.
    fn nvml_alone() -> Sensors {
        Sensors::at(tempfile::tempdir().unwrap().path())
    }

    fn stand_in(target: &Path) {
        let built = env::current_exe().unwrap().with_file_name("../examples/libstand_in_nvml.so");
        fs::copy(built, target).expect("a plain `cargo test` builds the stand_in_nvml example");
    }

    #[test]
    fn twin_cards_are_told_apart_and_followed() {
        let Some(cards) = with_library(stand_in) else { return };
        fs::write(&cards, "RTX;0000:01:00.0;24000;900;500;35;61\nRTX;0000:0A:00.0;24000;10;0;0;30").unwrap();
        let mut sensors = nvml_alone();
        assert_eq!(sensors.hardware().gpus, ["RTX", "RTX"]);
        let mut engine = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let gpus = sensors.read(Some(engine.id())).gpus;
        let first = GpuReading {
            name: "RTX".into(),
            pci_address: Some("0000:01:00.0".into()),
            total_bytes: Some(24000 * MIB),
            used_bytes: Some(900 * MIB),
            engine_bytes: Some(500 * MIB),
            load_percent: Some(35),
            temperature_celsius: Some(61),
            ..GpuReading::default()
        };
        assert_eq!(gpus[0], first);
        assert_eq!(
            (gpus[1].pci_address.as_deref(), gpus[1].used_bytes),
            (Some("0000:0a:00.0"), Some(10 * MIB))
        );

        engine.wait().unwrap();
        fs::write(&cards, "RTX;0000:01:00.0;24000;400;500;35;61").unwrap();
        let later = GpuReading { used_bytes: Some(400 * MIB), engine_bytes: None, ..first };
        assert_eq!(sensors.read(Some(engine.id())).gpus, [later]);
    }

    #[test]
    fn what_a_card_does_not_support_is_unknown_on_its_own() {
        let Some(cards) = with_library(stand_in) else { return };
        fs::write(&cards, "-;-;-;-;-;-;44").unwrap();
        let expected = GpuReading {
            name: "NVIDIA GPU 0".into(),
            temperature_celsius: Some(44),
            ..GpuReading::default()
        };
        assert_eq!(nvml_alone().read(Some(std::process::id())).gpus, [expected]);
    }

    #[test]
    fn a_library_without_a_driver_means_no_cards() {
        let Some(_) = with_library(stand_in) else { return };
        assert_eq!(nvml_alone().read(None).gpus, []);
    }

    #[test]
    fn a_library_that_does_not_load_means_no_cards() {
        // An empty file also hides the real library, on a machine that has one.
        let Some(_) = with_library(|target| fs::write(target, "").unwrap()) else { return };
        assert_eq!(nvml_alone().read(None).gpus, []);
    }
}
