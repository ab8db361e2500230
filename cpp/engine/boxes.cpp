#include "engine/boxes.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace rs {
namespace {

template <class T>
Index widest_feature(Matrix<const T> table, const std::int32_t* rows, Index count) {
  constexpr Index sample = 16;
  Index widest = 0;
  T greatest_spread = 0;
  for (Index k = 0; k < table.columns; ++k) {
    T values[sample], mean = 0, spread = 0;
    for (Index i = 0; i < sample; ++i) mean += values[i] = table[rows[i * count / sample]][k];
    for (const T value : values) spread += (value - mean / sample) * (value - mean / sample);
    if (spread > greatest_spread) widest = k, greatest_spread = spread;
  }
  return widest;
}

// The value of a rank, and how many values are less.
template <class T>
struct Ranked {
  T value;
  Index below;
};

// Quickselect without branches, which std::nth_element would mispredict half of the time.
template <class T>
Ranked<T> select(const T* values, Index count, Index rank, T* spare, T* other_spare) {
  const Index room = count;
  Index below = 0;
  // The rounds are limited for the sake of values that defeat the choice of pivots.
  for (int round = 0; round < 40; ++round, std::swap(spare, other_spare)) {
    const T a = values[count / 4], b = values[count / 2], c = values[count - 1 - count / 4];
    const T pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    Index less = 0, end = room;
    for (Index i = 0; i < count; ++i) {
      const T value = spare[less] = spare[end - 1] = values[i];
      less += value<pivot, end -= value> pivot;
    }
    const Index at_most = count - (room - end);
    if (rank < less) {
      values = spare, count = less;
    } else if (rank < at_most) {
      return {pivot, below + less};
    } else {
      values = spare + end, count -= at_most, rank -= at_most, below += at_most;
    }
  }
  std::partial_sort_copy(values, values + count, spare, spare + count);
  return {spare[rank], below + (std::lower_bound(spare, spare + count, spare[rank]) - spare)};
}

}  // namespace

template <class T>
Boxes<T>::Boxes(const Plan& plan, const Operands<T>& operands, const Columns<T>& row_totals,
                Runner& runner)
    : rows(operands.rows),
      leaves(ceil_div(rows, kLeaf)),
      order(rows),
      panels(operands.list.size()),
      totals(plan.total_outputs(), rows),
      splits_(leaves),
      offsets_{0} {
  for (const FoldCall& fold : plan.folds) {
    if (!panels[fold.right]) panels[fold.right].emplace(rows, operands.dense(fold.right)->columns);
  }
  for (std::size_t o = 0; o < panels.size(); ++o) {
    offsets_.push_back(offsets_.back() + (panels[o] ? operands.dense(o)->columns : 0));
  }
  features_ = offsets_.back() + plan.total_outputs();
  sort(*operands.dense(plan.folds[0].right), runner);
  pack(operands, row_totals, runner);
  while (levels.back().boxes > kBoxGroup) enclose_last_level();
}

// Each span of 2^n leaves is halved by its widest feature. Equal values keep their order, so that
// the lowest of many equal rows share a leaf.
template <class T>
void Boxes<T>::sort(Matrix<const T> table, Runner& runner) {
  std::iota(&order[0], &order[rows], 0);
  const Buffer<T> values(3 * rows);
  const Buffer<std::int32_t> moved(rows);
  const auto halve = [&](Index leaf, Index half) {
    const Index first = leaf * kLeaf, left = half * kLeaf, count = std::min(2 * left, rows - first);
    if (count <= left) return;
    std::int32_t *const own = &order[first], *const right = &moved[first];
    T* const keys = &values[3 * first];
    const Index feature = widest_feature(table, own, count);
    for (Index i = 0; i < count; ++i) keys[i] = table[own[i]][feature];
    const auto [value, below] = select(keys, count, left - 1, keys + count, keys + 2 * count);
    splits_[leaf + half] = {feature, value};
    for (Index i = 0, kept = 0, ties = left - below; i < count; ++i) {
      const bool tied = keys[i] == value, stays = (keys[i] < value) | (tied & (ties > 0));
      right[i - kept] = own[kept] = own[i];
      kept += stays, ties -= tied;
    }
    std::copy_n(right, count - left, own + left);
  };
  // A span that fits the cache is one task all the way down.
  constexpr Index cached = 64;
  Index span = std::bit_ceil<std::uint64_t>(leaves);
  for (; span > cached; span /= 2) {
    runner.parallel_for(ceil_div(leaves, span), rows * 6.0,
                        [&](Index task, int) { halve(task * span, span / 2); });
  }
  runner.parallel_for(ceil_div(leaves, span), rows * 36.0, [&](Index task, int) {
    for (Index half = span / 2; half > 0; half /= 2) {
      for (Index at = 0; at < span && task * span + at < leaves; at += 2 * half) {
        halve(task * span + at, half);
      }
    }
  });
}

template <class T>
void Boxes<T>::add_level(Index boxes) {
  const Index size = round_up(boxes, kBoxGroup) * 2 * features_;
  levels.push_back({boxes, Buffer<T>(size), std::vector<std::int32_t>(boxes)});
  std::fill_n(levels.back().ends.data(), size, 0);
}

template <class T>
void Boxes<T>::pack(const Operands<T>& operands, const Columns<T>& row_totals, Runner& runner) {
  add_level(leaves);
  const auto extremes = box_kernels().of<T>().extremes;
  runner.parallel_ranges(leaves, kLeaf * features_ * 2.0, [&](Index begin, Index end) {
    for (Index leaf = begin; leaf < end; ++leaf) {
      const Index first = leaf * kLeaf, count = std::min(kLeaf, rows - first);
      const std::int32_t* const own = &order[first];
      T* box = ends(0, leaf / kBoxGroup, 0) + leaf % kBoxGroup;
      const auto enclose = [&](const T* values) {
        extremes(values, count, box, box + kBoxGroup);
        box += 2 * kBoxGroup;
      };
      for (std::size_t o = 0; o < panels.size(); ++o) {
        for (Index k = 0; k < offsets_[o + 1] - offsets_[o]; ++k) {
          const Matrix<const T> table = *operands.dense(o);
          T values[kLeaf];
          for (Index i = 0; i < count; ++i) values[i] = table[own[i]][k];
          panels[o]->set_feature(k, first, values, count);
          enclose(values);
        }
      }
      for (Index t = 0; t < features_ - offsets_.back(); ++t) {
        for (Index i = 0; i < count; ++i) totals[t][first + i] = row_totals[t][own[i]];
        enclose(totals[t] + first);
      }
      levels[0].first_rows[leaf] = *std::min_element(own, own + count);
    }
  });
}

template <class T>
void Boxes<T>::enclose_last_level() {
  const int below = static_cast<int>(levels.size()) - 1;
  add_level(ceil_div(levels[below].boxes, kBoxGroup));
  for (Index box = 0; box < levels.back().boxes; ++box) {
    const Index count = std::min(kBoxGroup, levels[below].boxes - box * kBoxGroup);
    for (Index k = 0; k < features_; ++k) {
      const T *least = ends(below, box, k), *greatest = least + kBoxGroup;
      T* const own = ends(below + 1, box / kBoxGroup, k) + box % kBoxGroup;
      own[0] = *std::min_element(least, least + count);
      own[kBoxGroup] = *std::max_element(greatest, greatest + count);
    }
    const std::int32_t* const firsts = &levels[below].first_rows[box * kBoxGroup];
    levels.back().first_rows[box] = *std::min_element(firsts, firsts + count);
  }
}

template <class T>
Index Boxes<T>::leaf_of(const T* row) const {
  Index leaf = 0;
  for (Index half = std::bit_ceil<std::uint64_t>(leaves) / 2; half > 0; half /= 2) {
    if (leaf + half >= leaves) continue;
    const Split split = splits_[leaf + half];
    leaf += row[split.feature] > split.value ? half : 0;
  }
  return leaf;
}

template class Boxes<float>;
template class Boxes<double>;

}  // namespace rs
