// Scans codes that lie in cells. A query starts in its own cell, which raises its bar, and then
// scans only the shells that come within its reach.
#pragma once

#include <numeric>
#include <span>

#include "engine/coded_queries.hpp"

namespace rs {

template <class T>
class CellScanner {
 public:
  // Few of a task's queries scan the same shell, so it takes many.
  static constexpr Index kBand = 256;

  CellScanner(const Search<T>& job, const Codes<T>& codes)
      : queries(job, codes, std::min(kBand, job.queries.rows), Cells::kShell),
        codes_(codes),
        cells_(codes.cells),
        to_centres_(queries.lists.rows * cells_.size()),
        words_(kCodeStrip * codes.stride),
        listed_(std::max(cells_.size(), kCodeStrip * Cells::kShell)) {}

  // The cells are in no order, so the patch must span all rows.
  void operator()(Patch patch) {
    const Index height = patch.height;
    queries.start(patch.row, height);
    Index homes[kBand], near[kBand];
    for (Index i = 0; i < height; ++i) homes[i] = find_home(i), reaches_[i] = queries.reach(i);
    std::iota(near, near + height, 0);
    std::sort(near, near + height, [&](Index a, Index b) { return homes[a] < homes[b]; });
    for (Index first = 0, end = 0; first < height; first = end) {
      while (end < height && homes[near[end]] == homes[near[first]]) ++end;
      const std::span<const Index> neighbors(near + first, end - first);
      scan_cell(homes[near[first]], neighbors);
      for (const Index i : neighbors) queries.renew(i), settle(i);
    }
    for (Index cell = 0; cell < cells_.size(); ++cell) {
      Index size = 0;
      for (Index i = 0; i < height; ++i) {
        near[size] = i;
        size += (to_centre(i, cell) - reaches_[i] <= cells_.outermost[cell]) & (homes[i] != cell);
      }
      if (size > 0) scan_cell(cell, std::span(near, size));
    }
    for (Index i = 0; i < height; ++i) queries.settle(i);
  }

  CodedQueries<T> queries;

 private:
  float& to_centre(Index i, Index cell) { return to_centres_[i * cells_.size() + cell]; }
  void settle(Index i) { queries.settle(i), reaches_[i] = queries.reach(i); }

  // Notes the query's distance to every centre, and gives the nearest.
  Index find_home(Index i) {
    const Index count = cells_.size();
    const CodedRows centres{{cells_.centres.data(), count, codes_.words, codes_.words},
                            cells_.terms.data(),
                            cells_.reaches.data()};
    const float no_reach = 0;
    Index size = 0;
    select_(codes_.gap, queries.coded(i, 1, &no_reach), centres, 0,
            {listed_.data(), 1, count, count}, &size);
    float* const distances = &to_centre(i, 0);
    for (Index cell = 0; cell < count; ++cell) distances[cell] = codes_.distance(listed_[cell].gap);
    return std::min_element(distances, distances + count) - distances;
  }

  void scan_cell(Index cell, std::span<const Index> members) {
    for (Index s = cells_.starts[cell]; s < cells_.starts[cell + 1]; ++s) {
      if (s % 16 == 0) queries.job.runner.checkpoint();
      const Cells::Shell shell = cells_.shells[s];
      Index near[kBand], size = 0;
      for (const Index i : members) {
        const float distance = to_centre(i, cell);
        near[size] = i;
        size += (distance - reaches_[i] <= shell.outer) & (distance + reaches_[i] >= shell.inner);
      }
      for (Index top = 0; top < size; top += kCodeStrip) {
        scan_shell(shell, std::span(near + top, std::min(kCodeStrip, size - top)));
      }
    }
  }

  void scan_shell(Cells::Shell shell, std::span<const Index> members) {
    const Index height = members.size();
    std::int32_t terms[kCodeStrip];
    float reaches[kCodeStrip];
    Index sizes[kCodeStrip]{};
    for (Index q = 0; q < height; ++q) {
      const CodedRows own = queries.coded(members[q], 1, nullptr);
      std::copy_n(own.words.data, codes_.words, &words_[q * codes_.stride]);
      terms[q] = *own.terms, reaches[q] = reaches_[members[q]];
    }
    select_(codes_.gap, {{words_.data(), height, codes_.words, codes_.stride}, terms, reaches},
            codes_.packed(shell.first, shell.count), shell.first,
            {listed_.data(), height, Cells::kShell, Cells::kShell}, sizes);

    // Where the codes let most rows pass, the queries share one gathering of the whole shell.
    const double whole = queries.costs.tiles(1, shell.count) / 2;
    const auto saving = [&](Index q) { return sizes[q] * queries.per_candidate - whole; };
    double saved = 0;
    for (Index q = 0; q < height; ++q) saved += std::max(saving(q), 0.0);
    if (saved > queries.costs.rescoring * shell.count) pack_floats(shell);
    for (Index q = 0; q < height; ++q) {
      const Index i = members[q];
      if (packed_shell_ == shell.first && saving(q) > 0) {
        queries.score(i, panels_.with_room(0), &cells_.order[shell.first], shell.count);
        queries.charge(i, whole);
        continue;
      }
      std::copy_n(&listed_[q * Cells::kShell], sizes[q], queries.lists[i] + queries.sizes[i]);
      queries.charge(i, queries.costs.scan * shell.count + sizes[q] * queries.per_candidate);
      if ((queries.sizes[i] += sizes[q]) >= queries.kBatch) settle(i);
    }
  }

  void pack_floats(Cells::Shell shell) {
    if (std::exchange(packed_shell_, shell.first) == shell.first) return;
    const Index width = array_kernels().panel_bytes / sizeof(T);
    T* const panels = panels_.with_room(Cells::kShell * codes_.features);
    for (Index first = 0; first < shell.count; first += width) {
      const auto rows =
          queries.gather(&cells_.order[shell.first + first], std::min(width, shell.count - first));
      array_kernels().of<T>().transpose(rows, panels + first * codes_.features, rows.rows);
    }
    queries.cycles += queries.costs.rescoring * shell.count;
  }

  const Codes<T>& codes_;
  const Cells& cells_;
  decltype(CodeKernels::select) select_ = code_kernels().select;
  Buffer<float> to_centres_;
  float reaches_[kBand]{};
  // Of the queries that scan one shell.
  Buffer<std::uint64_t> words_;
  Buffer<Candidate> listed_;
  Scratch<T> panels_;
  Index packed_shell_ = -1;
};

}  // namespace rs
