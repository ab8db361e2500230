#include <pybind11/native_enum.h>

#include <optional>

#include "bindings/support.hpp"
#include "cases/retrieve.hpp"

namespace rs::bindings {
namespace {

Storage storage_of(py::handle cells) {
  if (Array<std::int8_t>::check_(cells)) return Storage::int8;
  if (Array<std::int16_t>::check_(cells)) return Storage::int16;
  if (Array<std::int32_t>::check_(cells)) return Storage::int32;
  if (Array<float>::check_(cells)) return Storage::float32;
  require(Array<double>::check_(cells), "expected an encoded column");
  return Storage::float64;
}

// A criterion without its weight, and the arrays that it points into.
struct Rule {
  py::array cells;
  std::optional<Array<double>> lookup;
  Criterion criterion;
};

Rule make_rule(const py::array& cells, double offset, const std::optional<Array<double>>& lookup,
               Fall fall, double low, double high, bool hard, double least_kept, double most_kept,
               double scale, double noise) {
  require(!lookup || lookup->size() > 0, "expected a lookup with an entry for missing values");
  const CaseColumn column{cells.data(), storage_of(cells), offset,
                          lookup ? lookup->data() : nullptr, lookup ? lookup->size() : 0};
  return {cells, lookup, {column, fall, low, high, scale, noise, hard, least_kept, most_kept, 0}};
}

std::vector<Retrieved> retrieve_cases(const std::vector<std::vector<const Rule*>>& rules,
                                      const std::vector<std::vector<double>>& weights, Index rows,
                                      Index k, bool skip_missing, const Job& job) {
  require(k >= 0 && k <= rows, "k is out of range");
  require(weights.size() == rules.size(), "expected weights for each query");
  std::vector<std::vector<Criterion>> criteria(rules.size());
  std::vector<CaseQuery> queries;
  for (std::size_t q = 0; q < rules.size(); ++q) {
    require(weights[q].size() == rules[q].size(), "expected a weight per rule");
    criteria[q].reserve(rules[q].size());
    for (std::size_t c = 0; c < rules[q].size(); ++c) {
      require(rules[q][c] && rules[q][c]->cells.size() == rows, "expected a cell per case");
      criteria[q].emplace_back(rules[q][c]->criterion).weight = weights[q][c];
    }
    queries.push_back({criteria[q].data(), static_cast<Index>(criteria[q].size()), skip_missing});
  }
  return run(job, [&](Runner& runner) { return retrieve(queries, rows, k, runner); });
}

}  // namespace

void register_cases(py::module_ module) {
  using namespace py::literals;
  py::native_enum<Fall>(module, "Fall", "enum.Enum")
      .value("step", Fall::step)
      .value("ratio", Fall::ratio)
      .value("linear", Fall::linear)
      .finalize();
  py::class_<Rule>(module, "Rule")
      .def(py::init(&make_rule), "cells"_a, "offset"_a, "lookup"_a, "fall"_a, "low"_a, "high"_a,
           "hard"_a, "least_kept"_a, "most_kept"_a, "scale"_a, "noise"_a);
  py::class_<Retrieved>(module, "Retrieved")
      .def_property_readonly("rows", [](const Retrieved& best) { return to_array(best.rows); })
      .def_property_readonly("scores", [](const Retrieved& best) { return to_array(best.scores); })
      .def_property_readonly("locals", [](const Retrieved& best) { return to_array(best.locals); });
  module.def("retrieve", retrieve_cases, "rules"_a, "weights"_a, "rows"_a, "k"_a, "skip_missing"_a,
             "job"_a);
}

}  // namespace rs::bindings
