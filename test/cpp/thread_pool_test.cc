#include "src/base/thread_pool.h"

#include <gtest/gtest.h>

#include <chrono>
#include <stdexcept>
#include <vector>

#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

TEST(ThreadPool, RunsEveryTaskOnceWhateverTheWorkers) {
  for (const size_t workers : {0, 1, 3}) {
    ServedPool pool(workers);
    for (size_t count = 0; count < 200; ++count) {
      std::vector<int> runs(count);
      pool.get()->Run(count, [&](size_t i) { ++runs[i]; });
      ASSERT_EQ(runs, std::vector<int>(count, 1));
    }
  }
}

TEST(ThreadPool, RecruitsOnceSmallJobsHaveAddedUp) {
  static int calls;
  calls = 0;
  ThreadPool pool;
  pool.Open({.recruit = [] { ++calls; }});
  const auto run = [&](int jobs, uint64_t cost) {
    for (int i = 0; i < jobs; ++i) ParallelFor(&pool, 2, cost, [](size_t) {});
  };
  run(100000, 1000);
  run(1, 2 << 20);
  EXPECT_EQ(calls, 0);
  run(4, 2 << 20);
  EXPECT_EQ(calls, 1);
}

#ifndef __wasm__

TEST(ThreadPool, WorkersTakeTasks) {
  ServedPool pool(1);
  // Each task waits for the other to begin, so this ends only if they run side by side.
  std::atomic<int> begun = 0;
  std::thread::id ids[2];
  ParallelFor(pool.get(), 2, UINT64_MAX, [&](size_t i) {
    ids[i] = std::this_thread::get_id();
    for (++begun; begun < 2;) std::this_thread::yield();
  });
  EXPECT_NE(ids[0], ids[1]);
}

TEST(ThreadPool, SmallJobsStayOnTheCaller) {
  ServedPool pool(2);
  std::vector<std::thread::id> ids(1000);
  ParallelFor(pool.get(), ids.size(), 1000, [&](size_t i) {
    ids[i] = std::this_thread::get_id();
    std::this_thread::yield();
  });
  EXPECT_EQ(ids, std::vector(ids.size(), std::this_thread::get_id()));
}

TEST(ThreadPool, AWorkerMayArriveInTheMiddleOfAJob) {
  ThreadPool pool;
  std::thread late;
  std::atomic<size_t> finished = 0;
  pool.Run(100, [&](size_t i) {
    if (i == 0) {
      late = std::thread([&] { pool.Serve(); });
      while (finished < 99) std::this_thread::yield();
    }
    ++finished;
  });
  pool.Stop();
  late.join();
  EXPECT_EQ(finished, 100U);
}

TEST(ThreadPool, SleepersWakeOneAnother) {
  ServedPool pool(5);
  for (int job = 0; job < 3; ++job) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::atomic<int> begun = 0;
    pool.get()->Run(100, [&](size_t) {
      for (++begun; begun < 6;) std::this_thread::yield();
    });
    EXPECT_EQ(begun, 100);
  }
}

TEST(ThreadPool, AnIdleWorkerLeaves) {
  ThreadPool pool;
  pool.Serve(/*patience=*/1000000);
  EXPECT_EQ(pool.workers(), 0U);
}

TEST(ThreadPool, StopSendsLateWorkersAwayUntilThePoolRecruits) {
  static ThreadPool pool;
  static std::thread worker;
  pool.Open({.recruit = [] { worker = std::thread([] { pool.Serve(); }); }});
  pool.Stop();
  pool.Serve();
  std::atomic<int> begun = 0;
  ParallelFor(&pool, 2, UINT64_MAX, [&](size_t) {
    for (++begun; begun < 2;) std::this_thread::yield();
  });
  EXPECT_EQ(pool.workers(), 1U);
  pool.Stop();
  worker.join();
}

// An exception stands in for an engine that unwinds the caller.
TEST(ThreadPool, AfterAbandonNoTaskOfThatJobRunsAndTheNextIsWhole) {
  ServedPool pool(2);
  const std::thread::id caller = std::this_thread::get_id();
  for (int round = 0; round < 20; ++round) {
    std::atomic<int> begun = 0;
    std::atomic<int> finished = 0;
    const auto task = [&](size_t) {
      if (std::this_thread::get_id() == caller) {
        while (begun == 0) std::this_thread::yield();
        throw std::runtime_error("cut short");
      }
      ++begun;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++finished;
    };
    EXPECT_THROW(pool.get()->Run(1000000, task), std::runtime_error);
    pool.get()->Abandon();
    const int at_return = finished;

    std::vector<int> runs(100);
    pool.get()->Run(runs.size(), [&](size_t i) { ++runs[i]; });
    ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
    ASSERT_EQ(begun, at_return);
  }
}

// A pool with one worker, which dies if a task throws.
class MortalWorker : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    self = this;
    pool.Open({.recruit = [] { ++self->recruitings; },
               .is_deserted =
                   [](uint32_t round) {
                     self->rounds = round;
                     if (self->is_dead) self->pool.Stop();
                     return self->is_dead.load();
                   },
               .fail = [] { throw std::runtime_error("lost a worker"); },
               .may_sleep = GetParam()});
    worker = std::thread([this] {
      try {
        pool.Serve();
      } catch (const std::logic_error&) {
        is_dead = true;
      }
    });
  }

  void TearDown() override {
    pool.Stop();
    worker.join();
  }

  // Runs a job of which the worker's share is `task`.
  template <class F>
  void RunOnWorker(const F& task) {
    std::atomic<int> begun = 0;
    pool.Run(2, [&](size_t) {
      for (++begun; begun < 2;) std::this_thread::yield();
      if (std::this_thread::get_id() == worker.get_id()) task();
    });
  }

  static inline MortalWorker* self = nullptr;
  ThreadPool pool;
  std::thread worker;
  std::atomic<bool> is_dead = false;
  std::atomic<uint32_t> rounds = 0;
  int recruitings = 0;
};

TEST_P(MortalWorker, ItsDeathFailsOneJobAndTheCallerThenWorksAlone) {
  EXPECT_THROW(RunOnWorker([] { throw std::logic_error("trap"); }), std::runtime_error);
  pool.Abandon();
  std::vector<int> runs(100);
  ParallelFor(&pool, runs.size(), UINT64_MAX, [&](size_t i) { ++runs[i]; });
  EXPECT_EQ(runs, std::vector<int>(runs.size(), 1));
  EXPECT_EQ(pool.workers(), 0U);
  EXPECT_EQ(recruitings, 0);
}

TEST_P(MortalWorker, ASlowOneIsWaitedFor) {
  bool finished = false;
  RunOnWorker([&] {
    while (rounds < 3) std::this_thread::yield();
    finished = true;
  });
  EXPECT_TRUE(finished);
}

INSTANTIATE_TEST_SUITE_P(CallerMaySleep, MortalWorker, ::testing::Bool());

#endif

}  // namespace
}  // namespace lanefold::testing
