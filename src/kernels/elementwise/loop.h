// The loop of every elementwise op, and what makes a MapKernel of an op.
//
// An op is a struct whose call operator takes a vector for each input and returns one. It may have
// a constructor from Parameters, and a kCost if it is much slower than memory. Bools come in as
// bytes (U8x16 if the op has no other type, otherwise I32x4) and go out as masks. An op with a rare
// case may instead be two, `Usual` and `General`, and a mask `IsUnusual` that picks between them.
// One with a long chain of instructions may be two halves, `Start(x)` and `Finish(x, started)`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "src/base/simd.h"
#include "src/kernels/elementwise/map.h"

namespace lanefold::elementwise {

using Bool = uint8_t;

template <class T>
inline constexpr DType kTypeOf =
    kDTypeOf<std::conditional_t<std::is_same_v<T, Bool>, StoredBool, T>>;

// Unrolling a costlier op would add much code and little speed.
inline constexpr uint8_t kMaxUnrolledCost = 24;

template <class T>
LANEFOLD_INLINE auto LoadFour(const T* from) {
  if constexpr (std::is_same_v<T, Bool>) {
    return LoadBytes(from);
  } else {
    return Load(from);
  }
}

template <class T>
LANEFOLD_INLINE U8x16 NarrowMasks(Vec<T> a, Vec<T> b, Vec<T> c, Vec<T> d) {
  return {wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(a.raw, b.raw),
                                  wasm_i16x8_narrow_i32x4(c.raw, d.raw))};
}

template <class Op>
constexpr uint8_t CostOf() {
  if constexpr (requires { Op::kCost; }) return Op::kCost;
  return 0;
}

template <class Op, class Out, class... In>
LANEFOLD_INLINE void MapGroup(const Op& op, Out* to, const In*... from);

// A group of a piecewise function in which some lanes are not the formula's.
struct MixedGroup {
  // Returns a copy of an input, with zeros in those lanes.
  [[gnu::noinline]] const float* Masked(const float* from, size_t input) {
    F32x4 any = Splat(0.0f);
    for (size_t i = 0; i < kGroup; i += 4) {
      any = any | Load(masks + i);
      Store(inputs[input] + i, Load(from + i) & Load(masks + i));
    }
    needs_formula = AnyBitSet(any);
    return inputs[input];
  }
  [[gnu::noinline]] void MergeRests(float* to) const {
    for (size_t i = 0; i < kGroup; i += 4) {
      Store(to + i, Select(Load(masks + i), Load(to + i), Load(rests + i)));
    }
  }

  float masks[kGroup];
  float rests[kGroup];
  float inputs[2][kGroup];
  bool needs_formula;
};

// The op of a piecewise function; see functions.h.
template <class Function, uint8_t kFormulaCost>
struct PiecewiseOp {
  static constexpr uint8_t kCost = kFormulaCost;

  struct FormulaOp {
    static constexpr uint8_t kCost = kFormulaCost;
    F32x4 operator()(auto... x) const { return Function::Formula(x...); }
  };

  // Nearly every group is the formula's alone, and pays only for the test.
  template <class... In>
  LANEFOLD_INLINE static void MapPieces(float* to, const In*... from) {
    const auto needs = [&](size_t i) { return Function::NeedsFormula(Load(from + i)...); };
    const bool is_mixed = AnyBitSet(~((needs(0) & needs(4)) & (needs(8) & needs(12))));
    MixedGroup mixed;
    if (is_mixed) [[unlikely]] {
      LANEFOLD_NO_UNROLL
      for (size_t i = 0; i < kGroup; i += 4) {
        Store(mixed.masks + i, needs(i));
        Store(mixed.rests + i, Function::Rest(Load(from + i)...));
      }
      size_t input = 0;
      ((from = mixed.Masked(from, input++)), ...);
    }
    if (!is_mixed || mixed.needs_formula) MapGroup(FormulaOp(), to, from...);
    if (is_mixed) [[unlikely]] {
      mixed.MergeRests(to);
    }
  }
};

template <class Op, class Out, class... In>
LANEFOLD_INLINE void MapGroup(const Op& op, Out* to, const In*... from) {
  if constexpr (requires { Op::MapPieces(to, from...); }) {
    Op::MapPieces(to, from...);
  } else if constexpr (std::is_same_v<Out, Bool> && (std::is_same_v<In, Bool> && ...)) {
    Store(to, op(Load(from)...) & Splat(Bool{1}));
  } else if constexpr (std::is_same_v<Out, Bool>) {
    const U8x16 mask = NarrowMasks(op(Load(from)...), op(Load(from + 4)...), op(Load(from + 8)...),
                                   op(Load(from + 12)...));
    Store(to, mask & Splat(Bool{1}));
  } else if constexpr (requires { typename Op::Usual; }) {
    // The whole group takes one branch, so that its four vectors share their constants and their
    // instructions overlap.
    const auto is_unusual = [&](size_t i) { return op.IsUnusual(Load(from + i)...); };
    if (AnyBitSet((is_unusual(0) | is_unusual(4)) | (is_unusual(8) | is_unusual(12))))
        [[unlikely]] {
      MapGroup(typename Op::General(), to, from...);
    } else {
      MapGroup(typename Op::Usual(), to, from...);
    }
  } else if constexpr (requires { &Op::Start; }) {
    const F32x4 x[] = {Load(from)..., Load(from + 4)..., Load(from + 8)..., Load(from + 12)...};
    const std::array started = {Op::Start(x[0]), Op::Start(x[1]), Op::Start(x[2]), Op::Start(x[3])};
    LANEFOLD_UNROLL
    for (size_t i = 0; i < 4; ++i) Store(to + 4 * i, Op::Finish(x[i], started[i]));
  } else if constexpr (CostOf<Op>() <= kMaxUnrolledCost) {
    // All four results are computed before any is stored. The compiler could not reorder them so by
    // itself, because the output may be an input.
    const auto a = op(LoadFour(from)...);
    const auto b = op(LoadFour(from + 4)...);
    const auto c = op(LoadFour(from + 8)...);
    const auto d = op(LoadFour(from + 12)...);
    Store(to, a);
    Store(to + 4, b);
    Store(to + 8, c);
    Store(to + 12, d);
  } else {
#pragma GCC unroll 1
    for (size_t i = 0; i < kGroup; i += 4) Store(to + i, op(LoadFour(from + i)...));
  }
}

template <class T>
struct Cursor {
  explicit Cursor(const Run& run)
      : at(reinterpret_cast<const T*>(run.data)), stride(run.step * kGroup) {}
  const T* at;
  size_t stride;
};

template <class Op, class Out, class... In>
LANEFOLD_INLINE void Walk(const Op op, Out* to, size_t count, Cursor<In>... from) {
  const Out* const end = to + count;
  do {
    MapGroup(op, to, from.at...);
    ((from.at += from.stride), ...);
    to += kGroup;
  } while (to != end);
}

template <class Op>
LANEFOLD_INLINE Op MakeOp([[maybe_unused]] const Parameters& parameters) {
  if constexpr (std::is_empty_v<Op>) {
    return {};
  } else {
    return Op(parameters);
  }
}

template <class Op, class Out, class... In>
[[gnu::flatten]] void MapLoop(const Run* inputs, void* output, size_t count,
                              const Parameters& parameters) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    Walk(MakeOp<Op>(parameters), static_cast<Out*>(output), count, Cursor<In>(inputs[kIndex])...);
  }(std::index_sequence_for<In...>());
}

template <class Op, class Out, class... In>
inline constexpr MapKernel kKernel = {
    .loop = MapLoop<Op, Out, In...>,
    .input_count = sizeof...(In),
    .input_types = {kTypeOf<In>...},
    .output_type = kTypeOf<Out>,
    .input_bytes = {sizeof(In)...},
    .output_bytes = sizeof(Out),
    .cost = CostOf<Op>() + (sizeof(Out) + ... + sizeof(In)),
};

}  // namespace lanefold::elementwise
