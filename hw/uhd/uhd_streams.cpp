#include "hw/uhd/uhd_streams.hpp"

#include <algorithm>

namespace airsum::hw {
namespace {

Fault to_fault(const uhd::rx_metadata_t& metadata) {
  switch (metadata.error_code) {
    case uhd::rx_metadata_t::ERROR_CODE_NONE:
      return Fault::none;
    case uhd::rx_metadata_t::ERROR_CODE_TIMEOUT:
      return Fault::timeout;
    case uhd::rx_metadata_t::ERROR_CODE_LATE_COMMAND:
      return Fault::late_command;
    case uhd::rx_metadata_t::ERROR_CODE_OVERFLOW:
      return metadata.out_of_sequence ? Fault::lost_packet : Fault::overflow;
    default:
      return Fault::bad_stream;
  }
}

Fault to_fault(const uhd::async_metadata_t& metadata) {
  switch (metadata.event_code) {
    case uhd::async_metadata_t::EVENT_CODE_BURST_ACK:
      return Fault::none;
    case uhd::async_metadata_t::EVENT_CODE_TIME_ERROR:
      return Fault::late;
    case uhd::async_metadata_t::EVENT_CODE_UNDERFLOW:
    case uhd::async_metadata_t::EVENT_CODE_UNDERFLOW_IN_PACKET:
      return Fault::underflow;
    case uhd::async_metadata_t::EVENT_CODE_SEQ_ERROR:
    case uhd::async_metadata_t::EVENT_CODE_SEQ_ERROR_IN_BURST:
      return Fault::lost_packet;
    default:
      return Fault::bad_stream;
  }
}

}  // namespace

UhdRxStream::UhdRxStream(uhd::rx_streamer::sptr streamer, double sample_rate)
    : streamer_(std::move(streamer)),
      sample_rate_(sample_rate),
      buffers_(streamer_->get_num_channels()) {}

std::size_t UhdRxStream::get_max_packet_samples() const { return streamer_->get_max_num_samps(); }

void UhdRxStream::start_streaming(Tick start) {
  uhd::stream_cmd_t command(uhd::stream_cmd_t::STREAM_MODE_START_CONTINUOUS);
  command.stream_now = false;
  command.time_spec = uhd::time_spec_t::from_ticks(start, sample_rate_);
  streamer_->issue_stream_cmd(command);
}

void UhdRxStream::stop_streaming() {
  streamer_->issue_stream_cmd(uhd::stream_cmd_t::STREAM_MODE_STOP_CONTINUOUS);
}

RxPacket UhdRxStream::receive_packet(std::span<Sample* const> ports, std::size_t max_sample_count,
                                     double timeout_s) {
  std::ranges::copy(ports, buffers_.begin());
  uhd::rx_metadata_t metadata;
  const std::size_t sample_count =
      streamer_->recv(buffers_, max_sample_count, metadata, timeout_s, true);
  const Tick start = metadata.time_spec.to_ticks(sample_rate_);
  const uhd::time_spec_t remainder =
      metadata.time_spec - uhd::time_spec_t::from_ticks(start, sample_rate_);
  return {.fault = to_fault(metadata),
          .sample_count = sample_count,
          .has_timestamp = metadata.has_time_spec,
          .start = start,
          .start_fraction = remainder.get_real_secs() * sample_rate_};
}

UhdTxStream::UhdTxStream(uhd::tx_streamer::sptr streamer, double sample_rate)
    : streamer_(std::move(streamer)),
      sample_rate_(sample_rate),
      buffers_(streamer_->get_num_channels()) {}

std::size_t UhdTxStream::send_samples(std::span<const Sample* const> channels,
                                      std::size_t sample_count, const TxMetadata& metadata,
                                      double timeout_s) {
  std::ranges::copy(channels, buffers_.begin());
  uhd::tx_metadata_t uhd_metadata;
  if (metadata.burst_start) {
    uhd_metadata.start_of_burst = uhd_metadata.has_time_spec = true;
    uhd_metadata.time_spec = uhd::time_spec_t::from_ticks(*metadata.burst_start, sample_rate_);
  }
  uhd_metadata.end_of_burst = metadata.is_end_of_burst;
  return streamer_->send(buffers_, sample_count, uhd_metadata, timeout_s);
}

std::optional<TxEvent> UhdTxStream::receive_event(double timeout_s) {
  uhd::async_metadata_t metadata{};
  if (!streamer_->recv_async_msg(metadata, timeout_s)) return std::nullopt;
  TxEvent event{.node_index = metadata.channel, .fault = to_fault(metadata), .tick = {}};
  if (metadata.has_time_spec) event.tick = metadata.time_spec.to_ticks(sample_rate_);
  return event;
}

}  // namespace airsum::hw
