// Runs one command over a test's own arrays, without encoding it:
//
//   RunCommand(ScaleCommand{Over(input, shape), 2.0f, Over(output, shape)}, pool);
#pragma once

#include <cstdio>
#include <cstdlib>
#include <type_traits>

#include "src/base/tensor.h"
#include "src/commands/command.h"
#include "src/commands/reflection.h"
#include "test/cpp/support.h"

namespace lanefold::testing {

template <class T>
inline constexpr DType kDTypeOf = std::is_same_v<T, float>     ? DType::kFloat32
                                  : std::is_same_v<T, uint8_t> ? DType::kBool
                                                               : DType::kInt32;

// Becomes any tensor field of a command, which it must outlive. Null data leaves out an optional
// one.
class Over {
 public:
  Over(const void* data, DType dtype, const Shape& shape)
      : buffer_{const_cast<void*>(data), Count(shape) * SizeOf(dtype)},
        dtype_(dtype),
        shape_(shape) {}
  template <class T>
  Over(const T* data, const Shape& shape) : Over(data, kDTypeOf<T>, shape) {}
  template <class Array>
    requires requires(const Array& array) { array.data(); }
  Over(const Array& array, const Shape& shape) : Over(array.data(), shape) {}
  template <class Array>
  explicit Over(const Array& array) : Over(array.data(), {array.size()}) {}

  template <class Field>
    requires std::is_base_of_v<Tensor, Field>
  operator Field() const {  // NOLINT(google-explicit-constructor)
    Field field;
    if (std::is_constructible_v<bool, Field> && buffer_.data == nullptr) return field;
    static_cast<Tensor&>(field) = {&buffer_, dtype_, Count(shape_), shape_};
    return field;
  }

 private:
  Buffer buffer_;
  DType dtype_;
  Shape shape_;
};

template <class T>
std::true_type IsOutput(const Output<T>*);
std::false_type IsOutput(const void*);

// The number of elements in the outputs of a command, or of one of its fields.
template <class Field>
size_t ElementsWritten(const Field& field) {
  size_t count = 0;
  [[maybe_unused]] const auto add = [&](const auto& part) { count += ElementsWritten(part); };
  if constexpr (std::is_base_of_v<Tensor, Field>) {
    if (decltype(IsOutput(&field))::value) count = field.size;
  } else if constexpr (requires { field.ForEach(add); }) {
    field.ForEach(add);
  } else if constexpr (std::is_aggregate_v<Field> && !requires { field.size(); }) {
    ForEachField(field, add);
  }
  return count;
}

// A Status that a test may ignore, since most commands cannot fail.
struct RunResult : Status {};

// Does as the runner does, with scratch that catches overruns. The command must pass its Check.
template <class Command>
RunResult RunCommand(const Command& command, ThreadPool* pool = nullptr) {
  if (!command.Check()) {
    std::fprintf(stderr, "The command fails its Check: %s\n", __PRETTY_FUNCTION__);
    std::abort();
  }
  // If this were a constant, GCC would warn that the test of `scratch_bytes` has one outcome.
  Kernel kernel = kUnlistedKernelOf<Command>;
  if (ElementsWritten(command) == 0 && !kernel.checks_values) return {};
  size_t bytes = 0;
  if constexpr (requires { &Command::ScratchBytes; }) {
    bytes = static_cast<size_t>(command.ScratchBytes(/*threads=*/pool != nullptr ? 3 : 1));
  }
  // Guarded bytes end at a page, so a multiple of 16 aligns their start.
  const GuardedBytes scratch((bytes + 15) & ~size_t{15});
  return {kernel.run(&command, {pool, {scratch.data(), bytes}})};
}

}  // namespace lanefold::testing
