// Borůvka's method: every tree takes its best link to another, again and again.
//
// Links come from a pool, which starts with each row's nearest neighbours. A row's ceiling is the
// best that any of its links outside the pool can be, so a tree may take its best link of the pool
// if none of its rows has a higher ceiling. Once few trees can, those rows are searched again.
#include "engine/spanning.hpp"

#include <functional>
#include <mutex>
#include <numeric>
#include <tuple>

#include "base/disjoint_sets.hpp"
#include "base/top_k.hpp"
#include "engine/evaluator.hpp"

namespace rs {
namespace {

constexpr Index kNeighbors = 8, kMostLinks = 8, kFewFeatures = 12;
template <class T>
constexpr T kNone = -Interval<T>::kInfinity;
using Numbers = std::vector<std::int32_t>;

// Keeps each tree's best links to a few different trees. Their order is total, so the threads'
// order does not matter.
template <class T>
class TreeSink final : public Sink<T> {
 public:
  using Sink<T>::sign;

  struct List {
    std::atomic<T> bar{kNone<T>};
    std::mutex mutex;
    // Best first.
    std::vector<Link<T>> links;
  };

  // Query q is the row rows[q].
  TreeSink(const Numbers& rows, const Numbers& tree_of, Index trees, Index most_links,
           bool lower_is_better)
      : Sink<T>(lower_is_better),
        lists(trees),
        rows_(rows),
        tree_of_(tree_of),
        most_links_(most_links) {
    for (const auto row : rows) tree_of_query_.push_back(tree_of[row]);
  }

  void take(Index query, Index first, const T* scores, Index count) override {
    consider(query, scores, count, [&](Index i) { return static_cast<std::int32_t>(first + i); });
  }
  void take_listed(Index query, const std::int32_t* columns, const T* scores,
                   Index count) override {
    consider(query, scores, count, [&](Index i) { return columns[i]; });
  }
  T bar(Index query) const override {
    return lists[tree_of_query_[query]].bar.load(std::memory_order_relaxed);
  }
  bool wants(Index query, Index first, T key) override {
    List& list = lists[tree_of_query_[query]];
    const std::lock_guard lock(list.mutex);
    return key >= list.bar &&
           (!is_full(list) ||
            beats({rows_[query], static_cast<std::int32_t>(first), key}, list.links.back()));
  }
  Groups groups() const override { return {tree_of_query_.data(), tree_of_.data()}; }

  void insert(List& list, Link<T> link) {
    const std::lock_guard lock(list.mutex);
    auto& links = list.links;
    const auto rival = std::ranges::find(links, tree_of_[link.column],
                                         [&](Link<T> other) { return tree_of_[other.column]; });
    if (rival != links.end()) {
      if (!beats(link, *rival)) return;
      links.erase(rival);
    }
    links.insert(std::ranges::upper_bound(links, link, beats), link);
    if (std::ssize(links) > most_links_) links.pop_back();
    if (is_full(list)) list.bar.store(links.back().key, std::memory_order_relaxed);
  }

  std::vector<List> lists;

 private:
  static bool beats(Link<T> a, Link<T> b) {
    return std::tie(b.key, a.row, a.column) < std::tie(a.key, b.row, b.column);
  }
  bool is_full(const List& list) const { return std::ssize(list.links) == most_links_; }

  template <class Column>
  void consider(Index query, const T* scores, Index count, Column column_of) {
    const std::int32_t tree = tree_of_query_[query];
    each_reaching(scores, count, sign, std::max(bar(query), kLowestKey<T>), [&](Index i) {
      if (tree_of_[column_of(i)] == tree || sign * scores[i] < bar(query)) return;
      insert(lists[tree], {rows_[query], column_of(i), sign * scores[i]});
    });
  }

  const Numbers &rows_, &tree_of_;
  Numbers tree_of_query_;
  Index most_links_;
};

// A copy of some rows.
template <class T>
class ChosenRows {
 public:
  ChosenRows(const Operands<T>& all, const Numbers& rows)
      : operands{std::ssize(rows), {}}, rows_(rows) {
    for (const auto& operand : all.list) {
      std::visit([&](const auto& table) { operands.list.push_back(chosen(table)); }, operand);
    }
  }

  Operands<T> operands;

 private:
  template <class Value>
  Value* allocate(Index count) {
    return reinterpret_cast<Value*>(memory_.emplace_back(count * sizeof(Value)).data());
  }

  template <class Table>
  Table chosen(Table table) {
    auto* const to =
        allocate<std::remove_cvref_t<decltype(*table.data)>>(operands.rows * table.stride);
    for (Index i = 0; i < operands.rows; ++i)
      std::copy_n(table[rows_[i]], table.stride, to + i * table.stride);
    table.data = to, table.rows = operands.rows;
    return table;
  }

  Csr<T> chosen(Csr<T> table) {
    Index* const starts = allocate<Index>(operands.rows + 1);
    starts[0] = 0;
    for (Index i = 0; i < operands.rows; ++i)
      starts[i + 1] = starts[i] + row_of(table, rows_[i]).size;
    auto* const indices = allocate<std::int32_t>(starts[operands.rows]);
    T* const values = allocate<T>(starts[operands.rows]);
    for (Index i = 0; i < operands.rows; ++i) {
      const auto row = row_of(table, rows_[i]);
      std::copy_n(row.indices, row.size, indices + starts[i]);
      std::copy_n(row.values, row.size, values + starts[i]);
    }
    return {starts, indices, values, operands.rows, table.columns};
  }

  const Numbers& rows_;
  std::vector<Buffer<std::byte>> memory_;
};

template <class T>
class Forest {
 public:
  Forest(const Base<T>& base, Runner& runner)
      : base_(base),
        runner_(runner),
        tree_of_(base.rows),
        ceilings_(base.rows, kNone<T>),
        trees_(base.rows),
        neighbors_(base.rows) {
    std::iota(tree_of_.begin(), tree_of_.end(), 0);
    pool_neighbors();
    gather_ceilings();
  }

  std::vector<Link<T>> grow() && {
    while (std::ssize(links_) < base_.rows - 1) {
      survey();
      const auto is_sure = [](const Tree& tree) { return tree.can_join(); };
      if (std::ranges::count_if(trees_, is_sure) * 4 < std::ssize(trees_)) search_again();
      if (!join()) break;
    }
    return std::move(links_);
  }

 private:
  struct Tree {
    Link<T> best{0, 0, kNone<T>};
    T ceiling = kNone<T>;
    std::int32_t rows = 1;

    bool can_join() const { return best.key > kNone<T> && best.key >= ceiling; }
  };

  // A row's neighbours that may still lie in other trees, the nearest last.
  struct Neighbors {
    T keys[kNeighbors];
    std::int32_t columns[kNeighbors], left;
  };

  void pool_neighbors() {
    const Index rows = base_.rows, k = std::min(kNeighbors, rows - 1);
    const Buffer<T> scores(rows * k);
    const Buffer<Index> columns(rows * k);
    TopK<T> sink({scores.data(), rows, k, k}, {columns.data(), rows, k, k},
                 base_.plan.lower_is_better, true);
    search(base_, base_.operands, Extent::own_rows, sink, runner_);
    sink.finish(runner_);
    pool_.resize(rows);
    runner_.parallel_ranges(rows, 10, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        Neighbors& own = neighbors_[row];
        for (own.left = 0; own.left < k && sink.sign * scores[row * k + own.left] > kNone<T>;)
          ++own.left;
        for (Index i = 0; i < own.left; ++i) {
          own.keys[own.left - 1 - i] = sink.sign * scores[row * k + i];
          own.columns[own.left - 1 - i] = static_cast<std::int32_t>(columns[row * k + i]);
        }
        if (own.left == k) ceilings_[row] = own.keys[0];
      }
    });
  }

  // Finds each tree's best link, and drops the links that lie within a tree.
  void survey() {
    for (Tree& tree : trees_) tree.best.key = kNone<T>;
    const auto leaves = [&](Link<T> link) { return tree_of_[link.row] != tree_of_[link.column]; };
    runner_.parallel_ranges(base_.rows, 10, [&](Index begin, Index end) {
      for (auto row = static_cast<std::int32_t>(begin); row < end; ++row) {
        Link<T>& link = pool_[row];
        if (link.key == kNone<T> || leaves(link)) continue;
        Neighbors& own = neighbors_[row];
        while (own.left > 0 && tree_of_[own.columns[own.left - 1]] == tree_of_[row]) --own.left;
        link = own.left ? Link<T>{row, own.columns[own.left - 1], own.keys[own.left - 1]}
                        : Link<T>{row, row, kNone<T>};
      }
    });
    pool_.erase(std::remove_if(pool_.begin() + base_.rows, pool_.end(), std::not_fn(leaves)),
                pool_.end());
    for (const Link<T>& link : pool_) {
      Link<T>& best = trees_[tree_of_[link.row]].best;
      if (link.key > best.key) best = link;
    }
  }

  void gather_ceilings() {
    for (Tree& tree : trees_) tree.ceiling = kNone<T>;
    for (Index row = 0; row < base_.rows; ++row) {
      T& ceiling = trees_[tree_of_[row]].ceiling;
      ceiling = std::max(ceiling, ceilings_[row]);
    }
  }

  // Makes every tree sure of its best link, but for the largest, which the others will reach.
  void search_again();

  bool join() {
    DisjointSets sets(trees_.size());
    const std::size_t before = links_.size();
    for (const Tree& tree : trees_) {
      // Only links of one key can close a ring, so any of them may be left out.
      if (tree.can_join() && sets.join(tree_of_[tree.best.row], tree_of_[tree.best.column])) {
        links_.push_back(tree.best);
      }
    }
    std::vector<Index> numbers(trees_.size());
    sets.number(numbers.data());
    for (auto& tree : tree_of_) tree = static_cast<std::int32_t>(numbers[tree]);
    std::vector<Tree> joined(base_.rows - links_.size(), {.rows = 0});
    for (std::size_t t = 0; t < trees_.size(); ++t) {
      Tree& into = joined[numbers[t]];
      into.ceiling = std::max(into.ceiling, trees_[t].ceiling), into.rows += trees_[t].rows;
    }
    trees_ = std::move(joined);
    return links_.size() > before;
  }

  const Base<T>& base_;
  Runner& runner_;
  Numbers tree_of_;
  std::vector<T> ceilings_;
  std::vector<Tree> trees_;
  Buffer<Neighbors> neighbors_;
  // Each row's link to the nearest of those, and then the links that searches have found.
  std::vector<Link<T>> pool_;
  std::vector<Link<T>> links_;
};

template <class T>
void Forest<T>::search_again() {
  const Tree* const largest = &*std::ranges::max_element(trees_, {}, &Tree::rows);
  const auto is_open = [&](Index row) {
    const Tree& tree = trees_[tree_of_[row]];
    return &tree != largest && ceilings_[row] > tree.best.key;
  };
  Numbers rows;
  for (std::int32_t row = 0; row < base_.rows; ++row) {
    if (is_open(row)) rows.push_back(row);
  }
  // Among few features a search is quick while its bar is high. A scan should serve many rounds.
  const int operand = base_.plan.folds.empty() ? -1 : base_.plan.folds[0].right;
  const bool skips = operand >= 0 && base_.operands.numbers(operand) &&
                     base_.operands.columns(operand) <= kFewFeatures;
  // And a scan of all rows takes each pair only once.
  const bool all = !skips && 2 * std::ssize(rows) > base_.rows;
  if (all) rows.resize(base_.rows), std::iota(rows.begin(), rows.end(), 0);

  TreeSink<T> sink(rows, tree_of_, trees_.size(),
                   skips ? 1 : std::min<Index>(kMostLinks, trees_.size() - 1),
                   base_.plan.lower_is_better);
  for (std::size_t t = 0; t < trees_.size(); ++t) {
    if (trees_[t].best.key > kNone<T>) sink.insert(sink.lists[t], trees_[t].best);
  }
  try {
    if (all) search(base_, base_.operands, Extent::own_rows, sink, runner_);
    if (!all)
      search(base_, ChosenRows<T>(base_.operands, rows).operands, Extent::other_rows, sink,
             runner_);
  } catch (const OutOfRange& error) {
    throw OutOfRange{rows[error.row], error.column, error.failure};
  }
  for (const auto row : rows)
    ceilings_[row] = std::min<T>(ceilings_[row], sink.lists[tree_of_[row]].bar);
  for (const auto& list : sink.lists)
    pool_.insert(pool_.end(), list.links.begin(), list.links.end());
  gather_ceilings();
  survey();
}

}  // namespace

template <class T>
std::vector<Link<T>> best_spanning_forest(const Base<T>& base, Runner& runner) {
  return base.rows < 2 ? std::vector<Link<T>>() : Forest<T>(base, runner).grow();
}

template std::vector<Link<float>> best_spanning_forest(const Base<float>&, Runner&);
template std::vector<Link<double>> best_spanning_forest(const Base<double>&, Runner&);

}  // namespace rs
