#pragma once

#include <functional>
#include <utility>

#include "core/buffer.hpp"
#include "hw/radio.hpp"
#include "phy/sounding.hpp"

namespace airsum::phy {

/// The receive gain step after a saturated pilot, which does not show by how much it is too strong.
inline constexpr double kSaturatedPilotStepDb = -20;

/// The part of a round that a capture of the server belongs to.
enum class CaptureType : std::uint8_t { sounding, timer, reference, payload };

/// Receives the type, start tick and samples of each capture.
using CaptureCallback = std::function<void(CaptureType, Tick, std::span<const Sample>)>;

/// Builds bursts and takes captures on one radio. It applies the peak-power limit to every burst,
/// and checks every capture for faults and saturation.
class Transceiver {
 public:
  Transceiver(const Numerology& numerology, hw::Radio& radio);

  [[nodiscard]] const Numerology& get_numerology() const { return ofdm_.get_numerology(); }
  hw::Radio& get_radio() { return radio_; }
  Ofdm& get_ofdm() { return ofdm_; }

  // A burst is `begin_burst`, its parts in order, and `end_burst`, with no capture in between. A
  // long burst is sent in chunks while it is being built.

  void begin_burst(Tick start);
  /// Returns storage for the next `ticks` samples, at most one chunk. It is valid until the next
  /// part is appended.
  std::span<Sample> append_samples(Tick ticks);
  /// Appends a cyclic prefix and repetitions of one OFDM symbol, `ticks` samples in total.
  void append_repeated_symbol(const Spectrum& spectrum, int cp_length, Tick ticks) {
    append_repeated_symbol(ofdm_, spectrum, cp_length, ticks);
  }
  /// The same in the numerology of `ofdm`.
  void append_repeated_symbol(Ofdm& ofdm, const Spectrum& spectrum, int cp_length, Tick ticks);
  /// Appends all chips of a participant's sounding.
  void append_sounding(const Spectrum& pilot, const SoundingFormat& sounding,
                       int participant_index = 0);
  /// Returns the burst's energy, in ticks at peak power. A chunk whose mean power exceeds the peak
  /// is scaled down. `is_continued` keeps the transmitter on, as in Radio::send.
  double end_burst(bool is_continued = false);

  /// The samples are valid until the next burst or capture.
  std::span<const Sample> capture_samples(Tick start, Tick ticks);
  /// Returns the spectrum of the mean of `period_count` consecutive FFT windows from `start`,
  /// without those in which interference raises the power.
  Spectrum receive_averaged_symbol(Tick start, int period_count) {
    return receive_averaged_symbol(ofdm_, start, period_count);
  }
  /// The same in the numerology of `ofdm`.
  Spectrum receive_averaged_symbol(Ofdm& ofdm, Tick start, int period_count);

  /// Returns whether a capture since the last call was saturated.
  bool consume_saturation_flag();
  /// Returns whether a capture since the last `consume_fault` had a fault.
  [[nodiscard]] bool has_capture_fault() const { return static_cast<bool>(capture_fault_); }
  /// Waits for the queued bursts, and returns the radio's first fault since the last call.
  hw::Fault consume_fault() { return consume_fault_event().kind; }
  hw::FaultEvent consume_fault_event();

  /// Returns the minimum time from queueing a burst to its start, over the bursts since the last
  /// call.
  std::optional<Tick> consume_min_slack() { return std::exchange(min_slack_, std::nullopt); }

  /// Returns false if the gain is already at the end of its range.
  bool change_gain(double step_db);

  std::function<void()> throw_if_cancelled;  ///< If set, called before each capture
  CaptureCallback capture_callback;
  CaptureType capture_type = CaptureType::sounding;  ///< Passed to `capture_callback`

 private:
  void append_repetitions(const Ofdm& ofdm, int cp_length, Tick ticks, bool is_inverted);

  hw::Radio& radio_;
  Ofdm ofdm_;
  Buffer<Sample> samples_;
  Tick start_ = 0;     ///< Of the chunk in samples_
  double energy_ = 0;  ///< Of the burst's earlier chunks
  hw::FaultEvent capture_fault_;
  bool is_saturated_ = false;
  std::optional<Tick> min_slack_;
};

/// Returns the energy of `samples`, in ticks at peak power.
double compute_energy(std::span<const Sample> samples);

}  // namespace airsum::phy
