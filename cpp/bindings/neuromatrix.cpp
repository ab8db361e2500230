#include <algorithm>

#include "bindings/support.hpp"
#include "neuromatrix/heuristic.hpp"
#include "neuromatrix/search.hpp"
#include "neuromatrix/set_cover.hpp"

namespace rs::bindings {
namespace {

using neuromatrix::Cooling;
using neuromatrix::Plan;
using neuromatrix::Problem;
using neuromatrix::Rows;
using neuromatrix::SetCover;

Matrix<const Level> square(const Array<Level>& table, int levels) {
  const auto s = view(table);
  require(s.rows == s.columns && s.rows > 0 && 0 < levels && levels <= 255,
          "expected a square table of at most 255 levels");
  return s;
}

Rows to_rows(const Array<Level>& array, Index n) {
  const auto given = view(array);
  require(given.columns == n, "expected a level per object");
  Rows rows(0, n);
  for (Index c = 0; c < given.rows; ++c) rows.append(given[c]);
  return rows;
}

Array<Level> from_rows(const Rows& rows) {
  const auto found = rows.view();
  Array<Level> array({found.rows, found.columns});
  const auto out = mutable_view(array);
  for (Index c = 0; c < found.rows; ++c) std::copy_n(found[c], found.columns, out[c]);
  return array;
}

Array<Level> search(const Array<Level>& table, int levels, bool overshoot, Index k,
                    const Array<Level>& start, const Plan& plan, std::uint64_t seed,
                    const Job& job) {
  const auto s = square(table, levels);
  const Rows first_vectors = to_rows(start, s.rows);
  require(k > 0, "expected at least one vector");
  return from_rows(run(job, [&](Runner& runner) {
    return neuromatrix::search(runner, Problem(runner, s, levels, overshoot), k, first_vectors,
                               plan, seed);
  }));
}

Array<Level> cover(const Array<Level>& table, int levels, Index limit, const Job& job) {
  const auto s = square(table, levels);
  return from_rows(run(job, [&](Runner& runner) {
    return neuromatrix::cover(runner, Problem(runner, s, levels, false), limit);
  }));
}

SetCover least_set_cover(const Array<bool>& holds, Index known, Index least, Index work,
                         const Job& job) {
  const auto sets = view(holds);
  require(holds.size() < INT32_MAX, "there are too many sets or items");
  return run(job, [&](Runner& runner) {
    return neuromatrix::least_set_cover(runner, sets, known, least, work);
  });
}

py::tuple heuristic(const Array<Level>& table, int levels, const Job& job) {
  const auto s = square(table, levels);
  const auto passes =
      run(job, [&](Runner& runner) { return neuromatrix::heuristic(runner, s, levels); });
  return py::make_tuple(from_rows(passes[0]), from_rows(passes[1]));
}

py::tuple rank(const Array<Level>& table, int levels, bool overshoot, const Array<Level>& vectors,
               Index count, const Job& job) {
  const auto s = square(table, levels);
  Rows rows = to_rows(vectors, s.rows);
  require(count <= rows.count(), "there are too few vectors");
  const auto ranking = run(job, [&](Runner& runner) {
    return neuromatrix::rank_vectors(runner, Problem(runner, s, levels, overshoot), rows, count);
  });
  return py::make_tuple(to_array(ranking.order), to_array(ranking.losses));
}

}  // namespace

void register_neuromatrix(py::module_ module) {
  using namespace py::literals;
  py::class_<Cooling>(module, "Cooling")
      .def(py::init<Index, Index, double, double>(), "sweeps"_a, "descents"_a, "hot"_a, "cold"_a);
  py::class_<Plan>(module, "Plan")
      .def(py::init<Cooling, Cooling, Cooling, Index, Index, Index, Index>(), "first"_a, "again"_a,
           "last"_a, "restarts"_a, "swaps"_a, "patience"_a, "candidates"_a);
  py::class_<SetCover>(module, "SetCover")
      .def_readonly("sets", &SetCover::sets)
      .def_readonly("least", &SetCover::least);
  module.def("search", search, "table"_a, "levels"_a, "overshoot"_a, "k"_a, "start"_a, "plan"_a,
             "seed"_a, "job"_a);
  module.def("cover", cover, "table"_a, "levels"_a, "limit"_a, "job"_a);
  module.def("least_set_cover", least_set_cover, "holds"_a, "known"_a, "least"_a, "work"_a,
             "job"_a);
  module.def("heuristic", heuristic, "table"_a, "levels"_a, "job"_a);
  module.def("rank", rank, "table"_a, "levels"_a, "overshoot"_a, "vectors"_a, "count"_a, "job"_a);
}

}  // namespace rs::bindings
