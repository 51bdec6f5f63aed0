// Constants for the folds, whose code is inlined into loops. The compiler writes a literal at each
// use, and V8 builds it there in three or four instructions. These are defined out of the
// compiler's sight, so it loads them once, before the loop.
#pragma once

#include <cstdint>

namespace lanefold::reduce {

extern const int32_t kHoisted4;
extern const int32_t kHoisted1023;
extern const float kHoistedInfinity;
extern const float kHoistedMinusInfinity;
extern const double kHoistedMinusZero;
extern const double kHoistedTwoToTheMinus100;
extern const double kHoistedTwoToThe1021;
extern const double kHoistedTwoToThe1023;

}  // namespace lanefold::reduce
