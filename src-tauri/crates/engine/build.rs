//! Compiles our shims against the patched llama.cpp, and puts the backend modules beside the engine.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let llama_build = PathBuf::from(env::var_os("DEP_LLAMA_ROOT").expect("llama-cpp-sys-4 names its build"));
    compile_shims(&patched_source(&llama_build)?);
    stage_modules(&llama_build.join("bin"))?;
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo:rustc-link-arg-bins=-Wl,-rpath,$ORIGIN");
    }
    Ok(())
}

/// The crate exports no include path, but CMake remembers where its source is.
fn patched_source(llama_build: &Path) -> io::Result<PathBuf> {
    let cache = fs::read_to_string(llama_build.join("build/CMakeCache.txt"))?;
    let source = cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="));
    source.map(PathBuf::from).ok_or_else(|| io::Error::other("CMakeCache.txt names no source folder"))
}

fn compile_shims(source: &Path) {
    const SHIMS: [&str; 7] = [
        "src/llama/adapter.cpp",
        "src/llama/chat.cpp",
        "src/llama/drafting.cpp",
        "src/llama/embedder.cpp",
        "src/llama/graph_room.cpp",
        "src/llama/projector.cpp",
        "src/llama/state.cpp",
    ];
    SHIMS.iter().for_each(|shim| println!("cargo:rerun-if-changed={shim}"));
    let includes = ["include", "ggml/include", "common", "src", "tools/mtmd", "vendor"]
        .map(|folder| source.join(folder));
    let mut build = cc::Build::new();
    // With MinGW the crate links the C++ library statically, and a second copy would clash with that.
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        build.cpp_link_stdlib(None);
    }
    // Not "/EHsc", under which a function with C linkage is taken never to throw. Those of llama.cpp do.
    if build.get_compiler().is_like_msvc() {
        build.flag("/EHs");
    }
    build.cpp(true).std("c++17").includes(includes).warnings(false).files(SHIMS).compile("shims");
}

/// The crate stages the libraries that are linked, though not in a cross-build, and never the modules that
/// are loaded at run time.
fn stage_modules(built: &Path) -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let beside_engine = out.ancestors().nth(3).expect("OUT_DIR is PROFILE/build/PACKAGE/out");
    for entry in fs::read_dir(built)? {
        let name = entry?.file_name();
        let text = name.to_string_lossy();
        if text.ends_with(".dll") || text.contains("ggml-") && text.ends_with(".so") {
            // Removed first: a running engine has the old file mapped.
            let _ = fs::remove_file(beside_engine.join(&name));
            fs::copy(built.join(&name), beside_engine.join(&name))?;
        }
    }
    Ok(())
}
