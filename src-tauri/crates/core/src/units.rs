//! Numbers as people read them.

pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

pub fn bytes(count: u64) -> String {
    match count {
        GIB.. => format!("{:.1} GiB", count as f64 / GIB as f64),
        MIB.. => format!("{:.0} MiB", count as f64 / MIB as f64),
        1024.. => format!("{:.0} KiB", count as f64 / 1024.0),
        _ => format!("{count} bytes"),
    }
}

/// Tokens a second, without the unit.
pub fn speed(tokens_per_second: f64) -> String {
    if tokens_per_second < 9.95 {
        format!("{tokens_per_second:.1}")
    } else {
        grouped(tokens_per_second.round() as u64)
    }
}

/// `131072` as `131,072`.
pub fn grouped(count: impl Into<u64>) -> String {
    let digits = count.into().to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_the_largest_whole_unit() {
        assert_eq!(
            [12, 2048, 150 * MIB, 3 * GIB / 2].map(bytes),
            ["12 bytes", "2 KiB", "150 MiB", "1.5 GiB"]
        );
    }

    #[test]
    fn thousands_are_grouped() {
        assert_eq!([0u32, 999, 1000, 1_310_720].map(grouped), ["0", "999", "1,000", "1,310,720"]);
    }
}
