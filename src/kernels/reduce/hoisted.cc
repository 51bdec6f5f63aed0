#include "src/kernels/reduce/hoisted.h"

#include <limits>

namespace lanefold::reduce {

const int32_t kHoisted4 = 4;
const int32_t kHoisted1023 = 1023;
const float kHoistedInfinity = std::numeric_limits<float>::infinity();
const float kHoistedMinusInfinity = -std::numeric_limits<float>::infinity();
const double kHoistedMinusZero = -0.0;
const double kHoistedTwoToTheMinus100 = 0x1p-100;
const double kHoistedTwoToThe1021 = 0x1p1021;
const double kHoistedTwoToThe1023 = 0x1p1023;

}  // namespace lanefold::reduce
