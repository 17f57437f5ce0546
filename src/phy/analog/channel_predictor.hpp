#pragma once

#include <array>
#include <boost/container/static_vector.hpp>

#include "core/binary_archive.hpp"
#include "phy/analog/comb_pilot.hpp"

namespace airsum::phy {

/// Predicts a response from its last measurements, which need not be equally spaced.
///
/// It is a Wiener filter for each polynomial coefficient. The correlation over time is that of a
/// flat Doppler spectrum, times that of oscillator phase noise, plus white jitter. The widths of
/// all three are the maximum-likelihood estimates from the measurements.
class ChannelPredictor {
 public:
  /// With `has_frequency_offset` it also estimates a carrier frequency offset.
  ChannelPredictor(double sample_rate, bool has_frequency_offset)
      : sample_rate_(sample_rate), has_frequency_offset_(has_frequency_offset) {}

  /// Discards the measurements, and keeps the estimated correlation.
  void clear_history();
  /// Keeps the measurements of a fading channel for another train of frames. `convert` changes each
  /// to the new order and delay. They are discarded unless they predict the next measurement.
  void resume_history(const auto& convert) {
    if (model_.doppler_index == 0 || has_frequency_offset_) return clear_history();
    History entries = history_;
    for (Entry& entry : entries) convert(entry.measurement);
    clear_history();
    rebuild_history(entries);
    is_history_tentative_ = !history_.empty();
  }
  /// An estimate from other channels in the same room, or 0 if there is none.
  void set_doppler_prior(double doppler_hz) { doppler_prior_hz_ = doppler_hz; }
  /// Measurements must be in time order, and have the same order. One that is far from its
  /// prediction restarts the history, so that a fault is not taken for fast fading. The next shows
  /// whether it was a step, an outlier or fading.
  void add_measurement(Tick tick, const ResponseMeasurement& measurement);
  [[nodiscard]] bool has_measurement() const { return !history_.empty() && !is_history_tentative_; }

  [[nodiscard]] ResponseCoefficients predict_coefficients(Tick tick) const;
  /// Returns the variance that fading adds to the prediction for `tick`, summed over the
  /// coefficients.
  [[nodiscard]] double compute_aging_variance(Tick tick) const;
  /// False if the prediction is the same for every tick.
  [[nodiscard]] bool is_time_varying() const { return model_.doppler_index > 0 || cfo_hz_ != 0; }
  [[nodiscard]] double get_doppler_hz() const { return model_.get_doppler_hz(); }
  [[nodiscard]] double get_cfo_hz() const { return cfo_hz_; }
  [[nodiscard]] double compute_rotation_cycles(Tick ticks) const {
    return cfo_hz_ * static_cast<double>(ticks) / sample_rate_;
  }
  /// The time over which `get_cfo_hz` was measured.
  [[nodiscard]] double get_cfo_duration_s() const { return cfo_duration_s_; }

  friend void serialize(Archive& archive, ChannelPredictor& predictor);

 private:
  static constexpr int kHistorySize = 12;
  using Vector = std::array<double, kHistorySize>;
  using Matrix = std::array<double, std::size_t{kHistorySize} * kHistorySize>;

  /// Indices into geometric grids. Index 0 means that the effect is absent.
  struct CorrelationModel {
    static constexpr int kMaxDopplerIndex = 28;
    static constexpr int kMaxPhaseNoiseIndex = 7;
    static constexpr int kMaxJitterIndex = 4;

    int doppler_index = 0;
    int phase_noise_index = 0;
    int jitter_index = 2;

    static int find_doppler_index(double doppler_hz);
    [[nodiscard]] double get_doppler_hz() const;
    /// The rate at which phase noise decorrelates the response, per second.
    [[nodiscard]] double get_phase_noise_rate() const;
    /// The variance of the white jitter, in square radians.
    [[nodiscard]] double get_jitter_variance() const;
  };

  struct Entry {
    Tick tick;
    ResponseMeasurement measurement;
  };

  using History = boost::container::static_vector<Entry, kHistorySize>;

  /// The time of `tick` after the last measurement.
  [[nodiscard]] double get_time_s(Tick tick) const {
    return static_cast<double>(tick - history_.back().tick) / sample_rate_;
  }
  void append_entry(const Entry& entry);
  void rebuild_history(const History& entries);
  /// Requires weights for the current history.
  [[nodiscard]] bool is_predicted(const Entry& entry) const;
  /// Decides what the measurement before `entry` was, and leaves the history that precedes `entry`.
  void resolve_step(const Entry& entry);
  void update_powers();
  void update_cfo();
  /// Costs in units of log-likelihood, which keep the model from following the noise.
  [[nodiscard]] double compute_doppler_cost(int index, int previous_index, int prior_index) const;
  [[nodiscard]] double compute_phase_cost(const CorrelationModel& model,
                                          const CorrelationModel& previous) const;
  void select_model();
  void solve_weights();
  [[nodiscard]] double estimate_coefficient_power(std::size_t index) const;
  [[nodiscard]] Matrix compute_correlations(const CorrelationModel& model) const;
  /// The correlation of the response at `tick` with each measurement. Phase noise after the last
  /// measurement is left out, because it does not reduce the magnitude.
  [[nodiscard]] Vector compute_correlations(Tick tick) const;
  /// Returns the lower Cholesky factor of the covariance of coefficient `index`.
  [[nodiscard]] Matrix factorize_covariance(const Matrix& correlations, double jitter_variance,
                                            std::size_t index) const;
  /// Returns the history of coefficient `index`, without the frequency offset, solved against
  /// `factor`.
  [[nodiscard]] std::array<std::complex<double>, kHistorySize> whiten_history(
      const Matrix& factor, std::size_t index) const;
  [[nodiscard]] double compute_log_likelihood(const CorrelationModel& model) const;

  double sample_rate_;
  bool has_frequency_offset_;
  CorrelationModel model_;
  History history_;
  History history_before_step_;    ///< Empty unless the last measurement has restarted the history
  bool is_unpredictable_ = false;  ///< The last measurement was unexpected, but no step
  int measurement_count_ = 0;
  bool is_history_tentative_ = false;
  double doppler_prior_hz_ = 0;

  double cfo_hz_ = 0;
  double cfo_phase_sum_ = 0;  ///< Power-weighted phase steps, in cycles
  double cfo_time_sum_ = 0;   ///< Power-weighted durations of those steps
  double cfo_duration_s_ = 0;
  std::array<std::complex<double>, kHistorySize> derotations_{};

  /// The moving mean of |coefficient|^2, less the noise.
  std::array<double, kMaxResponseOrder> mean_powers_{};
  std::array<double, kMaxResponseOrder> powers_{};  ///< The prior variances
  static constexpr std::size_t kMaxStrongestCount = 3;
  /// The indices of the largest of those, in descending order.
  boost::container::static_vector<std::size_t, kMaxStrongestCount> strongest_indices_;
  Matrix strongest_factor_{};  ///< Of the first of them
  /// For each coefficient, its prior variance times the inverse covariance times its history.
  std::array<std::array<std::complex<double>, kHistorySize>, kMaxResponseOrder> weights_{};
};

}  // namespace airsum::phy
