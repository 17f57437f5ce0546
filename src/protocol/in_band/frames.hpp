#pragma once

// Frame formats of the in-band backhaul. A frame is a control packet from the server, followed by
// data blocks or by one response slot per device. docs/in-band-backhaul.md gives the byte layout.

#include "phy/digital/modem.hpp"
#include "protocol/backhaul.hpp"
#include "protocol/in_band/config.hpp"

namespace airsum::protocol {

/// The number of model blocks that one NACK bitmap covers.
inline constexpr std::size_t kWindowBlockCount = 32;

/// A lead time encoded logarithmically in one byte, rounded up by at most 9%.
struct LeadCode {
  std::uint8_t code = 0;

  static LeadCode round_up(Tick lead_ticks);
  [[nodiscard]] Tick to_ticks() const;
};

/// Asks each device which blocks it lacks of the model with CRC `model_crc`.
struct StatusPoll {
  LeadCode lead;
  std::uint32_t model_crc = 0;
  std::uint16_t fingerprint = 0;
};

struct ReportPoll {
  LeadCode lead;
  AttemptId id;
};

/// Followed by one model block for each bit set in `block_mask`.
struct ModelFrameHeader {
  phy::McsIndex mcs = 0;
  std::uint16_t window_index = 0;
  std::uint32_t block_mask = 0;
};

/// Followed by a serialized list of addressed commands.
struct CommandFrameHeader {
  phy::McsIndex mcs = 0;
  std::uint32_t byte_count = 0;
};

/// Ends the run.
struct ShutdownFrame {};

using FrameHeader =
    std::variant<StatusPoll, ReportPoll, ModelFrameHeader, CommandFrameHeader, ShutdownFrame>;

enum class GradientState : std::uint8_t { needs_blocks, ready, diverged };

/// The body of a response to a StatusPoll.
struct BlockStatus {
  GradientState state = GradientState::needs_blocks;
  phy::McsIndex mcs = 0;                 ///< The fastest that the device's downlink supports
  std::uint16_t window_index = 0;        ///< Of the first window with a missing block
  std::uint32_t missing_block_mask = 0;  ///< The NACK bitmap of that window
};

/// The body of a response to a ReportPoll.
struct ReportStatus {
  std::uint8_t status = 0;  ///< From encode_report_status()
  std::uint32_t required_lead_ticks = 0;
};

struct PollResponse {
  std::variant<BlockStatus, ReportStatus> body;
  bool was_late = false;  ///< Whether the device's previous response was a late burst
};

/// A response does not carry its type, which follows from the poll.
enum class PollType : std::uint8_t { status, report };

phy::Packet pack_header(FrameHeader header);
phy::Packet pack_response(const PollResponse& response);
/// These return nullopt if a field is out of range.
std::optional<FrameHeader> unpack_header(const phy::Packet& packet);
std::optional<PollResponse> unpack_response(const phy::Packet& packet, PollType poll_type);

/// Returns the first tick of a device's response slot, for a poll sent at `poll_start`.
Tick compute_response_start(const phy::Modem& modem, Tick poll_start, LeadCode lead,
                            DeviceId device_id);
/// Returns the tick that follows the last response slot.
Tick compute_poll_end(const phy::Modem& modem, Tick poll_start, LeadCode lead, int device_count);

void serialize(Archive& archive, AddressedCommand& addressed_command);

/// Views `bytes` as the modem's octet type.
inline std::span<std::uint8_t> as_octets(std::string& bytes) {
  return {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()};
}

/// `frame_id` is the CRC of a model, or the start tick of a command frame.
std::uint64_t derive_block_key(const CellConfig& cell, std::uint64_t frame_id,
                               std::size_t block_index);

}  // namespace airsum::protocol
