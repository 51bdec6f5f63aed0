#include "src/base/thread_pool.h"

#include <algorithm>

#ifndef __wasm__
#include <chrono>
#include <condition_variable>
#include <mutex>
#endif

namespace lanefold {
namespace {

// Below this, handing tasks over and moving cache lines take about as long as they save.
constexpr uint64_t kMinParallelCost = uint64_t{1} << 20;

// Starting a thread takes its parent about this long, so a program that does less starts none.
constexpr uint64_t kRecruitingCost = uint64_t{8} << 20;

// A few hundred microseconds: longer than the JavaScript between two layers of a model. Wasm has no
// clock, so a spin is counted in loads.
constexpr int kSpinLoads = 1 << 18;

// One round of a long wait, for a caller that may sleep and for one that must spin.
constexpr int64_t kRoundNanoseconds = 10'000'000;
constexpr int kRoundSpins = 64;

constexpr uint32_t kEveryone = UINT32_MAX;

using Word = std::atomic<int32_t>;

#ifdef __wasm__

// Returns once woken, or after `nanoseconds` (and then false), or at once if `word` is not `value`.
// It is not inlined, because Node 20's baseline compiler can lose the locals of a function that
// waits.
[[gnu::noinline]] bool Sleep(Word& word, int32_t value, int64_t nanoseconds) {
  constexpr int kTimedOut = 2;
  return __builtin_wasm_memory_atomic_wait32(reinterpret_cast<int*>(&word), value, nanoseconds) !=
         kTimedOut;
}

void Wake(Word& word, uint32_t count) {
  __builtin_wasm_memory_atomic_notify(reinterpret_cast<int*>(&word), count);
}

size_t MemoryPages() { return __builtin_wasm_memory_size(0); }

// Whether this thread can use so many pages. V8 may tell other threads late that the memory has
// grown, and growing by nothing asks it now. WebKit with bug 303387 never tells their instances,
// whose memory.copy and memory.fill then trap beyond the old size.
bool Reaches(size_t pages) {
  if (MemoryPages() >= pages) return true;
  __builtin_wasm_memory_grow(0, 0);
  return MemoryPages() >= pages;
}

#else

// std::atomic::wait has no time limit. All words share one queue, so every Wake wakes everyone.
std::mutex queue_mutex;
std::condition_variable queue;

bool Sleep(Word& word, int32_t value, int64_t nanoseconds) {
  std::unique_lock lock(queue_mutex);
  const auto changed = [&] { return word != value; };
  if (nanoseconds >= 0) return queue.wait_for(lock, std::chrono::nanoseconds(nanoseconds), changed);
  queue.wait(lock, changed);
  return true;
}

void Wake(Word& /*word*/, uint32_t /*count*/) {
  const std::scoped_lock lock(queue_mutex);
  queue.notify_all();
}

size_t MemoryPages() { return 0; }
bool Reaches(size_t /*pages*/) { return true; }

#endif

// Whether `word` leaves `value` within one spin.
bool Spin(const Word& word, int32_t value) {
  for (int i = 0; i < kSpinLoads; ++i) {
    if (word.load(std::memory_order_relaxed) != value) return true;
  }
  return false;
}

// Spins for as long as that pays. A thread that shares its core with the one that it waits for
// spins in vain every time, and at that one's expense; so each failure in a row doubles the number
// of waits that then go straight to sleep.
class Spinner {
 public:
  bool SeesChange(const Word& word, int32_t value) {
    if (to_skip_ > 0) {
      --to_skip_;
      return false;
    }
    const bool changed = Spin(word, value);
    if (!changed) to_skip_ = penalty_;
    penalty_ = changed ? 0 : std::min(2 * penalty_ + 1, kMaxPenalty);
    return changed;
  }

 private:
  static constexpr int kMaxPenalty = 255;

  int penalty_ = 0;
  int to_skip_ = 0;
};

}  // namespace

ThreadPool::Leaving ThreadPool::Serve(int64_t patience) {
  ++workers_;
  Spinner spinner;
  bool cores_seem_free = true;
  Leaving leaving = Leaving::kDone;
  for (int32_t seen = news_; !stopped_; seen = news_) {
    if (unclaimed_ > 0) {
      if (cores_seem_free) WakeIfNeeded(2);
      ++helpers_;
      const bool has_job = unclaimed_ > 0;
      if (has_job && Reaches(memory_pages_)) {
        cores_seem_free = Help();
      } else if (has_job) {
        leaving = Leaving::kOutgrown;
      }
      if (--helpers_ == 0 && caller_sleeps_) Wake(helpers_, 1);
      if (leaving == Leaving::kOutgrown) break;
    }
    if (spinner.SeesChange(news_, seen)) continue;
    ++sleepers_;
    const bool woken = Sleep(news_, seen, patience);
    --sleepers_;
    if (!woken && news_ == seen) break;
  }
  --workers_;
  return leaving;
}

void ThreadPool::Stop() {
  stopped_ = true;
  ++news_;
  Wake(news_, kEveryone);
}

// The caller takes tasks from the front and the workers from the back. So the caller reads memory
// in one stream, and meets the same part of a tensor, still in its cache, in the next job.
void ThreadPool::Run(size_t count, Task task) {
  task_ = task;
  memory_pages_ = MemoryPages();
  last_taken_ = count;
  unclaimed_ = static_cast<int32_t>(count);
  ++news_;
  WakeIfNeeded(1);
  for (size_t i = 0; Claim() != 0; ++i) task(i);
  if (!AwaitHelpers()) owner_.fail();
}

void ThreadPool::Abandon() {
  unclaimed_ = 0;
  AwaitHelpers();
}

void ThreadPool::RecruitFor(uint64_t cost) {
  cost_since_recruiting_ += std::min(cost, kRecruitingCost);
  if (owner_.recruit == nullptr || has_lost_worker_ || cost_since_recruiting_ < kRecruitingCost)
    return;
  cost_since_recruiting_ = 0;
  stopped_ = false;
  owner_.recruit();
}

// Waking is a system call a thread, so the caller wakes one, and each helper wakes two more.
void ThreadPool::WakeIfNeeded(uint32_t count) {
  const int32_t sleepers = sleepers_;
  const int32_t awake = 1 + workers_ - sleepers;
  if (sleepers > 0 && unclaimed_ > awake) Wake(news_, count);
}

// Returns a ticket, or 0 if no task is left. Tickets count down to 1.
int32_t ThreadPool::Claim() {
  for (int32_t unclaimed = unclaimed_; unclaimed > 0;) {
    if (unclaimed_.compare_exchange_weak(unclaimed, unclaimed - 1)) return unclaimed;
  }
  return 0;
}

// Runs tasks while there are any. Returns false if no other thread took one meanwhile, which shows
// that this thread ran on the caller's core and not beside it.
bool ThreadPool::Help() {
  const int32_t first_ticket = Claim();
  int32_t done = 0;
  for (int32_t ticket = first_ticket; ticket != 0; ticket = Claim(), ++done) task_(--last_taken_);
  // One task of another thread's may outlast two of this one's, since the last is often small.
  return done < first_ticket || done <= 2;
}

// Returns false if a helper has died. Each has at most one short task left, so a spin is usually
// enough.
bool ThreadPool::AwaitHelpers() {
  for (int32_t helpers = helpers_; helpers != 0; helpers = helpers_) {
    if (!Spin(helpers_, helpers)) return OutwaitHelpers();
  }
  return true;
}

// A helper that takes longer may have lost its core, and can have the caller's. Or it may be dead.
// Only the owner can tell: a slow helper that was given up on would later write to reused memory.
bool ThreadPool::OutwaitHelpers() {
  uint32_t round = 0;
  int spins = 0;
  for (int32_t helpers = helpers_; helpers != 0; helpers = helpers_) {
    if (owner_.may_sleep) {
      caller_sleeps_ = true;
      const bool woken = Sleep(helpers_, helpers, kRoundNanoseconds);
      caller_sleeps_ = false;
      if (woken) continue;
    } else if (Spin(helpers_, helpers) || ++spins % kRoundSpins != 0) {
      continue;
    }
    if (owner_.is_deserted != nullptr && owner_.is_deserted(++round) && helpers_ != 0) {
      has_lost_worker_ = true;
      helpers_ = 0;
      return false;
    }
  }
  return true;
}

void ParallelFor(ThreadPool* pool, size_t count, uint64_t cost, Task task) {
  if (count > 1 && cost >= kMinParallelCost && pool != nullptr) {
    pool->RecruitFor(cost);
    // Even with no worker yet: one may arrive in the middle of a long job.
    pool->Run(count, task);
    return;
  }
  for (size_t i = 0; i < count; ++i) task(i);
}

}  // namespace lanefold
