// Every kernel. Its place here is its id, and gives it a TypeScript encoder and a turn in the
// fuzzer.
#pragma once

#include <cstddef>
#include <type_traits>

#include "src/kernels/conv/conv.h"
#include "src/kernels/depthwise/depthwise.h"
#include "src/kernels/elementwise/batch_norm.h"
#include "src/kernels/elementwise/binary.h"
#include "src/kernels/elementwise/cast.h"
#include "src/kernels/elementwise/fill.h"
#include "src/kernels/elementwise/unary.h"
#include "src/kernels/fft/fft.h"
#include "src/kernels/fft/products.h"
#include "src/kernels/generate/multinomial.h"
#include "src/kernels/generate/progression.h"
#include "src/kernels/generate/random.h"
#include "src/kernels/image/resize.h"
#include "src/kernels/image/suppress.h"
#include "src/kernels/image/warp.h"
#include "src/kernels/matmul/halves.h"
#include "src/kernels/matmul/integer.h"
#include "src/kernels/matmul/matmul.h"
#include "src/kernels/matmul/packing.h"
#include "src/kernels/move/concat.h"
#include "src/kernels/move/gather.h"
#include "src/kernels/move/mirror_pad.h"
#include "src/kernels/move/pad.h"
#include "src/kernels/move/scatter.h"
#include "src/kernels/move/slice.h"
#include "src/kernels/move/transpose.h"
#include "src/kernels/pixels/pixels.h"
#include "src/kernels/pool/lrn.h"
#include "src/kernels/pool/pool.h"
#include "src/kernels/pool/winners.h"
#include "src/kernels/quantized/product.h"
#include "src/kernels/reduce/reduce.h"
#include "src/kernels/scan/scan.h"
#include "src/kernels/search/search.h"
#include "src/kernels/segment/segment_sum.h"
#include "src/kernels/segment/sparse.h"
#include "src/kernels/softmax/softmax.h"
#include "src/kernels/sort/quantile.h"
#include "src/kernels/sort/topk.h"
#include "src/kernels/train/adam.h"
#include "src/kernels/winograd/filter.h"

namespace lanefold {

template <class... Commands>
struct KernelList {
  // Calls `visit.operator()<Command>()` for each, in the order of their ids.
  template <class Visit>
  static constexpr void ForEach(Visit visit) {
    (visit.template operator()<Commands>(), ...);
  }

  template <class Command>
  static constexpr bool kHas = (std::is_same_v<Command, Commands> || ...);

  template <class Command>
  static constexpr size_t IdOf() {
    size_t id = 0;
    static_assert((std::is_same_v<Command, Commands> + ...) == 1);
    (void)((!std::is_same_v<Command, Commands> && ++id) && ...);
    return id;
  }
};

// clang-format off
using AllKernelList = KernelList<
    CastCommand,
    UnaryCommand,
    BinaryCommand,
    SelectCommand,
    BatchNormCommand,
    FillCommand,
    OneHotCommand,

    TransposeCommand,
    SliceCommand,
    TileCommand,
    PadCommand,
    MirrorPadCommand,
    SpaceToBatchCommand,
    BatchToSpaceCommand,
    ConcatCommand,
    SplitCommand,
    GatherCommand,
    FlattenCoordinatesCommand,
    ScatterCommand,

    ReduceCommand,
    ScanCommand,
    SoftmaxCommand,
    UnsortedSegmentSumCommand,
    SparseSegmentReduceCommand,
    FillEmptyRowsCommand,
    SparseReshapeCommand,
    TopKCommand,
    QuantileCommand,

    PackWeightsCommand,
    PackMatrixCommand,
    MatMulCommand,
    IntegerMatMulCommand,
    QuantizeWeightsCommand,
    QuantizedProductCommand,
    TransformFilterCommand,
    ConvCommand,
    ConvInputGradientCommand,
    ConvFilterGradientCommand,
    DepthwiseCommand,
    DepthwiseInputGradientCommand,
    DepthwiseFilterGradientCommand,

    PoolCommand,
    MeanPoolGradientCommand,
    WinnersCommand,
    WinnersInputGradientCommand,
    WinnersFilterGradientCommand,
    LrnCommand,
    LrnGradientCommand,

    FftCommand,
    ComplexProductCommand,

    ResizeCommand,
    ResizeGradientCommand,
    CropAndResizeCommand,
    TransformCommand,
    RotateCommand,
    SuppressCommand,
    UnpackPixelsCommand,
    PackPixelsCommand,

    SearchSortedCommand,
    CountBinsCommand,
    FindDistinctCommand,

    ProgressionCommand,
    IntegerProgressionCommand,
    MultinomialCommand,
    RandomCommand,

    AdamCommand
    >;
// clang-format on

}  // namespace lanefold
