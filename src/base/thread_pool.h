#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "src/base/function_ref.h"

namespace lanefold {

using Task = FunctionRef<void(size_t)>;

// Shares out numbered tasks among the threads that have volunteered.
//
// The pool starts no thread: its owner lends it some, at any time or never, by calling Serve on
// them. The caller of Run works too and waits only for tasks that have already begun, so a worker
// that is late or missing costs speed and nothing else. One that dies within a task fails the job,
// because a task may work in place and cannot be run twice. All but Serve is for one thread, the
// caller.
class ThreadPool {
 public:
  static constexpr int64_t kForever = -1;

  // What the pool asks of whoever lends it threads. All of it is called on the caller's thread.
  struct Owner {
    // Called between jobs, whenever the pool has seen enough work to repay starting a thread.
    void (*recruit)() = nullptr;
    // Called about every 10 ms while the caller waits for a task, with the number of such calls in
    // this wait. It may return true only if Stop has been called, and every worker has since left
    // Serve or can never run again.
    bool (*is_deserted)(uint32_t round) = nullptr;
    // Unwinds a Run in which a worker has died. It must not return.
    void (*fail)() = nullptr;
    // False where the caller must never block, as on a page's main thread.
    bool may_sleep = true;
  };

  void Open(const Owner& owner) { owner_ = owner; }

  enum class Leaving : uint8_t {
    kDone,
    // The memory has grown, and this instance of the module cannot reach the new part. A new one
    // can.
    kOutgrown,
  };

  // Works for the pool until Stop, or until no job has come for `patience` nanoseconds.
  Leaving Serve(int64_t patience = kForever);

  // Makes every Serve return, late ones too, until the pool next recruits. Tasks that have begun
  // are finished first. Within Run, only `is_deserted` may call it.
  void Stop();

  // Calls task(0) … task(count - 1), in no fixed order. No nesting.
  void Run(size_t count, Task task);

  // Ends a Run that never returned, if there is one: a JavaScript engine can unwind wasm at any
  // call or loop. Workers use that job's memory, the caller's dead stack frames included, until
  // this returns.
  void Abandon();

  // How many threads are serving. It may change at any moment.
  size_t workers() const {
    return has_lost_worker_ ? 0 : static_cast<size_t>(workers_.load(std::memory_order_relaxed));
  }

 private:
  friend void ParallelFor(ThreadPool* pool, size_t count, uint64_t cost, Task task);

  static constexpr size_t kCacheLine = 64;

  void RecruitFor(uint64_t cost);
  void WakeIfNeeded(uint32_t count);
  int32_t Claim();
  bool Help();
  bool AwaitHelpers();
  bool OutwaitHelpers();

  // The job. A worker may read it once it counts among the `helpers_` and has then seen a task
  // unclaimed, because the job is not replaced until there are no helpers.
  alignas(kCacheLine) std::atomic<int32_t> unclaimed_{0};
  std::atomic<int32_t> helpers_{0};
  std::atomic<size_t> last_taken_{0};
  Task task_;
  size_t memory_pages_ = 0;

  // Idle workers watch `news_`, which changes with each job and each Stop.
  alignas(kCacheLine) std::atomic<int32_t> news_{0};
  std::atomic<int32_t> workers_{0};
  std::atomic<int32_t> sleepers_{0};
  std::atomic<bool> stopped_{false};

  alignas(kCacheLine) std::atomic<bool> caller_sleeps_{false};
  Owner owner_;
  // Whatever killed one worker may kill the next, so the pool then stays stopped for good.
  bool has_lost_worker_ = false;
  uint64_t cost_since_recruiting_ = 0;
};

// How many threads are at hand just now, the caller's among them.
inline size_t CountThreads(const ThreadPool* pool) {
  return pool == nullptr ? 1 : pool->workers() + 1;
}

// Calls task(0) … task(count - 1), on `pool` if there is one and the job repays waking it. `cost`
// is the time of the whole job, as the number of bytes that could be read meanwhile.
//
// For results to be the same on any number of threads, the shape alone must decide how a job is cut
// into tasks. Keep each short (some tens of microseconds), also for a lone thread: V8 moves a
// function to its optimising tier only between calls.
void ParallelFor(ThreadPool* pool, size_t count, uint64_t cost, Task task);

}  // namespace lanefold
