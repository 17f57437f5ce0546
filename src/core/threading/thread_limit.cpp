#include "core/threading/thread_limit.hpp"

#include <future>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "core/error.hpp"

namespace airsum {

void require_threads(int count, std::string_view purpose) {
  std::vector<std::jthread> threads;
  std::promise<void> release;  // Its destructor wakes the threads before they are joined
  const std::shared_future released = release.get_future().share();
  try {
    while (std::ssize(threads) < count) threads.emplace_back([released] { released.wait(); });
  } catch (const std::system_error& error) {
    throw RunError("cannot start thread " + std::to_string(threads.size() + 1) + " of " +
                   std::to_string(count) + " for " + std::string(purpose) + ": " + error.what() +
                   ". Raise the limit on processes (ulimit -u), or lower `threads`");
  }
}

}  // namespace airsum
