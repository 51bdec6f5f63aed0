// The table of element types. docs/commands.md says how to add one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace lanefold {

// TF.js has only the first three. The rest are lanefold/core's.
enum class DType : uint8_t {
  kFloat32,
  kInt32,
  kBool,
  kFloat64,
  kUint8,
  kInt8,
  kInt16,
  kUint16,
  kUint32,
  kInt64,
  kUint64,
  kFloat16,
};

// A stored bool is one byte. Unlike C++'s it may be any byte, and all but zero are true.
enum class StoredBool : uint8_t {};
// The bits of an IEEE 754 binary16.
enum class StoredHalf : uint16_t {};

template <class T>
struct DTypeRow {
  using Stored = T;
  std::string_view name;
};

// Returns visit(row), for the row of `dtype`. Past the last type, the row has no name.
template <class Visit>
constexpr auto VisitDType(DType dtype, const Visit& visit) {
  // clang-format off
  switch (dtype) {
    case DType::kFloat32: return visit(DTypeRow<float>{"float32"});
    case DType::kInt32:   return visit(DTypeRow<int32_t>{"int32"});
    case DType::kBool:    return visit(DTypeRow<StoredBool>{"bool"});
    case DType::kFloat64: return visit(DTypeRow<double>{"float64"});
    case DType::kUint8:   return visit(DTypeRow<uint8_t>{"uint8"});
    case DType::kInt8:    return visit(DTypeRow<int8_t>{"int8"});
    case DType::kInt16:   return visit(DTypeRow<int16_t>{"int16"});
    case DType::kUint16:  return visit(DTypeRow<uint16_t>{"uint16"});
    case DType::kUint32:  return visit(DTypeRow<uint32_t>{"uint32"});
    case DType::kInt64:   return visit(DTypeRow<int64_t>{"int64"});
    case DType::kUint64:  return visit(DTypeRow<uint64_t>{"uint64"});
    case DType::kFloat16: return visit(DTypeRow<StoredHalf>{"float16"});
  }
  // clang-format on
  return visit(DTypeRow<uint8_t>{});
}

constexpr std::string_view NameOf(DType dtype) {
  return VisitDType(dtype, [](auto row) { return row.name; });
}

constexpr size_t SizeOf(DType dtype) {
  return VisitDType(dtype, []<class T>(DTypeRow<T>) { return sizeof(T); });
}

constexpr bool IsFloat(DType dtype) {
  return VisitDType(dtype, []<class T>(DTypeRow<T>) {
    return std::is_floating_point_v<T> || std::is_same_v<T, StoredHalf>;
  });
}

constexpr bool IsTfjsType(DType dtype) { return dtype <= DType::kBool; }

inline constexpr size_t kDTypeCount = [] {
  size_t count = 0;
  while (!NameOf(static_cast<DType>(count)).empty()) ++count;
  return count;
}();

// The type that is stored as `T`. It does not compile if there is none.
template <class T>
inline constexpr DType kDTypeOf = [] {
  constexpr size_t kId = [] {
    const auto is_it = []<class Stored>(DTypeRow<Stored>) { return std::is_same_v<Stored, T>; };
    size_t id = 0;
    while (id < kDTypeCount && !VisitDType(static_cast<DType>(id), is_it)) ++id;
    return id;
  }();
  static_assert(kId < kDTypeCount, "no dtype is stored as this type");
  return static_cast<DType>(kId);
}();

}  // namespace lanefold
