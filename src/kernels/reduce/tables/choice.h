// The arithmetic of each op: which fold and ending it takes for each type, and which set of loops.
#pragma once

#include <type_traits>
#include <utility>

#include "src/kernels/reduce/loops/dense_products.h"
#include "src/kernels/reduce/loops/truth_rows.h"
#include "src/kernels/reduce/op.h"
#include "src/kernels/reduce/ops/extremes.h"
#include "src/kernels/reduce/ops/products.h"
#include "src/kernels/reduce/ops/sums.h"
#include "src/kernels/reduce/tables/loop_sets.h"
#include "src/kernels/reduce/tables/tables.h"

namespace lanefold::reduce {

// The vectors that elements of type `E` are read into. `In` is for comparing them, `FloatIn` has
// floats that hold them exactly, and `SumIn` adds a few of them as accurately as a mean needs.
template <class E, class Compared, class Floats, class Added>
struct LanesAre {
  using In = Source<E, Compared>;
  using FloatIn = Source<E, Floats>;
  using SumIn = Source<E, Added>;
};
template <class E>
struct LanesOf;
template <>
struct LanesOf<float> : LanesAre<float, F32x4, F32x4, F32x4> {};
template <>
struct LanesOf<double> : LanesAre<double, F64x4, F64x4, F64x4> {};
template <>
struct LanesOf<int32_t> : LanesAre<int32_t, I32x4, F64x4, F64x4> {};
template <>
struct LanesOf<uint8_t> : LanesAre<uint8_t, I32x4, F64x4, I32x4> {};
template <>
struct LanesOf<Bool> : LanesAre<Bool, I32x4, F32x4, F32x4> {};

template <class In, class Order, class Key = Itself, class Out = typename In::Element>
inline constexpr const ReduceKernel* kBest = &kKernel<Best<In, Order, Key>, AsIs, Out>;

template <class Order, bool kAll = std::is_same_v<Order, Least>>
inline constexpr InnerLoops kTruthLoops = {
    .rows_by_lane = TruthsOfRows<kAll>,
    .dense_rows = TruthsOfDenseRows<kAll>,
    .stack_rows = StackRows<Best<Source<uint8_t, U8x16>, Order>>,
};

template <class F, class Sink>
inline constexpr InnerLoops kProductLoops = {
    .columns = Columns<F, Sink, Spacing::kAnywhere, 2>,
    .rows_by_lane = RowsByLane<F, Sink>,
    .dense_rows = DenseProducts<F, Sink>,
};

template <class F, class Sink>
inline constexpr InnerLoops kRowsByLaneAlone = {.rows_by_lane = RowsByLane<F, Sink>};

// The kernel for the short rows of a kBestByte.
template <class Element, class Order, bool kAsTruth, class Out>
inline constexpr const ReduceKernel* kBestByteOfRows = [] {
  constexpr const ReduceKernel& kPlain =
      kKernel<Best<Source<Element, I32x4, kAsTruth>, Order>, AsIs, Out>;
  if constexpr (kAsTruth) {
    return &kWriting<kPlain, kTruthLoops<Order>>;
  } else {
    return &kPlain;
  }
}();

// min and max of bytes, or all and any of them: sixteen to a vector.
template <class Element, class Order, bool kAsTruth,
          class Out = std::conditional_t<kAsTruth, Bool, Element>>
inline constexpr const ReduceKernel* kBestByte =
    &kQuickKernel<Best<Source<Element, U8x16, false>, Order>,
                  std::conditional_t<kAsTruth, AsTruth, AsIs>, Out,
                  kBestByteOfRows<Element, Order, kAsTruth, Out>>;

// The kernels for elements of type `E`. float32 gets the tuned ones.
template <class E>
class Choice {
 public:
  template <ReduceOp kOp>
  static constexpr const ReduceKernel* Of() {
    using enum ReduceOp;
    constexpr ReduceOpRow kRow = RowOf(kOp);
    using Order = std::conditional_t<kRow.merge == MergeRule::kLeast, Least, Greatest>;
    if constexpr (kOp == kNanSum && kWraps) {
      return Sums<Itself>();
    } else if constexpr (kRow.keeping_nan && !In::kMayBeNan) {
      return Of<*kRow.keeping_nan>();
    } else if constexpr (kOp == kSum && kWraps) {
      return WrappingSums();
    } else if constexpr (kOp == kSum) {
      return Sums<Itself>();
    } else if constexpr (kOp == kSumAbs) {
      return Sums<Magnitude>();
    } else if constexpr (kOp == kSumSquare) {
      return Sums<Square>();
    } else if constexpr (kOp == kNanSum) {
      return &kKernel<Sum<In, NanAsZero>, AsSum>;
    } else if constexpr (kOp == kLogSum) {
      return &kKernel<Sum<SumIn>, AsLogSum>;
    } else if constexpr (kOp == kMean) {
      return Means();
    } else if constexpr (kOp == kNanMean) {
      return &kKernel<Both<Sum<In, NanAsZero>, CountOfNumbers<In>>, AsMeanOfNumbers>;
    } else if constexpr (kOp == kProd) {
      return Products();
    } else if constexpr (kOp == kMin || kOp == kMax) {
      return Extremes<Order>();
    } else if constexpr (kOp == kNanMin || kOp == kNanMax) {
      return ExtremeNumbers<Order>();
    } else if constexpr (kOp == kMinAbs || kOp == kMaxAbs) {
      return kBest<FloatIn, Order, Magnitude, Real>;
    } else if constexpr (kOp == kAll || kOp == kAny) {
      return Truths<Order>();
    } else if constexpr (kRow.is_index() && kRow.term == TermRule::kItself) {
      return Indices<Order, kRow.takes_last>();
    } else if constexpr (kOp == kVariance || kOp == kNanVariance) {
      return Spreads<AsVariance<V>, *kRow.first_pass>();
    } else if constexpr (kOp == kStd || kOp == kNanStd) {
      return Spreads<RootOf<AsVariance<V>>, *kRow.first_pass>();
    } else if constexpr (kOp == kEuclideanNorm) {
      return Norms();
    } else if constexpr (kOp == kPowerNorm) {
      return &kKernel<SumOfPowers<Source<E, F64x4>>, AsPowerNorm, Real,
                      kBest<FloatIn, Greatest, Magnitude, Real>>;
    } else {
      static_assert(kOp == kLogSumExp, "this op has no arithmetic");
      return &kKernel<SumOfExps<FloatIn>, AsLogSumExp, Real, RealMaxima()>;
    }
  }

 private:
  using In = typename LanesOf<E>::In;
  using FloatIn = typename LanesOf<E>::FloatIn;
  using SumIn = typename LanesOf<E>::SumIn;
  using V = typename FloatIn::Vector;
  using Real = typename In::Real;
  static constexpr bool kIsTuned = std::is_same_v<E, float>;
  static constexpr bool kIsBool = std::is_same_v<E, Bool>;
  static constexpr bool kWraps = KernelOutputType(ReduceOp::kSum, kDTypeOf<E>) == DType::kInt32;

  template <class Term>
  static constexpr const ReduceKernel* Sums() {
    constexpr bool kIsPlain = std::is_same_v<Term, Itself>;
    constexpr bool kSquares = std::is_same_v<Term, Square>;
    if constexpr (!kIsPlain && (kIsBool || (sizeof(E) == 1 && !kSquares))) {
      return Sums<Itself>();
    } else if constexpr (kIsTuned) {
      return &kTunedKernel<Sum<In, Term>, AsSum>;
    } else if constexpr (kIsPlain) {
      return &kQuickKernel<Sum<SumIn>, AsSum>;
    } else {
      return &kKernel<Sum<SumIn, Term>, AsSum>;
    }
  }

  static constexpr const ReduceKernel* WrappingSums() {
    if constexpr (kIsBool) {
      return &kKernel<WrappingSum<In>, AsIs, int32_t>;
    } else {
      return &kIntegerKernel<WrappingSum<In>, int32_t>;
    }
  }

  static constexpr const ReduceKernel* Means() {
    if constexpr (kIsTuned) {
      return &kTunedKernel<Sum<SumIn>, AsNarrowMean>;
    } else {
      return &kQuickKernel<Sum<SumIn>, AsMean>;
    }
  }

  static constexpr const ReduceKernel* Norms() {
    if constexpr (kIsTuned) {
      return &kTunedKernel<Sum<In, Square>, AsNorm>;
    } else {
      return &kKernel<Sum<SumIn, Square>, AsNorm>;
    }
  }

  static constexpr const ReduceKernel* Products() {
    if constexpr (kIsBool) {
      return kBest<In, Least, Itself, int32_t>;
    } else if constexpr (kWraps) {
      return &kKernel<WrappingProduct<In>, AsIs, int32_t>;
    } else if constexpr (kIsTuned) {
      using F = Product<Source<E, F64x4>>;
      using Sink = Writing<F, AsProduct<Real>, Real>;
      return &kWriting<kQuickKernel<F, AsProduct<Real>>, kProductLoops<F, Sink>>;
    } else {
      return &kKernel<Product<In>, AsProduct<Real>>;
    }
  }

  template <class Order>
  static constexpr const ReduceKernel* Extremes() {
    if constexpr (kIsTuned) {
      return &kTunedKernel<Best<In, Order>, AsIs>;
    } else if constexpr (sizeof(E) == 4) {
      return &kIntegerKernel<Best<In, Order>, E>;
    } else if constexpr (sizeof(E) == 1) {
      return kBestByte<E, Order, kIsBool>;
    } else {
      return kBest<In, Order>;
    }
  }

  template <class Order>
  static constexpr const ReduceKernel* ExtremeNumbers() {
    if constexpr (kIsTuned) {
      return &kQuickKernel<Bounds<In>, AsBound<Order>>;
    } else {
      return &kKernel<Bounds<In>, AsBound<Order>>;
    }
  }

  static constexpr const ReduceKernel* RealMaxima() {
    if constexpr (In::kIsFloat) {
      return Extremes<Greatest>();
    } else {
      return kBest<FloatIn, Greatest, Itself, Real>;
    }
  }

  template <class Order>
  static constexpr const ReduceKernel* Truths() {
    if constexpr (sizeof(E) == 1) {
      return kBestByte<E, Order, true>;
    } else {
      return kBest<Source<E, I32x4, true>, Order, Itself, Bool>;
    }
  }

  template <class Order, bool kTakesLast>
  static constexpr const ReduceKernel* Indices() {
    using Exact = Position<In, Order, kTakesLast>;
    if constexpr (kIsTuned && !kTakesLast) {
      using Coarse = BlockPosition<In, Order>;
      return &kTunedKernel<Exact, typename Exact::AsIndex, int32_t,
                           &kQuickKernel<Coarse, typename Exact::AsIndex, int32_t>>;
    } else {
      return &kKernel<Exact, typename Exact::AsIndex, int32_t>;
    }
  }

  template <class Ending, ReduceOp kFirstPass>
  static constexpr const ReduceKernel* Spreads() {
    if constexpr (RowOf(kFirstPass).skips_nan()) {
      return &kKernel<Both<Deviations<In, true>, CountOfNumbers<In>>, Ending, Real,
                      Of<kFirstPass>()>;
    } else if constexpr (kIsTuned) {
      using F = Deviations<In>;
      return &kWriting<kKernel<F, Ending, Real, Means()>,
                       kRowsByLaneAlone<F, Writing<F, Ending, Real>>>;
    } else {
      return &kKernel<Deviations<FloatIn>, Ending, Real, Means()>;
    }
  }
};

// The kernels of the ops that the TF.js binaries have, or of those that they lack. Only the chosen
// ones are compiled.
template <class E, bool kInTfjs>
constexpr KernelTable MakeTable() {
  const auto entry = []<ReduceOp kOp>() -> const ReduceKernel* {
    if constexpr (RowOf(kOp).in_tfjs == kInTfjs) {
      constexpr const ReduceKernel* kChosen = Choice<E>::template Of<kOp>();
      static_assert(kChosen->output_type == KernelOutputType(kOp, kDTypeOf<E>));
      return kChosen;
    } else {
      return nullptr;
    }
  };
  return [&]<size_t... kIds>(std::index_sequence<kIds...>) {
    return KernelTable{entry.template operator()<static_cast<ReduceOp>(kIds)>()...};
  }(std::make_index_sequence<kReduceOpCount>());
}

}  // namespace lanefold::reduce
