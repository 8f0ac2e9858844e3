//! The table of tensor types, which is written from the engine's greeting. `npm run generate` rewrites it;
//! otherwise this test fails when it is stale. A header is read without an engine, so the library needs a copy.

use std::path::Path;
use std::process::Command;

use plimsoll_protocol::{Greeting, TensorType};

#[test]
fn the_tensor_types_are_the_engines() {
    let name = format!("plimsoll-engine{}", std::env::consts::EXE_SUFFIX);
    let output =
        Command::new(Path::new(env!("CARGO_BIN_EXE_plimsoll")).with_file_name(name)).output().unwrap();
    let Greeting::Hello { tensor_types, .. } =
        plimsoll_protocol::read(&mut &output.stdout[..]).unwrap().unwrap();
    let row = |TensorType { id, name, block_values, block_bytes }| {
        format!("    {} = {id}: {block_values} in {block_bytes},\n", name.to_uppercase())
    };
    let rows: String = tensor_types.into_iter().map(row).collect();
    let expected = format!(
        "// Written by `npm run generate` from the engine's greeting. NAME = id: values in bytes.\ntensor_types! {{\n{rows}}}\n"
    );

    // Read at run time: a build cache may outlive the checkout that it was made in.
    let file =
        Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../library/src/gguf/tensor_types.rs");
    if std::env::var_os("PLIMSOLL_GENERATE").is_some() {
        std::fs::write(&file, &expected).unwrap();
    }
    assert_eq!(std::fs::read_to_string(file).unwrap(), expected, "run `npm run generate`");
}
