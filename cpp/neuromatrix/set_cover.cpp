#include "neuromatrix/set_cover.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace rs::neuromatrix {
namespace {

// Far more than rounding can add to a bound.
constexpr double kSlack = 1e-6;
constexpr int kFirstSteps = 600, kLaterSteps = 40;

// The sets that are still allowed, each with those of its items that are still uncovered.
struct Family {
  std::vector<Index> names;
  std::vector<int> starts{0}, items;

  Index size() const { return std::ssize(names); }
  std::span<const int> operator[](Index s) const {
    return {items.data() + starts[s], items.data() + starts[s + 1]};
  }
  // Makes a set of the items added since the last one, if there are any.
  void close_set(Index name) {
    if (std::ssize(items) == starts.back()) return;
    names.push_back(name);
    starts.push_back(static_cast<int>(items.size()));
  }
};

using Prices = std::vector<double>;

// What choosing the set adds to the bound, if that is positive.
double surcharge(std::span<const int> set, const Prices& prices) {
  double worth = 0;
  for (const int item : set) worth += prices[item];
  return 1 - worth;
}

class Search {
 public:
  Search(Runner& runner, Index known, Index least, Index work)
      : runner_(runner), fewest_(known), least_(least), work_(work) {}

  SetCover run(const Family& family, const std::vector<int>& open) {
    branch(family, open, Prices(open.size()));
    return {best_, work_ > 0 ? fewest_ : least_};
  }

 private:
  // How many more sets a cover may have that beats the best one.
  double room() const { return fewest_ - 1 - std::ssize(chosen_) + kSlack; }
  bool finished() const { return work_ <= 0 || fewest_ <= least_; }

  // Leaves `prices` at the best that it finds, and returns their bound.
  double tune(const Family& family, const std::vector<int>& open, Prices& prices) {
    const int steps = chosen_.empty() ? kFirstSteps : kLaterSteps;
    Prices trial = prices, slopes(prices.size()), direction(prices.size());
    double best = -INFINITY, stride = 1;
    for (int step = 0, idle = 0; step < steps && best <= room(); ++step) {
      runner_.checkpoint();
      work_ -= std::ssize(family.items) + 4 * (family.size() + std::ssize(open));
      double bound = 0, norm = 0;
      for (const int item : open) bound += trial[item], slopes[item] = 1;
      for (Index s = 0; s < family.size(); ++s) {
        if (const double extra = surcharge(family[s], trial); extra < 0) {
          bound += extra;
          for (const int item : family[s]) slopes[item] -= 1;
        }
      }
      if (bound > best) {
        best = bound, prices = trial, idle = 0;
      } else if (++idle > steps / 30 + 3) {
        stride /= 2, idle = 0;
      }
      // Part of the last direction is kept, which damps zigzags.
      for (const int item : open) {
        direction[item] = slopes[item] + 0.6 * direction[item];
        if (trial[item] == 0) direction[item] = std::max(direction[item], 0.0);
        norm += direction[item] * direction[item];
      }
      if (norm < kSlack) break;
      const double length = stride * (room() + 0.5 - bound) / norm;
      for (const int item : open) {
        trial[item] = std::clamp(trial[item] + length * direction[item], 0.0, 1.0);
      }
    }
    return best;
  }

  // Tries the covers of the `open` items that add sets of `family` to those chosen.
  void branch(const Family& family, const std::vector<int>& open, Prices prices) {
    if (open.empty()) {
      best_ = chosen_, fewest_ = std::ssize(chosen_);
      return;
    }
    const double bound = tune(family, open, prices);
    if (chosen_.empty()) least_ = std::max<Index>(least_, std::ceil(bound - kSlack));
    if (bound > room()) return;

    // The bound on covers that use each set.
    std::vector<double> bounds(family.size());
    std::vector<Index> holders(prices.size());
    for (Index s = 0; s < family.size(); ++s) {
      bounds[s] = std::max(1.0, bound + std::max(surcharge(family[s], prices), 0.0));
      for (const int item : family[s]) holders[item] += bounds[s] <= room();
    }
    const int rarest = std::ranges::min(open, {}, [&](int item) { return holders[item]; });
    std::vector<Index> options;
    for (Index s = 0; s < family.size(); ++s) {
      if (std::ranges::binary_search(family[s], rarest)) options.push_back(s);
    }
    std::ranges::stable_sort(options, {}, [&](Index s) { return surcharge(family[s], prices); });

    std::vector<Index> tried;
    for (const Index s : options) {
      if (finished()) return;
      const auto contains_it = [&](Index t) { return std::ranges::includes(family[t], family[s]); };
      const bool hopeless = bounds[s] > room() || std::ranges::any_of(tried, contains_it);
      // Every cover with this set is settled here, so later branches do without it.
      bounds[s] = INFINITY;
      if (hopeless) continue;
      tried.push_back(s);
      choose(s, family, bounds, open, prices);
    }
  }

  void choose(Index set, const Family& family, const std::vector<double>& bounds,
              std::vector<int> open, const Prices& prices) {
    std::vector<char> covered(prices.size());
    for (const int item : family[set]) covered[item] = true;
    std::erase_if(open, [&](int item) { return covered[item]; });
    Family rest;
    for (Index s = 0; s < family.size(); ++s) {
      if (bounds[s] > room()) continue;
      for (const int item : family[s]) {
        if (!covered[item]) rest.items.push_back(item);
      }
      rest.close_set(family.names[s]);
    }
    work_ -= 4 * std::ssize(family.items);
    chosen_.push_back(family.names[set]);
    branch(rest, open, prices);
    chosen_.pop_back();
  }

  Runner& runner_;
  std::vector<Index> chosen_, best_;
  Index fewest_, least_, work_;
};

}  // namespace

SetCover least_set_cover(Runner& runner, Matrix<const bool> holds, Index known, Index least,
                         Index work) {
  Family family;
  std::vector<int> all;
  for (int item = 0; item < holds.columns; ++item) all.push_back(item);
  for (Index s = 0; s < holds.rows; ++s) {
    for (const int item : all) {
      if (holds[s][item]) family.items.push_back(item);
    }
    family.close_set(s);
  }
  return Search(runner, known, least, work).run(family, all);
}

}  // namespace rs::neuromatrix
