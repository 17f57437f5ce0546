#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <boost/align/aligned_allocator.hpp>
#include <vector>

namespace airsum {

template <class T>
struct BufferAllocator : boost::alignment::aligned_allocator<T, 64> {
  template <class U>
  struct rebind {
    using other = BufferAllocator<U>;
  };

  /// Requests huge pages for large buffers, which reduces page faults and TLB misses.
  T* allocate(std::size_t count) {
    constexpr std::size_t kHugePageBytes = 2UZ << 20;
    // Round up to a whole huge page if the padding is at most 1/8 of the buffer.
    const std::size_t byte_count = count * sizeof(T);
    const std::size_t huge_page_bytes =
        (byte_count + std::min(byte_count / 8, kHugePageBytes - 1)) / kHugePageBytes *
        kHugePageBytes;
    if (huge_page_bytes == 0) return boost::alignment::aligned_allocator<T, 64>::allocate(count);
    T* memory = boost::alignment::aligned_allocator<T, kHugePageBytes>().allocate(
        std::max(count, huge_page_bytes / sizeof(T)));
    ::madvise(memory, huge_page_bytes, MADV_HUGEPAGE);
    return memory;
  }

  /// Default construction is a no-op. Boost's noinit_adaptor would still zero std::complex.
  void construct(T* /*address*/) {}
};

/// A numeric vector, aligned for SIMD loads. New elements are uninitialised unless a value is
/// given.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace airsum
