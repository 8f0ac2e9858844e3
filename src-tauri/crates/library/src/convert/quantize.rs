//! Encoding weights as Q8_0, F16 or F32.

use half::f16;

use crate::gguf::TensorType;

const BLOCK: usize = TensorType::Q8_0.block_values as usize;

/// `None` if a value is not finite, or too large for the type.
pub fn encode(values: &[f32], kind: TensorType) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(values.len() / kind.block_values as usize * kind.block_bytes as usize);
    match kind {
        TensorType::Q8_0 => {
            for block in values.as_chunks().0 {
                put_block(block, &mut out)?;
            }
        }
        TensorType::F16 => {
            for &value in values {
                out.extend(half_bytes(value)?);
            }
        }
        _ => {
            for value in values {
                out.extend(value.is_finite().then(|| value.to_le_bytes())?);
            }
        }
    }
    Some(out)
}

fn half_bytes(value: f32) -> Option<[u8; 2]> {
    let half = f16::from_f32(value);
    half.is_finite().then(|| half.to_le_bytes())
}

/// A scale that maps the largest magnitude to 127, then each value as a multiple of it.
fn put_block(block: &[f32; BLOCK], out: &mut Vec<u8>) -> Option<()> {
    // Magnitudes order as their bits do, with NaN on top, where `f32::max` would drop it.
    let largest = f32::from_bits(block.iter().map(|value| value.abs().to_bits()).max()?);
    let scale = largest / 127.0;
    let inverse = if scale == 0.0 { 0.0 } else { 1.0 / scale };
    out.extend(half_bytes(scale)?);
    out.extend(block.map(|value| (value * inverse).round() as i8 as u8));
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_its_scale_and_values_rounded_away_from_zero() {
        let mut block = [0.0; BLOCK];
        block[..4].copy_from_slice(&[-254.0, 1.0, -5.0, 0.9]);
        let bytes = encode(&block, TensorType::Q8_0).unwrap();
        assert_eq!(bytes[..6], [0x00, 0x40, -127_i8 as u8, 1, -3_i8 as u8, 0]);
        assert_eq!(encode(&[0.0; BLOCK], TensorType::Q8_0).unwrap(), [0; 34]);
    }

    #[test]
    fn values_that_cannot_be_stored_are_refused() {
        for kind in [TensorType::Q8_0, TensorType::F16, TensorType::F32] {
            let mut block = [1.0; BLOCK];
            block[7] = f32::NAN;
            assert_eq!(encode(&block, kind), None);
        }
        assert_eq!(encode(&[70_000.0], TensorType::F16), None);
    }
}
