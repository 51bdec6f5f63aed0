# The three WebAssembly binaries. docs/building.md says what each is for.

# The objects are already optimised. Linking at -O1 leaves out Binaryen's inliner, which would put
# each kernel into its only caller: V8 cannot move a running function to its optimising tier, so a
# long call must stay many short ones. It also keeps the export names that workers rely on.
#
# Memory is always declared shared; the loader clears that bit where it must not be.
add_link_options(-O1 -sASSERTIONS=0 -sSHARED_MEMORY -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
                 -sSTACK_SIZE=1MB -Wno-version-check -Wno-experimental -Wno-pthreads-mem-growth)

# Each binary has a budget of bytes. At -O3 the compiler copies a loop for each way that a branch in
# it can go, which for the hundred reductions gains nothing. A later line overrides an earlier one.
function(lanefold_optimize level)
  file(GLOB_RECURSE sources ${ARGN})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS ${level})
endfunction()
if(LANEFOLD_OPTIMIZE STREQUAL "-O3")
  lanefold_optimize(-O2 src/kernels/reduce/*.cc src/kernels/scan/*.cc src/core/*.cc src/*_float64.cc)
  lanefold_optimize(-O2 src/kernels/image/*.cc src/kernels/pool/*.cc src/kernels/search/*.cc
                    src/kernels/segment/*.cc src/kernels/sort/*.cc)
  lanefold_optimize(-Os src/kernels/pool/walk.cc src/kernels/segment/sparse.cc
                    src/kernels/segment/totals.cc src/kernels/sort/topk.cc
                    src/kernels/reduce/tile_doubts.cc src/kernels/reduce/schedule.cc
                    src/kernels/reduce/work_sizes.cc src/kernels/reduce/tile_indices.cc
                    src/kernels/move/*pad.cc src/kernels/move/slice.cc src/kernels/pool/lrn.cc
                    src/kernels/image/resize.cc src/kernels/image/tiles.cc wasm/backend/program.cc)
  lanefold_optimize(-Os wasm/core/*.cc src/core/stats/*.cc src/core/input.cc src/core/reduction.cc
                    src/core/along_axis.cc src/core/tiling.cc src/core/*reducer.cc)
  # These set up the loops of products and convolutions, or pack their operands.
  lanefold_optimize(-Os src/kernels/conv/*.cc src/kernels/depthwise/depthwise.cc
                    src/kernels/depthwise/filter_gradient.cc src/kernels/depthwise/in_place.cc
                    src/kernels/depthwise/scale.cc src/kernels/depthwise/task.cc
                    src/kernels/depthwise/tiling.cc
                    src/kernels/matmul/matmul.cc
                    src/kernels/matmul/tiling.cc src/kernels/quantized/product.cc
                    src/kernels/winograd/winograd.cc)
  lanefold_optimize(-O2 src/kernels/conv/patches.cc src/kernels/matmul/halves.cc
                    src/kernels/matmul/integer.cc src/kernels/matmul/packing.cc
                    src/kernels/matmul/strip.cc src/kernels/winograd/filter.cc
                    src/kernels/winograd/inputs.cc)
  lanefold_optimize(-Oz src/core/dialects/*.cc src/core/stream.cc wasm/core/dialects.cc
                    src/commands/planner/*.cc wasm/backend/explain.cc)
endif()

# Makes a binary small. Binaryen merges the templates that came out identical, and sorts the rest by
# name, which brings each near enough to its siblings for gzip to notice. The names then go.
function(lanefold_compact target)
  target_link_options(${target} PRIVATE --profiling-funcs
    -sBINARYEN_EXTRA_PASSES=duplicate-function-elimination,reorder-functions-by-name)
  if(NOT LANEFOLD_PROFILE)
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND ${EMSCRIPTEN_ROOT_PATH}/emstrip --remove-section=name --keep-section=dylink.0 ${target}.wasm)
  endif()
endfunction()

# NAME.wasm, with its Embind glue NAME.mjs and the glue's types NAME.d.mts. The glue is given its
# memory and its instance, so the same file serves Node and browsers.
function(lanefold_add_embind_module name)
  file(GLOB common_sources CONFIGURE_DEPENDS wasm/common/*.cc)
  add_executable(${name} ${ARGN} ${common_sources})
  set_target_properties(${name} PROPERTIES SUFFIX .mjs)
  target_link_libraries(${name} PRIVATE kernels embind)
  target_link_options(${name} PRIVATE --no-entry -fno-exceptions -fno-rtti
    -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0
    -sEMBIND_AOT "SHELL:--emit-tsd ${name}.d.mts" -sMALLOC=none -sABORTING_MALLOC=0
    --js-library=${PROJECT_SOURCE_DIR}/cmake/direct-calls.js
    -sIMPORTED_MEMORY -sINITIAL_MEMORY=4MB -sINCOMING_MODULE_JS_API=instantiateWasm,wasmMemory)
  lanefold_compact(${name})
endfunction()

# commands.ts has the encoders for the commands of src/commands/kernel_list.h. reductions.ts has the
# table of ops, apart from them so that a page with only lanefold/core loads no encoder.
add_executable(encoders wasm/encoders.cc)
set_target_properties(encoders PROPERTIES SUFFIX .cjs)
target_include_directories(encoders PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(encoders PRIVATE ${lanefold_warnings} -O0)
target_link_options(encoders PRIVATE -O0 -fno-exceptions -sENVIRONMENT=node,worker -sEXIT_RUNTIME)
add_custom_command(OUTPUT commands.ts DEPENDS encoders COMMAND encoders > commands.ts)
add_custom_command(OUTPUT reductions.ts DEPENDS encoders COMMAND encoders reductions > reductions.ts)
add_custom_target(commands DEPENDS commands.ts reductions.ts)

file(GLOB backend_sources CONFIGURE_DEPENDS wasm/backend/*.cc)
lanefold_add_embind_module(lanefold ${backend_sources})

# The backend's multiply-add loops again, with fma. They run on its stack. -Bsymbolic binds the
# module's references to its own definitions, so that it imports no table of addresses.
add_executable(fma wasm/backend/loops.cc src/kernels/depthwise/cell_loops.cc
  src/kernels/depthwise/correlate.cc
  src/kernels/depthwise/loops.cc src/kernels/matmul/loops.cc src/kernels/matmul/direct.cc
  src/kernels/matmul/dots.cc src/kernels/matmul/scaled_sums.cc src/kernels/matmul/streams.cc
  src/kernels/winograd/loops.cc)
set_target_properties(fma PROPERTIES SUFFIX .wasm)
target_include_directories(fma PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(fma PRIVATE ${lanefold_warnings} -fPIC -mrelaxed-simd)
target_link_options(fma PRIVATE -sSIDE_MODULE=2 -Wl,-Bsymbolic)
lanefold_compact(fma)
target_link_options(lanefold PRIVATE -Wl,--export=__stack_pointer)

file(GLOB core_sources CONFIGURE_DEPENDS wasm/core/*.cc)
lanefold_add_embind_module(core ${core_sources})

# The benchmark's yardstick. Without builtins, its copy stays a SIMD loop.
add_executable(limit EXCLUDE_FROM_ALL bench/limit.cc)
set_target_properties(limit PROPERTIES SUFFIX .wasm)
target_compile_options(limit PRIVATE -fPIC -fno-builtin)
target_link_options(limit PRIVATE -sSIDE_MODULE=2)
