//! A one-layer Hugging Face checkpoint that tests alter and convert.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use half::{bf16, f16};
use plimsoll_core::Result;
use plimsoll_core::model::ModelInfo;
use plimsoll_library::convert;
use plimsoll_library::gguf::{Header, TensorType};
use plimsoll_tasks::CancellationToken;
use serde_json::{Value, json};

pub struct Checkpoint {
    pub config: Value,
    pub tokenizer: Value,
    pub settings: Value,
    pub shapes: BTreeMap<String, Vec<usize>>,
    pub dtype: &'static str,
    pub extra_files: Vec<(&'static str, String)>,
}

impl Checkpoint {
    /// Two heads of 4 on a width of 32, and a feed-forward size that Q8_0 does not divide.
    pub fn new(vocabulary: usize) -> Self {
        let layer = [
            ("input_layernorm", vec![32]),
            ("post_attention_layernorm", vec![32]),
            ("self_attn.q_proj", vec![8, 32]),
            ("self_attn.k_proj", vec![4, 32]),
            ("self_attn.v_proj", vec![4, 32]),
            ("self_attn.o_proj", vec![32, 8]),
            ("mlp.gate_proj", vec![5, 32]),
            ("mlp.up_proj", vec![5, 32]),
            ("mlp.down_proj", vec![32, 5]),
        ];
        let layer = layer.map(|(name, shape)| (format!("model.layers.0.{name}.weight"), shape));
        let rest = [
            ("model.embed_tokens.weight".into(), vec![vocabulary, 32]),
            ("model.norm.weight".into(), vec![32]),
        ];
        Self {
            config: json!({
                "architectures": ["LlamaForCausalLM"], "hidden_size": 32, "intermediate_size": 5, "head_dim": 4,
                "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1,
                "vocab_size": vocabulary, "max_position_embeddings": 512, "tie_word_embeddings": true,
            }),
            tokenizer: json!({
                "added_tokens": [{"id": 3, "content": "<s>", "special": true}, {"id": 4, "content": "<x>"}],
                "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
                "model": {"type": "BPE", "vocab": {"a": 0, "\"": 1, "a\"": 2}, "merges": ["a \""]},
            }),
            settings: json!({}),
            shapes: layer.into_iter().chain(rest).collect(),
            dtype: "BF16",
            extra_files: Vec::new(),
        }
    }

    /// Every value in row `n` is `n + 1`, so that the order of rows can be seen.
    pub fn safetensors(&self, wanted: impl Fn(&str) -> bool) -> Vec<u8> {
        let (mut header, mut data) = (json!({"__metadata__": {"format": "pt"}}), Vec::new());
        for (name, shape) in self.shapes.iter().filter(|(name, _)| wanted(name)) {
            let start = data.len();
            for row in 1..=shape[0] {
                let bytes = match self.dtype {
                    "BF16" => bf16::from_f32(row as f32).to_le_bytes().to_vec(),
                    "F16" => f16::from_f32(row as f32).to_le_bytes().to_vec(),
                    "F8_E4M3" => vec![row as u8],
                    _ => (row as f32).to_le_bytes().to_vec(),
                };
                data.extend(bytes.repeat(shape[1..].iter().product()));
            }
            header[name] = json!({"dtype": self.dtype, "shape": shape, "data_offsets": [start, data.len()]});
        }
        let header = header.to_string().into_bytes();
        [(header.len() as u64).to_le_bytes().to_vec(), header, data].concat()
    }

    /// The JSON files start with a byte order mark.
    pub fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        let json = [
            ("config.json", &self.config),
            ("tokenizer.json", &self.tokenizer),
            ("tokenizer_config.json", &self.settings),
        ];
        let text = json
            .map(|(name, value)| (name, format!("\u{feff}{value}")))
            .into_iter()
            .chain(self.extra_files.clone());
        text.map(|(name, text)| (name, text.into_bytes()))
            .chain([("model.safetensors", self.safetensors(|_| true))])
            .collect()
    }

    pub fn save(&self) -> tempfile::TempDir {
        let dir = tempfile::tempdir().unwrap();
        for (name, bytes) in self.files() {
            fs::write(dir.path().join(name), bytes).unwrap();
        }
        dir
    }

    pub fn convert(&self) -> Result<Converted> {
        Converted::from_folder(self.save().path())
    }
}

#[derive(Debug)]
pub struct Converted {
    pub info: ModelInfo,
    pub header: Header,
    pub bytes: Vec<u8>,
}

impl Converted {
    pub fn from_folder(dir: &Path) -> Result<Self> {
        let out = tempfile::tempdir().unwrap();
        let info = convert(dir, &out.path().join("new/tiny.gguf"), &CancellationToken::new(), &mut |_| {})?;
        Ok(Self { header: Header::read(&info.path)?, bytes: fs::read(&info.path).unwrap(), info })
    }

    pub fn data(&self, name: &str) -> (TensorType, &[u8]) {
        let index = self.header.tensors.iter().position(|tensor| tensor.name == name).unwrap();
        let size = |index: usize| self.header.tensors[index].size_bytes().unwrap() as usize;
        let offset: usize = (0..index).map(|earlier| size(earlier).next_multiple_of(32)).sum();
        (
            self.header.tensors[index].kind,
            &self.bytes[self.header.data_offset as usize + offset..][..size(index)],
        )
    }

    pub fn floats(&self, name: &str) -> Vec<f32> {
        let (kind, data) = self.data(name);
        assert_eq!(kind, TensorType::F32);
        data.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect()
    }

    /// The first value of each Q8_0 block, to the nearest whole number.
    pub fn blocks(&self, name: &str) -> Vec<f32> {
        let (kind, data) = self.data(name);
        assert_eq!(kind, TensorType::Q8_0);
        let first =
            |block: &[u8]| f16::from_le_bytes([block[0], block[1]]).to_f32() * f32::from(block[2] as i8);
        data.chunks(34).map(|block| first(block).round()).collect()
    }

    #[track_caller]
    pub fn assert_key(&self, key: &str, value: impl Into<plimsoll_library::gguf::Value>) {
        assert_eq!(self.header.metadata.get(key), Some(&value.into()), "{key}");
    }
}
