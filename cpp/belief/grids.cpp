#include "belief/grids.hpp"

#include <numeric>

#include "base/buffer.hpp"
#include "belief/fuse.hpp"

namespace rs::belief {
namespace {

constexpr double kNanosecondsPerTask = 50e3, kNanosecondsPerTerm = 0.1;

// The numbers of one cell.
class Cell {
 public:
  Cell(const Planes& planes, Index cell) : planes_(planes), offset_(planes.offset_of(cell)) {}

  double operator[](Index plane) const {
    return planes_.single ? at<float>(plane) : at<double>(plane);
  }
  void set(Index plane, double value) const {
    if (planes_.single) {
      at<float>(plane) = static_cast<float>(value);
    } else {
      at<double>(plane) = value;
    }
  }

 private:
  template <class T>
  T& at(Index plane) const {
    return static_cast<T*>(planes_.data)[offset_ + plane * planes_.plane_stride];
  }

  const Planes& planes_;
  Index offset_;
};

// For each plane, the number of its single region, or `regions` for the whole frame. It is empty if
// there is any other set.
std::vector<Index> places_of(const Grid& grid, Index regions) {
  std::vector<Index> places;
  for (Index i = 0; i < grid.sets.rows; ++i) {
    const Index size = size_of(grid.sets[i], grid.sets.columns);
    if (size == 1) {
      for_each_bit(grid.sets[i], grid.sets.columns, [&](Index at) { places.push_back(at); });
    } else if (size == regions) {
      places.push_back(regions);
    } else {
      return {};
    }
  }
  return places;
}

std::vector<Index> ascending_planes(const Grid& grid, Index) {
  std::vector<Index> order(grid.sets.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Index a, Index b) {
    return precedes(grid.sets[a], grid.sets[b], grid.sets.columns);
  });
  return order;
}

struct Batch {
  Index regions;
  std::span<const Grid> sources;
  const Grid& result;
  const Planes& conflict;

  // The result comes last.
  std::vector<std::vector<Index>> of_each_grid(std::vector<Index> (*list)(const Grid&,
                                                                          Index)) const {
    std::vector<std::vector<Index>> lists;
    for (const Grid& source : sources) lists.push_back(list(source, regions));
    lists.push_back(list(result, regions));
    return lists;
  }

  // Discounted probabilities go to the kernels of `fuse`, many cells at a time.
  void fuse_rows(FusionRule rule, const std::vector<std::vector<Index>>& places, Index begin,
                 Index end, Runner& runner) const {
    const Index rows = end - begin, count = std::ssize(sources);
    std::vector<double> masses(rows * count * regions), frames(rows * count);
    std::vector<double> fused(rows * regions), ignorance(rows), conflicts(rows);
    for (Index row = 0, at = 0; row < rows; ++row) {
      for (Index s = 0; s < count; ++s, ++at) {
        const Cell cell(sources[s].planes, begin + row);
        for (Index plane = 0; const Index place : places[s]) {
          (place < regions ? masses[at * regions + place] : frames[at]) = cell[plane++];
        }
      }
    }
    fuse({.rule = rule,
          .rows = rows,
          .sources = count,
          .hypotheses = regions,
          .masses{masses.data(), false, count * regions, regions, 1},
          .frame_masses{frames.data(), rows, count, count},
          .results{fused.data(), ignorance.data(), conflicts.data()}},
         runner);
    for (Index row = 0; row < rows; ++row) {
      const Cell cell(result.planes, begin + row);
      for (Index plane = 0; const Index place : places.back()) {
        cell.set(plane++, place < regions ? fused[row * regions + place] : ignorance[row]);
      }
      Cell(conflict, begin + row).set(0, conflicts[row]);
    }
  }

  bool combine_cell(Rule rule, const std::vector<std::vector<Index>>& orders, Index at,
                    Runner& runner) const {
    const Index words = result.sets.columns;
    std::vector<MassFunction> masses;
    std::vector<const MassFunction*> listed;
    masses.reserve(sources.size());
    for (Index s = 0; s < std::ssize(sources); ++s) {
      const Cell cell(sources[s].planes, at);
      Focal focal(words);
      for (const Index plane : orders[s]) {
        if (cell[plane] > 0) focal.push(sources[s].sets[plane], cell[plane]);
      }
      listed.push_back(&masses.emplace_back(regions, std::move(focal)));
    }
    const Combination combined = combine(rule, listed, {}, runner);
    std::vector<Word> spare;
    const FocalView focal = combined.masses.view(spare);
    const Cell cell(result.planes, at);
    Index next = 0;
    for (const Index plane : orders.back()) {
      // The order is that of the sets, and a set that is not listed has only rounding noise.
      while (next < focal.count && precedes(focal[next], result.sets[plane], words)) ++next;
      const bool held = next < focal.count && same(focal[next], result.sets[plane], words);
      cell.set(plane, held ? focal.value(next) : 0);
    }
    Cell(conflict, at).set(0, combined.conflict.value_or(0));
    return combined.conflict.has_value();
  }
};

}  // namespace

Index run_program(const GridProgram& program, Index cells, Runner& runner) {
  const GridKernels& kernels = grid_kernels();
  const Index tile = kernels.tile(program);
  const Index terms = (program.steps_end - program.steps) / 2 + program.registers;
  const double per_cell = kNanosecondsPerTerm * static_cast<double>(terms);
  const Index step = round_up(static_cast<Index>(kNanosecondsPerTask / per_cell) + 1, tile);
  const Index tasks = ceil_div(cells, step);
  const double nanoseconds = per_cell * static_cast<double>(cells);
  const int workers = runner.workers(tasks, nanoseconds);
  std::vector<Buffer<double>> scratch(workers);
  std::vector<Index> failures(workers, cells);
  runner.parallel_for(tasks, nanoseconds, [&](Index task, int worker) {
    // A worker's tasks ascend, so its first failure is its earliest.
    if (failures[worker] < cells) return;
    if (!scratch[worker]) scratch[worker] = Buffer<double>(3 * program.registers * tile);
    const Index end = std::min(cells, (task + 1) * step);
    const Index failure = kernels.run(program, task * step, end, scratch[worker].data());
    if (failure >= 0) failures[worker] = failure;
  });
  const Index first = std::ranges::min(failures);
  return first < cells ? first : -1;
}

bool combine_cells(Rule rule, Index regions, std::span<const Grid> sources, const Grid& result,
                   const Planes& conflict, Index cells, Runner& runner) {
  const Batch batch{regions, sources, result, conflict};
  const auto in_ranges = [&](double nanoseconds_each, const auto& body) {
    runner.parallel_ranges(cells, nanoseconds_each, [&](Index begin, Index end) {
      Runner alone(1, [&](double) { runner.checkpoint(); });
      body(begin, end, alone);
    });
  };
  const auto places = batch.of_each_grid(places_of);
  const bool joint = rule == Rule::pcr6;
  if ((joint || rule == Rule::pcr6_sequential) && regions > 1 &&
      std::ranges::none_of(places, [](const auto& list) { return list.empty(); })) {
    const FusionRule on_rows = joint ? FusionRule::pcr6 : FusionRule::pcr6_sequential;
    in_ranges(8.0 * static_cast<double>(regions * std::ssize(sources)),
              [&](Index begin, Index end, Runner& alone) {
                batch.fuse_rows(on_rows, places, begin, end, alone);
              });
    return joint;
  }
  const auto orders = batch.of_each_grid(ascending_planes);
  bool finds_conflict = false;
  in_ranges(200.0 * static_cast<double>(result.sets.rows * std::ssize(sources)),
            [&](Index begin, Index end, Runner& alone) {
              for (Index cell = begin; cell < end; ++cell) {
                const bool found = batch.combine_cell(rule, orders, cell, alone);
                if (cell == 0) finds_conflict = found;
              }
            });
  return finds_conflict;
}

}  // namespace rs::belief
