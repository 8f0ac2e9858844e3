# Options for llama.cpp's build. FORCE overrides what llama-cpp-sys-4 passes on the command line.

# One module per x86 level, of which ggml loads the best at start. The crate's default is SSE4.2
# alone (a fifth of the prompt speed), and its `native` feature dies on other processors.
set(GGML_BACKEND_DL ON CACHE BOOL "" FORCE)
set(GGML_CPU_ALL_VARIANTS ON CACHE BOOL "" FORCE)

# Every library finds its neighbours in its own folder, wherever that folder is copied.
set(CMAKE_SKIP_RPATH OFF CACHE BOOL "" FORCE)
set(CMAKE_SKIP_INSTALL_RPATH OFF CACHE BOOL "" FORCE)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON CACHE BOOL "" FORCE)
set(CMAKE_INSTALL_RPATH "$ORIGIN" CACHE STRING "" FORCE)
