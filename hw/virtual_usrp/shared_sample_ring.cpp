#include "hw/virtual_usrp/shared_sample_ring.hpp"

#include <algorithm>
#include <bit>

namespace airsum::hw::virtual_usrp {
namespace {

constexpr std::size_t kStateBytes = 64;

}  // namespace

std::size_t SharedSampleRing::compute_capacity(double sample_rate) {
  return std::bit_ceil(static_cast<std::size_t>(std::clamp(sample_rate / 2, 0x1p18, 0x1p23)));
}

std::size_t SharedSampleRing::compute_size_bytes(double sample_rate) {
  return kStateBytes +
         compute_capacity(sample_rate) * (2 * sizeof(float) + sizeof(Packet) / kMinSlotSamples);
}

SharedSampleRing::SharedSampleRing(std::byte* memory, double sample_rate, int node_id)
    : node_id_(node_id),
      capacity_(compute_capacity(sample_rate)),
      state_(reinterpret_cast<State*>(memory)),
      packets_(reinterpret_cast<Packet*>(memory + kStateBytes)),
      re_(reinterpret_cast<float*>(packets_ + capacity_ / kMinSlotSamples)),
      im_(re_ + capacity_) {
  static_assert(sizeof(State) <= kStateBytes && sizeof(Packet) == kMinSlotSamples);
}

Tick SharedSampleRing::get_end_tick() const {
  return get_packet(state_->packet_count - 1).get_end_tick();
}

std::size_t SharedSampleRing::get_next_position(std::size_t sample_count) const {
  const Packet& last_packet = get_packet(state_->packet_count - 1);
  const std::size_t position = last_packet.position + get_slot_size(last_packet.sample_count);
  return position + get_slot_size(sample_count) <= capacity_ ? position : 0;
}

emulator::SplitComplexSpan SharedSampleRing::reserve_packet(std::size_t sample_count) const {
  return emulator::SplitComplexSpan{re_, im_, capacity_}.subspan(get_next_position(sample_count),
                                                                 sample_count);
}

void SharedSampleRing::publish_packet(Tick start, std::size_t sample_count, Band band) const {
  get_packet(state_->packet_count) = {start,
                                      static_cast<std::uint32_t>(get_next_position(sample_count)),
                                      static_cast<std::uint32_t>(sample_count), band};
  ++state_->packet_count;
}

void SharedSampleRing::discard_packets_after(Tick tick) const {
  while (state_->packet_count > 0 && get_packet(state_->packet_count - 1).start > tick)
    --state_->packet_count;
}

void SharedSampleRing::list_segments(Tick start, Tick end, std::vector<SampleSegment>& out) const {
  const std::uint64_t newest = state_->packet_count;
  const std::uint64_t oldest =
      newest - std::min<std::uint64_t>(newest, capacity_ / kMinSlotSamples - 1);
  const Packet* next_packet = nullptr;
  for (std::uint64_t sequence_number = newest; sequence_number > oldest; --sequence_number) {
    const Packet& packet = get_packet(sequence_number - 1);
    if (packet.get_end_tick() <= start) break;
    if (packet.start >= end) continue;
    std::size_t sample_count = packet.sample_count;
    if (next_packet != nullptr && next_packet->start == packet.get_end_tick() &&
        next_packet->band == packet.band &&
        next_packet->position == packet.position + packet.sample_count) {
      sample_count += out.back().burst.samples.size;
      out.pop_back();
    }
    out.push_back(
        {{node_id_, packet.start, {re_ + packet.position, im_ + packet.position, sample_count}},
         packet.band});
    next_packet = &packet;
  }
}

}  // namespace airsum::hw::virtual_usrp
