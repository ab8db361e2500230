#include "engine/prefixes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace rs {
namespace {

// A share of 1, which leaves room to round up.
constexpr double kWholeShare = 65000;
// Lists are in order of the shares' upper bits only.
constexpr int kUnsortedBits = 11, kLevels = 1 << (16 - kUnsortedBits);
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

bool sums_products(const FoldCall& fold) { return fold.spec.kind == FoldKind::dot; }

// A square that underflows is rounded up.
double mass_of(double value, bool squares) {
  return squares ? std::max(value * value, std::numeric_limits<double>::min()) : std::abs(value);
}

std::uint64_t bit_of(std::int32_t feature) {
  return std::uint64_t{1} << (static_cast<std::uint32_t>(feature) * 0x9E3779B1u >> 26);
}

template <class T>
Mass mass_of(SparseRow<T> row, bool squares) {
  Mass mass{0, static_cast<std::int32_t>(row.size)};
  for (const T value : std::span(row.values, row.size)) {
    mass.amount += mass_of(value, squares);
    mass.has_negatives |= value < 0;
    mass.has_fractions |= value != std::trunc(value);
  }
  return mass;
}

// Below this, a sum may have lost more to underflow than to rounding.
template <class T>
constexpr double kTiny = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();

// The factor by which a rounded sum may exceed what the masses allow. It, they and the arithmetic
// on them are rounded fewer than n times, each by less than an epsilon, and (1 + ε)^n < exp(nε).
template <class T>
double slack(Mass x, Mass y) {
  return std::exp(2 * (8.0 + x.entries + y.entries) * std::numeric_limits<T>::epsilon());
}

template <class T>
Interval<T> range_of_sum(Mass x, Mass y, bool squares) {
  const bool is_signed = x.has_negatives || y.has_negatives;
  // With a negative value, a feature that one row lacks has a minimum too.
  if (is_signed && !squares) return {-Interval<T>::kInfinity, Interval<T>::kInfinity};
  const double most =
      squares ? std::sqrt(x.amount) * std::sqrt(y.amount) : std::min(x.amount, y.amount);
  const bool counts = !squares && !x.has_fractions && !y.has_fractions;
  const bool is_exact = most == 0 || (counts && most * std::numeric_limits<T>::epsilon() < 1);
  const auto top = static_cast<T>(is_exact ? most : std::max(most, kTiny<T>) * slack<T>(x, y));
  return {is_signed ? -top : 0, top};
}

}  // namespace

template <class T>
MassGroups<T>::MassGroups(const Plan& plan, const Operands<T>& rows, int FoldCall::* side,
                          const Columns<T>& totals, Runner& runner)
    : of_row(rows.rows) {
  const auto mass_at = [&](const FoldCall& fold, Index row) {
    if (row % 1024 == 0) runner.checkpoint();
    return mass_of(row_of(rows.csr(fold.*side), row), sums_products(fold));
  };
  std::vector<Mass> masses(rows.rows);
  // A row's key is its mass with five binary places, which tells apart all counts up to 64.
  const auto key_of = [&](Index row) { return std::bit_cast<Index>(masses[row].amount) >> 47; };
  Interval<double> key_range;
  for (Index row = 0; row < rows.rows; ++row) {
    masses[row] = mass_at(plan.folds[0], row);
    key_range.include(key_of(row));
  }
  const auto lowest = static_cast<Index>(key_range.least);
  std::vector<std::uint8_t> group_of(static_cast<Index>(key_range.greatest) - lowest + 1);
  for (Index row = 0; row < rows.rows; ++row) group_of[key_of(row) - lowest] = 1;
  std::vector<Index> keys;
  for (Index key = 0; key < std::ssize(group_of); ++key) {
    if (group_of[key]) keys.push_back(key);
  }
  // Too many keys lose their last places.
  int last = kMost;
  for (int dropped = 0; last >= kMost; ++dropped) {
    last = 0;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      last += i > 0 && keys[i] >> dropped != keys[i - 1] >> dropped;
      group_of[keys[i]] = static_cast<std::uint8_t>(last);
    }
  }
  groups.resize(last + 1, {std::vector<Mass>(plan.folds.size()),
                           std::vector<Interval<T>>(plan.total_outputs())});
  for (Index row = 0; row < rows.rows; ++row) {
    Group& group = groups[of_row[row] = group_of[key_of(row) - lowest]];
    for (std::size_t f = 0; f < plan.folds.size(); ++f) {
      const Mass own = f == 0 ? masses[row] : mass_at(plan.folds[f], row), most = group.masses[f];
      group.masses[f] = {std::max(most.amount, own.amount), std::max(most.entries, own.entries),
                         most.has_negatives || own.has_negatives,
                         most.has_fractions || own.has_fractions};
    }
    for (std::size_t t = 0; t < group.totals.size(); ++t) group.totals[t].include(totals[t][row]);
  }
}

template <class T>
RarestFirst<T>::RarestFirst(const Plan& plan, const Postings<T>& postings)
    : squares_(sums_products(plan.folds[0])), postings_(postings) {}

template <class T>
auto RarestFirst<T>::operator()(SparseRow<T> row) -> std::span<const Feature> {
  if (std::ssize(keys_) < row.size) {
    keys_.resize(row.size), given_.resize(row.size), sorted_.resize(row.size);
  }
  Index size = 0;
  Index* const keys = keys_.data();
  for (Index e = 0; e < row.size; ++e) {
    const Index list = postings_.list_of(row.indices[e]);
    const Index length = list < 0 ? 0 : std::ssize(postings_.rows(list));
    if (length == 0) continue;
    // Features as rare as each other stay in their own order, which is the same in every row.
    keys[size] = length << 32 | size;
    given_[size++] = {list, mass_of(row.values[e], squares_), 0, bit_of(row.indices[e]), 0};
  }
  if (size <= 64) {
    // Counting the lower keys takes no branches.
    for (Index i = 0; i < size; ++i) {
      sorted_[std::count_if(keys, keys + size, [&](Index key) { return key < keys[i]; })] =
          given_[i];
    }
  } else {
    std::sort(keys, keys + size);
    for (Index i = 0; i < size; ++i) sorted_[i] = given_[keys[i] & INT32_MAX];
  }
  double rest = 0;
  std::uint64_t signature = 0;
  for (Index i = size; i-- > 0;) {
    sorted_[i].rest = rest += sorted_[i].mass;
    sorted_[i].signature = signature |= sorted_[i].bit;
  }
  return {sorted_.data(), static_cast<std::size_t>(size)};
}

template <class T>
bool Prefixes<T>::serve(const Plan& plan) {
  const auto is_bounded = [](const FoldCall& fold) {
    return (sums_products(fold) || fold.spec.kind == FoldKind::minimum) && !fold.spec.weights;
  };
  return !plan.folds.empty() && plan.moments.empty() && std::ranges::all_of(plan.folds, is_bounded);
}

template <class T>
Prefixes<T>::Prefixes(const Plan& plan, const Operands<T>& operands, const Columns<T>& totals,
                      const Postings<T>& own_postings, Runner& runner)
    : postings(own_postings),
      masses(plan, operands, &FoldCall::right, totals, runner),
      entries(postings.start(postings.lists())) {
  const Csr<T>& rows = operands.csr(plan.folds[0].right);
  const Index count = rows.starts[rows.rows];
  const Buffer<std::uint64_t> signatures(rows.rows);
  const Buffer<std::int32_t> lists(count);
  const Buffer<std::uint16_t> shares(count), shares_by_list(count);
  runner.parallel_ranges(rows.rows, 15.0 * count / rows.rows, [&](Index begin, Index end) {
    RarestFirst<T> rarest_first(plan, postings);
    for (Index row = begin; row < end; ++row) {
      const auto features = rarest_first(row_of(rows, row));
      if (features.empty()) continue;
      signatures[row] = features[0].signature;
      for (Index e = rows.starts[row]; const auto& feature : features) {
        lists[e] = static_cast<std::int32_t>(feature.list);
        // One unit rounds up, and the other exceeds the rounding of 2^31 additions.
        const double share = feature.rest > 0 ? feature.rest / features[0].rest : 0;
        shares[e++] = static_cast<std::uint16_t>(share * kWholeShare + 2);
      }
    }
  });
  std::vector<std::int32_t> filled(postings.lists());
  for (Index e = 0; e < count; ++e) {
    if (e % (1 << 16) == 0) runner.checkpoint();
    shares_by_list[postings.start(lists[e]) + filled[lists[e]]++] = shares[e];
  }
  // A counting sort of each list.
  runner.parallel_ranges(
      postings.lists(), 5 + 5.0 * count / std::max<Index>(postings.lists(), 1),
      [&](Index begin, Index end) {
        for (Index list = begin; list < end; ++list) {
          const auto listed = postings.rows(list);
          if (listed.empty()) continue;
          const std::span own(&shares_by_list[postings.start(list)], listed.size());
          const auto level_of = [](int share) { return kLevels - 1 - (share >> kUnsortedBits); };
          std::int32_t cursors[kLevels + 1]{};
          for (const int share : own) ++cursors[level_of(share) + 1];
          std::partial_sum(cursors, cursors + kLevels, cursors);
          Entry* const to = &entries[postings.start(list)];
          for (std::size_t i = 0; i < listed.size(); ++i) {
            const std::int32_t row = listed[i];
            to[cursors[level_of(own[i])]++] = {signatures[row], row, own[i], masses.of_row[row]};
          }
        }
      });
}

template <class T>
PrefixFilter<T>::PrefixFilter(const Plan& plan, T sign, const Prefixes<T>& base,
                              const MassGroups<T>& queries)
    : plan_(plan),
      squares_(sums_products(plan.folds[0])),
      base_(base),
      queries_(queries),
      bounds_(plan.program, sign, 1),
      rarest_first_(plan, base.postings),
      needs_(queries.groups.size()),
      seen_(base.masses.of_row.size()),
      credit_(-base.debt) {}

template <class T>
auto PrefixFilter<T>::needs_of(const typename MassGroups<T>::Group& x, T bar) -> Needs {
  constexpr Need impossible{Interval<double>::kInfinity, Interval<double>::kInfinity};
  Needs needs{bar, {}, impossible};
  for (const auto& y : base_.masses.groups) {
    int leaf = 1;
    for (; leaf < std::ssize(plan_.folds); ++leaf) {
      bounds_.fix(
          leaf, range_of_sum<T>(x.masses[leaf], y.masses[leaf], sums_products(plan_.folds[leaf])));
    }
    for (const auto range : x.totals) bounds_.fix(leaf++, range);
    for (const auto range : y.totals) bounds_.fix(leaf++, range);
    const Interval<T> useful =
        bounds_.useful(0, range_of_sum<T>(x.masses[0], y.masses[0], squares_), bar);
    Need need = impossible;
    if (!useful.empty()) {
      const double least = useful.least / slack<T>(x.masses[0], y.masses[0]),
                   share = least / y.masses[0].amount;
      need = squares_ ? Need{least * share, least * share * kWholeShare}
                      : Need{least, share * kWholeShare};
      if (!(least >= kTiny<T> && need.rest >= kTiny<T>)) return {bar, {}, {}};
    }
    needs.of_group.push_back(need);
    needs.least = {std::min(needs.least.rest, need.rest), std::min(needs.least.share, need.share)};
  }
  return needs;
}

// Appends the rows that could reach the bar if the first feature of `rest` is the first that they
// share. Returns its rough nanoseconds.
template <class T>
double PrefixFilter<T>::walk(Features rest, double least_mass, const Needs& needs, Index first,
                             Index end, std::vector<std::int32_t>& found) {
  // The margin is for subtracting from the rest, whose error is not then a share of the result.
  const double whole = rest[0].rest * (1 + (rest.size() + 4) * kEpsilon);
  const double least_share = needs.least.share / (squares_ ? whole : 1);
  const int last_level = static_cast<int>(std::min(least_share, kWholeShare)) >> kUnsortedBits;
  const std::uint64_t signature = rest[0].signature;
  const Need* const need_of = needs.of_group.data();
  const auto* const from = &base_.entries[base_.postings.start(rest[0].list)];
  const auto *entry = from, *const to = from + base_.postings.rows(rest[0].list).size();
  Index closer_looks = 0;
  for (; entry < to && entry->share >> kUnsortedBits >= last_level; ++entry) {
    const auto suffices = [&, need = need_of[entry->group]](double shared) {
      return (shared >= need.rest) & ((squares_ ? shared : 1) * entry->share >= need.share);
    };
    // Each bit that the row lacks stands for a feature that it lacks.
    const int lacking = std::popcount(signature & ~entry->signature);
    const bool is_wanted = (entry->row >= first) & (entry->row < end);
    if (!(is_wanted & suffices(whole - lacking * least_mass)) || seen_[entry->row]) continue;
    ++closer_looks;
    double shared = 0;
    for (const auto& [list, mass, after, bit, bits] : rest)
      shared += mass * ((bit & entry->signature) != 0);
    if (!suffices(shared)) continue;
    seen_[entry->row] = true;
    found.push_back(entry->row);
  }
  return 3.0 * (entry - from) + closer_looks * (10 + 1.5 * rest.size());
}

template <class T>
bool PrefixFilter<T>::find(Index row, SparseRow<T> query, T bar, Index first, Index end,
                           std::vector<std::int32_t>& found) {
  const Postings<T>& postings = base_.postings;
  const double plain = postings.cost_of_scoring(query, end - first);
  Needs& wanted = needs_[queries_.of_row[row]];
  const bool is_known = wanted.bar <= bar;
  const double bounding = is_known ? 0 : 300.0 * base_.masses.groups.size();
  // After a loss the filter rests, until that is a small share of all the time spent.
  if (credit_ < 0 || bounding > credit_ + plain) {
    credit_ += plain / 32;
    return false;
  }
  if (!is_known) wanted = needs_of(queries_.groups[queries_.of_row[row]], bar);
  credit_ -= bounding;
  if (wanted.least.rest == 0) return false;

  const Features features = rarest_first_(query);
  double least_mass = Interval<double>::kInfinity;
  std::size_t prefix = 0;
  for (const auto& feature : features) {
    least_mass = std::min(least_mass, feature.mass);
    if (feature.rest < wanted.least.rest) continue;
    __builtin_prefetch(&base_.entries[postings.start(feature.list)]);
    ++prefix;
  }
  found.clear();
  const double merge = 40 + 5.0 * query.size;
  double spent = 20.0 * query.size;
  const auto pays = [&] { return spent + merge * found.size() <= plain; };
  for (std::size_t i = 0; i < prefix && pays(); ++i) {
    spent += walk(features.subspan(i), least_mass, wanted, first, end, found);
  }
  for (const auto column : found) seen_[column] = false;
  credit_ += pays() ? plain - spent - merge * found.size() : -spent;
  return pays();
}

#define RS_INSTANTIATE(T)        \
  template struct MassGroups<T>; \
  template struct Prefixes<T>;   \
  template class RarestFirst<T>; \
  template class PrefixFilter<T>;
RS_INSTANTIATE(float)
RS_INSTANTIATE(double)

}  // namespace rs
