// A reducer takes one op through the pieces of an input, a tile of outputs at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "src/base/dtype.h"
#include "src/base/shape.h"
#include "src/core/input.h"
#include "src/core/output.h"
#include "src/kernels/reduce/op.h"

namespace lanefold::core {

// The most pieces that are in hand at once, each in a slot of its own.
inline constexpr size_t kMaxSlots = 8;

// What becomes of a total or a mean that is to have an integer type.
enum class IntegerRule : uint8_t {
  kExact,     // A total that does not fit is a problem.
  kWrap,      // Totals wrap, and means are truncated.
  kQuantize,  // Means go to the nearest integer, and down on a tie.
};

struct ReducerSpec {
  std::optional<ReduceOp> op;  // With none, it counts the elements that are present.
  double parameter = 0;
  DType input;
  DType output;
  bool is_masked = false;
  bool is_weighted = false;  // For sum, mean, variance and std.
  IntegerRule integers = IntegerRule::kExact;
};

// A piece in the heap, whose kept axes span the tile.
struct Portion {
  Shape shape;
  AxisSet axes;
  Elements elements;
  Elements weights;  // Only if the spec is weighted.
};

// Gives each element of a portion the value of its output.
void Broadcast(const double* outputs, const Portion& portion, double* elements);

// Functions that return a string return what went wrong, or nothing.
class Reducer {
 public:
  virtual ~Reducer() = default;

  // To be called once, first. No portion has more elements or outputs.
  [[nodiscard]] virtual std::string Reserve(size_t elements, size_t outputs, size_t slots) = 0;
  // Does what can be done of a portion alone. Any thread may, each with a slot of its own.
  virtual void Measure(size_t /*slot*/, const Portion& /*portion*/) {}

  // Forgets all, and begins on a tile.
  virtual void Start(size_t outputs) = 0;
  // Takes in a portion that has been measured. They must come in order.
  virtual void Include(size_t slot, const Portion& portion) = 0;
  // Writes the tile's results. With no portion included, they are those of an empty axis.
  [[nodiscard]] virtual std::string Finish(const Output& output, uint64_t position) = 0;
};

// One whose partial results can be put away, as a few numbers for each output. docs/streams.md
// defines those, and a change to them needs a new version of that format.
class StorableReducer : public Reducer {
 public:
  virtual size_t numbers_per_output() const = 0;
  virtual void Store(double* numbers) const = 0;
  // Whether one output's numbers could have been stored after `count` elements.
  virtual bool IsValid(const double* numbers, double count) const = 0;
  // Takes in what was stored after `count` elements for each output.
  virtual void Merge(const double* numbers, double count) = 0;
};

// The type in which the kernels take the spec's elements.
DType WorkingType(const ReducerSpec& spec);

// Keeps its partial results in float64, or in wide numbers.
std::unique_ptr<StorableReducer> MakeSummaryReducer(const ReducerSpec& spec);
// Keeps its partial results in 128-bit integers.
std::unique_ptr<StorableReducer> MakeExactReducer(const ReducerSpec& spec);
// The only reducer that takes weights.
std::unique_ptr<Reducer> MakeWeightedReducer(const ReducerSpec& spec);

// The summary or the exact reducer, whichever suits a spec that has an op and no weights.
std::unique_ptr<StorableReducer> MakeStorableReducer(const ReducerSpec& spec);

// The quickest reducer for any spec. `whole` is the shape of the portions if each is all of its
// tile.
std::unique_ptr<Reducer> MakeReducer(const ReducerSpec& spec, const Shape* whole, AxisSet axes);

}  // namespace lanefold::core
