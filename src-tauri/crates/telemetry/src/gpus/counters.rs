//! Makes sense of Windows' GPU performance counters. It calls nothing, so it is tested on every system.

use std::collections::BTreeMap;

use super::sum;
use crate::GpuReading;

/// An adapter's id until the next boot: its high and low halves.
pub type Luid = (u32, u32);

/// Each instance's name and value.
pub type Instances = Vec<(String, f64)>;

#[derive(Default)]
pub struct Counters {
    pub adapter_dedicated: Instances,
    pub adapter_shared: Instances,
    pub process_dedicated: Instances,
    pub process_shared: Instances,
    pub utilization: Instances,
}

/// From a name such as `pid_812_luid_0x00000000_0x0000C739_phys_0_eng_3_engtype_Compute 0`.
struct Instance<'a> {
    pid: Option<u32>,
    luid: Luid,
    /// What follows the LUID. It names one of the adapter's engines.
    unit: &'a str,
}

impl Counters {
    pub fn reading(&self, adapter: &GpuReading, luid: Luid, engine_pid: Option<u32>) -> GpuReading {
        let bytes = |instances, pid| {
            sum(of_adapter(instances, luid)
                .filter(|(name, _)| name.pid == pid)
                .map(|(_, value)| value as u64))
        };
        GpuReading {
            used_bytes: bytes(&self.adapter_dedicated, None),
            shared_used_bytes: bytes(&self.adapter_shared, None),
            engine_bytes: engine_pid.and_then(|pid| bytes(&self.process_dedicated, Some(pid))),
            engine_shared_bytes: engine_pid.and_then(|pid| bytes(&self.process_shared, Some(pid))),
            load_percent: self.load(luid),
            ..adapter.clone()
        }
    }

    /// That of the adapter's busiest engine over all processes, as in Task Manager.
    fn load(&self, luid: Luid) -> Option<u32> {
        let mut units = BTreeMap::<_, f64>::new();
        for (instance, percent) in of_adapter(&self.utilization, luid) {
            *units.entry(instance.unit).or_default() += percent;
        }
        // Processes are sampled at slightly different times, so their sum can pass 100.
        units.into_values().reduce(f64::max).map(|percent| percent.min(100.0).round() as u32)
    }
}

fn of_adapter(instances: &Instances, luid: Luid) -> impl Iterator<Item = (Instance<'_>, f64)> {
    let sound = instances.iter().filter(|(_, value)| value.is_finite() && *value >= 0.0);
    sound.filter_map(|(name, value)| Some((parse(name)?, *value))).filter(move |(name, _)| name.luid == luid)
}

fn parse(name: &str) -> Option<Instance<'_>> {
    let (process, adapter) = name.split_once("luid_")?;
    let pid = match process {
        "" => None,
        _ => Some(process.strip_prefix("pid_")?.strip_suffix('_')?.parse().ok()?),
    };
    let mut parts = adapter.splitn(3, '_');
    let mut half = || u32::from_str_radix(parts.next()?.strip_prefix("0x")?, 16).ok();
    Some(Instance { pid, luid: (half()?, half()?), unit: parts.next()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instances(rows: &[(&str, f64)]) -> Instances {
        rows.iter().map(|(name, value)| ((*name).to_owned(), *value)).collect()
    }

    #[test]
    fn figures_are_summed_for_one_adapter_and_one_process() {
        let counters = Counters {
            adapter_dedicated: instances(&[
                ("luid_0x00000000_0x0000C739_phys_0", 9e9),
                ("luid_0x00000000_0x0000c739_phys_1", 1e9),
                ("luid_0x00000001_0x0000C739_phys_0", 5.0),
            ]),
            adapter_shared: instances(&[("luid_0x00000000_0x0000C739_phys_0", 700.0)]),
            process_dedicated: instances(&[
                ("pid_812_luid_0x00000000_0x0000C739_phys_0", 8e9),
                ("pid_8120_luid_0x00000000_0x0000C739_phys_0", 1.0),
                ("pid_812_luid_0x00000000_0x0000D001_phys_0", 2.0),
            ]),
            process_shared: instances(&[("pid_812_luid_0x00000000_0x0000C739_phys_0", 600.0)]),
            utilization: instances(&[
                ("pid_812_luid_0x00000000_0x0000C739_phys_0_eng_0_engtype_3D", 40.2),
                ("pid_4_luid_0x00000000_0x0000C739_phys_0_eng_0_engtype_3D", 30.4),
                ("pid_812_luid_0x00000000_0x0000C739_phys_0_eng_3_engtype_Compute 0", 60.0),
            ]),
        };
        let adapter = GpuReading { total_bytes: Some(1 << 34), ..GpuReading::default() };
        let expected = GpuReading {
            used_bytes: Some(10_000_000_000),
            shared_used_bytes: Some(700),
            engine_bytes: Some(8_000_000_000),
            engine_shared_bytes: Some(600),
            load_percent: Some(71),
            ..adapter.clone()
        };
        assert_eq!(counters.reading(&adapter, (0, 0xc739), Some(812)), expected);
        for pid in [None, Some(81)] {
            assert_eq!(counters.reading(&adapter, (0, 0xc739), pid).engine_bytes, None);
        }
        assert_eq!(counters.reading(&adapter, (0, 1), Some(812)), adapter);
    }

    #[test]
    fn strange_names_and_values_are_unknown() {
        let good = "luid_0x00000000_0x00000001_phys_0";
        let rows = [
            ("_Total", 1.0),
            ("luid_0x0", 1.0),
            ("pid_x_luid_0x0_0x1_phys_0", 1.0),
            (good, f64::NAN),
            (good, -1.0),
        ];
        let counters = Counters {
            adapter_dedicated: instances(&rows),
            utilization: instances(&rows),
            ..Counters::default()
        };
        assert_eq!(counters.reading(&GpuReading::default(), (0, 1), None), GpuReading::default());
    }
}
