#include <cstring>
#include <string_view>

#include "belief/combine.hpp"
#include "belief/dense.hpp"
#include "belief/distances.hpp"
#include "bindings/support.hpp"

namespace rs::bindings {
namespace {

using namespace belief;
using Exponents = std::optional<Array<Index>>;
using MassList = std::vector<const MassFunction*>;

const Job& alone() {
  // Never destroyed, since Python is gone by then.
  static const Job* const job = new Job{1, py::none()};
  return *job;
}

// Masses as Python has them: masses[i] * 2^exponents[i].
struct GivenMasses {
  const double* masses;
  const Index* exponents;
  Index count;

  GivenMasses(const Array<double>& values, const Exponents& powers)
      : masses(values.data()), exponents(powers ? powers->data() : nullptr), count(values.size()) {
    require(!powers || powers->size() == count, "expected an exponent for each mass");
    require(std::all_of(masses, masses + count, [](double m) { return m >= 0 && m <= 2; }),
            "expected masses from 0 to 1");
    const auto in_range = [](Index power) { return power <= 0 && power >= -(Index{1} << 53); };
    require(!powers || std::all_of(exponents, exponents + count, in_range),
            "expected exponents from -2^53 to 0");
  }

  Extended operator[](Index i) const {
    if (!exponents) return masses[i];
    const Index bits = -exponents[i];
    return masses[i] *
           Extended(std::ldexp(1.0, -static_cast<int>(bits % kFloorBits)), bits / kFloorBits);
  }
};

MassFunction on_sets(Index regions, const Array<Word>& array, const Array<double>& values,
                     const Exponents& exponents) {
  const GivenMasses masses(values, exponents);
  const auto sets = view(array);
  require(regions > 0 && sets.columns == ceil_div(regions, 64), "sets do not fit the frame");
  require(masses.count == sets.rows, "expected a mass for each set");
  return run(alone(), [&](Runner& runner) {
    const Index words = sets.columns;
    const Word outside = ~all_of(regions).back();
    Focal focal(words);
    focal.sets.assign(sets.data, sets[sets.rows]);
    focal.masses.assign(masses.masses, masses.masses + sets.rows);
    bool ascending = true;
    for (Index i = 0; i < sets.rows; ++i) {
      require(!(sets[i][words - 1] & outside), "a set reaches outside the frame");
      ascending = ascending && (i == 0 || precedes(sets[i - 1], sets[i], words));
      if (masses.exponents) focal.set(i, masses[i]);
    }
    if (!ascending) return MassFunction(regions, collect({focal.view()}, 1, regions, runner));
    tidy(focal, regions, runner);
    return MassFunction(regions, std::move(focal));
  });
}

MassFunction on_places(Index regions, const std::optional<Array<Index>>& places,
                       const Array<double>& values, const Exponents& exponents) {
  const GivenMasses masses(values, exponents);
  require(regions > 0 && (!places || places->size() == masses.count),
          "expected a place for each mass");
  std::vector<Extended> row(regions + 1);
  for (Index i = 0; i < masses.count; ++i) {
    const Index place = places ? places->data()[i] : i;
    require(0 <= place && place <= regions, "a place lies outside the frame");
    row[place] += masses[i];
  }
  return MassFunction::of_row(row);
}

MassFunction on_all_sets(Index regions, const Array<double>& masses) {
  require(0 < regions && regions < 63 && masses.size() == Index{1} << regions,
          "expected a mass for every set");
  const double* const table = masses.data();
  return run(alone(), [&](Runner&) {
    Focal focal = gather(table, regions);
    const Word empty = 0;
    add_to_end(focal, &empty, table[0]);
    return MassFunction(regions, std::move(focal));
  });
}

template <class T, class Get>
Array<T> for_each_set(const MassFunction& mass, const Get& get) {
  Array<T> result(mass.count());
  T* const out = result.mutable_data();
  for (Index i = 0; i < mass.count(); ++i) out[i] = get(i);
  return result;
}

Array<Word> sets_of(const MassFunction& mass) {
  std::vector<Word> spare;
  return Array<Word>({mass.count(), mass.words()}, mass.view(spare).sets);
}

std::optional<Array<Index>> places_of(const MassFunction& mass) {
  if (!mass.fits_row()) return {};
  return for_each_set<Index>(
      mass, [&](Index i) { return mass.single(i) < 0 ? mass.regions() : mass.single(i); });
}

// Mass i as a double and a power of two, which is 0 unless the mass is faint.
std::pair<double, Index> split(const MassFunction& mass, Index i) {
  if (!mass.is_faint(i)) return {mass.value(i), 0};
  int exponent = 0;
  const double fraction = std::frexp(mass.mass(i).mantissa, &exponent);
  return {fraction, exponent - kFloorBits * mass.mass(i).depth};
}

Array<double> masses_of(const MassFunction& mass) {
  return for_each_set<double>(mass, [&](Index i) { return split(mass, i).first; });
}

Exponents exponents_of(const MassFunction& mass) {
  if (!mass.has_faint()) return {};
  return for_each_set<Index>(mass, [&](Index i) { return split(mass, i).second; });
}

// A set as little-endian bytes. No bytes give a null pointer.
class GivenSet {
 public:
  GivenSet(std::string_view bytes, const MassFunction& mass) : words_(bytes.size() / 8) {
    if (bytes.empty()) return;
    require(std::ssize(bytes) == 8 * mass.words(), "the set does not fit the frame");
    std::memcpy(words_.data(), bytes.data(), bytes.size());
  }
  operator const Word*() const { return words_.empty() ? nullptr : words_.data(); }

 private:
  std::vector<Word> words_;
};

double mass_of(const MassFunction& mass, std::string_view bits) {
  require(!bits.empty(), "expected a set");
  return mass.mass_of(GivenSet(bits, mass));
}

double mass_where(const MassFunction& mass, std::string_view around, std::string_view inside,
                  std::string_view meeting) {
  return std::min(
      mass.total_where(GivenSet(around, mass), GivenSet(inside, mass), GivenSet(meeting, mass)),
      1.0);
}

// An array of that shape, which starts as zeros and is filled without the GIL.
template <class Fill>
Array<double> filled(const std::vector<py::ssize_t>& shape, const Fill& fill) {
  Array<double> result(shape);
  double* const out = result.mutable_data();
  std::fill_n(out, result.size(), 0.0);
  run(alone(), [&](Runner& runner) {
    Pacer pacer(runner);
    fill(out, pacer);
  });
  return result;
}

template <auto add>
Array<double> by_region(const MassFunction& mass) {
  return filled({mass.regions()}, [&](double* out, Pacer& pacer) { (mass.*add)(out, pacer); });
}

Array<double> dsmp(const MassFunction& mass, double epsilon) {
  return filled({mass.regions()}, [&](double* out, Pacer& pacer) {
    mass.add_dsmp(epsilon, mass.count(), out, pacer);
  });
}

Array<double> of_all_sets(const MassFunction& mass) {
  require(mass.regions() < 63, "the frame has too many sets");
  return filled({Index{1} << mass.regions()}, [&](double* out, Pacer&) {
    std::vector<Word> spare;
    const FocalView focal = mass.view(spare);
    for (Index i = 0; i < focal.count; ++i) out[focal.sets[i]] = focal.value(i);
  });
}

Index shared_regions(const MassList& masses) {
  require(!masses.empty(), "expected a mass function");
  for (const MassFunction* mass : masses) {
    require(mass && mass->regions() == masses[0]->regions(), "expected masses on one frame");
  }
  return masses[0]->regions();
}

Array<double> dsmp_rows(const MassList& masses, double epsilon) {
  const Index regions = shared_regions(masses);
  return filled({std::ssize(masses), regions + 1}, [&](double* row, Pacer& pacer) {
    for (const MassFunction* mass : masses) {
      pacer.advance(mass->count() + regions);
      if (!mass->fits_row()) mass->add_dsmp(epsilon, mass->count() - mass->has_whole(), row, pacer);
      row[regions] = mass->fits_row() ? mass->to_row(row) : mass->ignorance<double>();
      row += regions + 1;
    }
  });
}

Combination combine_masses(Rule rule, const MassList& sources, std::string_view allowed_bytes,
                           const std::vector<Array<Word>>& named, const Job& job) {
  shared_regions(sources);
  const GivenSet allowed(allowed_bytes, *sources[0]);
  Constraints constraints{allowed, {}};
  require(named.empty() || named.size() == sources.size(), "expected names for every source");
  for (const Array<Word>& names : named) {
    const MassFunction& source = *sources[constraints.named.size()];
    require(names.size() == source.count() * source.words(), "expected a name for each set");
    constraints.named.push_back(names.data());
  }
  return run(job, [&](Runner& runner) { return combine(rule, sources, constraints, runner); });
}

Array<double> mass_distances(SetMetric metric, MassList all, const MassList& right,
                             const Job& job) {
  require(!all.empty(), "expected a mass function");
  Array<double> result({all.size(), (right.empty() ? all : right).size()});
  all.insert(all.end(), right.begin(), right.end());
  shared_regions(all);
  const auto out = mutable_view(result);
  run(job, [&](Runner& runner) { distances(metric, all, out, runner); });
  return result;
}

}  // namespace

void register_belief(py::module_ module) {
  using namespace py::literals;
  py::register_exception<PastLimit>(module, "PastLimit", PyExc_ValueError);
  py::native_enum<Rule>(module, "Rule", "enum.Enum")
      .value("conjunctive", Rule::conjunctive)
      .value("dempster", Rule::dempster)
      .value("yager", Rule::yager)
      .value("dubois_prade", Rule::dubois_prade)
      .value("dsmh", Rule::dsmh)
      .value("pcr5", Rule::pcr5)
      .value("pcr6", Rule::pcr6)
      .value("pcr5_plus", Rule::pcr5_plus)
      .value("pcr6_plus", Rule::pcr6_plus)
      .value("pcr6_sequential", Rule::pcr6_sequential)
      .value("disjunctive", Rule::disjunctive)
      .value("average", Rule::average)
      .value("cautious", Rule::cautious)
      .finalize();
  py::native_enum<SetMetric>(module, "Metric", "enum.Enum")
      .value("interval", SetMetric::interval)
      .value("jousselme", SetMetric::jousselme)
      .finalize();
  py::class_<MassFunction>(module, "MassFunction")
      .def_static("on_sets", on_sets, "regions"_a, "sets"_a, "masses"_a, "exponents"_a)
      .def_static("on_places", on_places, "regions"_a, "places"_a, "masses"_a, "exponents"_a)
      .def_static("on_all_sets", on_all_sets, "regions"_a, "masses"_a)
      .def("__len__", &MassFunction::count)
      .def("equals", &MassFunction::operator==, "other"_a)
      .def("has_empty", &MassFunction::has_empty)
      .def("has_faint", &MassFunction::has_faint)
      .def("least_size", &MassFunction::least_size)
      .def("total", [](const MassFunction& mass) { return static_cast<double>(mass.total()); })
      .def("sets", sets_of)
      .def("places", places_of)
      .def("masses", masses_of)
      .def("exponents", exponents_of)
      .def("of_all_sets", of_all_sets)
      .def("discounted", &MassFunction::discounted, "reliability"_a)
      .def("normalised", &MassFunction::normalised)
      .def("rounded", &MassFunction::rounded)
      .def("mass_of", mass_of, "bits"_a)
      .def("mass_where", mass_where, "around"_a, "inside"_a, "meeting"_a)
      .def("singles", by_region<&MassFunction::add_singles>)
      .def("betp", by_region<&MassFunction::add_betp>)
      .def("dsmp", dsmp, "epsilon"_a)
      .def("plausibilities", by_region<&MassFunction::add_plausibilities>)
      .def("closeness", by_region<&MassFunction::add_closeness>);
  py::class_<Combination>(module, "Combination")
      .def_readonly("masses", &Combination::masses)
      .def_readonly("conflict", &Combination::conflict)
      .def_readonly("lost", &Combination::lost);
  module.def("combine", combine_masses, "rule"_a, "sources"_a, "allowed"_a, "named"_a, "job"_a);
  module.def("dsmp_rows", dsmp_rows, "sources"_a, "epsilon"_a);
  module.def("distances", mass_distances, "metric"_a, "left"_a, "right"_a, "job"_a);
}

}  // namespace rs::bindings
