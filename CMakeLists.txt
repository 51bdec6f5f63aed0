# One build for WebAssembly, x86-64 and AArch64. CMakePresets.json has each target's settings.
cmake_minimum_required(VERSION 3.25)
project(lanefold LANGUAGES CXX)

option(LANEFOLD_WERROR "Treat warnings as errors" OFF)
option(LANEFOLD_TESTS "Build the GoogleTest suites in test/cpp" OFF)
option(LANEFOLD_BENCHMARKS "Build the Google Benchmark programs in bench/native" OFF)
option(LANEFOLD_FUZZERS "Build the libFuzzer programs in test/fuzz (needs Clang)" OFF)
option(LANEFOLD_SLOW_RUNNER "Let tests thin their largest sweeps" OFF)
option(LANEFOLD_PROFILE "Keep function names in the wasm binaries" OFF)
set(LANEFOLD_SANITIZE "" CACHE STRING "The value of -fsanitize, such as address,undefined")
set(LANEFOLD_OPTIMIZE "-O3" CACHE STRING "The optimisation level of the kernels")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/flags.cmake)
include(cmake/dependencies.cmake)

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/*.cc)
add_library(kernels STATIC ${kernel_sources})
target_include_directories(kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(kernels PUBLIC ${lanefold_warnings})

if(EMSCRIPTEN)
  include(cmake/wasm.cmake)
else()
  find_package(Threads REQUIRED)
  lanefold_find_simde()
  target_link_libraries(kernels PUBLIC simde Threads::Threads)
endif()

include(cmake/programs.cmake)
