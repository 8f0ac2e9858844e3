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

include!("tensor_types.rs");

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
