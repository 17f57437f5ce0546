#include "calibration/corrected_radio.hpp"

#include "core/simd.hpp"
#include "core/vectors.hpp"
#include "dsp/saturation.hpp"

namespace airsum::calibration {
namespace {

/// Inverts the IqImpairments model, up to a gain of 1 - |image|^2.
AIRSUM_SIMD void correct_iq_imbalance(std::span<Sample> samples, Sample image, Sample offset) {
  float* x = as_interleaved_floats(samples).data();
  for (std::size_t n = 0; n < samples.size(); ++n, x += 2) {
    const float re = x[0] - offset.real();
    const float im = x[1] - offset.imag();
    x[0] = re - image.real() * re - image.imag() * im;
    x[1] = im + image.real() * im - image.imag() * re;
  }
}

void correct_iq_imbalance(std::span<Sample> samples, const IqImpairments& impairments) {
  correct_iq_imbalance(samples, Sample(impairments.image.value), Sample(impairments.offset.value));
}

}  // namespace

void CorrectedRadio::apply_calibration(const NodeCalibration& node, double sample_rate,
                                       const phy::Numerology& numerology) {
  tx_ = node.tx;
  rx_ = node.rx;
  set_rx_gain_db(node.rx_gain_db);
  // The protocol tracks a round trip within the cyclic prefix itself; it varies with the multipath.
  const Tick round_trip_ticks =
      node.link ? std::llround(node.link->round_trip_ns.value * 1e-9 * sample_rate) : 0;
  timing_advance_ticks_ =
      std::abs(round_trip_ticks) > numerology.get_cp_length() ? round_trip_ticks : 0;
}

void CorrectedRadio::send(Tick start, std::span<const Sample> burst, bool is_continued) {
  burst_.assign(burst.begin(), burst.end());
  correct_iq_imbalance(burst_, tx_);
  RadioDecorator::send(start - timing_advance_ticks_, burst_, is_continued);
}

hw::FaultEvent CorrectedRadio::finish_bursts() {
  hw::FaultEvent fault = RadioDecorator::finish_bursts();
  if (fault) fault.tick += timing_advance_ticks_;
  return fault;
}

hw::FaultEvent CorrectedRadio::capture_ports(Tick start, hw::PortBuffers ports) {
  const hw::FaultEvent fault = RadioDecorator::capture_ports(start, ports);
  const std::span out = ports.front();
  // Leave a saturated capture uncorrected, because saturation is detected from its clipped values.
  if (!fault && !dsp::is_saturated(out)) correct_iq_imbalance(out, rx_);
  return fault;
}

}  // namespace airsum::calibration
