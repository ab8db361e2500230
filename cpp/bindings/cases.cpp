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
               double scale, double noise, bool negated) {
  require(!lookup || lookup->size() > 0, "expected a lookup with an entry for missing values");
  const CaseColumn column{cells.data(), storage_of(cells), offset,
                          lookup ? lookup->data() : nullptr, lookup ? lookup->size() : 0};
  return {cells,
          lookup,
          {column, fall, low, high, scale, noise, hard, least_kept, most_kept, negated, 0}};
}

TieOrder make_tie_order(const Array<std::int32_t>& cases) {
  const Index count = cases.size();
  require(count <= INT32_MAX, "expected fewer cases");
  TieOrder ties{std::vector<std::int32_t>(count), {cases.data(), cases.data() + count}};
  for (std::int32_t place = 0; place < count; ++place) {
    require(ties.cases[place] >= 0 && ties.cases[place] < count, "expected positions of cases");
    ties.places[ties.cases[place]] = place;
  }
  return ties;
}

std::vector<Criterion> criteria_of(const std::vector<const Rule*>& rules, Index rows) {
  std::vector<Criterion> criteria;
  criteria.reserve(rules.size());
  for (const Rule* rule : rules) {
    require(rule && rule->cells.size() == rows, "expected a cell per case");
    criteria.push_back(rule->criterion);
  }
  return criteria;
}

std::vector<Retrieved> retrieve_cases(const std::vector<std::vector<const Rule*>>& rules,
                                      const std::vector<std::vector<double>>& weights, Index rows,
                                      Index k, bool skip_missing,
                                      const std::optional<const TieOrder*>& order, const Job& job) {
  const TieOrder* ties = order.value_or(nullptr);
  require(k >= 0 && k <= rows, "k is out of range");
  require(weights.size() == rules.size(), "expected weights for each query");
  require(!ties || std::ssize(ties->places) == rows, "expected a place per case");
  std::vector<std::vector<Criterion>> criteria(rules.size());
  std::vector<CaseQuery> queries;
  for (std::size_t q = 0; q < rules.size(); ++q) {
    require(weights[q].size() == rules[q].size(), "expected a weight per rule");
    criteria[q] = criteria_of(rules[q], rows);
    for (std::size_t c = 0; c < rules[q].size(); ++c) criteria[q][c].weight = weights[q][c];
    queries.push_back({criteria[q].data(), std::ssize(criteria[q]), skip_missing});
  }
  return run(job, [&](Runner& runner) { return retrieve(queries, rows, k, ties, runner); });
}

Index count_kept_cases(const std::vector<const Rule*>& rules, Index rows, const Job& job) {
  const auto criteria = criteria_of(rules, rows);
  const CaseQuery query{criteria.data(), std::ssize(criteria), false};
  return run(job, [&](Runner& runner) { return count_kept(query, rows, runner); });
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
           "hard"_a, "least_kept"_a, "most_kept"_a, "scale"_a, "noise"_a, "negated"_a);
  py::class_<TieOrder>(module, "TieOrder").def(py::init(&make_tie_order), "cases"_a);
  py::class_<Retrieved>(module, "Retrieved")
      .def_property_readonly("rows", [](const Retrieved& best) { return to_array(best.rows); })
      .def_property_readonly("scores", [](const Retrieved& best) { return to_array(best.scores); })
      .def_property_readonly("locals", [](const Retrieved& best) { return to_array(best.locals); });
  module.def("retrieve", retrieve_cases, "rules"_a, "weights"_a, "rows"_a, "k"_a, "skip_missing"_a,
             "ties"_a, "job"_a);
  module.def("count_kept", count_kept_cases, "rules"_a, "rows"_a, "job"_a);
}

}  // namespace rs::bindings
