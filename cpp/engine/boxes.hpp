// Dense rows in k-d order, under a tree of the boxes that hold them.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "base/panels.hpp"
#include "engine/plan.hpp"
#include "engine/rowwise.hpp"
#include "kernels/engine/boxes.hpp"

namespace rs {

// What past searches of some rows tell about building and using their boxes. It changes no result.
struct BoxRecord {
  std::atomic<double> nanoseconds_scanned{0};
  // How many small searches scan before boxes are tried again.
  std::atomic<int> pause{0};
  // Whether boxes have been built in vain.
  std::atomic<bool> has_failed{false};
};

// A box of level 0 is a leaf of kLeaf rows, and each box above holds one group of the level below.
template <class T>
class Boxes {
 public:
  static constexpr Index kLeaf = 64;

  struct Level {
    Index boxes;
    // For each group: the features of each packed operand and then the totals, as the kernels want.
    Buffer<T> ends;
    // The lowest row number in each box, which tells whether a tie there could win.
    std::vector<std::int32_t> first_rows;
  };

  Boxes(const Plan& plan, const Operands<T>& operands, const Columns<T>& row_totals,
        Runner& runner);

  // The leaf in which a row of the first fold would lie.
  Index leaf_of(const T* row) const;

  const T* ends_of_operand(int level, Index group, int operand) const {
    return ends(level, group, offsets_[operand]);
  }
  const T* ends_of_total(int level, Index group, int total) const {
    return ends(level, group, offsets_.back() + total);
  }

  const Index rows, leaves;
  // The row at each place of the order. The panels, by operand, and the totals are in that order.
  Buffer<std::int32_t> order;
  std::vector<std::optional<Panels<T>>> panels;
  Columns<T> totals;
  // The last has a single group.
  std::vector<Level> levels;

 private:
  // Rows above `value` lie to the right.
  struct Split {
    Index feature;
    T value;
  };

  T* ends(int level, Index group, Index feature) const {
    return &levels[level].ends[(group * features_ + feature) * 2 * kBoxGroup];
  }
  void sort(Matrix<const T> table, Runner& runner);
  void pack(const Operands<T>& operands, const Columns<T>& row_totals, Runner& runner);
  void add_level(Index boxes);
  void enclose_last_level();

  // By the first leaf to their right.
  std::vector<Split> splits_;
  // Where each operand's features start, and last where the totals do.
  std::vector<Index> offsets_;
  Index features_;
};

}  // namespace rs
