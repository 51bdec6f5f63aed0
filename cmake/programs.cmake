# Tests, benchmarks and fuzzers. Each source file is a program of the same name.

function(lanefold_add_test_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  if(EMSCRIPTEN)
    set_target_properties(${name} PROPERTIES SUFFIX .cjs)
    target_link_options(${name} PRIVATE -fno-exceptions -sENVIRONMENT=node,worker -sEXIT_RUNTIME
                        --profiling-funcs --pre-js=${PROJECT_SOURCE_DIR}/cmake/host-environment.js)
  endif()
endfunction()

file(GLOB fuzzer_sources CONFIGURE_DEPENDS test/fuzz/*_fuzzer.cc)

if(LANEFOLD_TESTS)
  enable_testing()
  lanefold_find_googletest()
  file(GLOB support_sources CONFIGURE_DEPENDS test/cpp/*.cc)
  set(test_sources ${support_sources})
  list(FILTER test_sources INCLUDE REGEX "_test\\.cc$")
  list(FILTER support_sources EXCLUDE REGEX "_test\\.cc$")

  add_library(test_support INTERFACE)
  target_link_libraries(test_support INTERFACE kernels googletest)
  # Test code compiles several times faster than at the kernels' level, and runs fast enough.
  target_compile_options(test_support INTERFACE -O1)
  if(support_sources)
    add_library(test_support_code STATIC ${support_sources})
    target_link_libraries(test_support_code PUBLIC kernels googletest)
    target_compile_options(test_support_code PRIVATE -O1)
    target_link_libraries(test_support INTERFACE test_support_code)
  endif()

  # Parsing GoogleTest is much of a suite's compile time. The wasm build goes without, because
  # clang-tidy follows its commands and cannot read another compiler's precompiled header.
  if(NOT EMSCRIPTEN)
    target_precompile_headers(test_support_code PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
  endif()

  # Each suite is compiled once, and linked both alone and into all_tests.
  foreach(source IN LISTS test_sources)
    cmake_path(GET source STEM name)
    add_library(${name}_objects OBJECT ${source})
    target_link_libraries(${name}_objects PRIVATE test_support)
    if(NOT EMSCRIPTEN)
      target_precompile_headers(${name}_objects REUSE_FROM test_support_code)
    endif()
    lanefold_add_test_program(${name} $<TARGET_OBJECTS:${name}_objects>)
    add_test(NAME ${name} COMMAND ${name})
    list(APPEND test_objects $<TARGET_OBJECTS:${name}_objects>)
  endforeach()
  lanefold_add_test_program(all_tests ${test_objects})

  # More shards than cores even out their lengths.
  set(shard_count 8)
  foreach(shard RANGE 1 ${shard_count})
    math(EXPR index "${shard} - 1")
    add_test(NAME all_tests/${shard} COMMAND all_tests)
    set_tests_properties(all_tests/${shard} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${shard_count};GTEST_SHARD_INDEX=${index}")
  endforeach()

  foreach(source IN LISTS fuzzer_sources)
    cmake_path(GET source STEM name)
    lanefold_add_test_program(${name} ${source} test/fuzz/random_inputs.cc)
    add_test(NAME ${name} COMMAND ${name} 10) # Seconds.
  endforeach()
endif()

if(LANEFOLD_BENCHMARKS)
  find_package(benchmark REQUIRED)
  file(GLOB benchmark_sources CONFIGURE_DEPENDS bench/native/*.cc)
  foreach(source IN LISTS benchmark_sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE kernels benchmark::benchmark_main)
  endforeach()
endif()

if(LANEFOLD_FUZZERS)
  foreach(source IN LISTS fuzzer_sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source} test/cpp/support.cc test/cpp/reduce_reference.cc
                   test/cpp/any_command.cc)
    target_link_libraries(${name} PRIVATE kernels)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
