#include "engine/cells.hpp"

#include <cmath>
#include <span>
#include <utility>

#include "base/stoppable_sort.hpp"
#include "engine/codes.hpp"
#include "engine/narrow.hpp"

namespace rs {
namespace {

constexpr Index kRowsPerCell = 256, kSampledPerCell = 12, kRounds = 3, kRun = kLongestCodeRun;
constexpr float kFar = Interval<float>::kInfinity;

struct Member {
  std::int32_t row, cell;
  // From its code to the centre's, and to itself.
  float distance = 0, error = 0;
};

// k-means on codes. Any cells are right, so nothing here needs to be exact but the distances.
template <class T>
class Centres {
 public:
  // The first centres are evenly spread members.
  Centres(const Codes<T>& codes, const Operands<T>& rows, int operand, Index count,
          const std::vector<Member>& sample)
      : codes_(codes),
        rows_(rows),
        operand_(operand),
        count_(count),
        values_(count * codes.features),
        words_(count * codes.stride),
        facts_(count) {
    std::vector<Member> seeds;
    for (std::int32_t cell = 0; cell < count; ++cell)
      seeds.push_back({sample[cell * sample.size() / count].row, cell});
    move_to(seeds);
  }

  // Each centre becomes the mean of its members.
  void move_to(const std::vector<Member>& members) {
    std::vector<Index> sizes(count_);
    Scratch<T> widened;
    for (const Member member : members) {
      const T* const row = floats_of(rows_, operand_, member.row, 1, widened).data;
      T* const mean = &values_[member.cell * codes_.features];
      const T share = T{1} / ++sizes[member.cell];
      for (Index k = 0; k < codes_.features; ++k) mean[k] += (row[k] - mean[k]) * share;
    }
    codes_.encode(values(), true, words_.data(), facts_, 0);
  }

  // Gives each member its nearest centre.
  void assign(std::vector<Member>& members, Runner& runner) const {
    const Index size = members.size();
    runner.parallel_for(
        ceil_div(size, kRun), size * count_ * codes_.words * 0.07, [&](Index run, int) {
          const std::span<Member> own(&members[run * kRun], std::min(kRun, size - run * kRun));
          std::int32_t rows[kRun];
          for (std::size_t i = 0; i < own.size(); ++i) rows[i] = own[i].row;
          const Buffer<std::uint64_t> panels(kRun * codes_.words);
          const CodedFacts<T> facts(kRun);
          codes_.encode_and_pack(rows_, operand_, rows, 0, own.size(), panels.data(), facts, 0);
          // A row's reach is its best distance so far, so only better centres are listed.
          float* const best = facts.errors.data();
          for (std::size_t i = 0; i < own.size(); ++i) own[i].error = std::exchange(best[i], kFar);
          constexpr Index strip = 6;
          const float no_reach[strip]{};
          Candidate lists[strip][kRun];
          for (Index first = 0; first < count_; first += strip) {
            const Index height = std::min(strip, count_ - first);
            Index sizes[strip]{};
            code_kernels().select(
                codes_.gap,
                {{&words_[first * codes_.stride], height, codes_.words, codes_.stride},
                 &facts_.terms[first],
                 no_reach},
                {{panels.data(), std::ssize(own), codes_.words, codes_.words},
                 facts.terms.data(),
                 best},
                0, {lists[0], height, kRun, kRun}, sizes);
            for (Index c = 0; c < height; ++c) {
              for (const auto [i, gap] : std::span(lists[c], sizes[c])) {
                const float distance = codes_.distance(gap);
                own[i].cell = distance < best[i] ? first + c : own[i].cell;
                own[i].distance = best[i] = std::min(distance, best[i]);
              }
            }
          }
        });
  }

  // Whether most centres are over twice as far from a member as its own is, as skipping them needs.
  bool lie_apart(const std::vector<Member>& members) const {
    Index far = 0, tried = 0;
    Scratch<T> widened;
    for (std::size_t i = 1; i < members.size(); i += members.size() / 256 + 1, ++tried) {
      const T* const row = floats_of(rows_, operand_, members[i].row, 1, widened).data;
      const auto distance_to = [&](Index cell) {
        double sum = 0;
        for (Index k = 0; k < codes_.features; ++k) sum += std::abs(row[k] - values()[cell][k]);
        return sum;
      };
      far += distance_to(i * 7919 % count_) > 2.2 * distance_to(members[i].cell);
    }
    return 2 * far > tried;
  }

  Matrix<const T> values() const {
    return {values_.data(), count_, codes_.features, codes_.features};
  }

 private:
  const Codes<T>& codes_;
  const Operands<T>& rows_;
  int operand_;
  Index count_;
  std::vector<T> values_;
  Buffer<std::uint64_t> words_;
  CodedFacts<T> facts_;
};

// Whether the codes can tell apart the rows within a cell, for a good part of them.
bool codes_are_fine(const std::vector<Member>& members) {
  const auto is_fine = [](Member member) { return member.distance > 3 * member.error; };
  return 3 * std::ranges::count_if(members, is_fine) > std::ssize(members);
}

std::vector<Member> evenly_spread(Index count, Index rows) {
  std::vector<Member> members(count);
  for (Index i = 0; i < count; ++i) members[i].row = static_cast<std::int32_t>(i * rows / count);
  return members;
}

void arrange(const std::vector<Member>& members, Index count, Cells& cells, Runner& runner) {
  std::vector<std::vector<Member>> by_cell(count);
  for (const Member member : members) by_cell[member.cell].push_back(member);
  runner.parallel_for(count, members.size() * 40.0, [&](Index cell, int) {
    stoppable_sort(
        by_cell[cell], [](Member a, Member b) { return a.distance < b.distance; }, runner);
  });
  for (const auto& cell : by_cell) {
    for (Index at = 0; at < std::ssize(cell); at += Cells::kShell) {
      const Index size = std::min(Cells::kShell, std::ssize(cell) - at);
      cells.shells.push_back(
          {std::ssize(cells.order) + at, size, cell[at].distance, cell[at + size - 1].distance});
    }
    for (const Member member : cell) cells.order.push_back(member.row);
    cells.order.resize(round_up(cells.order.size(), kCodeBlock), -1);
    cells.starts.push_back(cells.shells.size());
  }
}

}  // namespace

template <class T>
Cells form_cells(const Codes<T>& codes, const Operands<T>& rows, int operand, Runner& runner) {
  const Index count = std::min(round_up(rows.rows / kRowsPerCell, kCodeBlock), Cells::kMost);
  auto members = evenly_spread(count * kSampledPerCell, rows.rows);
  Centres<T> centres(codes, rows, operand, count, members);
  for (Index round = 0; round < kRounds; ++round) {
    centres.assign(members, runner);
    if (round == 1 && !(centres.lie_apart(members) && codes_are_fine(members))) return {};
    centres.move_to(members);
  }
  members = evenly_spread(rows.rows, rows.rows);
  centres.assign(members, runner);

  Cells cells;
  arrange(members, count, cells, runner);
  const CodedFacts<T> facts(count);
  cells.centres.resize(count * codes.words);
  codes.encode_and_pack({count, {centres.values()}}, 0, nullptr, 0, count, cells.centres.data(),
                        facts, 0);
  cells.terms.assign(&facts.terms[0], &facts.terms[count]);
  cells.reaches.assign(count, kFar);
  return cells;
}

template Cells form_cells(const Codes<float>&, const Operands<float>&, int, Runner&);
template Cells form_cells(const Codes<double>&, const Operands<double>&, int, Runner&);

}  // namespace rs
