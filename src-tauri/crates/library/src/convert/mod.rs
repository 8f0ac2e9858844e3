//! Converting a Hugging Face checkpoint to a Q8_0 GGUF file: any Llama, and the embedding model that we offer.

mod config;
mod json;
mod mini_lm;
mod plan;
mod pre_tokenizer;
mod quantize;
mod rope;
mod safetensors;
mod special_tokens;
mod tokenizer;

use std::fs;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{self, Path};

use plimsoll_core::model::ModelInfo;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;

use self::config::Config;
use self::plan::Step;
use crate::gguf::{Metadata, Tensor, TensorType, Writer};
use crate::{Progress, Stage, files, inspect};

const MOSTLY_Q8_0: u32 = 7;
const QUANTIZATION_VERSION: u32 = 2;

pub(crate) enum Family {
    Llama,
    MiniLm,
}

/// The model is named after `output`, which appears only when whole and never replaces a file.
pub fn convert(
    dir: &Path,
    output: &Path,
    cancel: &CancellationToken,
    progress: &mut dyn FnMut(Progress),
) -> Result<ModelInfo> {
    convert_as(
        Family::Llama,
        &output.file_stem().unwrap_or_default().to_string_lossy(),
        dir,
        output,
        cancel,
        progress,
    )
}

pub(crate) fn convert_as(
    family: Family,
    name: &str,
    dir: &Path,
    output: &Path,
    cancel: &CancellationToken,
    progress: &mut dyn FnMut(Progress),
) -> Result<ModelInfo> {
    if !fs::metadata(dir).map_err(|error| files::unreadable(dir, &error))?.is_dir() {
        return Err(files::about(
            Code::ModelMissing,
            dir,
            "is a file. Give the folder that holds config.json",
        ));
    }
    if fs::symlink_metadata(output).is_ok() {
        return Err(already_exists(output));
    }
    let mut metadata = Metadata::default();
    metadata.set("general.name", name);
    metadata.set("general.file_type", MOSTLY_Q8_0);
    metadata.set("general.quantization_version", QUANTIZATION_VERSION);
    let (steps, rope_factors) = match family {
        Family::MiniLm => (mini_lm::plan(dir, &mut metadata)?, None),
        Family::Llama => {
            let config = Config::read(dir)?;
            let steps = plan::plan(&config, safetensors::read(dir)?)?;
            config.describe(&mut metadata);
            let rope_factors = rope::describe(&config, &mut metadata)?;
            tokenizer::describe(dir, &config, &mut metadata)?;
            (steps, rope_factors)
        }
    };

    let unwritable = |error| files::unwritable(output, &error);
    let absolute = path::absolute(output).map_err(unwritable)?;
    let folder = absolute.parent().unwrap_or(&absolute);
    fs::create_dir_all(folder).map_err(unwritable)?;
    // Opened as an ordinary file, since a temporary one would be readable by its owner alone.
    let partial = tempfile::Builder::new().suffix(".part").make_in(folder, |path| fs::File::create_new(path));
    let partial = partial.map_err(unwritable)?;

    let mut tensors: Vec<Tensor> = steps.iter().map(|step| step.tensor.clone()).collect();
    tensors.extend(rope_factors.as_ref().map(|factors| Tensor {
        name: "rope_freqs.weight".into(),
        shape: vec![factors.len() as u64],
        kind: TensorType::F32,
    }));
    let mut writer =
        Writer::new(BufWriter::new(partial.as_file()), &metadata, &tensors).map_err(unwritable)?;
    copy_weights(&steps, &mut writer, output, cancel, progress)?;
    for factor in rope_factors.into_iter().flatten() {
        writer.write_data(&factor.to_le_bytes()).map_err(unwritable)?;
    }
    writer.finish().map_err(unwritable)?;
    partial.as_file().sync_all().map_err(unwritable)?;
    plimsoll_tasks::check(cancel)?;
    partial.persist_noclobber(output).map_err(|failed| match failed.error.kind() {
        ErrorKind::AlreadyExists => already_exists(output),
        _ => unwritable(failed.error),
    })?;
    inspect(output)
}

fn copy_weights(
    steps: &[Step],
    writer: &mut Writer<impl Write>,
    output: &Path,
    cancel: &CancellationToken,
    progress: &mut dyn FnMut(Progress),
) -> Result<()> {
    let total_bytes = steps.iter().map(|step| step.source.size_bytes).sum();
    let mut done_bytes = 0;
    for step in steps {
        step.source.for_each_chunk(step.chunk_values(), |values| {
            plimsoll_tasks::check(cancel)?;
            writer.write_data(&step.encode(values)?).map_err(|error| files::unwritable(output, &error))?;
            done_bytes += values.len() as u64 * step.source.number.bytes();
            progress(Progress { stage: Stage::Converting, done_bytes, total_bytes });
            Ok(())
        })?;
    }
    Ok(())
}

fn already_exists(output: &Path) -> Failure {
    files::about(Code::InvalidRequest, output, "already exists. Choose another name, or remove it first")
}

fn unsupported(cause: impl std::fmt::Display) -> Failure {
    Failure::new(Code::ModelUnsupported, format!("This checkpoint cannot be converted: {cause}."))
}
