//! The matrices and the attention of a model, from which its speed is predicted.

use plimsoll_core::speed::{Anatomy, Attention, Heads, Matrix};

use crate::drafters;
use crate::gguf::{Header, Metadata, Tensor, Value};
use crate::inspect::{numbers, positive};

/// A narrower tensor is a convolution or a table.
const LEAST_COLUMNS: u64 = 32;
const MOST_HEADS: u32 = 256;
const MOST_HEAD_SIZE: u32 = 1024;
/// Where the header does not say: every so-manieth layer sees the whole context.
const WINDOW_PERIODS: [(&str, u32); 7] = [
    ("gemma2", 2),
    ("gemma3", 6),
    ("gemma3n", 5),
    ("gpt-oss", 2),
    ("cohere2", 4),
    ("exaone4", 4),
    ("olmo2", 4),
];

/// None for a header whose figures make no sense.
pub(crate) fn read(header: &Header) -> Option<Anatomy> {
    let count = |key| positive(&header.metadata, key).unwrap_or(0);
    // MTP layers run only for drafts.
    let layers = count("block_count").checked_sub(drafters::mtp_layers(header))?;
    let (experts, experts_used) = (count("expert_count"), count("expert_used_count"));
    let output = if header.has_tensor("output.weight") { "output.weight" } else { "token_embd.weight" };
    let mut matrices: Vec<_> = header.tensors.iter().filter_map(|tensor| matrix(tensor, output)).collect();
    matrices.retain(|matrix| matrix.layer < Some(layers));
    // In the order in which a token meets them, as far as that decides how often it changes device.
    matrices.sort_by_key(|matrix| (matrix.layer.unwrap_or(layers), matrix.is_routed));
    if matrices.iter().any(|matrix| matrix.is_routed) && !(1..=experts).contains(&experts_used) {
        return None;
    }
    let attends = |layer: &&[Matrix]| {
        let has = |part| layer.iter().any(|matrix| matrix.name.contains(part));
        // A recurrent layer may have a tensor of the second name too.
        has(".attn_q.") || has(".attn_q_") || has(".attn_qkv.") && !has(".ssm_")
    };
    let attending = matrices.chunk_by(|one, other| one.layer == other.layer).filter(attends);
    let attention =
        attending.map(|layer| attention(&header.metadata, layer[0].layer?)).collect::<Option<_>>()?;
    Some(Anatomy { matrices, attention, experts, experts_used })
}

fn matrix(tensor: &Tensor, output: &str) -> Option<Matrix> {
    let layer = match tensor.name.strip_prefix("blk.") {
        Some(rest) => Some(rest.split_once('.')?.0.parse().ok()?),
        None if tensor.name == output => None,
        None => return None,
    };
    let ([columns, rows, further @ ..], bytes) = (&tensor.shape[..], tensor.size_bytes()?) else {
        return None;
    };
    let is_routed = tensor.name.ends_with("exps.weight");
    let is_of_integers = tensor.kind.name.starts_with('I') && tensor.kind.block_values == 1;
    (tensor.name.ends_with(".weight") && *columns >= LEAST_COLUMNS && bytes > 0 && !is_of_integers).then(
        || Matrix {
            name: tensor.name.clone(),
            layer,
            kind: tensor.kind.id,
            columns: *columns,
            rows: rows * if is_routed { 1 } else { further.iter().product() },
            is_routed,
            bytes,
        },
    )
}

fn attention(metadata: &Metadata, layer: u32) -> Option<Attention> {
    let of_layer = |key: &str| {
        numbers(metadata, key).nth(layer as usize).filter(|it| *it > 0).or(positive(metadata, key))
    };
    let window = positive(metadata, "attention.sliding_window").filter(|_| has_window(metadata, layer));
    let queries = of_layer("attention.head_count")?;
    let size = |key: &str| {
        let own = window.and_then(|_| positive(metadata, &format!("{key}_swa"))).or(positive(metadata, key));
        own.or(Some(positive(metadata, "embedding_length")? / queries))
            .filter(|it| (1..=MOST_HEAD_SIZE).contains(it))
    };
    let keys = of_layer("attention.head_count_kv").unwrap_or(queries);
    let heads = Heads {
        queries,
        keys,
        key_size: size("attention.key_length")?,
        value_size: size("attention.value_length")?,
    };
    (queries <= MOST_HEADS && queries.is_multiple_of(keys)).then_some(Attention { layer, heads, window })
}

fn has_window(metadata: &Metadata, layer: u32) -> bool {
    let usual =
        || WINDOW_PERIODS.iter().find(|(name, _)| Some(*name) == metadata.architecture()).map(|it| it.1);
    match metadata.of_architecture("attention.sliding_window_pattern") {
        Some(Value::Array(flags)) => flags
            .get(layer as usize)
            .is_some_and(|flag| *flag == Value::Bool(true) || flag.as_u64() == Some(1)),
        _ => positive(metadata, "attention.sliding_window_pattern")
            .or_else(usual)
            .is_some_and(|period| !(layer + 1).is_multiple_of(period)),
    }
}
