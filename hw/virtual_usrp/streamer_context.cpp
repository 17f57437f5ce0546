#include "hw/virtual_usrp/streamer_context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <uhd/exception.hpp>

namespace airsum::hw::virtual_usrp {
namespace {

constexpr const char* kOtwFormat = "sc16_item32_le";
constexpr double kFullScale = 32767;

uhd::convert::converter::sptr make_converter(const std::string& input_format,
                                             const std::string& output_format) {
  uhd::convert::id_type id;
  id.input_format = input_format;
  id.num_inputs = 1;
  id.output_format = output_format;
  id.num_outputs = 1;
  auto converter = uhd::convert::get_converter(id)();
  converter->set_scalar(output_format == kOtwFormat ? kFullScale : 1 / kFullScale);
  return converter;
}

std::size_t select_packet_samples(const RadioProfile& profile, const uhd::stream_args_t& args) {
  return std::clamp<std::size_t>(args.args.cast("spp", profile.max_packet_samples), 1,
                                 profile.model == RadioModel::generic
                                     ? SharedSampleRing::kMaxPacketSamples
                                     : profile.max_packet_samples);
}

}  // namespace

StreamerContext::StreamerContext(std::shared_ptr<Board> parent_board, Direction direction,
                                 const uhd::stream_args_t& args)
    : board(std::move(parent_board)),
      channels(args.channels.empty() ? std::vector<std::size_t>{0} : args.channels),
      packet_samples(select_packet_samples(board->get_profile(), args)),
      direction_(direction),
      item_bytes_(uhd::convert::get_bytes_per_item(args.cpu_format)),
      samples_(packet_samples),
      otw_buffer_(packet_samples) {
  if (std::cmp_greater_equal(std::ranges::max(channels), board->get_channel_count())) {
    throw uhd::index_error(
        fmt::format("invalid channel {}: this virtual USRP has channels={}; the device argument "
                    "channels=2 adds a second",
                    std::ranges::max(channels), board->get_channel_count()));
  }
  if (args.cpu_format != "fc32") {
    const bool is_tx = direction == Direction::tx;
    otw_encoder_ = make_converter(is_tx ? args.cpu_format : "fc32", kOtwFormat);
    otw_decoder_ = make_converter(kOtwFormat, is_tx ? "fc32" : args.cpu_format);
  }
  update_sample_rate();
}

void StreamerContext::update_sample_rate() {
  auto current_memory = board->get_shared_memory(direction_);
  board_rate_ = board->get_rate_conversion(direction_).sample_rate;
  filters = board->get_filters(direction_);
  if (current_memory == shared_memory) return;
  shared_memory = std::move(current_memory);
  rf_chains.clear();
  for (const std::size_t channel : channels) {
    rf_chains.emplace_back(shared_memory, board->get_node_id(direction_, channel));
  }
}

Tick StreamerContext::to_emulator_tick(const uhd::time_spec_t& time) const {
  return time.to_ticks(board_rate_) - board->get_time_offset().to_ticks(board_rate_);
}

uhd::time_spec_t StreamerContext::to_board_time(Tick tick) const {
  return uhd::time_spec_t::from_ticks(tick + board->get_time_offset().to_ticks(board_rate_),
                                      board_rate_);
}

std::span<Sample> StreamerContext::read_samples(const void* buffer, std::size_t offset,
                                                std::size_t count) {
  const void* source = static_cast<const char*>(buffer) + offset * item_bytes_;
  if (otw_encoder_) {
    otw_encoder_->conv(source, otw_buffer_.data(), count);
    otw_decoder_->conv(otw_buffer_.data(), samples_.data(), count);
  } else {
    std::memcpy(as_interleaved_floats(samples_).data(), source, count * item_bytes_);
  }
  return get_packet_buffer(count);
}

void StreamerContext::write_samples(void* buffer, std::size_t offset, std::size_t count) {
  void* destination = static_cast<char*>(buffer) + offset * item_bytes_;
  if (otw_encoder_) {
    otw_encoder_->conv(samples_.data(), otw_buffer_.data(), count);
    otw_decoder_->conv(otw_buffer_.data(), destination, count);
  } else {
    std::memcpy(destination, samples_.data(), count * item_bytes_);
  }
}

}  // namespace airsum::hw::virtual_usrp
