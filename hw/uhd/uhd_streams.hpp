#pragma once

#include <uhd/stream.hpp>
#include <vector>

#include "hw/streaming/streams.hpp"

namespace airsum::hw {

class UhdRxStream final : public RxStream {
 public:
  UhdRxStream(uhd::rx_streamer::sptr streamer, double sample_rate);

  [[nodiscard]] std::size_t get_max_packet_samples() const override;
  void start_streaming(Tick start) override;
  void stop_streaming() override;
  RxPacket receive_packet(std::span<Sample* const> ports, std::size_t max_sample_count,
                          double timeout_s) override;

 private:
  uhd::rx_streamer::sptr streamer_;
  double sample_rate_;
  std::vector<void*> buffers_;
};

class UhdTxStream final : public TxStream {
 public:
  UhdTxStream(uhd::tx_streamer::sptr streamer, double sample_rate);

  std::size_t send_samples(std::span<const Sample* const> channels, std::size_t sample_count,
                           const TxMetadata& metadata, double timeout_s) override;
  std::optional<TxEvent> receive_event(double timeout_s) override;

 private:
  uhd::tx_streamer::sptr streamer_;
  double sample_rate_;
  std::vector<const void*> buffers_;
};

}  // namespace airsum::hw
