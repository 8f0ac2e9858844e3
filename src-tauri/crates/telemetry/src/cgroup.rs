//! Linux memory limits, as in a container. sysinfo's own figure counts the page cache as used.

use std::fs;
use std::path::{Path, PathBuf};

/// The file names of one version of cgroups.
struct Layout {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    page_cache: [&'static str; 2],
}

const V1: Layout = Layout {
    mount: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    page_cache: ["total_active_file", "total_inactive_file"],
};
const V2: Layout = Layout {
    mount: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    page_cache: ["active_file", "inactive_file"],
};

/// The groups around this process whose limit is below the machine's memory. Usually there are none.
pub struct Limits(Vec<(PathBuf, &'static Layout)>);

impl Limits {
    pub fn find(root: &Path, machine_bytes: u64) -> Self {
        let mut groups = Vec::new();
        for line in fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default().lines() {
            let (layout, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "", group] => (&V2, group),
                [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                    (&V1, group)
                }
                _ => continue,
            };
            for ancestor in Path::new(group.trim_start_matches('/')).ancestors() {
                let folder = root.join(layout.mount).join(ancestor);
                if number(&folder.join(layout.limit)).is_some_and(|limit| limit < machine_bytes) {
                    groups.push((folder, layout));
                }
            }
        }
        Self(groups)
    }

    /// The machine's total and available bytes, lowered to what every group allows.
    pub fn narrow(&self, mut total: u64, mut available: u64) -> (u64, u64) {
        for (folder, layout) in &self.0 {
            let Some(limit) = number(&folder.join(layout.limit)) else { continue };
            total = total.min(limit);
            if let Some(usage) = number(&folder.join(layout.usage)) {
                let held = usage.saturating_sub(page_cache(folder, layout));
                available = available.min(limit.saturating_sub(held));
            }
        }
        (total, available.min(total))
    }
}

fn page_cache(folder: &Path, layout: &Layout) -> u64 {
    let statistics = fs::read_to_string(folder.join("memory.stat")).unwrap_or_default();
    let rows = statistics.lines().filter_map(|line| line.split_once(' '));
    rows.filter(|(name, _)| layout.page_cache.contains(name)).filter_map(|(_, n)| n.parse::<u64>().ok()).sum()
}

fn number(path: &Path) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn narrowed(files: &[(&str, &str)]) -> (u64, u64) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Limits::find(root.path(), 9000).narrow(9000, 8000)
    }

    #[test]
    fn a_parents_limit_applies_and_its_page_cache_is_available() {
        let files = [
            ("proc/self/cgroup", "0::/slice/app\n"),
            ("sys/fs/cgroup/slice/app/memory.max", "max\n"),
            ("sys/fs/cgroup/slice/memory.max", "1000\n"),
            ("sys/fs/cgroup/slice/memory.current", "900\n"),
            ("sys/fs/cgroup/slice/memory.stat", "anon 400\nactive_file 200\ninactive_file 300\n"),
        ];
        assert_eq!(narrowed(&files), (1000, 600));
    }

    #[test]
    fn version_1_is_found_where_a_container_mounts_only_its_own_group() {
        let files = [
            ("proc/self/cgroup", "5:cpu:/\n4:memory:/docker/abc\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "500\n"),
        ];
        assert_eq!(narrowed(&files), (2000, 1500));
    }

    #[test]
    fn without_cgroups_the_machines_figures_stand() {
        assert_eq!(narrowed(&[]), (9000, 8000));
    }
}
