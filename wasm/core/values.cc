#include "wasm/core/values.h"

#include "src/core/buffer.h"
#include "src/core/masks.h"
#include "src/core/result_type.h"
#include "src/kernels/reduce/op.h"
#include "wasm/common/pool.h"

namespace lanefold::core {
namespace {

// Copies runs between one of the call's arrays and the heap. It must not throw.
EMSCRIPTEN_DECLARE_VAL_TYPE(Mover);

emscripten::val mover;
bool wants_threads = false;
std::string last_problem;

// Returns the address of the mailbox.
Address Connect(const Mover& move, size_t mailbox_bytes, bool threads) {
  mover = move;
  wants_threads = threads;
  return reinterpret_cast<Address>(std::aligned_alloc(16, mailbox_bytes));
}

void Move(uint32_t array, const Runs& runs, const void* at) {
  mover(array, static_cast<double>(runs.position), runs.count, runs.runs,
        static_cast<double>(runs.step), reinterpret_cast<Address>(at));
}

void* PointerTo(double address) { return reinterpret_cast<void*>(static_cast<Address>(address)); }

// Zero if there is no room. Unlike malloc, it leaves enough for later calls to report that too.
Address Allocate(double bytes) {
  Buffer buffer;
  return Report(buffer.Reserve(static_cast<uint64_t>(bytes)))
             ? reinterpret_cast<Address>(buffer.Release())
             : 0;
}

bool Copy(Address input, Address values, Address present) {
  return Report(CopyInput(InputAt(input), OutputAt(values), OptionalOutput(present).get()));
}

}  // namespace

std::span<const double> ListAt(Address list) {
  const auto* numbers = reinterpret_cast<const double*>(list);
  return {numbers + 1, static_cast<size_t>(numbers[0])};
}

// The dtype, the address or else the array's number, and the offset; then each extent and stride.
View ViewAt(Address list) {
  const auto numbers = ListAt(list);
  View view;
  view.dtype = static_cast<DType>(numbers[0]);
  view.resident = PointerTo(numbers[1]);
  if (view.resident == nullptr) {
    view.read = [array = static_cast<uint32_t>(numbers[2])](const Runs& runs, void* to) {
      Move(array, runs, to);
    };
  }
  view.offset = static_cast<int64_t>(numbers[3]);
  for (size_t i = 4; i < numbers.size(); i += 2) {
    view.shape.push_back(static_cast<uint64_t>(numbers[i]));
    view.strides.push_back(static_cast<int64_t>(numbers[i + 1]));
  }
  return view;
}

// The addresses of the views: of the values, and of each mask.
Input InputAt(Address list) {
  const auto views = ListAt(list);
  Input input = {ViewAt(static_cast<Address>(views[0]))};
  for (const double mask : views.subspan(1))
    input.masks.push_back(ViewAt(static_cast<Address>(mask)));
  return input;
}

// The dtype, the address or else the array's number, as at the start of a view's list.
Output OutputAt(Address list) {
  const auto numbers = ListAt(list);
  return {static_cast<DType>(numbers[0]), PointerTo(numbers[1]),
          [array = static_cast<uint32_t>(numbers[2])](uint64_t position, size_t count,
                                                      const void* from) {
            Move(array, {position, count}, from);
          }};
}

bool Report(const std::string& problem) {
  if (!problem.empty()) last_problem = problem;
  return problem.empty();
}

ThreadPool* PoolIfWanted() { return wants_threads ? Pool() : nullptr; }

EMSCRIPTEN_BINDINGS(values) {
  using emscripten::function;
  emscripten::register_type<Mover>(
      "(array: number, position: number, count: number, runs: number, step: number, address: "
      "number) => void");
  BindEnum<DType>("DType", kDTypeCount);
  BindEnum<ReduceOp>("ReduceOp", kReduceOpCount);

  function("connect(mover, mailboxBytes, threads)", &Connect);
  function("problem", +[] { return last_problem; });
  function(
      "resultType(op, dtype)",
      +[](ReduceOp op, DType dtype) { return ResultType(RowOf(op).result, dtype); });
  function("allocate(bytes)", &Allocate);
  function("copy(input, values, present)", &Copy);
  function(
      "unpackBits(bits, first, count, mask)",
      +[](Address bits, size_t first, size_t count, Address mask) {
        UnpackBits(reinterpret_cast<const uint8_t*>(bits), first, count,
                   reinterpret_cast<uint8_t*>(mask));
      });
}

}  // namespace lanefold::core
