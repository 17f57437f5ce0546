#include "hw/soapy/soapy_streams.hpp"

#include <SoapySDR/Errors.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Time.hpp>
#include <bit>
#include <stdexcept>
#include <thread>

#include "core/host_clock.hpp"
#include "hw/streaming/unit_startup.hpp"

namespace airsum::hw {
namespace {

long to_microseconds(double seconds) { return std::lround(1e6 * seconds); }

Fault to_fault(int error_code, Fault time_error) {
  switch (error_code) {
    case SOAPY_SDR_TIMEOUT:
      return Fault::timeout;
    case SOAPY_SDR_OVERFLOW:
      return Fault::overflow;
    case SOAPY_SDR_UNDERFLOW:
      return Fault::underflow;
    case SOAPY_SDR_TIME_ERROR:
      return time_error;
    case SOAPY_SDR_CORRUPTION:
      return Fault::lost_packet;
    default:
      return error_code >= 0 ? Fault::none : Fault::bad_stream;
  }
}

void throw_if_error(const char* function, int error_code) {
  if (error_code < 0)
    throw std::runtime_error(std::string(function) + " failed: " + SoapySDR::errToStr(error_code));
}

}  // namespace

SoapyStreamHandle open_soapy_stream(SoapySDR::Device& device, int direction,
                                    const std::vector<std::size_t>& channels,
                                    const SoapySDR::Kwargs& args) {
  return {device.setupStream(direction, SOAPY_SDR_CF32, channels, args),
          [&device](SoapySDR::Stream* stream) { device.closeStream(stream); }};
}

std::size_t SoapyRxStream::get_max_packet_samples() const {
  return std::min(device_.getStreamMTU(stream_.get()), select_packet_samples(sample_rate_));
}

void SoapyRxStream::start_streaming(Tick start) {
  throw_if_error("activateStream",
                 device_.activateStream(stream_.get(), SOAPY_SDR_HAS_TIME,
                                        SoapySDR::ticksToTimeNs(start, sample_rate_)));
}

void SoapyRxStream::stop_streaming() { device_.deactivateStream(stream_.get()); }

RxPacket SoapyRxStream::receive_packet(std::span<Sample* const> ports, std::size_t max_sample_count,
                                       double timeout_s) {
  buffers_.assign(ports.begin(), ports.end());
  int flags = SOAPY_SDR_ONE_PACKET;
  long long time_ns = 0;
  const int result = device_.readStream(stream_.get(), buffers_.data(), max_sample_count, flags,
                                        time_ns, to_microseconds(timeout_s));
  const Tick start = SoapySDR::timeNsToTicks(time_ns, sample_rate_);
  const auto remainder_ns = time_ns - SoapySDR::ticksToTimeNs(start, sample_rate_);
  return {.fault = to_fault(result, Fault::late_command),
          .sample_count = static_cast<std::size_t>(std::max(result, 0)),
          .has_timestamp = (flags & SOAPY_SDR_HAS_TIME) != 0,
          .start = start,
          .start_fraction = 1e-9 * static_cast<double>(remainder_ns) * sample_rate_};
}

SoapyTxStream::SoapyTxStream(SoapySDR::Device& device, SoapyStreamHandle stream, double sample_rate,
                             bool is_uhd)
    : device_(device), stream_(std::move(stream)), sample_rate_(sample_rate), is_uhd_(is_uhd) {}

std::size_t SoapyTxStream::send_samples(std::span<const Sample* const> channels,
                                        std::size_t sample_count, const TxMetadata& metadata,
                                        double timeout_s) {
  buffers_.assign(channels.begin(), channels.end());
  next_tick_ = metadata.burst_start.value_or(next_tick_);
  int flags = (metadata.burst_start || !is_uhd_ ? SOAPY_SDR_HAS_TIME : 0) |
              (metadata.is_end_of_burst ? SOAPY_SDR_END_BURST : 0);
  const int result = device_.writeStream(stream_.get(), buffers_.data(), sample_count, flags,
                                         SoapySDR::ticksToTimeNs(next_tick_, sample_rate_),
                                         to_microseconds(timeout_s));
  if (result == SOAPY_SDR_TIMEOUT) return 0;
  // A bladeRF refuses a late packet at once.
  if (result == SOAPY_SDR_TIME_ERROR) throw LateBurstError();
  throw_if_error("writeStream", result);
  next_tick_ += result;
  return result;
}

std::optional<TxEvent> SoapyTxStream::receive_event(double timeout_s) {
  const auto deadline = make_deadline(timeout_s);
  std::size_t channel_mask = 0;
  int flags = 0;
  long long time_ns = 0;
  const int result = device_.readStreamStatus(stream_.get(), channel_mask, flags, time_ns,
                                              to_microseconds(timeout_s));
  if (result == SOAPY_SDR_NOT_SUPPORTED) std::this_thread::sleep_until(deadline);
  if (result == SOAPY_SDR_NOT_SUPPORTED || result == SOAPY_SDR_TIMEOUT ||
      (result == 0 && (flags & SOAPY_SDR_END_BURST) == 0)) {
    return std::nullopt;
  }
  TxEvent event{.node_index = std::nullopt, .fault = to_fault(result, Fault::late), .tick = {}};
  if (is_uhd_) event.node_index = std::countr_zero(channel_mask);
  if ((flags & SOAPY_SDR_HAS_TIME) != 0)
    event.tick = SoapySDR::timeNsToTicks(time_ns, sample_rate_);
  return event;
}

}  // namespace airsum::hw
