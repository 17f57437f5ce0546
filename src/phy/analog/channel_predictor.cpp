#include "phy/analog/channel_predictor.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <numeric>

#include "core/vectors.hpp"

namespace airsum::phy {
namespace {

constexpr double kDopplerBaseHz = 0.4;
constexpr double kDopplerRatio = 1.25;

/// Views the leading `size` x `size` block of a square matrix in `values`.
template <class Values>
auto map_leading_block(Values& values, std::size_t size) {
  constexpr int kCapacity = 12;
  static_assert(std::tuple_size_v<std::remove_const_t<Values>> ==
                std::size_t{kCapacity} * kCapacity);
  using Block =
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor, kCapacity, kCapacity>;
  using Mapped = std::conditional_t<std::is_const_v<Values>, const Block, Block>;
  const auto count = static_cast<Eigen::Index>(size);
  return Eigen::Map<Mapped, Eigen::Unaligned, Eigen::OuterStride<kCapacity>>(values.data(), count,
                                                                             count);
}

/// Solves `factor` x = `values` in place, for a lower triangular `factor`.
void substitute_forward(const auto& factor, auto& values) {
  for (Eigen::Index row = 0; row < factor.rows(); ++row) {
    for (Eigen::Index column = 0; column < row; ++column)
      values[row] -= factor(row, column) * values[column];
    values[row] /= factor(row, row);
  }
}

/// The same for the transpose of `factor`.
void substitute_backward(const auto& factor, auto& values) {
  for (Eigen::Index column = factor.rows() - 1; column >= 0; --column) {
    for (Eigen::Index row = column + 1; row < factor.rows(); ++row)
      values[column] -= factor(row, column) * values[row];
    values[column] /= factor(column, column);
  }
}

double compute_fading_correlation(double doppler_hz, double lag_s) {
  const double angle = kTwoPi * doppler_hz * lag_s;
  return angle == 0 ? 1 : std::sin(angle) / angle;
}

}  // namespace

double ChannelPredictor::CorrelationModel::get_doppler_hz() const {
  return doppler_index == 0 ? 0 : kDopplerBaseHz * std::pow(kDopplerRatio, doppler_index);
}

int ChannelPredictor::CorrelationModel::find_doppler_index(double doppler_hz) {
  if (doppler_hz <= 0) return 0;
  return static_cast<int>(std::clamp<double>(
      std::round(std::log(doppler_hz / kDopplerBaseHz) / std::log(kDopplerRatio)), 1,
      kMaxDopplerIndex));
}

double ChannelPredictor::CorrelationModel::get_phase_noise_rate() const {
  return phase_noise_index == 0 ? 0 : std::ldexp(0.002, 2 * phase_noise_index);
}

double ChannelPredictor::CorrelationModel::get_jitter_variance() const {
  return std::ldexp(2.5e-5, 2 * jitter_index);
}

void serialize(Archive& archive, ChannelPredictor& predictor) {
  using Model = ChannelPredictor::CorrelationModel;
  Model& model = predictor.model_;
  archive(model.doppler_index, model.phase_noise_index, model.jitter_index);
  archive.require_range("ChannelPredictor.doppler_index", model.doppler_index, 0,
                        Model::kMaxDopplerIndex);
  archive.require_range("ChannelPredictor.phase_noise_index", model.phase_noise_index, 0,
                        Model::kMaxPhaseNoiseIndex);
  archive.require_range("ChannelPredictor.jitter_index", model.jitter_index, 0,
                        Model::kMaxJitterIndex);
  // The rest of the state follows from the history when it is resumed.
  serialize_size(archive, "ChannelPredictor.history.size", predictor.history_);
  for (auto& [tick, measurement] : predictor.history_) {
    archive(tick, measurement);
    archive.require_range("ChannelPredictor.tick", tick, -(Tick{1} << 61), Tick{1} << 61);
  }
}

void ChannelPredictor::clear_history() {
  rebuild_history({});
  history_before_step_.clear();
  doppler_prior_hz_ = 0;
  is_history_tentative_ = is_unpredictable_ = false;
}

void ChannelPredictor::rebuild_history(const History& entries) {
  history_.clear();
  measurement_count_ = 0;
  cfo_hz_ = cfo_phase_sum_ = cfo_time_sum_ = cfo_duration_s_ = 0;
  mean_powers_.fill(0);
  for (const Entry& entry : entries) append_entry(entry);
  if (history_.empty()) return;
  update_powers();
  solve_weights();
}

void ChannelPredictor::add_measurement(Tick tick, const ResponseMeasurement& measurement) {
  // After this part of a Doppler cycle, a resumed history adds nothing to a prediction.
  constexpr double kMaxGapCycles = 0.3;
  const Entry entry{tick, measurement};
  if (std::exchange(is_history_tentative_, false)) {
    const double gap_s = get_time_s(tick);
    if (gap_s <= 0 || gap_s * model_.get_doppler_hz() > kMaxGapCycles || !is_predicted(entry))
      clear_history();
  } else if (!history_before_step_.empty()) {
    resolve_step(entry);
  } else if (history_.empty() || is_predicted(entry)) {
    is_unpredictable_ = false;
  } else if (!is_unpredictable_) {
    history_before_step_ = history_;
    rebuild_history({});
  }
  append_entry(entry);
  update_powers();
  if (history_.size() > 1) select_model();
  solve_weights();
}

void ChannelPredictor::resolve_step(const Entry& entry) {
  const History earlier = history_before_step_;
  history_before_step_.clear();
  if (is_predicted(entry)) return;
  const Entry step = history_.back();
  rebuild_history(earlier);
  if (is_predicted(entry)) return;
  append_entry(step);
  is_unpredictable_ = true;
}

bool ChannelPredictor::is_predicted(const Entry& entry) const {
  // A change of 10% is always accepted.
  constexpr double kMinRelativeError = 0.01;
  constexpr double kMaxErrorRatio = 10;
  const ResponseCoefficients& measured = entry.measurement.coefficients;
  const double energy = entry.measurement.compute_energy();
  const double expected_error =
      compute_aging_variance(entry.tick) +
      2 * model_.get_phase_noise_rate() * get_time_s(entry.tick) * energy +
      static_cast<double>(measured.size()) *
          (entry.measurement.variance + history_.back().measurement.variance) / 2;
  const ResponseCoefficients predicted = predict_coefficients(entry.tick);
  return compute_squared_distance(as_interleaved_floats(predicted),
                                  as_interleaved_floats(measured)) <
         kMaxErrorRatio * expected_error + kMinRelativeError * energy;
}

void ChannelPredictor::append_entry(const Entry& entry) {
  constexpr int kPowerAveragingCount = 128;
  const ResponseMeasurement& measurement = entry.measurement;
  if (history_.size() == kHistorySize) history_.erase(history_.begin());
  history_.push_back(entry);
  ++measurement_count_;
  if (has_frequency_offset_ && history_.size() > 1) update_cfo();

  // A measurement with interference must not raise the powers.
  const double min_variance = std::ranges::min(history_, {}, [](const Entry& other) {
                                return other.measurement.variance;
                              }).measurement.variance;
  const double step = std::min(4 * min_variance / measurement.variance, 1.0) /
                      std::min(measurement_count_, kPowerAveragingCount);
  for (std::size_t index = 0; const Sample coefficient : measurement.coefficients) {
    mean_powers_[index] =
        std::lerp(mean_powers_[index], std::norm(coefficient) - measurement.variance, step);
    ++index;
  }
}

void ChannelPredictor::update_powers() {
  for (std::size_t n = 0; n < history_.size(); ++n)
    derotations_[n] = std::polar(1.0, -kTwoPi * cfo_hz_ * get_time_s(history_[n].tick));
  const ResponseMeasurement& last = history_.back().measurement;
  const std::size_t order = last.coefficients.size();
  for (std::size_t index = 0; index < order; ++index)
    powers_[index] = estimate_coefficient_power(index);

  // Noise or interference dominates a weak coefficient, which then says nothing about the model.
  std::array<std::size_t, kMaxResponseOrder> indices;
  std::ranges::iota(indices, 0UZ);
  strongest_indices_.resize(std::min(order, kMaxStrongestCount));
  std::ranges::partial_sort_copy(
      std::span(indices).first(order), strongest_indices_,
      [&](std::size_t a, std::size_t b) { return powers_[a] > powers_[b]; });
  const double min_power = std::max(10 * last.variance, 0.02 * powers_[strongest_indices_.front()]);
  while (strongest_indices_.size() > 1 && powers_[strongest_indices_.back()] < min_power)
    strongest_indices_.pop_back();

  // Under fading, a coefficient that is small now can grow to the size of a later one.
  const bool is_fading = doppler_prior_hz_ > 0 || model_.doppler_index > 0;
  for (std::size_t index = order - 1; index > 0 && is_fading; --index)
    powers_[index - 1] = std::max(powers_[index - 1], powers_[index]);
  powers_[strongest_indices_.front()] =
      std::max(powers_[strongest_indices_.front()], last.variance);
}

void ChannelPredictor::update_cfo() {
  constexpr double kMemoryS = 0.05;
  // A smaller phase change is more likely jitter than a frequency offset.
  constexpr double kJitterVariance = 0.002;
  const Entry& previous = history_[history_.size() - 2];
  const double step_s = -get_time_s(previous.tick);
  std::complex<double> product;
  for (std::size_t index = 0; const Sample coefficient : history_.back().measurement.coefficients)
    product += coefficient * std::conj(previous.measurement.coefficients[index++]);
  const double expected_cycles = cfo_hz_ * step_s;
  const double cycles =
      expected_cycles + std::remainder(std::arg(product) / kTwoPi - expected_cycles, 1.0);
  const double decay = std::exp(-step_s / kMemoryS);
  cfo_phase_sum_ = decay * cfo_phase_sum_ + std::abs(product) * cycles;
  cfo_time_sum_ = decay * cfo_time_sum_ + std::abs(product) * step_s;
  cfo_duration_s_ = decay * cfo_duration_s_ + step_s;
  if (cfo_time_sum_ <= 0) return;
  cfo_hz_ = cfo_phase_sum_ / cfo_time_sum_;
  const double squared_phase = std::pow(kTwoPi * cfo_hz_ * cfo_duration_s_, 2);
  cfo_hz_ *= squared_phase / (squared_phase + kJitterVariance);
}

// The mean over the history resolves a weak static coefficient, and the mean power a varying one.
// Each estimate is reduced by what noise alone could produce.
double ChannelPredictor::estimate_coefficient_power(std::size_t index) const {
  std::complex<double> sum;
  double precision = 0;
  for (std::size_t n = 0; const auto& [tick, measurement] : history_) {
    sum += std::complex<double>(measurement.coefficients[index]) * derotations_[n++] /
           measurement.variance;
    precision += 1 / measurement.variance;
  }
  const double variance = static_cast<double>(history_.size()) / precision;
  return std::max({std::norm(sum / precision) - 2 / precision,
                   mean_powers_[index] - 2 * variance / std::sqrt(measurement_count_), 0.0});
}

double ChannelPredictor::compute_doppler_cost(int index, int previous_index,
                                              int prior_index) const {
  constexpr std::size_t kMinHistoryForFastFading = 5;
  constexpr int kMaxSlowIndex = 12;  // 6 Hz
  if (prior_index > 0) return index == 0 ? 6 : std::min(0.6 * std::abs(index - prior_index), 5.0);
  if (index == 0) return 0;
  if (previous_index > 0) return 1 + std::min(0.5 * std::abs(index - previous_index), 3.0);
  // In a short history, jitter or one corrupted measurement looks like fast fading.
  if (history_.size() < kMinHistoryForFastFading && index > kMaxSlowIndex) return 60;
  return has_frequency_offset_ ? 15 : 6;
}

double ChannelPredictor::compute_phase_cost(const CorrelationModel& model,
                                            const CorrelationModel& previous) const {
  const int phase_noise_change = std::abs(model.phase_noise_index - previous.phase_noise_index);
  // Only a free clock is expected to have phase noise.
  const double phase_noise_cost = has_frequency_offset_
                                      ? 0.5 * phase_noise_change
                                      : phase_noise_change + model.phase_noise_index;
  return phase_noise_cost + 2 * std::abs(model.jitter_index - previous.jitter_index) +
         3 * std::max(model.jitter_index - 2, 0);
}

void ChannelPredictor::select_model() {
  const CorrelationModel previous = model_;
  // A flat spectrum is wider than Clarke's at the same RMS spread.
  const int prior_index = CorrelationModel::find_doppler_index(1.45 * doppler_prior_hz_);
  double best_score = -std::numeric_limits<double>::infinity();
  const auto try_model = [&](const CorrelationModel& model) {
    const double score =
        compute_log_likelihood(model) -
        compute_doppler_cost(model.doppler_index, previous.doppler_index, prior_index) -
        compute_phase_cost(model, previous);
    if (score <= best_score) return;
    best_score = score;
    model_ = model;
  };
  try_model(previous);

  // A short history is cheap to evaluate, so it gets a search of the whole grid.
  const bool is_full_search = history_.size() <= 4;
  for (int index = 0; index <= CorrelationModel::kMaxDopplerIndex; ++index) {
    const int distance = std::abs(index - previous.doppler_index);
    const bool is_candidate =
        is_full_search ? index % 3 == 0 : (index + 5 * measurement_count_) % 14 == 0;
    if (distance > 0 && (is_candidate || index == 0 || index == prior_index || distance == 1))
      try_model({index, previous.phase_noise_index, previous.jitter_index});
  }
  const int doppler_index = model_.doppler_index;
  for (int index = 0; index <= CorrelationModel::kMaxPhaseNoiseIndex; ++index) {
    const int distance = std::abs(index - previous.phase_noise_index);
    if (distance == 0 ||
        (distance > 1 && index != 1 + measurement_count_ % CorrelationModel::kMaxPhaseNoiseIndex &&
         !(is_full_search && has_frequency_offset_))) {
      continue;
    }
    try_model({doppler_index, index, previous.jitter_index});
    if (doppler_index > 0 && index > previous.phase_noise_index)
      try_model({0, index, previous.jitter_index});
  }
  const int jitter_index = previous.jitter_index + (measurement_count_ % 2 == 0 ? 1 : -1);
  if (jitter_index >= 0 && jitter_index <= CorrelationModel::kMaxJitterIndex)
    try_model({model_.doppler_index, model_.phase_noise_index, jitter_index});
}

ChannelPredictor::Matrix ChannelPredictor::compute_correlations(
    const CorrelationModel& model) const {
  const double doppler_hz = model.get_doppler_hz();
  const double phase_noise_rate = model.get_phase_noise_rate();
  // The sine of a difference of angles needs only one phasor per measurement.
  Vector angles{};
  Vector decays{};
  std::array<std::complex<double>, kHistorySize> phasors;
  for (std::size_t n = 0; n < history_.size(); ++n) {
    const double time_s = get_time_s(history_[n].tick);
    angles[n] = kTwoPi * doppler_hz * time_s;
    phasors[n] = std::polar(1.0, angles[n]);
    decays[n] = std::exp(std::max(phase_noise_rate * time_s, -100.0));
  }
  Matrix correlations{};
  for (std::size_t column = 0; column < history_.size(); ++column) {
    for (std::size_t row = column; row < history_.size(); ++row) {
      const double angle = angles[row] - angles[column];
      correlations[column * kHistorySize + row] =
          decays[column] / decays[row] *
          (angle > 0 ? (phasors[row] * std::conj(phasors[column])).imag() / angle : 1);
    }
  }
  return correlations;
}

ChannelPredictor::Vector ChannelPredictor::compute_correlations(Tick tick) const {
  const double doppler_hz = model_.get_doppler_hz();
  const double phase_noise_rate = model_.get_phase_noise_rate();
  Vector correlations{};
  for (std::size_t n = 0; n < history_.size(); ++n) {
    const double time_s = get_time_s(history_[n].tick);
    correlations[n] = compute_fading_correlation(doppler_hz, get_time_s(tick) - time_s) *
                      std::exp(phase_noise_rate * time_s);
  }
  return correlations;
}

ChannelPredictor::Matrix ChannelPredictor::factorize_covariance(const Matrix& correlations,
                                                                double jitter_variance,
                                                                std::size_t index) const {
  Matrix factor = correlations;
  auto block = map_leading_block(factor, history_.size());
  block *= powers_[index];
  for (Eigen::Index n = 0; const auto& [tick, measurement] : history_) {
    // The last term keeps the matrix positive definite in spite of rounding.
    block(n, n) += measurement.variance +
                   jitter_variance * std::norm(measurement.coefficients[index]) +
                   1e-7 * powers_[index];
    ++n;
  }
  const Eigen::LLT<Eigen::Ref<decltype(block)::PlainObject>> in_place(block);
  return factor;
}

std::array<std::complex<double>, ChannelPredictor::kHistorySize> ChannelPredictor::whiten_history(
    const Matrix& factor, std::size_t index) const {
  std::array<std::complex<double>, kHistorySize> values;
  for (std::size_t n = 0; n < history_.size(); ++n)
    values[n] = std::complex<double>(history_[n].measurement.coefficients[index]) * derotations_[n];
  substitute_forward(map_leading_block(factor, history_.size()), values);
  return values;
}

double ChannelPredictor::compute_log_likelihood(const CorrelationModel& model) const {
  const Matrix correlations = compute_correlations(model);
  double log_likelihood = 0;
  for (const std::size_t index : strongest_indices_) {
    const Matrix factor = factorize_covariance(correlations, model.get_jitter_variance(), index);
    const auto values = whiten_history(factor, index);
    double relative_determinant = 1;
    for (std::size_t n = 0; n < history_.size(); ++n) {
      log_likelihood -= std::norm(values[n]);
      relative_determinant *= factor[n * kHistorySize + n] / factor[0];
    }
    log_likelihood -= 2 * (std::log(relative_determinant) +
                           static_cast<double>(history_.size()) * std::log(factor[0]));
  }
  return log_likelihood;
}

void ChannelPredictor::solve_weights() {
  const Matrix correlations = compute_correlations(model_);
  for (std::size_t index = 0; index < history_.back().measurement.coefficients.size(); ++index) {
    auto& weights = weights_[index] = {};
    if (powers_[index] == 0) continue;
    const Matrix factor = factorize_covariance(correlations, model_.get_jitter_variance(), index);
    if (index == strongest_indices_.front()) strongest_factor_ = factor;
    weights = whiten_history(factor, index);
    substitute_backward(map_leading_block(factor, history_.size()), weights);
    for (std::complex<double>& weight : weights) weight *= powers_[index];
  }
}

ResponseCoefficients ChannelPredictor::predict_coefficients(Tick tick) const {
  const Vector correlations = compute_correlations(tick);
  const std::complex<double> rotation = std::polar(1.0, kTwoPi * cfo_hz_ * get_time_s(tick));
  ResponseCoefficients coefficients(history_.back().measurement.coefficients.size());
  for (std::size_t index = 0; Sample& coefficient : coefficients) {
    coefficient =
        Sample(rotation * std::inner_product(correlations.begin(), correlations.end(),
                                             weights_[index++].begin(), std::complex<double>()));
  }
  return coefficients;
}

double ChannelPredictor::compute_aging_variance(Tick tick) const {
  if (model_.doppler_index == 0) return 0;
  const auto compute_explained_fraction = [&](Tick at) {
    Vector values = compute_correlations(at);
    substitute_forward(map_leading_block(strongest_factor_, history_.size()), values);
    return powers_[strongest_indices_.front()] *
           std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  };
  const auto order = std::ssize(history_.back().measurement.coefficients);
  return std::max(
             compute_explained_fraction(history_.back().tick) - compute_explained_fraction(tick),
             0.0) *
         std::reduce(powers_.begin(), powers_.begin() + order);
}

}  // namespace airsum::phy
