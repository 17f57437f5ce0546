#pragma once

#include <SoapySDR/Device.hpp>
#include <memory>

#include "hw/streaming/streams.hpp"

namespace airsum::hw {

/// Closes its stream when it is destroyed. The device must outlive it.
using SoapyStreamHandle = std::shared_ptr<SoapySDR::Stream>;

SoapyStreamHandle open_soapy_stream(SoapySDR::Device& device, int direction,
                                    const std::vector<std::size_t>& channels,
                                    const SoapySDR::Kwargs& args = {});

class SoapyRxStream final : public RxStream {
 public:
  SoapyRxStream(SoapySDR::Device& device, SoapyStreamHandle stream, double sample_rate)
      : device_(device), stream_(std::move(stream)), sample_rate_(sample_rate) {}

  [[nodiscard]] std::size_t get_max_packet_samples() const override;
  void start_streaming(Tick start) override;
  void stop_streaming() override;
  RxPacket receive_packet(std::span<Sample* const> ports, std::size_t max_sample_count,
                          double timeout_s) override;

 private:
  SoapySDR::Device& device_;
  SoapyStreamHandle stream_;
  double sample_rate_;
  std::vector<void*> buffers_;
};

class SoapyTxStream final : public TxStream {
 public:
  /// Only UHD's module acknowledges bursts on each channel, and times a burst by its first packet.
  SoapyTxStream(SoapySDR::Device& device, SoapyStreamHandle stream, double sample_rate,
                bool is_uhd);

  [[nodiscard]] bool acknowledges_bursts() const override { return is_uhd_; }
  std::size_t send_samples(std::span<const Sample* const> channels, std::size_t sample_count,
                           const TxMetadata& metadata, double timeout_s) override;
  std::optional<TxEvent> receive_event(double timeout_s) override;

 private:
  SoapySDR::Device& device_;
  SoapyStreamHandle stream_;
  double sample_rate_;
  bool is_uhd_;
  std::vector<const void*> buffers_;
  Tick next_tick_ = 0;
};

}  // namespace airsum::hw
