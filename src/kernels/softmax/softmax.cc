#include "src/kernels/softmax/softmax.h"

#include "src/kernels/softmax/driver.h"

namespace lanefold {

void Softmax(const Lines& lines, const float* input, float* output, ThreadPool* pool) {
  softmax::Normalizer<float>{lines, /*log=*/false, input, output, pool}.Run();
}

void LogSoftmax(const Lines& lines, const float* input, float* output, ThreadPool* pool) {
  softmax::Normalizer<float>{lines, /*log=*/true, input, output, pool}.Run();
}

bool SoftmaxCommand::Check() const { return axis < input.rank() && output.size == input.size; }

void SoftmaxCommand::Run(const Context& context) const {
  const Lines lines = Lines::Along(input.shape, axis);
  softmax::Normalizer<float>{lines, log, input.data(), output.data(), context.pool}.Run();
}

}  // namespace lanefold
