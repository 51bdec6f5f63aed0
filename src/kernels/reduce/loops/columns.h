// The loops in which a lane has a column.
#pragma once

#include <array>

#include "src/kernels/reduce/loops/common.h"

namespace lanefold::reduce {

enum class Spacing : uint8_t {
  kAnywhere,  // Each unit has a start.
  kAdjacent,  // A group's units are neighbours, so only its first start is read.
  kPairs,     // Each half of a unit has a start.
};

// The columns of `kUnits` units.
template <class F, Spacing kSpacing, size_t kUnits>
class ColumnGroup {
 public:
  using States = std::array<StateOf<F>, kUnits>;
  static constexpr size_t kStarts = kSpacing == Spacing::kPairs ? 2 * kUnits : kUnits;

  LANEFOLD_INLINE ColumnGroup(const Block& block, const size_t* starts, size_t first_unit)
      : parameter_(block.destination.parameter) {
    for (size_t i = 0; i < kStarts; ++i) columns_[i] = block.input + starts[i];
    for (size_t i = 0; i < kUnits; ++i)
      centers_[i] = CentersOfUnit<F>(block.destination, first_unit + i);
  }

  LANEFOLD_INLINE StateOf<F> StateOfRows(size_t unit, auto... rows) const {
    return StateOfTerms<F>(At(unit, rows)...);
  }

  // Keeps every unit's state in registers while the rows, at least one, go by. A sum starts afresh
  // at `stop` and after every batch from there, and so keeps its chains of additions short.
  LANEFOLD_INLINE States TakeAll(const Row* row, const Row* stop, const Row* end) const {
    States states = Identities<F, kUnits>();
    if constexpr (F::kHasPositions) {
      // There are no registers for two rows, and an index needs no tree.
      LANEFOLD_NO_UNROLL
      do {
        TakeEach(states, *row++);
      } while (row != end);
      return states;
    } else {
      if ((end - row) % 2 != 0) TakeEach(states, *row++);
      if constexpr (!kHasShortBlocks<F>) return TakePairs(states, row, end);
      States earlier = Identities<F, kUnits>();
      LANEFOLD_NO_UNROLL
      for (;; row = stop, stop += kBatchRows, states = Identities<F, kUnits>()) {
        states = TakePairs(states, row, stop);
        for (size_t i = 0; i < kUnits; ++i) earlier[i] = F::Append(earlier[i], states[i]);
        if (stop == end) return earlier;
      }
    }
  }

  LANEFOLD_INLINE static size_t FirstOutput(const auto& sink, size_t first_unit, size_t i) {
    if constexpr (kSpacing == Spacing::kPairs) return 4 * (first_unit + i);
    if constexpr (kSpacing == Spacing::kAnywhere) return sink.FirstOutput(first_unit + i);
    return sink.FirstOutput(first_unit) + i * V::kLanes;
  }

 private:
  using In = typename F::In;
  using V = typename F::V;

  LANEFOLD_INLINE States TakePairs(States states, const Row* row, const Row* end) const {
    if constexpr (F::kMultiplies && sizeof(typename In::Element) == 4) {
      // A product normalises its state at each step, which costs as much as the multiplications. So
      // a step takes as many factors as cannot overflow.
      LANEFOLD_NO_UNROLL
      for (; end - row >= 6; row += 6)
        TakeEach(states, row[0], row[1], row[2], row[3], row[4], row[5]);
    }
    LANEFOLD_NO_UNROLL
    for (; row != end; row += 2) TakeEach(states, row[0], row[1]);
    return states;
  }

  LANEFOLD_INLINE void TakeEach(States& states, const auto&... rows) const {
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kUnits; ++i) states[i] = Take<F>(states[i], At(i, rows)...);
  }

  // `row` is passed by reference, so that its position is loaded straight into every lane.
  LANEFOLD_INLINE Term<F> At(size_t unit, const Row& row) const {
    const Site<V> site = {centers_[unit], Splat(row.position), parameter_};
    if constexpr (kSpacing == Spacing::kPairs) {
      return {In::ReadPairs(columns_[2 * unit] + row.offset, columns_[2 * unit + 1] + row.offset),
              site};
    } else if constexpr (kSpacing == Spacing::kAdjacent) {
      return {In::Read(columns_[0] + row.offset + unit * kVectorBytes<F>), site};
    } else {
      return {In::Read(columns_[unit] + row.offset), site};
    }
  }

  const std::byte* columns_[kStarts];
  V centers_[kUnits];
  double parameter_;
};

// Calls visit(group, first_unit) for the block's units, `kUnits` at a time.
template <class F, Spacing kSpacing, size_t kUnits>
LANEFOLD_INLINE void ForEachGroup(const Block& block, const auto& visit) {
  using Group = ColumnGroup<F, kSpacing, kUnits>;
  const size_t* starts = block.starts.data();
  const size_t* end = starts + block.starts.size();
  LANEFOLD_NO_UNROLL
  for (size_t unit = 0; starts != end; starts += Group::kStarts, unit += kUnits) {
    visit(Group(block, starts, unit), unit);
  }
}

// The loop works on `kUnits` units at once: a whole group's, or fewer to make the code smaller.
template <class F, class Sink, Spacing kSpacing,
          size_t kUnits = kSpacing == Spacing::kPairs ? kStartsPerGroup / 2 : kStartsPerGroup>
Doubts Columns(const Block& shared_block) {
  const Block block = shared_block;  // A copy, which the sink's stores cannot alias.
  const Row* rows = block.rows.data();
  const size_t count = block.rows.size();
  const Row* stop = rows + (count <= kMaxRowsInPairs ? count : (count - 1) % kBatchRows + 1);
  Sink sink(block);
  const auto put = [&](const auto& group, size_t unit) LANEFOLD_INLINE_LAMBDA {
    const auto states = group.TakeAll(rows, stop, rows + count);
    size_t outputs[kUnits];
    for (size_t i = 0; i < kUnits; ++i) outputs[i] = group.FirstOutput(sink, unit, i);
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kUnits; ++i) sink.Put(unit + i, outputs[i], states[i]);
  };
  ForEachGroup<F, kSpacing, kUnits>(block, put);
  return sink.doubts();
}

// For a whole reduction of a few rows, numbered `kRow`. They are unrolled, because a loop over them
// would cost more than reading them.
template <class F, class Sink, Spacing kSpacing, int32_t... kRow>
Doubts ColumnsOfFewRows(const Block& shared_block) {
  const Block block = shared_block;
  const Row rows[] = {{block.rows[kRow].offset, kRow}...};
  Sink sink(block);
  ForEachGroup<F, kSpacing, 2>(block, [&](const auto& group, size_t unit) LANEFOLD_INLINE_LAMBDA {
    const size_t outputs[] = {group.FirstOutput(sink, unit, 0), group.FirstOutput(sink, unit, 1)};
    LANEFOLD_UNROLL
    for (size_t i = 0; i < 2; ++i)
      sink.Put(unit + i, outputs[i], group.StateOfRows(i, rows[kRow]...));
  });
  return sink.doubts();
}

// Picks an unrolled loop for two to four rows. The sink must be a writing one.
template <class F, class Sink, Spacing kSpacing>
Doubts TunedColumns(const Block& block) {
  static constexpr InnerLoop kByRows[] = {Columns<F, Sink, kSpacing>,
                                          ColumnsOfFewRows<F, Sink, kSpacing, 0, 1>,
                                          ColumnsOfFewRows<F, Sink, kSpacing, 0, 1, 2>,
                                          ColumnsOfFewRows<F, Sink, kSpacing, 0, 1, 2, 3>};
  return kByRows[block.rows.size() <= std::size(kByRows) ? block.rows.size() - 1 : 0](block);
}

}  // namespace lanefold::reduce
