// Wide dense rows. A query's bar becomes a radius, beyond which no row can reach it, and a scan of
// the codes lists the rows that may lie within. Each of those is bounded on its own, and the few
// that remain are scored exactly. Wherever that would take longer, the tiles score every pair.
// If the codes lie in cells, a query starts in its own and scans only the shells within its radius.
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "engine/narrow.hpp"
#include "engine/rest_sink.hpp"
#include "engine/scorer.hpp"

namespace rs {
namespace {

constexpr Index kFewestFeatures = 32, kFewestRows = 4096;
// Encoding the rows takes about as long as scoring a tenth as many queries.
constexpr Index kFewestQueries = 192;
// Forming cells takes about as long as scanning the codes for half as many.
constexpr Index kFewestQueriesForCells = 768;
// Queries in a task, in one scan of a run of codes, and in the trial of a search that could mirror.
constexpr Index kBand = 96, kStrip = 12, kTrial = 24;
// With cells, few of a task's queries scan the same rows, so it takes more.
constexpr Index kLongestBand = 256;
// Candidates wait until there are so many, and are scored so many at a time.
constexpr Index kBatch = 48, kRescored = 32;

// Rough numbers of cycles.
struct Costs {
  // For a pair: in a tile, in a scan of codes, as a candidate, and scored on its own.
  double tile, scan, candidate, rescoring;
  // A tile takes as long as if it had so many more queries.
  double tile_overhead;

  double tiles(Index queries, Index rows) const { return (queries + tile_overhead) * rows * tile; }
};

template <class T>
Costs costs_of(const Search<T>& job) {
  const Plan& plan = job.base.plan;
  const double vectors =
      1.0 * job.queries.columns(plan.folds[0].left) / code_kernels().vector_bytes;
  double steps = 0;
  for (const FoldCall& fold : plan.folds) {
    steps += fold.spec.kind == FoldKind::dot ? 0.5 : 0.75 * fold.spec.outputs();
  }
  return {1.5 + vectors * sizeof(T) * steps, 0.5 + 0.7 * vectors, 30, 60 + 16 * vectors * sizeof(T),
          job.base.operands.narrow(plan.folds[0].right) ? 12.0 : 3.0};
}

template <class T>
class CodeWorker {
 public:
  CodeWorker(const Search<T>& job, const Codes<T>& codes, Index first_row = 0)
      : job_(job),
        first_row_(first_row),
        plan_(job.base.plan),
        codes_(codes),
        costs_(costs_of(job)),
        operand_(plan_.folds[0].left),
        outputs_(plan_.fold_outputs()),
        totals_(plan_.total_outputs()),
        height_(std::min(codes.cells.size() ? kLongestBand : kBand, job.queries.rows)),
        run_(run_length(codes)),
        room_(std::max(run_, Cells::kShell) + kBatch),
        scan_(tile_scanner(job)),
        scorer_(job, plan_.program),
        bounds_(plan_.program, job.sink.sign, room_),
        words_(height_ * codes.stride),
        facts_(height_),
        lists_(height_ * room_),
        ends_(2 * (outputs_ + totals_), room_),
        families_(5, room_),
        sums_(outputs_, Cells::kShell),
        gathered_(Panels<float>::kAlignment * codes.features) {
    for (int o = 0; o < outputs_; ++o) {
      bounds_.vary(o, ends_[2 * o], ends_[2 * o + 1]);
      scorer_.set_fold(o, sums_[o]);
    }
  }

  // So many rows' codes stay in the second cache.
  static Index run_length(const Codes<T>& codes) {
    return std::clamp<Index>((1 << 15) / codes.words / 64 * 64, 64, kLongestCodeRun);
  }

  void operator()(Patch patch) {
    patch.height -= std::max<Index>(first_row_ - patch.row, 0),
        patch.row = std::max(patch.row, first_row_);
    if (patch.height <= 0) return;
    row_ = patch.row;
    const auto floats = floats_of(job_.queries, operand_, patch.row, patch.height, widened_);
    is_negative_ = codes_.encode(floats, true, words_.data(), facts_, 0);
    std::fill_n(queries_, patch.height, Query{});
    std::fill_n(sizes_, patch.height, 0);
    codes_.cells.size() ? search_cells(patch.height) : search_runs(patch);
    for (Index i = 0; i < patch.height; ++i) settle(i);
  }

  double cycles() const { return cycles_; }

 private:
  static constexpr T kInfinity = Interval<T>::kInfinity;

  void search_cells(Index height) {
    const Cells& cells = codes_.cells;
    const Index count = cells.size();
    to_centres_.resize(height * count);
    gathered_words_.resize(kStrip * codes_.stride);
    listed_.resize(std::max(count, kStrip * Cells::kShell));
    Index homes[kLongestBand];
    float reaches[kLongestBand];
    for (Index i = 0; i < height; ++i) {
      const float no_reach = 0;
      Index size = 0;
      kernels_.select(codes_.gap,
                      {{&words_[i * codes_.stride], 1, codes_.words, codes_.stride},
                       &facts_.terms[i],
                       &no_reach},
                      {{cells.centres.data(), count, codes_.words, codes_.words},
                       cells.terms.data(),
                       cells.reaches.data()},
                      0, {listed_.data(), 1, count, count}, &size);
      float* const distances = &to_centres_[i * count];
      for (Index cell = 0; cell < count; ++cell)
        distances[cell] = codes_.distance(listed_[cell].gap);
      homes[i] = std::min_element(distances, distances + count) - distances;
      reaches[i] = radius(i) + facts_.errors[i];
    }
    Index near[kLongestBand];
    std::iota(near, near + height, 0);
    std::sort(near, near + height, [&](Index a, Index b) { return homes[a] < homes[b]; });
    for (Index first = 0, end = 0; first < height; first = end) {
      while (end < height && homes[near[end]] == homes[near[first]]) ++end;
      const std::span<const Index> neighbors(near + first, end - first);
      scan_cell(homes[near[first]], neighbors, reaches);
      for (const Index i : neighbors) {
        settle(i);
        queries_[i].spent = kInfinity;
        reaches[i] = radius(i) + facts_.errors[i];
      }
    }
    for (Index cell = 0; cell < count; ++cell) {
      if (cells.starts[cell] == cells.starts[cell + 1]) continue;
      Index size = 0;
      for (Index i = 0; i < height; ++i) {
        near[size] = i;
        size += (to_centres_[i * count + cell] - reaches[i] <= cells.outermost[cell]) &
                (homes[i] != cell);
      }
      if (size > 0) scan_cell(cell, std::span(near, size), reaches);
    }
  }

  void scan_cell(Index cell, std::span<const Index> queries, float* reaches) {
    const Cells& cells = codes_.cells;
    for (Index s = cells.starts[cell]; s < cells.starts[cell + 1]; ++s) {
      if (s % 16 == 0) job_.runner.checkpoint();
      const Cells::Shell shell = cells.shells[s];
      Index near[kLongestBand], size = 0;
      for (const Index i : queries) {
        const float distance = to_centres_[i * cells.size() + cell];
        near[size] = i;
        size += (distance - reaches[i] <= shell.outer) & (distance + reaches[i] >= shell.inner);
      }
      for (Index top = 0; top < size; top += kStrip) {
        scan_shell(shell, std::span(near + top, std::min(kStrip, size - top)), reaches);
      }
    }
  }

  void scan_shell(Cells::Shell shell, std::span<const Index> queries, float* reaches) {
    const Index height = queries.size(), stride = codes_.stride;
    std::int32_t terms[kStrip];
    float own_reaches[kStrip];
    Index sizes[kStrip]{};
    for (Index q = 0; q < height; ++q) {
      std::copy_n(&words_[queries[q] * stride], codes_.words, &gathered_words_[q * stride]);
      terms[q] = facts_.terms[queries[q]], own_reaches[q] = reaches[queries[q]];
    }
    kernels_.select(codes_.gap,
                    {{gathered_words_.data(), height, codes_.words, stride}, terms, own_reaches},
                    codes_.packed(shell.first, shell.count), shell.first,
                    {listed_.data(), height, Cells::kShell, Cells::kShell}, sizes);
    const double alone = costs_.tiles(1, shell.count) / 2;
    double saved = 0;
    for (Index q = 0; q < height; ++q) saved += std::max(sizes[q] * per_candidate_ - alone, 0.0);
    if (saved > costs_.rescoring * shell.count) pack_floats(shell);
    for (Index q = 0; q < height; ++q) {
      const Index i = queries[q];
      if (packed_shell_ == shell.first && sizes[q] * per_candidate_ > alone) {
        score_shell(shell, i);
        cycles_ += alone, queries_[i].spent += alone;
        continue;
      }
      std::copy_n(&listed_[q * Cells::kShell], sizes[q], &lists_[i * room_ + sizes_[i]]);
      const double cost = costs_.scan * shell.count + sizes[q] * per_candidate_;
      cycles_ += cost, queries_[i].spent += cost;
      if ((sizes_[i] += sizes[q]) < kBatch) continue;
      settle(i);
      reaches[i] = radius(i) + facts_.errors[i];
    }
  }

  // Where the codes let most rows pass, the queries share one gathering of them.
  void pack_floats(Cells::Shell shell) {
    if (std::exchange(packed_shell_, shell.first) == shell.first) return;
    const Index width = array_kernels().panel_bytes / sizeof(T), features = codes_.features;
    T* const panels = shell_panels_.with_room(Cells::kShell * features);
    for (Index first = 0; first < shell.count; first += width) {
      const auto rows =
          gather(&codes_.cells.order[shell.first + first], std::min(width, shell.count - first));
      array_kernels().of<T>().transpose(rows, panels + first * features, rows.rows);
    }
    cycles_ += costs_.rescoring * shell.count;
  }

  void score_shell(Cells::Shell shell, Index i) {
    const auto x = floats_of(job_.queries, operand_, row_ + i, 1, widened_);
    fold_each([&](FoldSpec spec, T* const* out) {
      folds_.tile(spec, x, shell_panels_.with_room(0), shell.count, out, 0);
    });
    scorer_.send_listed(row_ + i, &codes_.cells.order[shell.first], shell.count);
  }

  void search_runs(Patch patch) {
    // Each try in vain triples the runs that are left to the tiles before the next.
    for (Index first = patch.first, pause = 1; first < patch.end;) {
      job_.runner.checkpoint();
      const Index tried = std::min(first + run_, patch.end);
      const bool paid = filter({patch.row, patch.height, first, tried});
      first = paid ? tried : std::min(tried + pause * run_, patch.end);
      if (!paid) scan({patch.row, patch.height, tried, first});
      pause = paid ? ceil_div(pause, 3) : 3 * pause;
    }
  }

  struct Query {
    // The radius holds for this bar. `spent` counts the cycles since, which a smaller one may save.
    T bar = -kInfinity;
    float radius = Interval<float>::kInfinity;
    double spent = Interval<double>::kInfinity;
  };

  void scan(Patch patch) {
    if (patch.first == patch.end) return;
    scan_(patch);
    cycles_ += costs_.tiles(patch.height, patch.end - patch.first);
    for (Index i = 0; i < patch.height; ++i) queries_[patch.row - row_ + i].spent = kInfinity;
  }

  // Deals with one run of base rows, and returns whether codes are worth trying on the next.
  bool filter(Patch run) {
    Index barred = 0;
    while (barred < run.height && job_.sink.bar(row_ + barred) == -kInfinity) ++barred;
    if (barred == run.height) return scan(run), true;
    const Index count = run.end - run.first;
    const double before = cycles_;
    for (Index i = 0; i < run.height; i += kStrip) {
      if (cycles_ - before > costs_.tiles(i + kStrip / 2, count)) {
        return scan({row_ + i, run.height - i, run.first, run.end}), false;
      }
      filter_strip(i, std::min(kStrip, run.height - i), run.first, count);
    }
    return cycles_ - before < costs_.tiles(run.height, count);
  }

  void filter_strip(Index top, Index height, Index first, Index count) {
    float reaches[kStrip];
    Index waiting[kStrip];
    for (Index i = 0; i < height; ++i) {
      reaches[i] = radius(top + i) + facts_.errors[top + i];
      waiting[i] = sizes_[top + i];
    }
    const Matrix<const std::uint64_t> words{&words_[top * codes_.stride], height, codes_.words,
                                            codes_.stride};
    kernels_.select(codes_.gap, {words, &facts_.terms[top], reaches}, codes_.packed(first, count),
                    first, {&lists_[top * room_], height, room_, room_}, sizes_ + top);
    cycles_ += costs_.scan * height * count;

    const double alone = costs_.tiles(1, count);
    const auto cost = [&](Index i) { return (sizes_[top + i] - waiting[i]) * per_candidate_; };
    double total = 0;
    for (Index i = 0; i < height; ++i) total += std::min(cost(i), alone);
    if (total > costs_.tiles(height, count)) {
      std::copy_n(waiting, height, sizes_ + top);
      return scan({row_ + top, height, first, first + count});
    }
    for (Index i = 0; i < height; ++i) {
      if (cost(i) > alone) {
        sizes_[top + i] = waiting[i];
        scan({row_ + top + i, 1, first, first + count});
        continue;
      }
      cycles_ += cost(i), queries_[top + i].spent += cost(i);
      if (sizes_[top + i] >= kBatch) settle(top + i);
    }
  }

  // The best key of each family, whose totals `bounds_` has been given.
  const T* best_keys(Index i, const Families<T>& families) {
    for (int t = 0; t < totals_; ++t) {
      bounds_.fix(outputs_ + t, {job_.totals[t][row_ + i], job_.totals[t][row_ + i]});
    }
    codes_.bound_folds({facts_.own[0][i], facts_.own[1][i]}, is_negative_, families, ends_);
    bounds_.best_keys(families.count, families_[4]);
    return families_[4];
  }

  // No base row that is further from the query, in steps, reaches its bar.
  float radius(Index i) {
    Query& query = queries_[i];
    const Index bands = codes_.band_errors.size();
    const double search_cost = 1000 + 80 * bands;
    if (query.spent < 4 * search_cost || job_.sink.bar(row_ + i) == query.bar) return query.radius;
    query.bar = job_.sink.bar(row_ + i), query.spent = 0;
    T *const nearest = families_[0], *const furthest = families_[1];
    for (Index b = 0; b < bands; ++b) {
      furthest[b] = codes_.span + facts_.errors[i] + codes_.band_errors[b];
    }
    for (int t = 0; t < totals_; ++t) {
      bounds_.vary(outputs_ + totals_ + t, codes_.band_ends[2 * t + 2],
                   codes_.band_ends[2 * t + 3]);
    }
    const auto suffices = [&](float distance) {
      for (Index b = 0; b < bands; ++b) nearest[b] = lesser<T>(distance, furthest[b]);
      const T* const keys =
          best_keys(i, {bands, nearest, furthest, codes_.band_ends[0], codes_.band_ends[1]});
      return std::all_of(keys, keys + bands, [&](T key) { return key < query.bar; });
    };
    for (float low = 0, high = std::min(query.radius, 2 * codes_.span);
         high - low > high / 256 + 0.125f;) {
      const float middle = (low + high) / 2;
      suffices(middle) ? query.radius = high = middle : low = middle;
    }
    return query.radius;
  }

  // Scores those of the query's candidates that could reach its bar.
  void settle(Index i) {
    const Index count = std::exchange(sizes_[i], 0);
    if (count == 0) return;
    Candidate* const list = &lists_[i * room_];
    for (Index c = 0; c < count; ++c) {
      const Index place = list[c].column;
      const float distance = codes_.distance(list[c].gap);
      list[c].column = codes_.row_at(place);
      const float error = facts_.errors[i] + codes_.facts.errors[place];
      families_[0][c] = distance - error, families_[1][c] = distance + error;
      families_[2][c] = codes_.facts.own[0][place], families_[3][c] = codes_.facts.own[1][place];
    }
    for (int t = 0; t < totals_; ++t) {
      T* const totals = ends_[2 * (outputs_ + t)];
      for (Index c = 0; c < count; ++c) totals[c] = job_.base.totals[t][list[c].column];
      bounds_.vary(outputs_ + totals_ + t, totals, totals);
    }
    const T* const keys =
        best_keys(i, {count, families_[0], families_[1], families_[2], families_[3]});
    for (Index c = 0; c < count;) {
      const T bar = job_.sink.bar(row_ + i);
      std::int32_t columns[kRescored];
      Index size = 0;
      for (; c < count && size < kRescored; ++c) {
        columns[size] = list[c].column;
        size += !(keys[c] < bar);
      }
      if (size > 0) rescore(row_ + i, columns, size);
    }
    candidates_ += count;
    per_candidate_ = costs_.candidate + costs_.rescoring * rescored_ / candidates_;
  }

  Matrix<const T> gather(const std::int32_t* rows, Index count) {
    const Index features = codes_.features;
    const auto* dense = job_.base.operands.dense(operand_);
    // Each row's first lines are asked for at once, and the processor fetches the rest.
    for (Index c = 0; dense && c < count; ++c) {
      for (Index k = 0; k < std::min<Index>(features, 512 / sizeof(T)); k += 64 / sizeof(T))
        __builtin_prefetch((*dense)[rows[c]] + k);
    }
    for (Index c = 0; c < count; ++c) {
      const auto y = floats_of(job_.base.operands, operand_, rows[c], 1, widened_);
      std::copy_n(y.data, features, &gathered_[c * features]);
    }
    return {gathered_.data(), count, features, features};
  }

  template <class Fold>
  void fold_each(const Fold& fold) {
    int output = 0;
    for (const FoldCall& call : plan_.folds) {
      T* out[kMostOutputs];
      for (int o = 0; o < call.spec.outputs(); ++o) out[o] = sums_[output++];
      fold(call.spec, out);
    }
  }

  void rescore(Index row, const std::int32_t* columns, Index count) {
    const auto y = gather(columns, count), x = floats_of(job_.queries, operand_, row, 1, widened_);
    fold_each([&](FoldSpec spec, T* const* out) {
      folds_.totals(spec, {x.data, count, x.columns, 0}, y, out);
    });
    scorer_.send_listed(row, columns, count);
    rescored_ += count;
  }

  const Search<T>& job_;
  // The queries before it are done.
  const Index first_row_;
  const Plan& plan_;
  const Codes<T>& codes_;
  const CodeKernels& kernels_ = code_kernels();
  const FoldKernelsOf<T>& folds_ = fold_kernels().of<T>();
  const Costs costs_;
  const int operand_, outputs_, totals_;
  const Index height_, run_, room_;
  std::function<void(Patch)> scan_;
  Scorer<T> scorer_;
  Bounds<T> bounds_;

  // Of the queries from `row_` on.
  Index row_ = 0;
  Buffer<std::uint64_t> words_;
  CodedFacts<T> facts_;
  bool is_negative_ = false;
  Query queries_[kLongestBand];
  Buffer<Candidate> lists_;
  Index sizes_[kLongestBand];
  std::vector<float> to_centres_;
  // Of the queries that scan one shell.
  std::vector<std::uint64_t> gathered_words_;
  std::vector<Candidate> listed_;
  Scratch<T> shell_panels_;
  Index packed_shell_ = -1;

  // The ends of the leaves; and the families' four arrays, followed by their keys.
  Columns<T> ends_, families_, sums_;
  Buffer<T> gathered_;
  Scratch<T> widened_;
  Index candidates_ = 0, rescored_ = 0;
  double per_candidate_ = costs_.candidate, cycles_ = 0;
};

template <class T>
bool suits_codes(const Search<T>& job) {
  const Plan& plan = job.base.plan;
  if (job.base.rows < kFewestRows || !job.can_skip() || !coded_gap(plan)) return false;
  const FoldCall& fold = plan.folds[0];
  const Index features = job.queries.columns(fold.left);
  // Bytes are their own codes.
  return job.queries.numbers(fold.left) && features >= kFewestFeatures &&
         features <= kMostCodedFeatures && !byte_fold(fold, job.queries, job.base.operands);
}

template <class T>
void search_all(const Search<T>& job, const Codes<T>& codes, Index first_row = 0) {
  Grid grid{kBand, CodeWorker<T>::run_length(codes), costs_of(job).scan / 2,
            job.extent == Extent::upper_triangle, job.queries.rows < kBand ? 1 : 8};
  // Cells are in no order, so a task takes them all, and both directions of a pair.
  if (codes.cells.size()) {
    grid = {std::min(kLongestBand, ceil_div(job.queries.rows, 4)), job.base.rows,
            grid.nanoseconds_per_pair / 8, false};
  }
  for_each_patch(job, grid, [&] { return CodeWorker<T>(job, codes, first_row); });
}

}  // namespace

template <class T>
void search_codes(const Search<T>& job) {
  const Base<T>& base = job.base;
  if (!suits_codes(job)) return search_tiles(job);
  // Rows that are searched a second time are an index's, and will be searched again.
  if (base.queries_seen == job.queries.rows && job.queries.rows < kFewestQueries) {
    return search_tiles(job);
  }
  if (job.queries.rows < kTrial && base.code_pause > 0) return --base.code_pause, search_tiles(job);
  job.runner.stage(0, 0);
  const bool tries_cells =
      base.queries_seen > job.queries.rows || job.queries.rows >= kFewestQueriesForCells;
  const Codes<T>& codes =
      base.codes.get(base.plan, base.operands, base.totals, tries_cells, job.runner);
  job.runner.stage(0, 1);
  const bool mirrors =
      job.reverse || (job.extent == Extent::own_rows && (base.plan.symmetric || base.plan.mirror));
  const bool has_cells = codes.cells.size() > 0;
  if (!mirrors && !has_cells && job.queries.rows < kFewestQueriesForCells)
    return search_all(job, codes);
  // A few queries try first, since cells cannot fall back on the tiles midway, and since those
  // might get half of the pairs cheaply, as mirror images.
  Search<T> forward = job;
  forward.reverse = nullptr;
  const Index tried =
      std::min(has_cells || !mirrors ? ceil_div(job.queries.rows, 128) : job.queries.rows, kTrial);
  CodeWorker<T> trial(forward, codes);
  trial({0, tried, 0, base.rows});
  const bool halves = mirrors || job.extent == Extent::upper_triangle;
  const bool pays = (halves ? 1.6 : 1.2) * trial.cycles() < costs_of(job).tiles(tried, base.rows);
  base.code_pause = has_cells && !pays ? 32 : 0;
  if (tried == job.queries.rows && !job.reverse) return;
  if (pays) return search_all(forward, codes, tried);
  RestSink<T> sink(job.sink, job.queries.rows);
  for (Index row = 0; row < tried; ++row) sink.shield(row);
  search_tiles<T>(
      {base, job.queries, job.totals, job.extent, sink, job.runner, job.reverse, false});
}

template void search_codes(const Search<float>&);
template void search_codes(const Search<double>&);

}  // namespace rs
