#include "belief/mass_function.hpp"

#include <ranges>

namespace rs::belief {
namespace {

constexpr Index kMostExpandedWords = Index{1} << 27;

// The region of a set that has just one, or else -1.
Index lone_region(const Word* set, Index words) {
  Index region = -1;
  for (Index w = 0; w < words; ++w) {
    if (!set[w]) continue;
    if (region >= 0 || set[w] & (set[w] - 1)) return -1;
    region = 64 * w + std::countr_zero(set[w]);
  }
  return region;
}

}  // namespace

MassFunction::MassFunction(Index regions, Focal&& tidy) : MassFunction(regions) {
  keyed_ = std::move(tidy);
  if (words_ > 1) {
    rows_ = std::exchange(keyed_.sets, std::vector<Word>(count()));
    keyed_.words = 1;
    const Index words = words_, sets = count();
    Word *const rows = rows_.data(), *const keys = keyed_.sets.data();
    Index kept = 0;
    for (Index i = 0; i < sets; ++i) {
      const Index region = lone_region(rows + i * words, words);
      keys[i] = region >= 0 ? region : regions + kept;
      if (region >= 0) continue;
      for (Index w = 0; kept < i && w < words; ++w) rows[kept * words + w] = rows[i * words + w];
      ++kept;
    }
    rows_.resize(kept * words_);
    if (2 * kept < count()) rows_.shrink_to_fit();
  }
  finish();
}

void MassFunction::push_single(Index region, Extended mass) {
  const Word key = words_ == 1 ? Word{1} << region : region;
  if (mass) keyed_.push(&key, mass);
}

void MassFunction::push_row(const Word* set, Extended mass) {
  if (!mass) return;
  const Word key = words_ == 1 ? *set : regions_ + std::ssize(rows_) / words_;
  if (words_ > 1) rows_.insert(rows_.end(), set, set + words_);
  keyed_.push(&key, mass);
}

void MassFunction::add_to_whole(Extended added) {
  if (!added) return;
  const Index last = count() - 1;
  if (last >= 0 && size(last) == regions_) return keyed_.set(last, mass(last) + added);
  push_row(all_of(regions_).data(), added);
}

void MassFunction::finish() {
  if (std::ranges::none_of(keyed_.depths, std::identity())) keyed_.depths.clear();
  const Index others = count() - has_whole();
  fits_row_ = regions_ > 1 && others <= regions_;
  for (Index i = 0; fits_row_ && i < others; ++i) fits_row_ = single(i) >= 0;
  if (fits_row_ && count() && !has_faint()) least_ = std::ranges::min(keyed_.masses);
}

bool MassFunction::operator==(const MassFunction& other) const {
  return regions_ == other.regions_ && keyed_ == other.keyed_ && rows_ == other.rows_;
}

const Word* MassFunction::bits(Index i, Word* spare) const {
  if (!is_numbered(i)) return row(i);
  std::fill_n(spare, words_, 0);
  spare[single(i) / 64] = Word{1} << single(i) % 64;
  return spare;
}

Index MassFunction::size(Index i) const { return is_numbered(i) ? 1 : size_of(row(i), words_); }

Index MassFunction::least_size() const {
  Index least = regions_;
  for (Index i = 0; i < count() && least > 1; ++i) least = std::min(least, size(i));
  return least;
}

FocalView MassFunction::view(std::vector<Word>& spare) const {
  FocalView all = keyed_.view();
  if (words_ == 1) return all;
  all.words = words_;
  all.sets = rows_.data();
  if (std::ssize(rows_) == count() * words_) return all;
  spare.resize(count() * words_);
  for (Index i = 0; i < count(); ++i) {
    Word* const to = &spare[i * words_];
    if (const Word* set = bits(i, to); set != to) std::copy_n(set, words_, to);
  }
  all.sets = spare.data();
  return all;
}

template <class NewMass>
MassFunction MassFunction::with_masses(const NewMass& new_mass) const {
  MassFunction made(regions_);
  made.keyed_.sets.reserve(count() + 1);
  made.keyed_.masses.reserve(count() + 1);
  for (Index i = 0; i < count(); ++i) {
    is_numbered(i) ? made.push_single(single(i), new_mass(i)) : made.push_row(row(i), new_mass(i));
  }
  return made;
}

MassFunction MassFunction::discounted(double reliability) const {
  MassFunction made = with_masses([&](Index i) { return mass(i) * reliability; });
  made.add_to_whole(1 - reliability);
  made.finish();
  return made;
}

MassFunction MassFunction::normalised() const {
  const Index first = count() && size(0) == 0;
  const Extended sum = belief::total(keyed_.view().from(first));
  MassFunction made = with_masses([&](Index i) { return i < first ? Extended() : mass(i) / sum; });
  made.finish();
  return made;
}

MassFunction MassFunction::rounded() const {
  MassFunction made = with_masses([&](Index i) { return value(i); });
  made.finish();
  return made;
}

double MassFunction::mass_of(const Word* set) const {
  std::vector<Word> spare(words_ > 1 ? words_ : 0);
  const Index at = *std::ranges::partition_point(std::views::iota(Index{0}, count()), [&](Index i) {
    return precedes(bits(i, spare.data()), set, words_);
  });
  return at < count() && same(bits(at, spare.data()), set, words_) ? value(at) : 0;
}

double MassFunction::total_where(const Word* around, const Word* inside,
                                 const Word* meeting) const {
  const auto qualifies = [=](const Word* set, Index words) {
    Word stray = 0, met = !meeting;
    for (Index w = 0; w < words; ++w) {
      if (around) stray |= around[w] & ~set[w];
      if (inside) stray |= set[w] & ~inside[w];
      if (meeting) met |= set[w] & meeting[w];
    }
    return (stray == 0) & (met != 0);
  };
  const FocalView keyed = keyed_.view();
  if (words_ == 1) {
    return sum_of(count(), [=](Index i) { return keyed.value(i) * qualifies(keyed.sets + i, 1); });
  }
  std::vector<Word> spare(words_);
  return sum_of(count(),
                [&](Index i) { return value(i) * qualifies(bits(i, spare.data()), words_); });
}

template <class Visit>
void MassFunction::for_each_region(Index i, const Visit& visit) const {
  is_numbered(i) ? visit(single(i)) : for_each_bit(row(i), words_, visit);
}

template <class Amount>
void MassFunction::add_to_members(double* out, Pacer& pacer, const Amount& amount) const {
  for (Index i = 0; i < count(); ++i) {
    pacer.advance(regions_);
    for_each_region(i, [out, each = amount(i)](Index region) { out[region] += each; });
  }
}

void MassFunction::add_betp(double* out, Pacer& pacer) const {
  add_to_members(out, pacer, [&](Index i) { return value(i) / static_cast<double>(size(i)); });
}

void MassFunction::add_plausibilities(double* out, Pacer& pacer) const {
  add_to_members(out, pacer, [&](Index i) { return value(i); });
}

void MassFunction::add_closeness(double* out, Pacer& pacer) const {
  add_to_members(out, pacer, [&, least = least_size()](Index i) {
    return std::ldexp(value(i), static_cast<int>(least - size(i)));
  });
}

template <class Number>
void MassFunction::add_dsmp_as(double epsilon, Index sets, double* out, Pacer& pacer) const {
  std::vector<Number> weights(regions_);
  to_row(weights.data());
  for (Number& weight : weights) {
    weight = epsilon > 1 ? Number(static_cast<double>(weight) / epsilon + 1) : weight + epsilon;
  }
  for (Index i = 0; i < sets; ++i) {
    pacer.advance(regions_);
    Number sum{};
    for_each_region(i, [&](Index region) { sum += weights[region]; });
    const double whole = value(i), equal = sum ? 0 : 1 / static_cast<double>(size(i));
    for_each_region(i, [&](Index region) {
      out[region] += whole * (sum ? static_cast<double>(weights[region] / sum) : equal);
    });
  }
}

void MassFunction::add_dsmp(double epsilon, Index sets, double* out, Pacer& pacer) const {
  has_faint() ? add_dsmp_as<Extended>(epsilon, sets, out, pacer)
              : add_dsmp_as<double>(epsilon, sets, out, pacer);
}

Expansion::Expansion(MassFunctions masses, Faint faint) {
  Index written = 0;
  sources.reserve(masses.size());
  for (const MassFunction* mass : masses) {
    // Moving a vector leaves its elements where they are, so earlier views stay good.
    if (faint == Faint::rounded && mass->has_faint())
      mass = &rounded_.emplace_back(mass->rounded());
    if (mass->count() == 0) throw std::invalid_argument("expected a focal set");
    std::vector<Word> spare;
    sources.push_back(mass->view(spare));
    if ((written += std::ssize(spare)) > kMostExpandedWords) {
      throw PastLimit("the focal sets take more than 1 GB on a frame this wide");
    }
    if (!spare.empty()) sets_.push_back(std::move(spare));
  }
}

}  // namespace rs::belief
