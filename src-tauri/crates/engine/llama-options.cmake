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

# Our shim calls one C++ method of llama.dll, which Windows would otherwise not export.
set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS ON CACHE BOOL "" FORCE)

# The crate passes GCC's "-O3", which Microsoft's compiler ignores, and drops CMake's flag for C++ exceptions.
if("$ENV{TARGET}" MATCHES "msvc$")
  set(CMAKE_C_FLAGS_RELEASE "/MD /O2 /Ob2 /DNDEBUG" CACHE STRING "" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "/MD /O2 /Ob2 /DNDEBUG /EHsc" CACHE STRING "" FORCE)
endif()

# GCC 12 is told that loading AMX's tile configuration reads only 8 of its 64 bytes, and so drops the stores to the rest.
# The engine then dies of an illegal instruction on every processor with AMX. The target exists only later.
function(plimsoll_keep_amx_stores)
  if(TARGET ggml-cpu-sapphirerapids AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set_source_files_properties("${CMAKE_SOURCE_DIR}/ggml/src/ggml-cpu/amx/mmq.cpp"
      TARGET_DIRECTORY ggml-cpu-sapphirerapids PROPERTIES COMPILE_OPTIONS "-fno-tree-dse;-fno-dse")
  endif()
endfunction()
if(NOT CMAKE_SCRIPT_MODE_FILE)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL plimsoll_keep_amx_stores)
endif()

# Vulkan is a module too, so a missing driver cannot stop the engine. `npm run build` makes sure that its
# compiler is here. CUDA and HIP are built apart, as packs.
find_program(PLIMSOLL_GLSLC glslc HINTS "$ENV{VULKAN_SDK}/bin" NO_CACHE)
if(PLIMSOLL_GLSLC)
  set(GGML_VULKAN ON CACHE BOOL "" FORCE)
  set(Vulkan_GLSLC_EXECUTABLE "${PLIMSOLL_GLSLC}" CACHE FILEPATH "" FORCE)
endif()
