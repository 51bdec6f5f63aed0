#include "src/kernels/matmul/halves.h"
#include "src/kernels/matmul/thin.h"

namespace lanefold::matmul {
namespace {

// Adds the products of `steps` values of k, which is a multiple of `kSteps`, and moves on by as
// many. Each stream has loads of its own, because the processor's prefetcher tells streams apart by
// their instructions. The sums stay in memory: in registers they slow the halves down.
template <bool kHalves, size_t kSteps>
[[gnu::noinline]] void AddSteps(Streams& streams, size_t steps) {
  constexpr size_t kStride = kHalves ? kPanelColumns / 2 : kPanelColumns;
  const HalfReader read;
  const F32x4 half_scale = Pinned(kHalfScale);
  const float* panels[kStreams];
  for (size_t i = 0; i < kStreams; ++i) panels[i] = streams.panels[i];
  const float* row = streams.row;
  LANEFOLD_NO_UNROLL
  for (; steps > 0; steps -= kSteps, row = Opaque(row + kSteps)) {
    F32x4 scales[kSteps];
    for (size_t step = 0; step < kSteps; ++step) {
      scales[step] = kHalves ? LoadSplat(row + step) * half_scale : LoadSplat(row + step);
    }
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kStreams; ++i) {
      LANEFOLD_UNROLL
      for (size_t j = 0; j < 4; j += 2) {
        float* const at = Opaque(&streams)->sums[i] + 4 * j;
        F32x4 first = Load(at);
        F32x4 second = Load(at + 4);
        LANEFOLD_UNROLL
        for (size_t step = 0; step < kSteps; ++step) {
          const float* const from = panels[i] + step * kStride + j * kStride / 4;
          first = MultiplyAdd(scales[step], kHalves ? read.First(from) : Load(from), first);
          second = MultiplyAdd(scales[step], kHalves ? read.Second(from) : Load(from + 4), second);
        }
        Store(at, first);
        Store(at + 4, second);
      }
      panels[i] = Opaque(panels[i] + kSteps * kStride);
    }
  }
  for (size_t i = 0; i < kStreams; ++i) streams.panels[i] = panels[i];
  streams.row = row;
}

template <bool kHalves>
void AddChain(Streams& streams, size_t depth) {
  constexpr size_t kSteps = 4;
  AddSteps<kHalves, kSteps>(streams, depth / kSteps * kSteps);
  if (depth % kSteps != 0) AddSteps<kHalves, 1>(streams, depth % kSteps);
}

}  // namespace

void MultiplyStreams(Streams& streams, size_t depth) {
  const auto each_vector = [&](auto update) {
    for (auto& sums : streams.sums) {
      for (size_t j = 0; j < kPanelColumns; j += 4) Store(sums + j, update(sums + j));
    }
  };
  each_vector([](const float*) { return Splat(0.0f); });
  streams.are_halves ? AddChain<true>(streams, depth) : AddChain<false>(streams, depth);
  each_vector([](const float* sum) { return DropSignOfZero(Load(sum)); });
}

}  // namespace lanefold::matmul
