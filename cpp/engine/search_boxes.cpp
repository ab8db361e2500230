// Dense rows of few or clustered features. A query first scores the leaf that it lies in, which
// raises its bar, and then enters only the boxes whose best score could still reach that bar.
// Queries that lie together go together, so that each step tests many boxes at once.
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "engine/rest_sink.hpp"
#include "engine/scorer.hpp"

namespace rs {
namespace {

constexpr Index kMostFeatures = 64, kFewestRows = 2048, kTeam = 64;

struct Query {
  std::int32_t row, home;
};

// By level and box: the sink's group that all its rows belong to, or -1.
using BoxGroups = std::vector<std::vector<std::int32_t>>;

template <class T>
BoxGroups groups_of(const Boxes<T>& boxes, const std::int32_t* group_of_column) {
  BoxGroups groups;
  const auto add_level = [&](Index members, Index per_box, auto group_of) {
    std::vector<std::int32_t> level;
    for (Index first = 0; first < members; first += per_box) {
      Index i = first + 1;
      const Index end = std::min(first + per_box, members);
      while (i < end && group_of(i) == group_of(first)) ++i;
      level.push_back(i == end ? group_of(first) : -1);
    }
    groups.push_back(std::move(level));
  };
  if (!group_of_column) return groups;
  add_level(boxes.rows, boxes.kLeaf, [&](Index i) { return group_of_column[boxes.order[i]]; });
  while (groups.size() < boxes.levels.size()) {
    add_level(groups.back().size(), kBoxGroup, [&](Index i) { return groups.back()[i]; });
  }
  return groups;
}

template <class T>
class BoxWorker {
 public:
  BoxWorker(const Search<T>& job, const Boxes<T>& boxes, const BoxGroups& groups,
            Index most_queries)
      : job_(job),
        plan_(job.base.plan),
        boxes_(boxes),
        groups_(groups),
        outputs_(plan_.fold_outputs()),
        totals_(plan_.total_outputs()),
        tests_(std::min(kTeam, most_queries) * kBoxGroup),
        scorer_(job, plan_.program, kLongestOffer),
        bounds_(plan_.program, job.sink.sign, tests_),
        ranges_(2 * plan_.program.leaves, tests_),
        keys_(boxes.levels.size(), tests_),
        sums_(outputs_ + totals_, kLongestOffer),
        columns_(kLongestOffer) {
    for (int leaf = 0; leaf < plan_.program.leaves; ++leaf) {
      bounds_.vary(leaf, ranges_[2 * leaf], ranges_[2 * leaf + 1]);
    }
    for (int o = 0; o < outputs_; ++o) scorer_.set_fold(o, sums_[o]);
  }

  // Up to kTeam queries, in the order of their homes.
  void operator()(std::span<const Query> queries) {
    queries_ = queries;
    for (const Query query : queries) {
      job_.sink.anticipate(query.row);
      __builtin_prefetch((*job_.queries.dense(plan_.folds[0].left))[query.row]);
    }
    Team all, neighbors;
    for (std::size_t q = 0; q < queries.size(); ++q) {
      const Index group = queries[q].home / kBoxGroup;
      bars_[q] = job_.sink.bar(queries[q].row);
      if (!is_own(q, 0, queries[q].home)) score(q, group, 1u << queries[q].home % kBoxGroup);
      all.add(q), neighbors.add(q);
      if (q + 1 < queries.size() && queries[q + 1].home / kBoxGroup == group) continue;
      enter(0, group, neighbors);
      neighbors.size = 0;
    }
    enter(static_cast<int>(boxes_.levels.size()) - 1, 0, all);
  }

  // In pairs scored, of which a box's test is worth several.
  Index work() const { return work_; }

 private:
  static constexpr Index kLeaf = Boxes<T>::kLeaf, kLongestOffer = kLeaf * kBoxGroup;

  // Some of the queries, by their places in `queries_`.
  struct Team {
    void add(Index query) { members[size++] = static_cast<std::uint8_t>(query); }
    std::uint8_t members[kTeam];
    Index size = 0;
  };

  bool is_own(Index query, int level, Index box) const {
    return group_of_row_ && groups_[level][box] == group_of_row_[queries_[query].row];
  }

  void enter(int level, Index group, const Team& team) {
    if (level > 0) job_.runner.checkpoint();
    const T* const keys = test(level, group, team);
    const Index count = std::min(kBoxGroup, boxes_.levels[level].boxes - group * kBoxGroup);
    unsigned open[kTeam], open_to_any = 0;
    for (Index i = 0; i < team.size; ++i) {
      const Query query = queries_[team.members[i]];
      // Its own leaf, and then its own group of leaves, came first.
      const Index done = level > 1 ? -1 : level ? query.home / kBoxGroup : query.home;
      const unsigned others =
          done >= 0 && done / kBoxGroup == group ? ~(1u << done % kBoxGroup) : ~0u;
      open[i] = kernels_.reaching(keys + i * kBoxGroup, bars_[team.members[i]]) & others &
                ((1u << count) - 1);
      open_to_any |= open[i];
    }
    const auto wanted = [&](Index i, int box) {
      if (is_own(team.members[i], level, group * kBoxGroup + box)) return false;
      const T key = keys[i * kBoxGroup + box], bar = bars_[team.members[i]];
      return key > bar ||
             (key == bar &&
              job_.sink.wants(queries_[team.members[i]].row,
                              boxes_.levels[level].first_rows[group * kBoxGroup + box], key));
    };
    if (level == 0) {
      for (Index i = 0; i < team.size; ++i) {
        for (unsigned left = open[i]; left; left &= left - 1) {
          if (const int box = std::countr_zero(left); !wanted(i, box)) open[i] ^= 1u << box;
        }
        if (open[i]) score(team.members[i], group, open[i]);
      }
      return;
    }
    // The most promising boxes go first, since they raise the bars for the others.
    std::pair<T, int> order[kBoxGroup];
    int boxes = 0;
    for (; open_to_any; open_to_any &= open_to_any - 1) {
      const int box = std::countr_zero(open_to_any);
      T promise = keys[box];
      for (Index i = 1; i < team.size; ++i) promise = std::max(promise, keys[i * kBoxGroup + box]);
      order[boxes++] = {-promise, box};
    }
    std::sort(order, order + boxes);
    for (const auto& [promise, box] : std::span(order, boxes)) {
      Team inside;
      for (Index i = 0; i < team.size; ++i) {
        if (open[i] >> box & 1 && wanted(i, box)) inside.add(team.members[i]);
      }
      if (inside.size) enter(level - 1, group * kBoxGroup + box, inside);
    }
  }

  // Each member's best key in each box of the group.
  const T* test(int level, Index group, const Team& team) {
    std::int32_t rows[kTeam];
    for (Index i = 0; i < team.size; ++i) rows[i] = queries_[team.members[i]].row;
    for (int t = 0; t < totals_; ++t) {
      const T* const ends = boxes_.ends_of_total(level, group, t);
      for (Index i = 0; i < 2 * team.size; ++i) {
        const Index end = i % 2, at = i / 2 * kBoxGroup;
        std::fill_n(ranges_[2 * (outputs_ + t) + end] + at, kBoxGroup, job_.totals[t][rows[i / 2]]);
        std::copy_n(ends + end * kBoxGroup, kBoxGroup,
                    ranges_[2 * (outputs_ + totals_ + t) + end] + at);
      }
    }
    int leaf = 0;
    for (const FoldCall& call : plan_.folds) {
      T *least[kMostOutputs], *greatest[kMostOutputs];
      for (int o = 0; o < call.spec.outputs(); ++o, ++leaf) {
        least[o] = ranges_[2 * leaf], greatest[o] = ranges_[2 * leaf + 1];
      }
      kernels_.ranges(call.spec, *job_.queries.dense(call.left), rows, team.size,
                      boxes_.ends_of_operand(level, group, call.right), least, greatest);
      if (call.squares >= 0)
        allow_for_derived_excesses(call, team.size * kBoxGroup, least, greatest);
    }
    work_ += team.size * kBoxGroup * 8;
    bounds_.best_keys(team.size * kBoxGroup, keys_[level]);
    return keys_[level];
  }

  // FoldKernelsOf::vector_parts derives each excess from four sums of n terms, and the boxes' own
  // is a fifth. Each is at most Σx² + Σy², and is good to n roundings of that.
  void allow_for_derived_excesses(const FoldCall& call, Index count, T* const* least,
                                  T* const* greatest) {
    const T share =
        5 * (job_.queries.dense(call.left)->columns + 2) * std::numeric_limits<T>::epsilon();
    const T* const x_squares = ranges_[2 * (outputs_ + call.squares) + 1];
    const T* const y_squares = ranges_[2 * (outputs_ + totals_ + call.squares) + 1];
    for (int o = 1; o < 3; ++o) {
      for (Index i = 0; i < count; ++i) {
        const T slack = share * (x_squares[i] + y_squares[i]);
        least[o][i] = std::max<T>(least[o][i] - slack, 0), greatest[o][i] += slack;
      }
    }
  }

  // Scores some leaves of a group exactly, as one offer.
  void score(Index query, Index group, unsigned leaves) {
    const Index row = queries_[query].row;
    Index count = 0;
    while (leaves) {
      const int from = std::countr_zero(leaves), adjacent = std::countr_one(leaves >> from);
      leaves &= ~0u << (from + adjacent);
      const Index first = (group * kBoxGroup + from) * kLeaf;
      const Index size = std::min(adjacent * kLeaf, boxes_.rows - first);
      int output = 0;
      for (const FoldCall& call : plan_.folds) {
        T* out[kMostOutputs];
        for (int o = 0; o < call.spec.outputs(); ++o) out[o] = sums_[output++] + count;
        fold_packed(job_, call, job_.queries.dense(call.left)->band(row, 1), row,
                    boxes_.panels[call.right]->from(first), boxes_.totals, first, size, out, 0);
      }
      for (int t = 0; t < totals_; ++t)
        std::copy_n(boxes_.totals[t] + first, size, sums_[outputs_ + t] + count);
      std::copy_n(&boxes_.order[first], size, &columns_[count]);
      count += size;
    }
    scorer_.send_listed(row, columns_.data(), count, [&](int t) { return sums_[outputs_ + t]; });
    bars_[query] = job_.sink.bar(row);
    work_ += count;
  }

  const Search<T>& job_;
  const Plan& plan_;
  const Boxes<T>& boxes_;
  const BoxGroups& groups_;
  const std::int32_t* group_of_row_ = job_.sink.groups().of_rows;
  const BoxKernelsOf<T>& kernels_ = box_kernels().of<T>();
  int outputs_, totals_;
  Index tests_, work_ = 0;
  Scorer<T> scorer_;
  Bounds<T> bounds_;
  Columns<T> ranges_, keys_, sums_;
  Buffer<std::int32_t> columns_;
  std::span<const Query> queries_;
  T bars_[kTeam];
};

// Rows in the order of their homes.
template <class T>
std::vector<Query> sorted_queries(const Search<T>& job, const Boxes<T>& boxes) {
  std::vector<Query> queries(job.queries.rows);
  const Matrix<const T> table = *job.queries.dense(job.base.plan.folds[0].left);
  const bool own = job.extent != Extent::other_rows;
  job.runner.parallel_ranges(table.rows, own ? 1 : 60, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const Index home = own ? i / Boxes<T>::kLeaf : boxes.leaf_of(table[i]);
      queries[i] = {own ? boxes.order[i] : static_cast<std::int32_t>(i),
                    static_cast<std::int32_t>(home)};
    }
  });
  if (own || table.rows == 1) return queries;
  std::vector<std::int32_t> starts(boxes.leaves + 1);
  for (const Query query : queries) ++starts[query.home + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Query> sorted(queries.size());
  for (const Query query : queries) sorted[starts[query.home]++] = query;
  return sorted;
}

// Returns the work that it took.
template <class T>
Index search_all(const Search<T>& job, const Boxes<T>& boxes, std::span<const Query> queries,
                 double nanoseconds_each) {
  const Index count = queries.size();
  const int threads = job.runner.workers(count, count * nanoseconds_each);
  const Index team = std::min(kTeam, ceil_div(count, threads));
  const BoxGroups groups = groups_of(boxes, job.sink.groups().of_columns);
  std::vector<std::optional<BoxWorker<T>>> workers(threads);
  job.runner.parallel_for(
      ceil_div(count, team), threads == 1 ? 0 : count * nanoseconds_each,
      [&](Index task, int thread) {
        if (!workers[thread]) workers[thread].emplace(job, boxes, groups, count);
        (*workers[thread])(queries.subspan(task * team, std::min(team, count - task * team)));
      });
  Index work = 0;
  for (const auto& worker : workers) work += worker ? worker->work() : 0;
  return work;
}

// The features of all folds together, or 0 if boxes cannot bound them.
template <class T>
Index boxed_features(const Search<T>& job) {
  Index features = 0;
  for (const FoldCall& fold : job.base.plan.folds) {
    const auto* rows = job.queries.dense(fold.left);
    if (!rows || rows->columns == 0 || !job.base.operands.dense(fold.right)) return 0;
    if (!suits_boxes(fold.spec)) return 0;
    features += rows->columns;
  }
  return job.base.plan.moments.empty() && features <= kMostFeatures ? features : 0;
}

// Boxes are built once scans would have cost more than they do: a little more if the rows are so
// many that even uniform ones leave most boxes shut, and otherwise so much that a vain try is
// cheap.
template <class T>
bool building_pays(const Search<T>& job, Index features, double nanoseconds_a_query) {
  const double rows = job.base.rows, scan = nanoseconds_a_query * job.queries.rows;
  const double build = rows * (5 * std::log2(rows / Boxes<T>::kLeaf) + 3 * features);
  const double before = job.base.box_record.nanoseconds_scanned.fetch_add(scan);
  if (std::log2(rows / 256) < features || job.base.box_record.has_failed)
    return before + scan > 15 * build;
  return before > 0 || scan > 1.5 * build;
}

// Moves `count` evenly spread queries to a list of their own.
std::vector<Query> take_sample(std::vector<Query>& queries, Index count) {
  std::vector<Query> sample;
  for (Index i = 0; i < count; ++i) {
    Query& chosen = queries[(2 * i + 1) * queries.size() / (2 * count)];
    sample.push_back(std::exchange(chosen, {-1, -1}));
  }
  std::erase_if(queries, [](Query query) { return query.row < 0; });
  return sample;
}

}  // namespace

template <class T>
void search_boxes(const Search<T>& job, void (*otherwise)(const Search<T>&)) {
  const Base<T>& base = job.base;
  const Index count = job.queries.rows;
  const Index features = base.rows >= kFewestRows && job.can_skip() ? boxed_features(job) : 0;
  if (features == 0) return otherwise(job);
  const double per_pair = sizeof(T) * (0.04 + 0.005 * features), per_scan = per_pair * base.rows;
  if (!base.boxes.if_built() && !building_pays(job, features, per_scan)) return otherwise(job);
  // A search too small to spare a sample goes by the last verdict, which is reviewed now and then.
  const bool is_small = count < kTeam;
  if (is_small && base.box_record.pause > 0) return --base.box_record.pause, otherwise(job);

  job.runner.stage(0, 0);
  // New boxes are kept only if they pay.
  std::unique_ptr<const Boxes<T>> untried;
  const Boxes<T>* boxes = base.boxes.if_built();
  if (!boxes) {
    untried = std::make_unique<Boxes<T>>(base.plan, base.operands, base.totals, job.runner);
    boxes = untried.get();
  }
  std::vector<Query> rest = sorted_queries(job, *boxes);
  const auto trial = take_sample(rest, is_small ? count : std::min(count / kTeam, kTeam));
  const double work =
      search_all<T>(job, *boxes, trial, per_scan / 16) / static_cast<double>(trial.size());
  // A scan takes a pair in a third of the time, and may get its mirror image for nothing.
  const bool mirrors = job.reverse || (job.extent != Extent::other_rows && base.plan.symmetric);
  const bool pays = work * (mirrors ? 5 : 3) < base.rows;
  base.box_record.pause = pays ? 0 : 32;
  job.runner.stage(0, 1);
  if (pays && !rest.empty()) search_all<T>(job, *boxes, rest, 500 + 2 * per_pair * work);
  if (pays && untried) base.boxes.keep(std::move(untried));
  if (untried)
    untried.reset(), base.box_record.nanoseconds_scanned = 0, base.box_record.has_failed = true;
  if (pays || rest.empty()) return;
  RestSink<T> sink(job.sink, count);
  for (const Query query : trial) sink.shield(query.row);
  otherwise(
      {base, job.queries, job.totals, job.extent, sink, job.runner, job.reverse, job.packs_bits});
}

template void search_boxes(const Search<float>&, void (*)(const Search<float>&));
template void search_boxes(const Search<double>&, void (*)(const Search<double>&));

}  // namespace rs
