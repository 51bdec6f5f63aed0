// What is kept of some of an output's elements, so that the rest can be reduced apart from them.
#pragma once

#include <cstdint>

#include "src/base/simd.h"
#include "src/core/reducers/wide.h"
#include "src/kernels/reduce/op.h"

namespace lanefold::core {

// How summaries combine, and which of their fields that takes.
enum class Method : uint8_t {
  kExtreme,    // `value`.
  kIndex,      // `value`, and its `index`.
  kSum,        // `total`.
  kProduct,    // `total`.
  kMoments,    // `total` is the mean, and `spread` the sum of squared distances from it.
  kScaledSum,  // `total` is of exponentials or powers, relative to those of `value`.
};

struct Summary {
  double count = 0;  // Of elements; of numbers, if NaN is skipped.
  double value = 0;
  double index = 0;
  Wide total = {};
  Wide spread = {};
};

inline bool IsZero(double x) { return x == 0; }
inline bool IsZero(const Wide& x) { return x.high() == 0; }

// The update of Chan, Golub and LeVeque. The mean steps from the larger part's, so that the
// rounding of the step counts for least. `Moments` is Summary, or its like with a wide count.
template <class Moments>
LANEFOLD_INLINE Moments MergeMoments(const Moments& larger, const Moments& smaller) {
  // Elements that do not count may still have made their spread NaN.
  if (IsZero(smaller.count))
    return {.count = larger.count, .total = larger.total, .spread = larger.spread + smaller.spread};
  const auto count = larger.count + smaller.count;
  const Wide distance = smaller.total - larger.total;
  const Wide step = distance * Wide(smaller.count / count);
  return {.count = count,
          .total = larger.total + step,
          .spread = larger.spread + (smaller.spread + distance * step * Wide(larger.count))};
}

// Only the step that divides reads `count`.
double TakeLastStep(LastStep step, const Wide& whole, const Wide& count);

// The arithmetic of summaries for one op.
class Summarizer {
 public:
  Summarizer(ReduceOp op, double parameter);

  Method method() const { return method_; }
  bool skips_nan() const { return row_.skips_nan(); }
  // Whether it takes a kernel's sums, because the kernel's results would lose digits or range.
  bool takes_sums() const { return method_ != Method::kExtreme && method_ != Method::kIndex; }
  // Whether the result depends on how many elements are not NaN.
  bool counts_numbers() const {
    return skips_nan() && (method_ == Method::kMoments || row_.last_step == LastStep::kDivide);
  }

  // `a` is of the earlier elements.
  LANEFOLD_INLINE Summary Merge(const Summary& a, const Summary& b) const {
    if (method_ == Method::kSum) return {.count = a.count + b.count, .total = a.total + b.total};
    if (method_ != Method::kMoments) return MergeOthers(a, b);
    return a.count >= b.count ? MergeMoments(a, b) : MergeMoments(b, a);
  }
  // With a count of zero, the result of an empty axis; as an index, that is -1.
  double Result(const Summary& summary) const;

 private:
  bool Beats(double challenger, double holder) const;
  // By value, so that the caller's summaries can stay in registers.
  Summary MergeOthers(Summary a, Summary b) const;
  Summary MergeScaled(const Summary& a, const Summary& b) const;

  const ReduceOpRow& row_;
  double parameter_;
  Method method_;
};

}  // namespace lanefold::core
