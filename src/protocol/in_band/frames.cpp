#include "protocol/in_band/frames.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "core/random.hpp"

namespace airsum::protocol {

namespace endian = boost::endian;

/// Upper bound for 64 devices, each with a start command and the longest CSI feedback.
constexpr std::uint32_t kMaxCommandBytes = 1 << 16;
constexpr std::uint8_t kMaxLeadCode = 8 * 28;

// The first byte of a poll response.
constexpr int kGradientStateShift = 5;
constexpr int kLateResponseFlag = 0x10;
constexpr int kResponseMcsMask = 0x0F;

LeadCode LeadCode::round_up(Tick lead_ticks) {
  return {static_cast<std::uint8_t>(std::ceil(8 * std::log2(std::max<Tick>(lead_ticks, 1))))};
}

Tick LeadCode::to_ticks() const { return static_cast<Tick>(std::ceil(std::exp2(code / 8.0))); }

static void serialize(Archive& archive, LeadCode& lead) {
  archive(lead.code);
  archive.require_range("LeadCode.code", lead.code, 0, kMaxLeadCode);
}

static void serialize(Archive& archive, StatusPoll& poll) {
  archive(poll.lead, poll.model_crc, poll.fingerprint);
}

static void serialize(Archive& archive, ReportPoll& poll) { archive(poll.lead, poll.id); }

static void serialize(Archive& archive, ModelFrameHeader& header) {
  archive(header.mcs, header.window_index, header.block_mask);
  archive.require_range("ModelFrameHeader.mcs", header.mcs, 0, phy::kMaxMcs);
}

static void serialize(Archive& archive, CommandFrameHeader& header) {
  archive(header.mcs, header.byte_count);
  archive.require_range("CommandFrameHeader.mcs", header.mcs, 0, phy::kMaxMcs);
  archive.require_range("CommandFrameHeader.byte_count", header.byte_count, 0, kMaxCommandBytes);
}

void serialize(Archive& archive, AddressedCommand& addressed_command) {
  archive(addressed_command.device_id, addressed_command.command);
}

phy::Packet pack_header(FrameHeader header) {
  Archive archive;
  archive(header);
  phy::Packet packet{};
  std::ranges::copy(archive.release_bytes(), packet.begin());
  return packet;
}

std::optional<FrameHeader> unpack_header(const phy::Packet& packet) {
  Archive archive({reinterpret_cast<const char*>(packet.data()), packet.size()});
  FrameHeader header;
  try {
    archive(header);
  } catch (const FormatError&) {
    return std::nullopt;
  }
  return header;
}

phy::Packet pack_response(const PollResponse& response) {
  phy::Packet packet{static_cast<std::uint8_t>(response.was_late ? kLateResponseFlag : 0)};
  if (const auto* blocks = std::get_if<BlockStatus>(&response.body)) {
    packet[0] |= std::to_underlying(blocks->state) << kGradientStateShift | blocks->mcs;
    endian::store_little_u16(&packet[2], blocks->window_index);
    endian::store_little_u32(&packet[4], blocks->missing_block_mask);
  } else {
    const auto& report = std::get<ReportStatus>(response.body);
    packet[1] = report.status;
    endian::store_little_u32(&packet[4], report.required_lead_ticks);
  }
  return packet;
}

std::optional<PollResponse> unpack_response(const phy::Packet& packet, PollType poll_type) {
  const BlockStatus blocks{static_cast<GradientState>(packet[0] >> kGradientStateShift),
                           static_cast<phy::McsIndex>(packet[0] & kResponseMcsMask),
                           endian::load_little_u16(&packet[2]),
                           endian::load_little_u32(&packet[4])};
  const ReportStatus report{packet[1], endian::load_little_u32(&packet[4])};
  if (blocks.state > GradientState::diverged || blocks.mcs > phy::kMaxMcs ||
      report.status > kMaxReportStatus) {
    return std::nullopt;
  }
  const bool was_late = (packet[0] & kLateResponseFlag) != 0;
  return poll_type == PollType::status ? PollResponse{blocks, was_late}
                                       : PollResponse{report, was_late};
}

Tick compute_response_start(const phy::Modem& modem, Tick poll_start, LeadCode lead,
                            DeviceId device_id) {
  return poll_start + device_id.get_number() * modem.get_control_packet_ticks() +
         get_turnaround_ticks(modem.get_numerology(), lead.to_ticks());
}

Tick compute_poll_end(const phy::Modem& modem, Tick poll_start, LeadCode lead, int device_count) {
  return compute_response_start(modem, poll_start, lead, DeviceId(device_count)) +
         modem.get_control_packet_ticks();
}

std::uint64_t derive_block_key(const CellConfig& cell, std::uint64_t frame_id,
                               std::size_t block_index) {
  return Seed(cell.fingerprint).derive_seed(frame_id).generate_u64(block_index);
}

}  // namespace airsum::protocol
