//! The settings that pack a list into one line, in llama-server's own spelling.

use crate::units::MIB;

/// llama.cpp's own limits.
pub const MAX_DEVICES: usize = 16;
const MAX_OVERRIDES: usize = 256;

/// `Vulkan0`, or `Vulkan0@0000:03:00.0` to find the card again when the numbering changes.
#[derive(Debug, Clone, PartialEq)]
pub struct DeviceRef<'a> {
    pub name: &'a str,
    pub pci_address: Option<&'a str>,
}

fn items<'a, T>(text: &'a str, most: usize, read: impl Fn(&'a str) -> Option<T>) -> Option<Vec<T>> {
    let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(read).collect::<Option<Vec<_>>>().filter(|items| items.len() <= most)
}

fn device_name(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()))
}

pub fn devices(text: &str) -> Option<Vec<DeviceRef<'_>>> {
    items(text, MAX_DEVICES, |item| {
        let (name, pci_address) = item.split_once('@').map_or((item, None), |(name, at)| (name, Some(at)));
        Some(DeviceRef { name: device_name(name)?, pci_address })
    })
    .filter(|devices| !devices.is_empty())
}

/// `CUDA0:20000,CPU:16000`, as bytes by device.
pub fn budgets(text: &str) -> Option<Vec<(&str, u64)>> {
    items(text, MAX_DEVICES + 1, |item| {
        let (name, mebibytes) = item.split_once(':')?;
        Some((device_name(name)?, u64::from(mebibytes.trim().parse::<u32>().ok()?) * MIB))
    })
}

/// `3,2` or `3/2`.
pub fn shares(text: &str) -> Option<Vec<f32>> {
    let read = |item: &str| item.parse::<f32>().ok().filter(|share| (0.0..1e9).contains(share));
    items(&text.replace('/', ","), MAX_DEVICES, read)
        .filter(|shares| shares.is_empty() || shares.iter().any(|share| *share > 0.0))
}

/// `host:port`, with commas between.
pub fn endpoints(text: &str) -> Option<Vec<&str>> {
    let is_host =
        |host: &str| !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
    let endpoints = items(text, MAX_DEVICES, |item| {
        let (host, port) = item.split_once(':')?;
        (is_host(host) && port.parse::<u16>().is_ok_and(|port| port > 0)).then_some(item)
    })?;
    endpoints.iter().enumerate().all(|(index, item)| !endpoints[..index].contains(item)).then_some(endpoints)
}

/// `PATTERN=DEVICE`. llama-server names an RPC device `RPC0[host:port]` here, which is taken too.
pub fn overrides(text: &str) -> Option<Vec<(&str, &str)>> {
    items(text, MAX_OVERRIDES, |item| {
        let (pattern, device) = item.rsplit_once('=').filter(|(pattern, _)| !pattern.is_empty())?;
        Some((pattern, device_name(device.split('[').next()?)?))
    })
}

/// Paths with commas between. One that has a comma is in quotes, and a quote in that is doubled.
pub fn files(text: &str) -> Vec<String> {
    let mut is_quoted = false;
    let items = text.split(|letter| {
        is_quoted ^= letter == '"';
        letter == ',' && !is_quoted
    });
    let unquoted = |item: &str| match item.strip_prefix('"').and_then(|item| item.strip_suffix('"')) {
        Some(inside) => inside.replace("\"\"", "\""),
        None => item.to_owned(),
    };
    items.map(str::trim).filter(|item| !item.is_empty()).map(unquoted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_with_their_spaces_and_spellings() {
        let pinned = DeviceRef { name: "CUDA1", pci_address: Some("0000:02:00.0") };
        assert_eq!(devices("RPC0, CUDA1@0000:02:00.0").unwrap()[1], pinned);
        assert_eq!(budgets("CUDA0:20000, CPU: 16").unwrap(), [("CUDA0", 20_000 * MIB), ("CPU", 16 * MIB)]);
        assert_eq!(shares("3/2.5").unwrap(), [3.0, 2.5]);
        assert_eq!(
            overrides(r"blk\.1\.=RPC0[a:1],exps=CPU").unwrap(),
            [(r"blk\.1\.", "RPC0"), ("exps", "CPU")]
        );
    }

    #[test]
    fn malformed_lists_are_refused() {
        assert!(devices("").is_none() && devices("GPU 0").is_none());
        assert!(budgets("20000").is_none() && budgets("CPU:16GB").is_none() && budgets("CPU:-1").is_none());
        assert!(shares("0,0").is_none() && shares("1,-1").is_none() && shares("NaN").is_none());
        assert!(
            endpoints("host").is_none() && endpoints("a:1,a:1").is_none() && endpoints("a:99999").is_none()
        );
        assert!(overrides("exps").is_none() && overrides("=CPU").is_none());
    }
}
