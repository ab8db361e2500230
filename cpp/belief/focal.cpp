#include "belief/focal.hpp"

#include <numeric>

#include "belief/set_order.hpp"

namespace rs::belief {
namespace {

void radix_sort(Focal& focal, Index regions, Runner& runner) {
  const Index count = focal.count();
  const Index digit = ceil_div(regions, ceil_div(regions, count < 4096 ? 8 : 11));
  const Word mask = (Word{1} << digit) - 1;
  Focal other(1);
  other.resize(count);
  for (Index shift = 0; shift < regions; shift += digit) {
    runner.checkpoint();
    std::vector<Index> starts(mask + 1);
    for (const Word set : focal.sets) ++starts[set >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});
    for (Index i = 0; i < count; ++i) {
      const Index to = starts[focal.sets[i] >> shift & mask]++;
      other.sets[to] = focal.sets[i];
      other.masses[to] = focal.masses[i];
    }
    std::swap(focal, other);
  }
}

void keyed_sort(Focal& focal, Runner& runner) {
  const Index words = focal.words;
  const Buffer<KeyedSet> order =
      order_of_sets(focal.count(), words, [&](Index i, Index w) { return focal[i][w]; }, runner);
  Pacer pacer(runner);
  Focal sorted(words);
  sorted.sets.reserve(focal.sets.size());
  for (Index k = 0; k < focal.count(); ++k) {
    const Index i = order[k].number;
    pacer.advance(words);
    sorted.push(focal[i], focal.view().mass(i));
  }
  focal = std::move(sorted);
}

}  // namespace

void refuse_sets(Index words) {
  throw PastLimit("more than " + std::to_string(most_sets(words)) + " focal sets arise");
}

Slots::Slots(Index expected, Index words)
    : slots_(std::bit_ceil(static_cast<Word>(2 * std::clamp<Index>(expected, 8, 1 << 15)))),
      shift_(64 - std::countr_zero(slots_.size())),
      words_(words),
      room_(std::min(std::ssize(slots_) / 2, most_sets(words))) {}

void Slots::grow() {
  if (count_ > most_sets(words_)) refuse_sets(words_);
  std::vector<Word> old(2 * slots_.size());
  old.swap(slots_);
  --shift_;
  room_ = std::min(std::ssize(slots_) / 2, most_sets(words_));
  // Taken slots come at random, so they are gathered without a branch.
  auto end = old.begin();
  for (const Word slot : old) {
    *end = slot;
    end += slot != 0;
  }
  std::for_each(old.begin(), end,
                [slots = slots_.data(), last = slots_.size() - 1, this](Word slot) {
                  Word at = slot >> shift_;
                  while (slots[at]) at = (at + 1) & last;
                  slots[at] = slot;
                });
}

void tidy(Focal& focal, Index regions, Runner& runner) {
  const Index words = focal.words;
  Index kept = std::find(focal.masses.begin(), focal.masses.end(), 0.0) - focal.masses.begin();
  for (Index i = kept; i < focal.count(); ++i) {
    if (focal.masses[i] == 0) continue;
    std::copy_n(focal[i], words, focal[kept]);
    if (!focal.depths.empty()) focal.depths[kept] = focal.depths[i];
    focal.masses[kept++] = focal.masses[i];
  }
  focal.resize(kept);
  Index ordered = 1;
  if (words == 1) {
    ordered = std::is_sorted_until(focal.sets.begin(), focal.sets.end()) - focal.sets.begin();
  }
  while (ordered < kept && precedes(focal[ordered - 1], focal[ordered], words)) ++ordered;
  if (ordered >= kept) return;
  const bool by_radix = words == 1 && kept > 128 && focal.depths.empty();
  by_radix ? radix_sort(focal, regions, runner) : keyed_sort(focal, runner);
}

Focal collect(const Sources& parts, double weight, Index regions, Runner& runner) {
  SetTable table(parts[0].words, parts[0].count);
  Pacer pacer(runner);
  for (const FocalView& part : parts) {
    for (Index i = 0; i < part.count; ++i) {
      pacer.advance(part.words);
      table.add(part[i], part.mass(i) * weight);
    }
  }
  tidy(table.focal, regions, runner);
  return std::move(table.focal);
}

void add_to_end(Focal& focal, const Word* set, Extended mass) {
  if (!mass) return;
  const Index last = focal.count() - 1;
  if (is_empty(set, focal.words)) {
    focal.sets.insert(focal.sets.begin(), set, set + focal.words);
    focal.masses.insert(focal.masses.begin(), 0);
    if (!focal.depths.empty()) focal.depths.insert(focal.depths.begin(), 0);
    focal.set(0, mass);
  } else if (last >= 0 && same(focal[last], set, focal.words)) {
    focal.set(last, focal.view().mass(last) + mass);
  } else {
    focal.push(set, mass);
  }
}

Focal merge(FocalView a, FocalView b, double factor) {
  const Index words = a.words;
  Focal sum(words);
  sum.sets.reserve((a.count + b.count) * words);
  sum.masses.reserve(a.count + b.count);
  Index i = 0;
  // `a` is often far the longer, so it is copied in runs.
  const auto copy_up_to = [&](Index end) {
    if (end == i) return;
    sum.sets.insert(sum.sets.end(), a[i], a[end]);
    sum.masses.insert(sum.masses.end(), a.masses + i, a.masses + end);
    i = end;
  };
  for (Index j = 0; j < b.count; ++j) {
    Index end = i;
    while (end + 8 < a.count && precedes(a[end + 8], b[j], words)) end += 8;
    while (end < a.count && precedes(a[end], b[j], words)) ++end;
    copy_up_to(end);
    double mass = factor * b.masses[j];
    if (i < a.count && same(a[i], b[j], words)) mass += a.masses[i++];
    if (mass != 0) sum.push(b[j], mass);
  }
  copy_up_to(a.count);
  return sum;
}

Extended total(FocalView focal) {
  if (focal.depths) return sum_of(focal.count, [&](Index i) { return focal.mass(i); });
  return sum_of(focal.count, [&](Index i) { return focal.masses[i]; });
}

void normalise(Focal& focal) {
  const Extended sum = total(focal.view());
  if (focal.depths.empty()) {
    for (const auto divisor = static_cast<double>(sum); double& mass : focal.masses)
      mass /= divisor;
  } else {
    for (Index i = 0; i < focal.count(); ++i) focal.set(i, focal.view().mass(i) / sum);
  }
}

void round_masses(Focal& focal) {
  for (Index i = 0; i < std::ssize(focal.depths); ++i) focal.masses[i] = focal.view().value(i);
  focal.depths.clear();
}

}  // namespace rs::belief
