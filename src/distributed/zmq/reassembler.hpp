#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace airsum::distributed {

/// Precedes each chunk of a long message.
struct ChunkHeader {
  std::uint64_t offset;
  std::uint64_t total_bytes;
};

/// Reassembles messages from the chunks that each peer sends in order.
class Reassembler {
 public:
  explicit Reassembler(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Returns the message once it is complete, or an empty one if its size is invalid. A chunk that
  /// does not continue the peer's message, as after a reconnection, discards that message.
  std::optional<std::string> add_chunk(const std::string& peer_id, ChunkHeader header,
                                       std::string_view bytes) {
    PartialMessage message = std::move(messages_[peer_id]);
    messages_.erase(peer_id);
    if (header.offset == 0) message = {{}, header.total_bytes};
    if (header.offset != message.bytes.size() || header.total_bytes != message.total_bytes) {
      return std::nullopt;
    }
    if (header.total_bytes > max_bytes_ || header.offset + bytes.size() > header.total_bytes) {
      return std::string();
    }
    message.bytes += bytes;
    if (message.bytes.size() == message.total_bytes) return std::move(message.bytes);
    // A peer that disconnects in mid-message leaves its entry behind.
    if (messages_.size() == kMaxPeers) {
      messages_.erase(std::ranges::min_element(
          messages_, {}, [](const auto& entry) { return entry.second.sequence_number; }));
    }
    message.sequence_number = ++chunk_count_;
    messages_[peer_id] = std::move(message);
    return std::nullopt;
  }

 private:
  struct PartialMessage {
    std::string bytes;
    std::uint64_t total_bytes = 0;
    std::uint64_t sequence_number = 0;  ///< Of its latest chunk
  };

  static constexpr std::size_t kMaxPeers = 80;

  std::size_t max_bytes_;
  std::uint64_t chunk_count_ = 0;
  std::map<std::string, PartialMessage> messages_;
};

}  // namespace airsum::distributed
