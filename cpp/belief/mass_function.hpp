// The one form in which a mass function is kept.
#pragma once

#include <span>

#include "belief/focal.hpp"

namespace rs::belief {

// Focal sets in ascending order, with their positive masses. It never changes once it is made.
//
// Each set has a key of one word. On a frame of up to 64 regions, the key is the set. On a wider
// one it is the number of a single region, or else points past those to a row of words, so that
// probabilities take room in proportion to the frame and not to its square.
class MassFunction {
 public:
  MassFunction(Index regions, Focal&& tidy);
  // From the masses of the single regions, and then that of the whole frame.
  template <class Number>
  static MassFunction of_row(const std::vector<Number>& row) {
    MassFunction made(std::ssize(row) - 1);
    made.keyed_.sets.reserve(row.size());
    made.keyed_.masses.reserve(row.size());
    for (Index region = 0; region < made.regions_; ++region) made.push_single(region, row[region]);
    made.add_to_whole(row.back());
    made.finish();
    return made;
  }

  Index regions() const { return regions_; }
  Index words() const { return words_; }
  Index count() const { return keyed_.count(); }
  Extended mass(Index i) const { return keyed_.view().mass(i); }
  double value(Index i) const { return keyed_.view().value(i); }
  Extended total() const { return belief::total(keyed_.view()); }
  // Whether any mass is below the range of a double.
  bool has_faint() const { return !keyed_.depths.empty(); }
  bool is_faint(Index i) const { return has_faint() && keyed_.depths[i]; }
  bool has_empty() const { return count() && size(0) == 0 && value(0) > 0; }
  bool has_whole() const { return count() && regions_ > 1 && size(count() - 1) == regions_; }
  // Whether all the sets are single regions or the whole frame, as discounted probabilities are.
  bool fits_row() const { return fits_row_; }
  // The least mass, if it fits a row.
  double least() const { return least_; }
  bool operator==(const MassFunction& other) const;

  // The region of set i if it has just one, or else -1.
  Index single(Index i) const {
    const Word key = keyed_.sets[i];
    if (words_ == 1) return std::has_single_bit(key) ? std::countr_zero(key) : -1;
    return key < static_cast<Word>(regions_) ? static_cast<Index>(key) : -1;
  }
  // The sets as rows of words, which are written to `spare` unless they are at hand.
  FocalView view(std::vector<Word>& spare) const;
  // Writes the mass of each single region that is focal to `row`, and gives that of the frame.
  template <class Number>
  Number to_row(Number* row) const {
    for (Index i = 0; i < count(); ++i) {
      if (const Index region = single(i); region >= 0) row[region] = mass_as<Number>(i);
    }
    return ignorance<Number>();
  }
  template <class Number>
  Number ignorance() const {
    return has_whole() ? mass_as<Number>(count() - 1) : Number{};
  }

  MassFunction discounted(double reliability) const;
  // Without the empty set, and summing to 1.
  MassFunction normalised() const;
  // With each mass a plain double, and without the sets whose mass is then 0.
  MassFunction rounded() const;

  double mass_of(const Word* set) const;
  // The mass of the sets that hold all of `around`, lie in `inside` and meet `meeting`. A null
  // pointer sets no condition.
  double total_where(const Word* around, const Word* inside, const Word* meeting) const;

  // Each of these adds a number for every region to `out`.
  void add_singles(double* out, Pacer&) const { to_row(out); }
  void add_betp(double* out, Pacer& pacer) const;
  // From the first `sets` sets.
  void add_dsmp(double epsilon, Index sets, double* out, Pacer& pacer) const;
  void add_plausibilities(double* out, Pacer& pacer) const;
  // The sum of mass * 2^-size over the sets that hold the region, in a unit of 2^-(least size).
  // The more a region has, the less is the interval distance to certainty of it.
  void add_closeness(double* out, Pacer& pacer) const;
  Index least_size() const;

 private:
  explicit MassFunction(Index regions) : regions_(regions), words_(ceil_div(regions, 64)) {}

  template <class Number>
  Number mass_as(Index i) const {
    if constexpr (std::is_same_v<Number, double>)
      return value(i);
    else
      return mass(i);
  }
  bool is_numbered(Index i) const { return words_ > 1 && single(i) >= 0; }
  // For a set that is not numbered.
  const Word* row(Index i) const {
    return words_ == 1 ? &keyed_.sets[i] : &rows_[(keyed_.sets[i] - regions_) * words_];
  }
  const Word* bits(Index i, Word* spare) const;
  Index size(Index i) const;
  template <class Visit>
  void for_each_region(Index i, const Visit& visit) const;
  template <class Amount>
  void add_to_members(double* out, Pacer& pacer, const Amount& amount) const;
  template <class Number>
  void add_dsmp_as(double epsilon, Index sets, double* out, Pacer& pacer) const;
  template <class NewMass>
  MassFunction with_masses(const NewMass& new_mass) const;

  void push_single(Index region, Extended mass);
  void push_row(const Word* set, Extended mass);
  void add_to_whole(Extended mass);
  void finish();

  Index regions_, words_;
  Focal keyed_{1};
  std::vector<Word> rows_;
  bool fits_row_ = false;
  double least_ = 0;
};

using MassFunctions = std::span<const MassFunction* const>;

// Mass functions as the kernels for sets read them.
class Expansion {
 public:
  enum class Faint { kept, rounded };
  Expansion(MassFunctions masses, Faint faint);

  Sources sources;

 private:
  std::vector<std::vector<Word>> sets_;
  std::vector<MassFunction> rounded_;
};

}  // namespace rs::belief
