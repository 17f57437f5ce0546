#pragma once

#include <atomic>
#include <boost/lockfree/spsc_queue.hpp>
#include <limits>
#include <optional>

#include "core/threading/event_notifier.hpp"

namespace airsum::runtime {

/// Single-producer, single-consumer queue. It has no timeout: the radio's timeouts bound every
/// step, and each side always responds.
template <class Message>
class BlockingSpscQueue {
 public:
  void push(const Message& message) {
    queue_.push(message);
    event_.notify_one();
  }

  void close() {
    is_closed_ = true;
    event_.notify_one();
  }

  [[nodiscard]] bool is_closed() const { return is_closed_; }

  /// Returns the oldest message and leaves it queued, or null if there is none.
  [[nodiscard]] const Message* try_peek() const {
    return queue_.read_available() > 0 ? &queue_.front() : nullptr;
  }

  /// Blocks until a message is available and leaves it queued. Returns null once the queue is
  /// closed.
  const Message* peek() {
    event_.wait_for(std::numeric_limits<double>::infinity(),
                    [&] { return is_closed() || queue_.read_available() > 0; });
    return is_closed() ? nullptr : &queue_.front();
  }

  /// Blocks as peek() does.
  std::optional<Message> pop() {
    Message message;
    return peek() != nullptr && queue_.pop(message) ? std::optional(message) : std::nullopt;
  }

 private:
  boost::lockfree::spsc_queue<Message, boost::lockfree::capacity<32>> queue_;
  std::atomic<bool> is_closed_ = false;
  EventNotifier event_;
};

}  // namespace airsum::runtime
