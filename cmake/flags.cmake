# Flags for every target of this build, third-party test code included.

# A fused multiply-add would give different bits on different processors.
add_compile_options(${LANEFOLD_OPTIMIZE} -ffp-contract=off)

# A switch that leaves out an op or a dtype must not compile.
set(lanefold_warnings -Wall -Wextra -Werror=switch)
if(LANEFOLD_WERROR)
  list(APPEND lanefold_warnings -Werror)
endif()

if(EMSCRIPTEN)
  # With atomics, so that one set of objects serves shared memory and plain memory.
  add_compile_options(-msimd128 -matomics -mbulk-memory -fno-exceptions -fno-rtti
                      -fvisibility=hidden)
  # A loop over a few extents would become memory.copy, which is a call into the engine.
  add_compile_options("SHELL:-mllvm -disable-loop-idiom-all")
  add_compile_definitions(EMSCRIPTEN_HAS_UNBOUND_TYPE_NAMES=0)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(-msse4.2)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Notes on how old GCC versions passed vectors, and on SIMDe's may_alias in template arguments.
  add_compile_options(-Wno-psabi -Wno-ignored-attributes)
  # It takes any reference to a FixedVector for a read of the slots that are not in use.
  list(APPEND lanefold_warnings -Wno-maybe-uninitialized)
endif()

if(LANEFOLD_SANITIZE)
  add_compile_options(-fsanitize=${LANEFOLD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${LANEFOLD_SANITIZE})
endif()

if(LANEFOLD_FUZZERS)
  # Tracing every comparison in the inner loops would take most of the time.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth)
endif()

if(LANEFOLD_SLOW_RUNNER)
  add_compile_definitions(LANEFOLD_SLOW_RUNNER)
endif()
