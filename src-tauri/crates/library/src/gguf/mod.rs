//! The GGUF file format: a header of metadata and tensor descriptions, then the tensors' data.

mod header;
pub(crate) mod sniff;
mod source;
mod tensor;
mod value;
mod writer;

pub use header::Header;
pub use tensor::{Tensor, TensorType};
pub use value::{Metadata, TokenType, Value};
pub use writer::Writer;

const MAGIC: &[u8; 4] = b"GGUF";
const DEFAULT_ALIGNMENT: u64 = 32;
