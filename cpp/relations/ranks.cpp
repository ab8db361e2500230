#include "relations/ranks.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/buffer.hpp"

namespace rs::relations {
namespace {

using Key = std::uint64_t;
constexpr Key kSign = Key{1} << 63, kEmpty = 0;

// An integer in the order of the value. Adding 0 turns -0 into 0.
RS_INLINE Key key_of(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value + 0.0);
  return bits ^ ((bits >> 63) | kSign);
}

double value_of(Key key) { return std::bit_cast<double>(key & kSign ? key ^ kSign : ~key); }

// A run of cells within one part, and the number of its first.
template <class T>
struct Chunk {
  std::span<const T> cells;
  Index first;
};

template <class T>
std::vector<Chunk<T>> chunks_of(const Parts<T>& parts, std::size_t size) {
  std::vector<Chunk<T>> chunks;
  Index first = 0;
  for (const auto part : parts) {
    for (std::size_t at = 0; at < part.size(); at += size) {
      chunks.push_back({part.subspan(at, lesser(size, part.size() - at)), first});
      first += chunks.back().cells.size();
    }
  }
  return chunks;
}

// Calls body(number, chunk) for each chunk.
template <class T, class Body>
void each_chunk(Runner& runner, const std::vector<Chunk<T>>& chunks, const Body& body) {
  const double nanoseconds = 2.0 * (chunks.back().first + chunks.back().cells.size());
  runner.parallel_for(chunks.size(), nanoseconds, [&](Index c, int) { body(c, chunks[c]); });
}

// The slot of a hash table that holds `key`, or the empty one where it belongs.
RS_INLINE std::size_t slot_of(Key key, std::span<const std::atomic<Key>> table) {
  std::size_t slot = (key ^ key >> 29) * 0x9E3779B97F4A7C15 >> 40;
  for (;; ++slot) {
    slot &= table.size() - 1;
    const Key held = table[slot].load(std::memory_order_relaxed);
    if (held == key || held == kEmpty) return slot;
  }
}

struct Item {
  Key key;
  std::uint32_t cell;
};

// Deals the items into about as many even ranges of keys as there are items, sorts the crowded
// ranges likewise, and leaves the rest to one pass of insertion.
void sort_items(Runner& runner, Item* items, Item* spare, std::uint32_t count) {
  constexpr std::uint32_t kFew = 24;
  if (count > 1 << 16) runner.checkpoint();
  Key low = items[0].key, high = low;
  for (std::uint32_t i = 0; i < count; ++i) {
    low = lesser(low, items[i].key), high = greater(high, items[i].key);
  }
  if (low == high) return;
  const int bits = lesser<int>(std::bit_width(count) + 1, 16);
  const int shift = greater<int>(static_cast<int>(std::bit_width(high - low)) - bits, 0);
  std::vector<std::uint32_t> next(((high - low) >> shift) + 1);
  for (std::uint32_t i = 0; i < count; ++i) ++next[(items[i].key - low) >> shift];
  std::vector<std::pair<std::uint32_t, std::uint32_t>> crowded;
  std::uint32_t start = 0;
  for (std::uint32_t& place : next) {
    const std::uint32_t size = place;
    if (size > kFew) crowded.push_back({start, size});
    place = start;
    start += size;
  }
  for (std::uint32_t i = 0; i < count; ++i) spare[next[(items[i].key - low) >> shift]++] = items[i];
  for (const auto& [first, size] : crowded) sort_items(runner, spare + first, items + first, size);
  for (std::uint32_t i = 0; i < count; ++i) {
    std::uint32_t at = i;
    for (; at > 0 && items[at - 1].key > spare[i].key; --at) items[at] = items[at - 1];
    items[at] = spare[i];
  }
}

// Even ranges of keys over the span of a sample, each small enough to be sorted in the cache.
struct Bins {
  static constexpr int kBits = 11;
  static constexpr Index kCount = (1 << kBits) + 1, kSamples = 1024;

  template <class T>
  explicit Bins(const Parts<T>& parts) {
    std::vector<Key> sample;
    for (const auto part : parts) {
      // A prime stride does not keep to one column.
      for (Index i = 0; i < kSamples; ++i)
        sample.push_back(key_of(part[i * 1000003 % part.size()]));
    }
    std::sort(sample.begin(), sample.end());
    sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
    // A few values near 0 would stretch the span over a thousand powers of two.
    least = sample.front(), low = sample[sample.size() / 64], high = sample.back();
    shift = greater<int>(static_cast<int>(std::bit_width(high - low)) - kBits, 0);
  }

  // The least value, often a 0 that fills much of the matrix, has a bin to itself.
  RS_INLINE Index of(Key key) const {
    return (key > least) + ((lesser(greater(key, low), high) - low) >> shift);
  }

  Key least, low, high;
  int shift;
};

}  // namespace

// The table stays at most a quarter full, and has room for every thread to add one key too many.
template <class T>
FewValues<T>::FewValues(Parts<T> parts, Index most)
    : parts_(std::move(parts)),
      most_(most),
      keys_(std::bit_ceil<std::size_t>(greater<Index>(4 * most, 2048))) {}

template <class T>
std::vector<T> FewValues<T>::collect(Runner& runner) {
  std::atomic<Index> count{0};
  each_chunk(runner, chunks_of(parts_, 1 << 15), [&](Index, Chunk<T> chunk) {
    const std::span table(keys_);
    for (const T cell : chunk.cells) {
      const Key key = key_of(cell);
      for (std::size_t slot;
           table[slot = slot_of(key, table)].load(std::memory_order_relaxed) != key;) {
        if (count > most_) return;
        if (Key empty = kEmpty; table[slot].compare_exchange_strong(empty, key)) ++count;
      }
    }
  });
  if (count > most_ || count == 0) return {};

  std::vector<Item> items;
  for (std::uint32_t slot = 0; slot < keys_.size(); ++slot) {
    if (const Key key = keys_[slot]; key != kEmpty) items.push_back({key, slot});
  }
  sort_items(runner, items.data(), Buffer<Item>(items.size()).data(), items.size());
  std::vector<T> values;
  ranks_.resize(keys_.size());
  for (const Item& item : items) {
    ranks_[item.cell] = static_cast<std::uint16_t>(values.size());
    values.push_back(static_cast<T>(value_of(item.key)));
  }
  return values;
}

template <class T>
void FewValues<T>::rank(Runner& runner, std::uint16_t* ranks) const {
  each_chunk(runner, chunks_of(parts_, 1 << 15), [&](Index, Chunk<T> chunk) {
    const std::span table(keys_);
    const std::uint16_t* const rank_in = ranks_.data();
    std::uint16_t* to = ranks + chunk.first;
    for (const T cell : chunk.cells) *to++ = rank_in[slot_of(key_of(cell), table)];
  });
}

template <class T>
void rank_by_sorting(Runner& runner, const Parts<T>& parts, T* sorted, std::uint32_t* ranks) {
  const Bins bins(parts);
  const auto chunks = chunks_of(parts, 1 << 18);
  // For each chunk and bin, first how many cells it has, and then where the next one goes.
  std::vector<std::uint32_t> places(chunks.size() * Bins::kCount), starts(Bins::kCount + 1);
  each_chunk(runner, chunks, [&](Index c, Chunk<T> chunk) {
    const Bins own = bins;
    std::uint32_t* const counts = &places[c * Bins::kCount];
    for (const T value : chunk.cells) ++counts[own.of(key_of(value))];
  });
  std::uint32_t total = 0;
  for (Index bin = 0; bin < Bins::kCount; starts[++bin] = total) {
    for (std::size_t at = bin; at < places.size(); at += Bins::kCount) {
      total += std::exchange(places[at], total);
    }
  }
  const Buffer<std::uint32_t> cells(total);
  each_chunk(runner, chunks, [&](Index c, Chunk<T> chunk) {
    const Bins own = bins;
    std::uint32_t* const next = &places[c * Bins::kCount];
    auto cell = static_cast<std::uint32_t>(chunk.first);
    for (const T value : chunk.cells) {
      // Another thread of the caller's may have changed the value since it was counted.
      const std::uint32_t at = lesser(next[own.of(key_of(value))]++, total - 1);
      sorted[at] = value;
      cells[at] = cell++;
    }
  });

  const double nanoseconds = 15.0 * total;
  std::vector<std::vector<Item>> scratches(runner.workers(Bins::kCount, nanoseconds));
  runner.parallel_for(Bins::kCount, nanoseconds, [&](Index bin, int worker) {
    const std::uint32_t first = starts[bin], count = starts[bin + 1] - first;
    T* const values = sorted + first;
    const std::uint32_t* const own = &cells[first];
    if (std::all_of(values, values + count, [&](T value) { return value == values[0]; })) {
      for (std::uint32_t i = 0; i < count; ++i) ranks[lesser(own[i], total - 1)] = first;
      return;
    }
    if (scratches[worker].size() < 2ul * count) scratches[worker].resize(2ul * count);
    Item* const items = scratches[worker].data();
    for (std::uint32_t i = 0; i < count; ++i)
      items[i] = {key_of(values[i]), lesser(own[i], total - 1)};
    sort_items(runner, items, items + count, count);
    for (std::uint32_t i = 0, rank = first; i < count; ++i) {
      __builtin_prefetch(ranks + items[lesser(i + 16, count - 1)].cell, 1);
      rank = items[i].key == items[i - (i > 0)].key ? rank : first + i;
      ranks[items[i].cell] = rank;
      values[i] = static_cast<T>(value_of(items[i].key));
    }
  });
}

template class FewValues<float>;
template class FewValues<double>;
template void rank_by_sorting(Runner&, const Parts<double>&, double*, std::uint32_t*);

}  // namespace rs::relations
