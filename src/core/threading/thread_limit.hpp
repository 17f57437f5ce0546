#pragma once

#include <string_view>

namespace airsum {

/// Throws RunError unless `count` more threads can run at once. Call it before starting oneTBB, UHD
/// or ZeroMQ, which abort the process if they cannot create a thread.
void require_threads(int count, std::string_view purpose);

}  // namespace airsum
