#include "recommend/neighbors.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/buffer.hpp"
#include "kernels/recommend/corated.hpp"
#include "kernels/recommend/recommend.hpp"

namespace rs::recommend {
namespace {

// One thread's memory for choosing neighbours.
class Picker {
 public:
  Picker(Csr<double> ratings, Queries queries, float least, Neighbors out)
      : ratings_(ratings), queries_(queries), least_(least), out_(out) {}

  // Answers query q, given similarity(entry) for the entries of its list.
  template <class Similarity>
  void pick(Index q, const Similarity& similarity) const {
    Index count = 0;
    if (const Index list = queries_.lists[q]; list >= 0 && queries_.rows[q] >= 0) {
      const Index own = queries_.own[q], stop = ratings_.starts[list + 1];
      const float least = least_;
      for (Index entry = ratings_.starts[list]; entry < stop; ++entry) {
        const Index column = ratings_.indices[entry];
        const float value = similarity(entry);
        values_[count] = value;
        entries_[count] = static_cast<std::int32_t>(entry);
        count += (value >= least) & (column != own);
      }
    }
    const Index k = out_.entries.columns;
    const Index found = select_(values_.data(), entries_.data(), count, k, scratch_.data(),
                                out_.similarities[q], out_.entries[q]);
    std::fill(out_.similarities[q] + found, out_.similarities[q] + k, 0.0f);
    std::fill(out_.entries[q] + found, out_.entries[q] + k, -1);
  }

 private:
  Csr<double> ratings_;
  Queries queries_;
  float least_;
  Neighbors out_;
  decltype(RecommendKernels::select) select_ = recommend_kernels().select;
  Buffer<float> values_{ratings_.columns + kSpareLanes}, scratch_{ratings_.columns + kSpareLanes};
  Buffer<std::int32_t> entries_{ratings_.columns + kSpareLanes};
};

double usual_length(const auto& rows) {
  return 2.0 * rows.starts[rows.rows] / greater<Index>(rows.rows, 1);
}

}  // namespace

void pick_neighbors(Matrix<const float> similarity, Csr<double> ratings, Queries queries,
                    float least, Neighbors out, Runner& runner) {
  const double nanoseconds = 200 + 2 * usual_length(ratings);
  runner.parallel_ranges(queries.count, nanoseconds, [&](Index begin, Index end) {
    const Picker picker(ratings, queries, least, out);
    for (Index q = begin; q < end; ++q) {
      const float* row = similarity[greater<Index>(queries.rows[q], 0)];
      picker.pick(q, [&](Index entry) { return row[ratings.indices[entry]]; });
    }
  });
}

void pick_corated(Csr<float> base, float shrinkage, Csr<double> ratings, Queries queries,
                  float least, Neighbors out, Runner& runner) {
  constexpr Index between_checkpoints = 1024;
  const auto compare = corated_kernels().compare_few;
  std::vector<Index> groups;
  for (Index q = 0; q < queries.count; ++q) {
    if (q == 0 || queries.lists[q] != queries.lists[q - 1] || q - groups.back() == kComparedRows) {
      groups.push_back(q);
    }
  }
  const Index tasks = std::ssize(groups);
  groups.push_back(queries.count);

  struct Memory {
    Picker picker;
    Buffer<float> few, similarities;
  };
  const double nanoseconds = tasks * usual_length(ratings) * usual_length(base);
  std::vector<std::optional<Memory>> memories(runner.workers(tasks, nanoseconds));
  runner.parallel_for(tasks, nanoseconds, [&](Index task, int worker) {
    auto& memory = memories[worker];
    if (!memory) {
      memory = Memory{{ratings, queries, least, out},
                      Buffer<float>(base.columns * kComparedRows),
                      Buffer<float>(base.rows * kComparedRows)};
      std::fill_n(memory->few.data(), base.columns * kComparedRows, 0.0f);
    }
    float *few = memory->few.data(), *similarities = memory->similarities.data();
    const Index first = groups[task], lanes = groups[task + 1] - first;
    const auto spread = [&](bool erase) {
      for (Index lane = 0; lane < lanes; ++lane) {
        const Index row = queries.rows[first + lane];
        for (Index entry = base.starts[row]; entry < base.starts[row + 1]; ++entry) {
          // Adding 0 turns a -0 into the 0 that the kernel looks for.
          few[Index{base.indices[entry]} * kComparedRows + lane] =
              erase ? 0 : base.values[entry] + 0;
        }
      }
    };
    const Index start = ratings.starts[queries.lists[first]];
    const Index count = ratings.starts[queries.lists[first] + 1] - start;
    spread(false);
    for (Index i = 0; i < count; i += between_checkpoints) {
      runner.checkpoint();
      compare(few, base, ratings.indices + start + i, lesser(between_checkpoints, count - i),
              shrinkage, similarities + i * kComparedRows);
    }
    spread(true);
    for (Index lane = 0; lane < lanes; ++lane) {
      memory->picker.pick(first + lane, [&](Index entry) {
        return similarities[(entry - start) * kComparedRows + lane];
      });
    }
  });
}

void corated_similarities(Csr<float> rows, const Index* chosen, Csr<float> transposed,
                          float shrinkage, Matrix<float> out, Runner& runner) {
  const auto compare = corated_kernels().compare_all;
  const Index room = round_up(out.columns, kComparedRows) * kCoratedSums;
  const double nanoseconds =
      out.rows * (out.columns + 0.5 * usual_length(rows) * usual_length(transposed));
  std::vector<Buffer<float>> memories(runner.workers(out.rows, nanoseconds));
  runner.parallel_for(out.rows, nanoseconds, [&](Index i, int worker) {
    Buffer<float>& sums = memories[worker];
    if (!sums) {
      sums = Buffer<float>(room);
      std::fill_n(sums.data(), room, 0.0f);
    }
    compare(rows, chosen[i], transposed, shrinkage, sums.data(), out[i]);
  });
}

}  // namespace rs::recommend
