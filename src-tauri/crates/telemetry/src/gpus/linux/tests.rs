//! The Linux readers on made-up file trees.

use plimsoll_core::units::{GIB, MIB};

use super::*;

const FIRST: &str = "0000:03:00.0";
const SECOND: &str = "0000:0a:00.0";

struct Tree(tempfile::TempDir);

impl Tree {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn set(&self, address: &str, name: &str, value: impl std::fmt::Display) {
        self.write(&format!("sys/bus/pci/devices/{address}/{name}"), format!("{value}\n"));
    }

    fn device(&self, address: &str, vendor: &str, device: &str, driver: Option<&str>) {
        for (name, value) in [("class", "030000"), ("vendor", vendor), ("device", device)] {
            self.set(address, name, format!("0x{value}"));
        }
        if let Some(driver) = driver {
            let link = self.0.path().join(format!("sys/bus/pci/devices/{address}/driver"));
            std::os::unix::fs::symlink(format!("../../drivers/{driver}"), link).unwrap();
        }
    }

    fn radeon(&self, address: &str, vram: u64) {
        self.device(address, "1002", "744c", Some("amdgpu"));
        for (name, bytes) in
            [("vram_total", vram), ("vram_used", vram / 4), ("gtt_total", 15 * GIB), ("gtt_used", MIB)]
        {
            self.set(address, &format!("mem_info_{name}"), bytes);
        }
        self.set(address, "gpu_busy_percent", 37);
        self.set(address, "hwmon/hwmon4/temp1_input", 54000);
    }

    fn open(&self, descriptor: u32, address: &str, client: u32, figures: &str) {
        let text =
            format!("pos:\t0\nflags:\t02100002\ndrm-client-id:\t{client}\ndrm-pdev:\t{address}\n{figures}\n");
        self.write(&format!("proc/7/fdinfo/{descriptor}"), text);
    }

    fn read(&self) -> Vec<GpuReading> {
        Cards::find(self.0.path()).read(Some(7))
    }
}

fn listed(name: &str, address: &str, driver: Option<&str>) -> GpuReading {
    GpuReading {
        name: name.into(),
        pci_address: Some(address.into()),
        driver: driver.map(str::to_owned),
        ..GpuReading::default()
    }
}

#[test]
fn a_discrete_card_counts_each_client_and_region_once() {
    let tree = Tree::new();
    tree.radeon(FIRST, 24 * GIB);
    let figures = "drm-total-vram:\t9000 MiB\ndrm-resident-vram:\t4096 MiB\ndrm-memory-vram:\t1 KiB\n\
                   drm-resident-gtt:\t512\ndrm-resident-cpu:\t8 MiB\namd-evicted-vram:\t2048 KiB";
    tree.open(4, FIRST, 20, figures);
    tree.open(5, FIRST, 21, "drm-memory-vram:\t1024 KiB\ndrm-memory-gtt: \t4 KiB");
    tree.open(6, FIRST, 20, figures);
    tree.write("proc/7/fdinfo/0", "pos:\t0\n");
    let expected = GpuReading {
        total_bytes: Some(24 * GIB),
        used_bytes: Some(6 * GIB),
        shared_total_bytes: Some(15 * GIB),
        shared_used_bytes: Some(MIB),
        engine_bytes: Some(4097 * MIB),
        engine_shared_bytes: Some(4608),
        engine_evicted_bytes: Some(2 * MIB),
        load_percent: Some(37),
        temperature_celsius: Some(54),
        ..listed("AMD graphics (1002:744c)", FIRST, Some("amdgpu"))
    };
    assert_eq!(tree.read(), [expected]);
}

#[test]
fn an_apu_is_known_by_its_sensor_whatever_its_size() {
    for size in [GIB / 2, 96 * GIB] {
        let tree = Tree::new();
        tree.radeon(FIRST, size);
        tree.radeon(SECOND, size);
        tree.set(SECOND, "hwmon/hwmon4/in1_label", "vddnb");
        let cards: Vec<_> = tree.read().iter().map(|card| (card.unified, card.total_bytes)).collect();
        assert_eq!(cards, [(false, Some(size)), (true, Some(size))]);
    }
}

#[test]
fn twin_cards_keep_their_own_figures_as_they_change() {
    let tree = Tree::new();
    for address in [SECOND, FIRST] {
        tree.radeon(address, 24 * GIB);
        tree.set(address, "product_name", "Radeon PRO");
    }
    let cards = Cards::find(tree.0.path());
    tree.set(SECOND, "mem_info_vram_used", 5);
    tree.open(4, SECOND, 1, "drm-resident-vram:\t3");
    let read = cards.read(Some(7));
    let figures: Vec<_> = read.iter().map(|card| (&*card.name, card.used_bytes, card.engine_bytes)).collect();
    assert_eq!(figures, [("Radeon PRO", Some(6 * GIB), None), ("Radeon PRO", Some(5), Some(3))]);
}

#[test]
fn intel_has_only_the_engines_figures() {
    let tree = Tree::new();
    tree.device("0000:00:02.0", "8086", "a7a0", Some("i915"));
    tree.device(FIRST, "8086", "56a0", Some("i915"));
    tree.device(SECOND, "8086", "e20b", Some("xe"));
    tree.open(4, "0000:00:02.0", 1, "drm-resident-system0:\t3 MiB\ndrm-resident-stolen-system0:\t1 MiB");
    tree.open(5, FIRST, 1, "drm-resident-local0:\t5 MiB");
    tree.open(6, SECOND, 1, "drm-resident-vram0:\t7 MiB\ndrm-resident-gtt:\t1 MiB\ndrm-resident-system:\t0");
    let figures =
        |card: &GpuReading| (card.unified, card.total_bytes, card.engine_bytes, card.engine_shared_bytes);
    let expected = [
        (true, None, None, Some(3 * MIB)),
        (false, None, Some(5 * MIB), None),
        (false, None, Some(7 * MIB), Some(MIB)),
    ];
    assert_eq!(tree.read().iter().map(figures).collect::<Vec<_>>(), expected);
}

#[test]
fn a_card_without_a_driver_is_listed_and_other_devices_are_not() {
    let tree = Tree::new();
    assert_eq!(tree.read(), []);
    let ids = "1002  AMD\n\t2684  Other\n10de  NVIDIA\n# Note\n\t2684  AD102 [GeForce RTX 4090]\n10df  Next\n\t2685  Other\n";
    tree.write("usr/share/misc/pci.ids", ids);
    tree.device(FIRST, "10de", "2684", None);
    tree.device(SECOND, "10de", "2685", Some("vfio-pci"));
    tree.device("0000:03:00.1", "10de", "22ba", Some("snd_hda_intel"));
    tree.set("0000:03:00.1", "class", "0x040300");
    tree.device("0000:05:00.0", "1a03", "2000", Some("ast"));
    let expected = [
        listed("NVIDIA GeForce RTX 4090", FIRST, None),
        listed("NVIDIA graphics (10de:2685)", SECOND, Some("vfio-pci")),
    ];
    assert_eq!(tree.read(), expected);
}

#[test]
fn sensors_are_left_alone_while_a_card_sleeps_or_could() {
    let tree = Tree::new();
    tree.radeon(FIRST, 8 * GIB);
    tree.set(FIRST, "power/control", "auto");
    let figures =
        || tree.read().pop().map(|card| (card.total_bytes, card.load_percent, card.temperature_celsius));
    assert_eq!(figures(), Some((Some(8 * GIB), None, None)));
    tree.open(4, FIRST, 1, "");
    assert_eq!(figures(), Some((Some(8 * GIB), Some(37), Some(54))));
    tree.set(FIRST, "power/runtime_status", "suspended");
    assert_eq!(figures(), Some((Some(8 * GIB), None, None)));
}

#[test]
fn garbage_is_unknown() {
    for garbage in [&b""[..], b"-1", b"\xff\0", b"99999999999999999999999", b"12 parsecs"] {
        let tree = Tree::new();
        tree.device(FIRST, "1002", "zz", Some("amdgpu"));
        tree.device(SECOND, "", "", None);
        for name in
            ["mem_info_vram_total", "mem_info_gtt_used", "gpu_busy_percent", "hwmon/hwmon0/temp1_input"]
        {
            tree.write(&format!("sys/bus/pci/devices/{FIRST}/{name}"), garbage);
        }
        let value = String::from_utf8_lossy(garbage);
        tree.open(4, FIRST, 1, &format!("drm-resident-vram:\t{value}\ndrm-resident-gtt:\t{} MiB", u64::MAX));
        tree.write("proc/7/fdinfo/5", garbage);
        assert_eq!(tree.read(), [listed("AMD graphics", FIRST, Some("amdgpu"))]);
    }
}
