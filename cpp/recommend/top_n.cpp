#include "recommend/top_n.hpp"

#include <algorithm>
#include <vector>

#include "base/top_k.hpp"

namespace rs::recommend {
namespace {

// Sums one user's scores in a dense array, and clears only what that touched.
class alignas(64) Tally {
 public:
  Tally(Index items, std::span<const std::int32_t> candidates)
      : sums_(items), scores_(items + 1), listed_(items + 1), state_(items, kBanned) {
    for (const auto item : candidates) state_[item] = 0;
  }

  void exclude(std::span<const std::int32_t> items) {
    for (const auto item : items) state_[item] |= kSeen;
  }

  void add(double weight, Csr<double> votes, Index row) {
    Index count = count_;
    double* sums = sums_.data();
    std::int32_t *listed = listed_.data(), *state = state_.data();
    for (Index entry = votes.starts[row], end = votes.starts[row + 1]; entry < end; ++entry) {
      const auto item = votes.indices[entry];
      sums[item] += weight * votes.values[entry];
      listed[count] = item;
      count += state[item] == 0;
      state[item] |= kSeen;
    }
    count_ = count;
  }

  void damp(double trust, const double* fame) {
    for (Index i = 0; i < count_; ++i) sums_[listed_[i]] *= trust + (1 - trust) * fame[listed_[i]];
  }

  // Candidates without a score are offered with negative ones, which keep their order.
  void offer(TopK<double>& best, Index user, std::span<const std::int32_t> candidates, Index n) {
    for (Index i = 0; i < count_; ++i) scores_[i] = sums_[listed_[i]];
    for (std::size_t rank = 0; rank < candidates.size() && count_ < n; ++rank) {
      if (state_[candidates[rank]] != 0) continue;
      listed_[count_] = candidates[rank];
      scores_[count_++] = -1.0 - rank;
    }
    best.take_listed(user, listed_.data(), scores_.data(), count_);
    clear({listed_.data(), static_cast<std::size_t>(count_)});
    count_ = 0;
  }

  void clear(std::span<const std::int32_t> items) {
    for (const auto item : items) {
      sums_[item] = 0;
      state_[item] &= kBanned;
    }
  }

 private:
  static constexpr std::int32_t kBanned = 1, kSeen = 2;

  std::vector<double> sums_, scores_;
  std::vector<std::int32_t> listed_, state_;
  Index count_ = 0;
};

}  // namespace

void top_n(std::span<const Poll> polls, Damping damping, Csr<double> excluded,
           std::span<const std::int32_t> candidates, Matrix<Index> items, Matrix<double> scores,
           Runner& runner) {
  const Index users = items.rows, n = items.columns;
  double nanoseconds = 30.0 * n * users;
  for (const auto& [weights, votes] : polls) {
    const double usual_votes = 1.0 + votes.starts[votes.rows] / greater<Index>(votes.rows, 1);
    nanoseconds += 2 * usual_votes * weights.starts[users];
  }
  TopK<double> best(scores, items, false, false);
  std::vector<Tally> tallies(runner.workers(users, nanoseconds),
                             Tally(excluded.columns, candidates));
  runner.parallel_for(users, nanoseconds, [&](Index user, int worker) {
    Tally& tally = tallies[worker];
    const std::span unwanted(excluded.indices + excluded.starts[user],
                             excluded.indices + excluded.starts[user + 1]);
    tally.exclude(unwanted);
    for (const auto& [weights, votes] : polls) {
      for (Index entry = weights.starts[user]; entry < weights.starts[user + 1]; ++entry) {
        const double weight = weights.values[entry];
        if (weight > 0) tally.add(weight, votes, weights.indices[entry]);
      }
    }
    if (damping.trust && damping.trust[user] < 1) tally.damp(damping.trust[user], damping.fame);
    tally.offer(best, user, candidates, n);
    tally.clear(unwanted);
  });
  runner.stage(1, 1);
  best.finish(runner);
  for (Index user = 0; user < users; ++user) {
    const Index size = best.size(user);
    for (Index i = 0; i < size; ++i) scores[user][i] = greater(scores[user][i], 0.0);
    std::fill(items[user] + size, items[user] + n, -1);
    std::fill(scores[user] + size, scores[user] + n, 0.0);
  }
}

}  // namespace rs::recommend
