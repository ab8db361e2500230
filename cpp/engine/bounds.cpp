#include "engine/bounds.hpp"

#include <cmath>

namespace rs {
namespace {

// Cuts `range` into pieces that share their ends.
template <class T>
void cut(Interval<T> range, int pieces, T* least, T* greatest) {
  const T step = range.greatest / pieces - range.least / pieces;
  for (int i = 0; i < pieces; ++i) least[i] = std::min(range.least + i * step, range.greatest);
  std::copy_n(least + 1, pieces - 1, greatest);
  greatest[pieces - 1] = range.greatest;
}

}  // namespace

template <class T>
Bounds<T>::Bounds(const Program& program, T sign, Index longest_run)
    : program_(program), sign_(sign) {
  const int inputs = program.leaves + static_cast<int>(program.constants.size());
  const Index run = round_up(std::max(longest_run, kPieces), kVector);
  memory_ = Buffer<T>(2 * (inputs * kVector + program.registers * run));
  slots_.resize(inputs + program.registers);
  for (int i = 0; i < inputs; ++i) {
    const T value = i < program.leaves ? 0 : static_cast<T>(program.constants[i - program.leaves]);
    fix(i, {value, value});
  }
  for (int i = 0; i < program.registers; ++i) {
    T* const own = &memory_[2 * (inputs * kVector + i * run)];
    slots_[inputs + i] = {own, own + run, 1};
  }
}

template <class T>
Interval<T> Bounds<T>::useful(int leaf, Interval<T> range, T bar) {
  if (!std::isfinite(range.greatest - range.least)) return fix(leaf, range), range;
  constexpr int half = kPieces / 2, most_rounds = 10;
  T least[kPieces], greatest[kPieces], keys[kPieces];
  vary(leaf, least, greatest);
  cut(range, kPieces, least, greatest);
  Interval<T> result;
  // After the first round, one half of the pieces refines each end.
  for (int round = 0; round < most_rounds; ++round) {
    best_keys(kPieces, keys);
    int first = 0, last = kPieces - 1;
    while (first < (round ? half - 1 : kPieces) && keys[first] < bar) ++first;
    if (first == kPieces) break;
    while (last > (round ? half : 0) && keys[last] < bar) --last;
    const Interval<T> low{least[first], greatest[first]}, high{least[last], greatest[last]};
    result = {low.least, high.greatest};
    if (4096 * (low.greatest - low.least) <= result.greatest - result.least) break;
    cut(low, half, least, greatest);
    cut(high, half, least + half, greatest + half);
  }
  fix(leaf, range);
  return result;
}

template class Bounds<float>;
template class Bounds<double>;

}  // namespace rs
