#pragma once

#include <memory>
#include <span>
#include <vector>

namespace airsum::emulator {

/// An immutable array whose copies share one storage, on the heap or in shared memory.
template <class T>
class SharedArray {
 public:
  SharedArray() = default;
  explicit SharedArray(std::vector<T> values) {
    const auto storage = std::make_shared<const std::vector<T>>(std::move(values));
    values_ = *storage;
    owner_ = storage;
  }
  /// `values` must be valid for the lifetime of `owner`.
  SharedArray(std::span<const T> values, std::shared_ptr<const void> owner)
      : values_(values), owner_(std::move(owner)) {}

  [[nodiscard]] std::span<const T> get_span() const { return values_; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool empty() const { return values_.empty(); }
  const T& operator[](std::size_t index) const { return values_[index]; }

 private:
  std::span<const T> values_;
  std::shared_ptr<const void> owner_;
};

}  // namespace airsum::emulator
