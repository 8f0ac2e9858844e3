//! What a model computes with for each token, as its header tells.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// It is empty for a model whose header does not tell.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Anatomy {
    pub matrices: Vec<Matrix>,
    pub attention: Vec<Attention>,
    /// In each layer that has any, and how many of them one token wakes.
    pub experts: u32,
    pub experts_used: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Matrix {
    pub name: String,
    /// None for the output.
    pub layer: Option<u32>,
    /// ggml's number for its type.
    pub kind: u32,
    pub columns: u64,
    pub rows: u64,
    /// There is one of this shape for each expert. `bytes` is that of them all.
    pub is_routed: bool,
    pub bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attention {
    pub layer: u32,
    pub heads: Heads,
    /// How many tokens it looks back, if not all.
    pub window: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Heads {
    pub queries: u32,
    /// As many as there are of values. Each serves the same number of queries.
    pub keys: u32,
    pub key_size: u32,
    pub value_size: u32,
}

impl Anatomy {
    /// The sizes that one expert has in the different layers, in bytes.
    pub fn expert_sizes(&self) -> BTreeSet<u64> {
        let routed: Vec<_> = self.matrices.iter().filter(|matrix| matrix.is_routed).collect();
        let layers = routed.chunk_by(|one, other| one.layer == other.layer);
        layers
            .map(|layer| {
                layer.iter().map(|matrix| matrix.bytes).sum::<u64>() / u64::from(self.experts.max(1))
            })
            .collect()
    }
}
