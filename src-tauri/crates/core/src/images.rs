//! How large an image a projector may read, and the working space that this takes.

/// Some projectors allow tens of thousands, whose working space no card has room for.
pub const MOST_TOKENS: u32 = 4096;

/// The most tokens that one image may take, if that is less than the projector's `own_limit`. A larger image is
/// scaled down. Where all of an image is read at once, it must fit in a micro-batch.
pub fn token_cap(own_limit: u32, needs_one_batch: bool, micro_batch: u32) -> Option<u32> {
    let cap = if needs_one_batch { micro_batch.min(MOST_TOKENS) } else { MOST_TOKENS };
    (cap < own_limit).then_some(cap)
}

/// What a projector takes with an image of `tokens`. llama.cpp measures only with its warm-up image, which may be
/// far smaller, and which a cap can only shrink: `measure` gives the bytes under a cap. Working space grows in
/// step with the tokens, and with their square where there is a mask, so three smaller sizes give the curve.
pub fn bytes_at(tokens: u32, measure: impl Fn(u32) -> u64) -> u64 {
    let at_warm_up = measure(tokens);
    let sides: Vec<u32> = (1..=tokens.isqrt()).collect();
    let side = sides.partition_point(|side| measure(side * side) < at_warm_up) as u32 + 1;
    if side < 4 || side * side >= tokens {
        return at_warm_up;
    }
    let [(x0, y0), (x1, y1), (x2, y2)] =
        [side / 2, side * 3 / 4, side].map(|side| (f64::from(side * side), measure(side * side) as f64));
    let (first_slope, slope) = ((y1 - y0) / (x1 - x0), (y2 - y1) / (x2 - x1));
    let (bend, x) = (((slope - first_slope) / (x2 - x0)).max(0.0), f64::from(tokens));
    at_warm_up.max((y2 + (x - x2) * (slope + bend * (x - x1))) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_that_is_read_at_once_is_capped_at_the_micro_batch() {
        assert_eq!(token_cap(1120, true, 512), Some(512));
        assert_eq!([token_cap(1120, true, 2048), token_cap(1120, false, 512)], [None, None]);
        assert_eq!(token_cap(62_500, false, 512), Some(4096));
    }

    #[test]
    fn the_largest_image_is_planned_and_not_the_warm_up_image() {
        for (warm_up, largest, squared) in [(256, 1120, 0), (2116, 4096, 64), (576, 576, 64), (1024, 512, 0)]
        {
            let real =
                |tokens: u32| 900_000_000 + 180_000 * u64::from(tokens) + squared * u64::from(tokens).pow(2);
            let planned = bytes_at(largest, |cap| real(cap.isqrt().pow(2).min(warm_up)));
            assert!(planned.abs_diff(real(largest)) < 1000, "{planned} for {largest} tokens");
        }
    }
}
