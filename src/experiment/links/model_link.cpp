#include "experiment/links/model_link.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "control/fading_estimator.hpp"
#include "control/gradient_residual.hpp"
#include "control/rule.hpp"
#include "control/slot_window.hpp"
#include "core/threading/parallel.hpp"
#include "experiment/links/analytic_link.hpp"

namespace airsum::experiment {
namespace {

void add_noise(std::span<float> values, double standard_deviation, Seed seed) {
  constexpr std::size_t kChunkPairCount = 512;
  parallel_for_chunks(
      values.size(), 2 * kChunkPairCount, 2, [&](std::size_t first, std::size_t count) {
        alignas(64) std::array<float, 2 * kChunkPairCount> noise;
        const auto pair_count = ceil_div<std::size_t>(count, 2);
        fill_normal_pairs(seed, first / 2, 1, {noise.data(), pair_count},
                          {&noise[pair_count], pair_count});
        add_scaled(values.subspan(first, count), noise, static_cast<float>(standard_deviation));
      });
}

/// For an unbiased `mean` whose entries have noise of `variance`. As on samples, the estimate is at
/// most +17 dB.
records::OptionalMetric estimate_nmse_db(std::span<const float> mean, double variance) {
  const double power = compute_squared_norm(mean) / static_cast<double>(mean.size());
  return records::convert_to_finite_db(variance / std::max(power - variance, variance / 50));
}

double floor_to_db_step(double amplitude, double step_db) {
  return db_to_amplitude(std::floor(amplitude_to_db(amplitude) / step_db) * step_db);
}

/// The Nakagami m with the same second moment of power.
double compute_fading_shape(const emulator::FadingSettings& fading) {
  if (fading.kind == emulator::FadingKind::nakagami) return fading.nakagami_m;
  const double los_power_fraction = fading.get_los_power_fraction();
  return std::min(1 / (1 - los_power_fraction * los_power_fraction),
                  control::FadingEstimator::kMaxShape);
}

class ModelLink final : public AnalyticLink {
 public:
  ModelLink(const ModelLinkConfig& config, const TrialContext& trial, GradientSource& source,
            GroundTruthSink& ground_truth)
      : AnalyticLink(source, ground_truth),
        config_(config),
        channel_(config.channel, trial.snapshot),
        noise_seed_(config.channel.trial_seed.derive_seed("noise")),
        peak_power_w_(dbm_to_watts(config.power.max_dbm)),
        payload_s_(config.power.payload_ms * 1e-3),
        reference_rx_power_w_(peak_power_w_ * db_to_power(config.path_gain_db)),
        scene_{{},
               dbm_to_watts(config.noise_dbm) / 2,
               0,
               peak_power_w_ * payload_s_,
               compute_fading_shape(config.channel.fading)},
        controller_(config.power),
        residuals_(config.channel.device_count, control::GradientResidual(config.power.scheme)) {
    const std::size_t device_count = config.channel.device_count;
    for (const DeviceId device_id : make_device_ids(device_count)) {
      const double amplitude = config.channel.geometry.get_relative_amplitude(device_id);
      mean_rx_powers_w_.push_back(reference_rx_power_w_ * std::pow(amplitude, 2));
      scene_.mean_power += mean_rx_powers_w_.back() / static_cast<double>(device_count);
    }
    if (config.channel.ris.shape.element_count > 0)
      fading_estimator_.emplace(static_cast<int>(device_count));
  }

  void serialize_state(Archive& archive) override {
    archive(backoff_scale_, controller_);
    for (control::GradientResidual& residual : residuals_) archive(residual);
    if (fading_estimator_ && archive.has_format(2)) archive(*fading_estimator_);
  }

  LinkReport aggregate_gradients(int round, Buffer<float>& mean) override {
    const bool has_residuals = control::GradientResidual::is_used_by(config_.power.scheme);
    if (has_residuals) add_residuals();
    const GradientStatistics& statistics = has_residuals ? corrected_statistics_ : get_statistics();

    LinkReport report;
    draw_metrics(round, statistics);
    if (fading_estimator_) fading_estimator_->update(metrics_, 1, scene_);
    controller_.devices = metrics_;
    if (!config_.is_timer_ideal) apply_timer_quantisation(report);
    const double divisor = controller_.allocate(scene_);
    apply_allocation(divisor, report);

    const bool are_weights_equal =
        std::ranges::adjacent_find(weights_, std::not_equal_to()) == weights_.end();
    if (!are_weights_equal) {
      compute_row_mean(has_residuals ? std::span<const RowView>(corrected_rows_) : get_rows(), mean,
                       weights_);
      report.total_weight = controller_.compute_total_weight(divisor);
    } else {
      mean = statistics.mean;
      if (const auto weight = static_cast<float>(report.total_weight); weight != 1)
        scale_values(mean, weight);
    }
    add_noise(mean, std::sqrt(scene_.noise) / divisor, noise_seed_.derive_seed(round));
    if (!has_residuals && are_weights_equal && std::abs(report.total_weight - 1) < 1e-6)
      report.estimated_nmse_db = estimate_nmse_db(mean, scene_.noise / (divisor * divisor));
    return report;
  }

 private:
  /// Adds each device's GCADS residual to a copy of its gradient.
  void add_residuals() {
    corrected_gradients_.resize(residuals_.size());
    for (auto [residual, row, corrected_gradient] :
         std::views::zip(residuals_, get_rows(), corrected_gradients_)) {
      corrected_gradient.assign(row.begin(), row.end());
      residual.apply(corrected_gradient);
    }
    corrected_rows_.assign_range(corrected_gradients_);
    corrected_statistics_.compute_from(corrected_rows_);
  }

  /// Draws the round's channel, and sets `metrics_` to each device's exact metric.
  void draw_metrics(int round, const GradientStatistics& statistics) {
    const double norm_to_rms = 1 / std::sqrt(statistics.mean.size());
    rms_values_.clear();
    for (const double norm : statistics.norms) rms_values_.push_back(norm * norm_to_rms);
    const std::span power_gains = channel_.draw_power_gains(round, payload_s_, rms_values_);
    metrics_.clear();
    for (std::size_t index = 0; index < power_gains.size(); ++index) {
      metrics_.push_back({std::sqrt(reference_rx_power_w_ * power_gains[index]), rms_values_[index],
                          DeviceId::from_index(index), mean_rx_powers_w_[index]});
    }
  }

  /// Reduces the controller's metrics to the information that the configured timer scheme conveys.
  void apply_timer_quantisation(LinkReport& report) {
    std::vector<control::Metric>& devices = controller_.devices;
    if (config_.backoff) {
      caps_db_.clear();
      for (const control::Metric& device : devices)
        caps_db_.push_back(amplitude_to_db(device.cap()));
      const auto [level_db, collision_count] = control::simulate_contention(
          {*config_.backoff, backoff_scale_.get_rms_db(), config_.timer_step_db}, caps_db_);
      backoff_scale_.add_winner(level_db, static_cast<int>(devices.size()));
      report.collisions = collision_count;
      for (control::Metric& device : devices) {
        if (device.rms > 0)
          device.gain = std::min(device.gain, db_to_amplitude(level_db) * device.rms);
      }
    } else if (control::get_required_feedback(config_.power.scheme) !=
               control::RequiredFeedback::all) {
      constexpr double kStepDb = control::SlotWindow::kNormStepDb;
      for (control::Metric& device : devices) {
        if (device.rms == 0) continue;
        const double cap = floor_to_db_step(device.cap(), config_.timer_step_db);
        device.rms = floor_to_db_step(device.rms, kStepDb) * db_to_amplitude(kStepDb / 2);
        device.gain = cap * device.rms;
      }
    }
  }

  /// Sets `weights_` from the controller's amplitudes, and reports the allocation and its costs.
  void apply_allocation(double divisor, LinkReport& report) {
    const auto device_count = static_cast<double>(metrics_.size());
    double peak_power_fraction_sum = 0;
    report.total_weight = 0;
    report.channels.reserve(metrics_.size());
    weights_.clear();
    for (std::size_t index = 0; const double amplitude : controller_.get_amplitudes()) {
      const control::Metric& metric = metrics_[index];
      residuals_[index++].was_silent = amplitude == 0;
      weights_.push_back(std::isfinite(divisor) ? amplitude / divisor : 1.0 / device_count);
      report.total_weight += weights_.back();
      if (metric.rms > 0) peak_power_fraction_sum += std::pow(amplitude / metric.cap(), 2);
      report.channels.push_back({metric.gain / std::sqrt(peak_power_w_), amplitude});
    }
    report.level = divisor / device_count;
    report.energy_j = scene_.peak_j * peak_power_fraction_sum;
    report.air_time_s = payload_s_;
  }

  ModelLinkConfig config_;
  FlatChannel channel_;
  Seed noise_seed_;
  double peak_power_w_;
  double payload_s_;
  double reference_rx_power_w_;  ///< The mean received power of device 1 at peak power
  std::vector<double> mean_rx_powers_w_;
  /// Only with a RIS, whose gain distribution has no closed form.
  std::optional<control::FadingEstimator> fading_estimator_;
  control::Scene scene_;
  control::PowerController controller_;
  control::BackoffScale backoff_scale_;
  std::vector<control::GradientResidual> residuals_;

  std::vector<Buffer<float>> corrected_gradients_;
  std::vector<RowView> corrected_rows_;
  GradientStatistics corrected_statistics_;
  std::vector<double> rms_values_;
  std::vector<control::Metric> metrics_;
  std::vector<double> caps_db_;
  std::vector<double> weights_;
};

}  // namespace

std::unique_ptr<Link> make_model_link(const ModelLinkConfig& config, const TrialContext& trial,
                                      GradientSource& source, GroundTruthSink& ground_truth) {
  return std::make_unique<ModelLink>(config, trial, source, ground_truth);
}

}  // namespace airsum::experiment
