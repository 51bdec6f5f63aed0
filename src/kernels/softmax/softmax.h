// Softmax and its logarithm along one axis. Input and output have one shape and must not overlap.
//
// An entry of -Infinity gives 0, or -Infinity as a logarithm. A line that holds NaN or +Infinity,
// or nothing but -Infinity, becomes all NaN.
#pragma once

#include "src/base/lines.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"

namespace lanefold {

void Softmax(const Lines& lines, const float* input, float* output, ThreadPool* pool);
void LogSoftmax(const Lines& lines, const float* input, float* output, ThreadPool* pool);

// In an object file of their own, which the TF.js binaries do not link.
void Softmax(const Lines& lines, const double* input, double* output, ThreadPool* pool);
void LogSoftmax(const Lines& lines, const double* input, double* output, ThreadPool* pool);

struct SoftmaxCommand {
  bool log;
  Input<float> input;
  size_t axis;
  Output<float> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
