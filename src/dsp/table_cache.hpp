#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>

namespace airsum::dsp {

/// Returns the process-wide `Table(size)`, for a `size` of at most MaxSize. Only the first call for
/// a size locks and allocates. Tables are never destroyed, so threads may use them during exit.
template <class Table, std::size_t MaxSize>
const Table& get_cached_table(int size) {
  static constinit std::array<std::atomic<const Table*>, MaxSize + 1> tables{};
  static constinit std::mutex mutex;
  std::atomic<const Table*>& entry = tables.at(size);
  if (const Table* table = entry.load(std::memory_order_acquire)) return *table;
  const std::scoped_lock lock(mutex);
  if (entry.load() == nullptr) entry = new Table(size);
  return *entry.load();
}

}  // namespace airsum::dsp
