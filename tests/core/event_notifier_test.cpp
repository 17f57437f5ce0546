#include "core/threading/event_notifier.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <thread>

namespace airsum {
namespace {

TEST(EventNotifier, TimesOutAfterStaleNotifications) {
  EventNotifier notifier;
  notifier.notify_one();
  notifier.notify_one();
  EXPECT_TRUE(notifier.wait_for(0, [] { return true; }));
  EXPECT_FALSE(notifier.wait_for(1e-3, [] { return false; }));
}

/// A lost notification blocks one of the threads for ever.
TEST(EventNotifier, LosesNoNotificationBetweenAlternatingThreads) {
  constexpr int kExchangeCount = 5000;
  std::atomic<int> counter = 0;
  const auto alternate = [&](int parity, EventNotifier& local, EventNotifier& remote) {
    for (int exchange = 0; exchange < kExchangeCount; ++exchange) {
      local.wait_for(std::numeric_limits<double>::infinity(),
                     [&] { return counter % 2 == parity; });
      ++counter;
      remote.notify_one();
    }
  };
  EventNotifier even;
  EventNotifier odd;
  std::jthread peer([&] { alternate(1, odd, even); });
  alternate(0, even, odd);
  peer.join();
  EXPECT_EQ(counter, 2 * kExchangeCount);
}

}  // namespace
}  // namespace airsum
