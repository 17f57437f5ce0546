#pragma once

// Initial time and frequency acquisition. A sync burst has three repeated symbols: a detection
// preamble, a timing preamble whose start marks a tick, and a packet that contains that tick.

#include "phy/digital/packet_codec.hpp"
#include "phy/sync/clock_corrected_radio.hpp"
#include "phy/transceiver.hpp"

namespace airsum::phy {

inline constexpr int kSyncPeriods = 32;  ///< Per repeated symbol
/// The time from the start of a sync burst until every detector has processed it.
constexpr Tick get_sync_ticks(const Numerology& numerology) {
  return Tick{4} * kSyncPeriods * numerology.get_fft_size();
}

void send_sync_burst(Transceiver& transceiver, Tick start);

struct SyncResult {
  ClockMapping clock_mapping;
  double frequency_variance = 0;  ///< In (cycles per tick)^2

  /// True if `corrected_radio` already has this clock mapping, within the accuracy of a sync burst.
  [[nodiscard]] bool is_consistent_with(const Numerology& numerology,
                                        const ClockCorrectedRadio& corrected_radio) const {
    return std::abs(corrected_radio.to_remote_tick(clock_mapping.local_tick) -
                    clock_mapping.remote_tick) <= numerology.get_cp_length() &&
           std::pow(corrected_radio.clock_mapping.cfo - clock_mapping.cfo, 2) <=
               16 * frequency_variance;
  }
};

/// Searches for sync bursts, one capture window per call. Acquisition captures samples again, so
/// the radio must retain the last get_sync_ticks() samples.
class SyncDetector {
 public:
  /// `max_cfo` is the largest carrier frequency offset, in cycles per tick. 0 means a shared
  /// reference.
  SyncDetector(const Numerology& numerology, hw::Radio& radio, double normalized_carrier,
               double max_cfo);

  /// All ticks of this class are on the radio's local clock.
  void start_search(Tick tick);
  [[nodiscard]] Tick get_next_event_tick() const;
  std::optional<SyncResult> process_window();

  /// True if a detection preamble was found and the rest of the burst is still to be captured.
  [[nodiscard]] bool has_candidate_peak() const { return has_candidate_peak_; }

  friend void serialize(Archive& archive, SyncDetector& detector) {
    archive(detector.window_start_, detector.has_candidate_peak_, detector.corrected_radio_);
  }

 private:
  struct Peak {
    double peak_to_noise_ratio = 0;
    double cfo = 0;
    int delay_ticks = 0;
  };

  /// Fills spectra_ from the window at `start`, and returns the noise power of one period.
  double transform_window(Tick start);
  /// The most likely CFO and delay of the detection preamble in the window at `start`.
  Peak find_peak(Tick start);
  std::optional<SyncResult> acquire_sync(Tick start);

  Numerology numerology_;
  Transceiver raw_transceiver_;
  ClockCorrectedRadio corrected_radio_;
  Transceiver corrected_transceiver_;
  PacketCodec codec_;
  double max_cfo_;
  dsp::Fft fft_;
  Buffer<Sample> window_;
  /// The spectrum of each period of the window, without and with a shift of half a subcarrier.
  std::array<Buffer<Sample>, 2> spectra_;
  Buffer<Sample> profiles_;  ///< The delay profile of each period of the window
  Tick window_start_ = 0;
  bool has_candidate_peak_ = false;
};

}  // namespace airsum::phy
