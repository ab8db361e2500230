#include "neuromatrix/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <random>
#include <utility>

namespace rs::neuromatrix {
namespace {

constexpr int kNoiseScale = 64;
// While cooling, the price of a step of overshoot rises between these.
constexpr double kFirstPrice = 1, kLastPrice = 8;
constexpr Index kNegligibleShare = 2000;

const std::int16_t* gumbel_noise() {
  // An array, which exit does not free under a daemon thread.
  static const auto table = [] {
    std::array<std::int16_t, kNoiseOffsets + 256> draws;
    std::mt19937 engine;
    for (auto& draw : draws) {
      const double uniform = (engine() + 0.5) / 0x1p32;
      draw = static_cast<std::int16_t>(std::lround(kNoiseScale * std::log(-std::log(uniform))));
    }
    return draws;
  }();
  return table.data();
}

// One line of descent: vectors, the moves on them, and their working memory.
class Walk {
 public:
  Walk(Runner& runner, const Problem& problem, Index k, std::uint64_t seed)
      : vectors(k, problem.size()),
        runner_(runner),
        problem_(problem),
        engine_(seed),
        scratch_(k + 2, problem.size()),
        worth_(k),
        shortfall_(problem.size()) {}

  Rows vectors;
  const Level* background = nullptr;

  Index random_below(Index count) { return static_cast<Index>(engine_() % count); }

  void cool(const Cooling& cooling) {
    for (Index done = 0; done < cooling.sweeps; ++done) {
      const double along = static_cast<double>(done) / std::max<Index>(cooling.sweeps - 1, 1);
      const double temperature = cooling.hot * std::pow(cooling.cold / cooling.hot, along);
      const double price = kFirstPrice * std::pow(kLastPrice / kFirstPrice, along);
      sweep(std::llround(temperature * kStep / kNoiseScale), std::llround(price * kStep));
    }
    // The least temperature only breaks ties, which lets the descent cross a plateau.
    descend(1, cooling.descents);
  }

  // Greedy sweeps, with overshoot ruled out where the problem forbids it, until nothing is gained.
  void descend(Index temperature, Index most_sweeps) {
    const Index forbidding = kStep * 2 * problem_.size() * 256;
    while (most_sweeps-- && sweep(temperature, forbidding) > 0) {
    }
  }

  // Also notes what `swap` needs to know of these vectors.
  Index assess() {
    assessed_worth_ = worth_;
    return problem_.misfit(runner_, {vectors.view(), background}, shortfall_.data());
  }
  Index misfit() { return problem_.misfit(runner_, {vectors.view(), background}); }

  // Both are the worst of a few random draws, so that a swap that fails is not simply repeated.
  Index weak_vector() {
    return worst_drawn(vectors.count(), vectors.count(),
                       [&](Index c) { return -assessed_worth_[c]; });
  }
  Index badly_fitted_object() {
    return worst_drawn(problem_.size(), problem_.size() / 4 + 1,
                       [&](Index i) { return shortfall_[i]; });
  }

  void swap(Index candidates) {
    Level* const victim = vectors[weak_vector()];
    if (candidates == 0) return problem_.copy_row(badly_fitted_object(), victim);
    // A large row blends many factors. What the fit lacks of it, once fitted alone, is often one.
    const Index n = problem_.size();
    if (fitted_.count() == 0) fitted_ = Rows(n, n);
    problem_.misfit(runner_, {vectors.view(), nullptr}, nullptr, fitted_[0]);
    Walk trial(runner_, problem_, 1, engine_());
    trial.background = fitted_[0];
    Level* const candidate = trial.vectors[0];
    for (Index least = INT64_MAX; candidates > 0; --candidates) {
      const Index object = badly_fitted_object();
      problem_.copy_row(object, candidate);
      const Level* const given = fitted_[object];
      for (Index j = 0; j < n; ++j) candidate[j] = candidate[j] > given[j] ? candidate[j] : 0;
      trial.descend(0, 3);
      if (const Index found = trial.misfit(); found < least) {
        least = found;
        std::copy_n(candidate, n, victim);
      }
    }
  }

 private:
  template <class Badness>
  Index worst_drawn(Index count, Index most_draws, const Badness& badness) {
    Index worst = random_below(count);
    for (Index draws = random_below(most_draws); draws > 0; --draws) {
      if (const Index drawn = random_below(count); badness(drawn) > badness(worst)) worst = drawn;
    }
    return worst;
  }

  // Returns the cost saved.
  Index sweep(Index temperature, Index price) {
    std::fill(worth_.begin(), worth_.end(), 0);
    Sweep state{temperature, gumbel_noise(), engine_(), problem_.overshoot() ? 0 : price,
                scratch_[0], worth_.data(),  0};
    const double cost = problem_.sweep_cost() * vectors.count();
    in_stretches(runner_, problem_.size(), cost, [&](Index begin, Index end) {
      neuromatrix_kernels().sweep(problem_.spans(), {vectors.view(), background}, state, begin,
                                  end);
    });
    if ((unpolled_ += cost * problem_.size()) > 1e6) unpolled_ = 0, runner_.checkpoint();
    return state.saved;
  }

  Runner& runner_;
  const Problem& problem_;
  std::mt19937_64 engine_;
  Rows scratch_, fitted_{0, 0};
  std::vector<Index> worth_, assessed_worth_, shortfall_;
  double unpolled_ = 0;
};

// Returns the misfit of the vectors that the walk ends with.
template <class Report>
Index follow(Walk& walk, const Plan& plan, const Report& report) {
  walk.cool(plan.first);
  Index least = walk.assess();
  Rows best = walk.vectors;
  for (Index done = 0, idle = 0; done < plan.swaps && idle++ < plan.patience && least > 0; ++done) {
    report((done + 1.0) / (plan.swaps + 1));
    walk.swap(plan.candidates);
    walk.cool(plan.again);
    if (const Index found = walk.misfit(); found <= least) {
      if (least - found > least / kNegligibleShare) idle = 0;
      least = found;
      best = walk.vectors;
      walk.assess();
    } else {
      walk.vectors = best;
    }
  }
  walk.cool(plan.last);
  if (walk.misfit() > least) walk.vectors = best;
  // Ties now go to the lowest level, so that no object is in a vector without need.
  walk.descend(0, 64);
  return walk.misfit();
}

}  // namespace

Rows search(Runner& runner, const Problem& problem, Index k, const Rows& start, const Plan& plan,
            std::uint64_t seed) {
  const Index n = problem.size();
  const double sweeps =
      plan.first.sweeps + plan.last.sweeps + 4 + plan.swaps * (plan.again.sweeps + 4.0);
  std::mutex mutex;
  Rows best(0, n);
  // Among equals the earliest restart wins, whichever thread finishes first.
  std::pair<Index, Index> best_rank{INT64_MAX, 0};
  const double nanoseconds = plan.restarts * sweeps * n * k * problem.sweep_cost();
  const int workers = runner.workers(plan.restarts, nanoseconds);
  runner.parallel_for(plan.restarts, nanoseconds, [&](Index restart, int worker) {
    // A large table gets few restarts, so the caller's thread moves the bar during each.
    const auto report = [&](double along) {
      const double done = (restart / workers + along) / ceil_div(plan.restarts, workers);
      if (worker == 0) runner.stage(done, done);
    };
    if (const std::lock_guard lock(mutex); best_rank < std::pair{Index{0}, restart}) return;
    Walk walk(runner, problem, k, seed + 0x9E3779B97F4A7C15u * restart);
    for (Index c = 0; c < k; ++c) {
      if (c < start.count()) {
        std::copy_n(start[c], n, walk.vectors[c]);
      } else {
        problem.copy_row(walk.random_below(n), walk.vectors[c]);
      }
    }
    const std::pair rank{follow(walk, plan, report), restart};
    const std::lock_guard lock(mutex);
    if (rank < best_rank) best_rank = rank, best = std::move(walk.vectors);
  });
  return best;
}

Rows cover(Runner& runner, const Problem& problem, Index limit) {
  const Index n = problem.size();
  const Spans spans = problem.spans();
  Rows vectors(0, n), fitted(n, n);
  Walk walk(runner, problem, 1, 0);
  walk.background = fitted[0];
  // Each cell that is still short, from the highest down, seeds a vector that then grows greedily.
  for (int level = spans.levels - 1; level > 0; --level) {
    for (Index i = 0; i < n; ++i) {
      runner.checkpoint();
      for (Index j = n - 1; j >= i; --j) {
        if ((i == j ? spans.diagonal[i] : spans.low[i][j]) != level || fitted[i][j] == level)
          continue;
        Level* const vector = walk.vectors[0];
        std::fill_n(vector, n, 0);
        vector[i] = vector[j] = static_cast<Level>(level);
        walk.descend(0, 8);
        problem.misfit(runner, {walk.vectors.view(), fitted[0]}, nullptr, fitted[0]);
        vectors.append(vector);
        if (vectors.count() > limit) return vectors;
      }
    }
  }
  return vectors;
}

}  // namespace rs::neuromatrix
