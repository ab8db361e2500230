// A structure that the first search to want it builds.
#pragma once

#include <atomic>
#include <memory>

namespace rs {

// It takes no lock, which a fork or Ctrl-C could leave held: of threads that race, each builds one
// and the first is kept.
template <class X>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  ~Lazy() { delete built_.load(); }

  const X* if_built() const { return built_.load(std::memory_order_acquire); }

  template <class... Arguments>
  const X& get(Arguments&&... arguments) const {
    const X* const first = if_built();
    return first ? *first : keep(std::make_unique<const X>(std::forward<Arguments>(arguments)...));
  }

  const X& keep(std::unique_ptr<const X> own) const {
    const X* first = nullptr;
    return built_.compare_exchange_strong(first, own.get()) ? *own.release() : *first;
  }

 private:
  mutable std::atomic<const X*> built_{nullptr};
};

}  // namespace rs
