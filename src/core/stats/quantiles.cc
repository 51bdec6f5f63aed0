// Many short lines are sorted, one to a lane. Longer ones are selected from in the heap. The
// longest pass through in pieces, and leave behind only the few values near each quantile.
#include "src/core/stats/quantiles.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/core/stats/line_reader.h"
#include "src/kernels/sort/select.h"

namespace lanefold::core {
namespace {

using order::Bracket;
using order::kMostSelections;

constexpr uint64_t kLeastToStream = 1 << 18;
constexpr size_t kStreamedAtOnce = 1 << 14;
// A sample is made of short runs, since a read costs far more than an element.
constexpr size_t kSampleRun = 16;
constexpr uint64_t kRunsPerSample = 256;
constexpr uint64_t kMostSampledRuns = 1 << 14;
constexpr size_t kColumnsPerTask = 2048;

template <class K>
struct Job {
  const order::Quantiles& quantiles;
  const Input& input;
  AxisSet axes;
  const Output& output;
  ThreadPool* pool;
  DType type;  // Of the same width as K.
  uint64_t length = CountAlong(input.values.shape, axes);
  uint64_t lines = CountAcross(input.values.shape, axes);
  order::Coding<K> coding = {IsFloat(type)};

  // Returns how many are NaN or missing.
  size_t Encode(const Elements& elements, K* keys) const {
    const void* values = elements.As(type, keys, std::nan(""));
    return values == keys && !coding.is_float ? 0 : coding.Encode(values, elements.count, keys);
  }

  // `results` is [quantiles, count].
  void Write(uint64_t first, size_t count, const double* results) const {
    for (size_t i = 0; i < quantiles.q.size(); ++i) {
      output.Write(i * lines + first, count, DType::kFloat64, results + i * count);
    }
  }
};

template <class K>
std::string RunOnWholeLines(const Job<K>& job, size_t at_once) {
  if (std::string problem = CheckLineLength(job.length); !problem.empty()) return problem;
  const auto length = static_cast<size_t>(job.length);
  const bool by_columns = length <= order::kLongestColumn && job.lines >= Vec<K>::kLanes;
  LineReader reader(job.input, job.axes, by_columns ? Gathered::kFront : Gathered::kBack, at_once);
  const size_t tasks = TasksFor(job.pool, reader.most_lines());
  Buffer work;
  Buffer results;
  const uint64_t keys = uint64_t{length} * (by_columns ? reader.most_lines() : 2 * tasks);
  std::string problem = FirstProblem(
      {reader.Reserve(), work.Reserve(keys * sizeof(K)),
       results.Reserve(uint64_t{reader.most_lines()} * job.quantiles.q.size() * sizeof(double))});
  if (!problem.empty()) return problem;

  for (uint64_t tile = 0, done = 0; tile < reader.tiles(); ++tile) {
    const Elements elements = reader.Read(tile);
    const size_t lines = elements.count / length;
    const uint64_t cost = 16 * uint64_t{elements.count};
    if (by_columns) {
      const auto* values = static_cast<const K*>(elements.As(job.type, work.data(), std::nan("")));
      ParallelFor(job.pool, DivideRoundingUp(lines, kColumnsPerTask), cost, [&](size_t task) {
        const size_t first = task * kColumnsPerTask;
        const order::Columns columns = {values + first, Slice(elements, first, 0).present, length,
                                        std::min(kColumnsPerTask, lines - first), lines};
        QuantilesOfColumns(job.quantiles, job.coding, columns, results.data<double>() + first,
                           lines);
      });
    } else {
      ForEachLine(job.pool, tasks, lines, cost, [&](size_t task, size_t line) {
        const Elements own = Slice(elements, line * length, length);
        K* keys = work.data<K>() + 2 * task * length;
        const uint64_t counted =
            job.quantiles.Counted(length, job.Encode(own, keys), CountMissing(own));
        QuantilesOfKeys(job.quantiles, job.coding, keys, length, static_cast<size_t>(counted),
                        keys + length, results.data<double>() + line, lines);
      });
    }
    job.Write(done, lines, results.data<double>());
    done += lines;
  }
  return "";
}

template <class K>
class Streamer {
 public:
  explicit Streamer(const Job<K>& job)
      : job_(job),
        gathered_(job.input, job.axes, Gathered::kBack),
        reader_(gathered_.input),
        pieces_(gathered_.input.values.shape, gathered_.axes, kStreamedAtOnce, kStreamedAtOnce),
        runs_(gathered_.input.values.shape, gathered_.axes, kSampleRun, kSampleRun),
        sampled_runs_(std::min(runs_.pieces_per_tile() / kRunsPerSample, kMostSampledRuns)) {}

  std::string Run() {
    std::string problem =
        FirstProblem({reader_.Reserve(kStreamedAtOnce), keys_.Reserve(kStreamedAtOnce * sizeof(K)),
                      sample_.Reserve(2 * sampled_runs_ * kSampleRun * sizeof(K))});
    for (uint64_t line = 0; line < job_.lines && problem.empty(); ++line) {
      Sample(line);
      open_.clear();
      for (size_t i = 0; i < job_.quantiles.q.size(); ++i) open_.push_back(i);
      // A bracket seldom misses. One that does is widened, in the end to take in everything.
      for (uint32_t doubt = 1; !open_.empty() && problem.empty(); doubt *= 8) {
        problem = Attempt(line, doubt);
      }
      job_.Write(line, 1, results_);
    }
    return problem;
  }

 private:
  void Sample(uint64_t line) {
    sampled_ = sampled_numbers_ = 0;
    const uint64_t step = runs_.pieces_per_tile() / sampled_runs_;
    for (uint64_t i = 0; i < sampled_runs_; ++i) {
      const Elements run = reader_.Read(runs_.At(line, order::SamplePlace(i, step)));
      sampled_numbers_ += run.count - job_.Encode(run, sample_.data<K>() + sampled_);
      sampled_ += run.count;
    }
  }

  // Reads the line once, and settles each open quantile that lies within its bracket.
  std::string Attempt(uint64_t line, double doubt) {
    const order::Quantiles& quantiles = job_.quantiles;
    Bracket<K> brackets[kMostSelections];
    for (const size_t i : open_) {
      const uint64_t rank = quantiles.Locate(i, std::max<size_t>(sampled_numbers_, 1)).rank;
      brackets[i] = {sample_.data<K>(), sampled_, static_cast<size_t>(rank), doubt,
                     sample_.data<K>() + sampled_};
    }
    uint64_t nans = 0;
    uint64_t missing = 0;
    for (uint64_t step = 0; step < pieces_.pieces_per_tile(); ++step) {
      const Elements piece = reader_.Read(pieces_.At(line, step));
      nans += job_.Encode(piece, keys_.data<K>());
      missing += CountMissing(piece);
      for (const size_t i : open_) {
        const uint64_t room = std::bit_ceil(uint64_t{brackets[i].kept()} + kStreamedAtOnce);
        if (std::string problem = kept_[i].Reserve(room * sizeof(K)); !problem.empty())
          return problem;
        brackets[i].Sift(keys_.data<K>(), piece.count, kept_[i].template data<K>());
      }
    }

    const uint64_t counted = quantiles.Counted(job_.length, nans, missing);
    std::erase_if(open_, [&](size_t i) {
      results_[i] = std::nan("");
      if (counted == 0) return true;
      const auto [rank, fraction] = quantiles.Locate(i, counted);
      const auto pair = brackets[i].Find(rank, kept_[i].template data<K>());
      if (!pair) return false;
      results_[i] = order::Interpolate(job_.coding.ValueOf(pair->low),
                                       job_.coding.ValueOf(pair->high), fraction);
      return true;
    });
    return "";
  }

  const Job<K>& job_;
  Gathered gathered_;
  InputReader reader_;
  Tiling pieces_;
  Tiling runs_;
  uint64_t sampled_runs_;
  Buffer keys_;
  Buffer sample_;  // Followed by as much scratch.
  size_t sampled_ = 0;
  size_t sampled_numbers_ = 0;
  std::vector<size_t> open_;
  Buffer kept_[kMostSelections];
  double results_[kMostSelections] = {};
};

template <class K>
std::string Run(const Job<K>& job) {
  if (job.lines == 0 || job.quantiles.q.empty()) return "";
  if (job.length == 0) {
    const std::vector<double> nans(1024, std::nan(""));
    for (uint64_t done = 0, all = job.lines * job.quantiles.q.size(); done < all;
         done += nans.size()) {
      const auto count = static_cast<size_t>(std::min<uint64_t>(nans.size(), all - done));
      job.output.Write(done, count, DType::kFloat64, nans.data());
    }
    return "";
  }
  const size_t at_once = LinesAtOnce(job.input.values, job.axes);
  const bool streams =
      at_once == 1 && job.length >= kLeastToStream && job.quantiles.q.size() <= kMostSelections;
  return streams ? Streamer<K>(job).Run() : RunOnWholeLines(job, at_once);
}

}  // namespace

std::string RunQuantiles(const order::Quantiles& quantiles, const Input& input, AxisSet axes,
                         const Output& output, ThreadPool* pool) {
  const DType type = TypeToSelect(input.values.dtype, !input.masks.empty());
  if (SizeOf(type) == 4) return Run(Job<int32_t>{quantiles, input, axes, output, pool, type});
  return Run(Job<int64_t>{quantiles, input, axes, output, pool, type});
}

}  // namespace lanefold::core
