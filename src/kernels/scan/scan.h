// Running sums, products and extremes along one axis. Input and output have one shape and must not
// overlap.
//
// float32 totals are carried in twice the precision, so error does not build up along the axis, and
// a total that has left float32's range can come back. int32 totals wrap.
#pragma once

#include <cstdint>

#include "src/base/lines.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"

namespace lanefold {

struct Scan {
  Lines lines;             // Lines::Along(shape, axis).
  bool exclusive = false;  // Leaves each element out of its own total.
  bool reverse = false;    // Runs from the end of the axis.
};

void CumulativeSum(const Scan& scan, const float* input, float* output, ThreadPool* pool);
void CumulativeSum(const Scan& scan, const int32_t* input, int32_t* output, ThreadPool* pool);
void CumulativeProduct(const Scan& scan, const float* input, float* output, ThreadPool* pool);
void CumulativeProduct(const Scan& scan, const int32_t* input, int32_t* output, ThreadPool* pool);

// These are in object files of their own, which the TF.js binaries do not link.
void CumulativeSum(const Scan& scan, const double* input, double* output, ThreadPool* pool);
void CumulativeProduct(const Scan& scan, const double* input, double* output, ThreadPool* pool);
// The running maximum, or else minimum, of any type but float16 and bool. NaN spreads. Over no
// elements, that of floats is an infinity, and that of integers is not written.
void CumulativeExtreme(const Scan& scan, bool is_max, DType dtype, const void* input, void* output);

// A scan of a float32 or int32 tensor.
struct ScanCommand {
  bool product;
  Input<> input;
  size_t axis;
  bool exclusive;
  bool reverse;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
