#include "src/kernels/scan/scan.h"

#include "src/kernels/scan/loops.h"
#include "src/kernels/scan/totals.h"

namespace lanefold {

using scans::kKernel;
using scans::Product;
using scans::SegmentedSums;
using scans::Sum;
using scans::WideTotals;

void CumulativeSum(const Scan& scan, const float* input, float* output, ThreadPool* pool) {
  Run(kKernel<SegmentedSums, &kKernel<WideTotals<Sum, float>>>, scan, input, output, pool);
}

void CumulativeSum(const Scan& scan, const int32_t* input, int32_t* output, ThreadPool* pool) {
  Run(kKernel<WideTotals<Sum, int32_t>>, scan, input, output, pool);
}

void CumulativeProduct(const Scan& scan, const float* input, float* output, ThreadPool* pool) {
  Run(kKernel<WideTotals<Product, float>>, scan, input, output, pool);
}

void CumulativeProduct(const Scan& scan, const int32_t* input, int32_t* output, ThreadPool* pool) {
  Run(kKernel<WideTotals<Product, int32_t>>, scan, input, output, pool);
}

bool ScanCommand::Check() const {
  return axis < input.rank() && input.dtype != DType::kBool && output.dtype == input.dtype &&
         output.size == input.size;
}

void ScanCommand::Run(const Context& context) const {
  const Scan scan = {Lines::Along(input.shape, axis), exclusive, reverse};
  const auto run = [&]<class T>(T* to) {
    const T* from = static_cast<const T*>(input.data());
    if (product) {
      CumulativeProduct(scan, from, to, context.pool);
    } else {
      CumulativeSum(scan, from, to, context.pool);
    }
  };
  if (input.dtype == DType::kFloat32) {
    run(static_cast<float*>(output.data()));
  } else {
    run(static_cast<int32_t*>(output.data()));
  }
}

}  // namespace lanefold
