//! A tensor's description, and ggml's storage types.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TensorType {
    pub id: u32,
    pub name: &'static str,
    pub block_values: u64,
    pub block_bytes: u64,
}

macro_rules! tensor_types {
    ($($name:ident = $id:literal: $values:literal in $bytes:literal,)*) => {
        impl TensorType {
            $(pub const $name: Self =
                Self { id: $id, name: stringify!($name), block_values: $values, block_bytes: $bytes };)*

            pub fn from_id(id: u32) -> Option<Self> {
                match id {
                    $($id => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

// NAME = id: values in bytes. The gaps are types that ggml has dropped.
tensor_types! {
    F32 = 0: 1 in 4,
    F16 = 1: 1 in 2,
    Q4_0 = 2: 32 in 18,
    Q4_1 = 3: 32 in 20,
    Q5_0 = 6: 32 in 22,
    Q5_1 = 7: 32 in 24,
    Q8_0 = 8: 32 in 34,
    Q8_1 = 9: 32 in 36,
    Q2_K = 10: 256 in 84,
    Q3_K = 11: 256 in 110,
    Q4_K = 12: 256 in 144,
    Q5_K = 13: 256 in 176,
    Q6_K = 14: 256 in 210,
    Q8_K = 15: 256 in 292,
    IQ2_XXS = 16: 256 in 66,
    IQ2_XS = 17: 256 in 74,
    IQ3_XXS = 18: 256 in 98,
    IQ1_S = 19: 256 in 50,
    IQ4_NL = 20: 32 in 18,
    IQ3_S = 21: 256 in 110,
    IQ2_S = 22: 256 in 82,
    IQ4_XS = 23: 256 in 136,
    I8 = 24: 1 in 1,
    I16 = 25: 1 in 2,
    I32 = 26: 1 in 4,
    I64 = 27: 1 in 8,
    F64 = 28: 1 in 8,
    IQ1_M = 29: 256 in 56,
    BF16 = 30: 1 in 2,
    TQ1_0 = 34: 256 in 54,
    TQ2_0 = 35: 256 in 66,
    MXFP4 = 39: 32 in 17,
    NVFP4 = 40: 64 in 36,
    Q1_0 = 41: 128 in 18,
    Q2_0 = 42: 64 in 18,
    F8_E4M3 = 43: 1 in 1,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Tensor {
    pub name: String,
    /// In ggml's order: the row length comes first.
    pub shape: Vec<u64>,
    pub kind: TensorType,
}

impl Tensor {
    /// `None` if the size overflows, or a row is not a whole number of blocks.
    pub fn size_bytes(&self) -> Option<u64> {
        if !self.shape.first().unwrap_or(&1).is_multiple_of(self.kind.block_values) {
            return None;
        }
        let values = self.shape.iter().try_fold(1, |product: u64, &length| product.checked_mul(length))?;
        (values / self.kind.block_values).checked_mul(self.kind.block_bytes)
    }
}
