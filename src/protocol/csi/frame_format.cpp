#include "protocol/csi/frame_format.hpp"

#include <algorithm>
#include <bit>

namespace airsum::protocol {
namespace {

/// Up to this span, no path precedes the strongest one by more than the FFT window's backoff.
constexpr int kMaxNarrowSpanTicks = phy::kWindowBackoff;

phy::Numerology select_numerology(const ProtocolSettings& settings, int span_ticks) {
  const phy::Numerology& base = settings.numerology;
  const int required_cp_length = std::min(span_ticks, kMaxDelaySpanTicks) + phy::kCleanPrefixTicks;
  if (!settings.frame_fft_size && !settings.frame_cp_length &&
      required_cp_length <= base.get_cp_length())
    return base;
  // The prefix is an eighth of the FFT size, unless a setting requires otherwise.
  const auto cp_length =
      static_cast<unsigned>(settings.frame_cp_length.value_or(required_cp_length));
  const int fft_size = settings.frame_fft_size.value_or(
      std::clamp<int>(std::bit_ceil(8 * cp_length), base.get_fft_size(), phy::kMaxFftSize));
  return {
      fft_size,
      settings.frame_cp_length.value_or(std::clamp(required_cp_length, fft_size / 8, fft_size / 4)),
      base.get_active_subcarrier_count() * fft_size / base.get_fft_size()};
}

}  // namespace

FrameFormat select_frame_format(const ProtocolSettings& settings, int device_count, int fit_order,
                                int span_ticks) {
  // Paths that have faded in the sounding can return during the frames.
  constexpr int kMinOrder = 6;
  FrameFormat format{.numerology = select_numerology(settings, span_ticks)};
  const int subcarrier_count = format.numerology.get_active_subcarrier_count();
  int order = std::max(fit_order + 1, kMinOrder);
  if (span_ticks > kMaxNarrowSpanTicks || format.numerology != settings.numerology) {
    // Polynomials need pi / 2 coefficients for each tick of the band that the subcarriers occupy.
    format.delay_span_ticks = std::clamp(span_ticks, 1, kMaxDelaySpanTicks);
    order = 20 + static_cast<int>(std::numbers::pi / 2 * format.delay_span_ticks *
                                  subcarrier_count / format.numerology.get_fft_size());
  }
  format.response_order = std::min(order, phy::get_max_response_order(subcarrier_count));
  format.comb_spacing =
      phy::select_comb_spacing(format.numerology, format.response_order, device_count);
  return format;
}

int compute_guard_ticks(const ProtocolSettings& settings, int max_advance_ticks) {
  // The margin covers the tails of a clock-corrected burst, and the radio's TX/RX switch.
  constexpr int kMarginTicks = 40;
  return kMarginTicks + static_cast<int>(settings.pad_ticks) + max_advance_ticks;
}

UplinkTiming compute_uplink_timing(const FrameFormat& format, double peak_delay_ticks,
                                   int first_delay_ticks) {
  if (format.delay_span_ticks > 0)
    return {first_delay_ticks, static_cast<float>(format.delay_span_ticks) / 2};
  const double advance_ticks = std::round(peak_delay_ticks);
  return {static_cast<int>(advance_ticks), static_cast<float>(peak_delay_ticks - advance_ticks)};
}

bool exceeds_cyclic_prefix(const FrameFormat& format, const phy::DelayProfile& profile) {
  const int window_ticks = std::min(format.numerology.get_window_start(), kMaxDelaySpanTicks);
  return profile.get_span_ticks() > window_ticks &&
         profile.compute_excess_fraction(window_ticks) > 0.01;
}

}  // namespace airsum::protocol
