#include "experiment/trainer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "core/error.hpp"

namespace airsum::experiment {
namespace {

/// A trial has diverged once its loss exceeds the initial loss by this factor.
constexpr double kDivergenceLossRatio = 1e6;

class Trainer {
 public:
  Trainer(const TrainerConfig& config, const learning::Task& task, RoundExecutor& executor,
          const TrialRun& run)
      : config_(config),
        task_(task),
        executor_(executor),
        run_(run),
        optimizer_(config.optimizer, task.make_initial_model(), task.get_batch_norm_layout()),
        loss_limit_(kDivergenceLossRatio * task.get_initial_evaluation(*run.trial.stop).loss),
        gap_bound_(task.get_initial_evaluation(*run.trial.stop).gap) {
    store_valid_model();
    if (run.saved_state.empty()) return;
    try {
      Archive saved_state(run.saved_state, run.saved_format);
      serialize_state(saved_state);
    } catch (const FormatError& error) {
      throw InputError(fmt::format("the checkpoint does not match this run: {}", error.what()));
    }
  }

  records::TrialResult run_trial() && {
    while (completed_round_count_ < config_.round_count) {
      records::RoundRecord record;
      try {
        // On simulated time a checkpoint holds the link's state, which is valid only between
        // rounds.
        is_state_valid_ = config_.is_real_time || !config_.is_preparation_stateful;
        if (!executor_.prepare_round(completed_round_count_ + 1, optimizer_.get_model()))
          return interrupt_trial();
        record = run_round(completed_round_count_ + 1);
        if (!record.non_finite_devices.empty() && is_loss_within_limit(evaluate_model()))
          return end_on_non_finite_gradient(record);
      } catch (const Interrupted&) {
        return interrupt_trial();
      } catch (const std::exception&) {
        return pause_trial(convert_current_exception());
      }
      is_state_valid_ = true;
      ++completed_round_count_;
      const bool should_continue = run_.record_round(record);
      consecutive_drop_count_ =
          record.status == records::RoundStatus::dropped ? consecutive_drop_count_ + 1 : 0;
      if (record.status == records::RoundStatus::diverged) {
        return end_trial(records::TrialStatus::diverged,
                         fmt::format("training diverged in round {}: the loss exceeds {:.0e} times "
                                     "the initial loss. Lower optimizer.rate, or raise the SNR",
                                     completed_round_count_, kDivergenceLossRatio));
      }
      if (consecutive_drop_count_ == config_.max_consecutive_drops) return abort_trial(record);
      if (completed_round_count_ == config_.round_count || is_stop_condition_met(record)) break;
      if (!should_continue) return interrupt_trial();
      save_checkpoint_if_due(false);
    }
    return end_trial(records::TrialStatus::finished, "");
  }

 private:
  records::RoundRecord run_round(int round) {
    const bool was_state_valid = std::exchange(is_state_valid_, config_.is_real_time);
    records::RoundRecord record =
        executor_.execute_round(round, config_.optimizer.rate.value_or(0), mean_);
    is_state_valid_ = was_state_valid && !record.non_finite_devices.empty();
    if (record.learning_rate) optimizer_.step(mean_, *record.learning_rate);
    total_energy_j_ += record.energy_j.value_or(0) + record.signalling_j.value_or(0);
    update_convergence_bound(record);

    const bool is_evaluation_due = round % config_.evaluation_period == 0 ||
                                   round == config_.round_count || is_stop_condition_met(record);
    if (!is_evaluation_due || record.status == records::RoundStatus::diverged) return record;
    const learning::Evaluation evaluation = evaluate_model();
    record.loss = evaluation.loss;
    record.gap = evaluation.gap;
    record.accuracy = evaluation.accuracy;
    if (is_loss_within_limit(evaluation)) {
      store_valid_model();
    } else {
      record.status = records::RoundStatus::diverged;
    }
    return record;
  }

  [[nodiscard]] bool is_stop_condition_met(const records::RoundRecord& record) const {
    return (config_.target_gap && record.gap && record.gap <= config_.target_gap) ||
           (config_.target_accuracy && record.accuracy >= config_.target_accuracy) ||
           (config_.max_energy_j && total_energy_j_ >= config_.max_energy_j);
  }

  /// A round that violates the assumptions of Theorem 1 clears the bound. A dropped round leaves it
  /// unchanged.
  void update_convergence_bound(records::RoundRecord& record) {
    const auto curvature = task_.get_curvature();
    if (!record.effective_rate) return;
    const auto coefficients = curvature && record.step_variance
                                  ? control::compute_convergence_coefficients(
                                        *curvature, *record.effective_rate, *record.step_variance)
                                  : std::nullopt;
    if (!coefficients) return gap_bound_.reset();
    if (gap_bound_)
      record.bound = gap_bound_ = coefficients->contraction * *gap_bound_ + coefficients->residual;
    record.contraction = coefficients->contraction;
    record.residual = coefficients->residual;
    record.floor = coefficients->get_error_floor();
  }

  [[nodiscard]] learning::Evaluation evaluate_model() const {
    return task_.evaluate(optimizer_.get_model(), *run_.trial.stop);
  }

  /// The model is valid, so the devices are at fault. A single trial, or one on radios, can be
  /// resumed after the devices are repaired.
  records::TrialResult end_on_non_finite_gradient(const records::RoundRecord& record) {
    constexpr std::size_t kMaxListedDevices = 8;
    const auto device_numbers = record.non_finite_devices | std::views::take(kMaxListedDevices) |
                                std::views::transform(&DeviceId::get_number);
    std::string reason = fmt::format(
        "the gradient of device {}{} is not finite in round {}, although the model is valid",
        fmt::join(device_numbers, ", device "),
        record.non_finite_devices.size() > kMaxListedDevices ? " and others" : "", record.round);
    if (run_.save_checkpoint_if_due && (config_.is_single_trial || config_.is_real_time)) {
      return pause_trial({records::TrialStatus::failed, std::move(reason), {}, {}});
    }
    store_valid_model();
    run_.record_round(record);
    return end_trial(records::TrialStatus::diverged, std::move(reason));
  }

  [[nodiscard]] bool is_loss_within_limit(const learning::Evaluation& evaluation) const {
    return evaluation.loss <= loss_limit_;
  }

  void store_valid_model() {
    last_valid_model_.assign(optimizer_.get_model().begin(), optimizer_.get_model().end());
  }

  void serialize_state(Archive& archive) {
    archive(completed_round_count_, consecutive_drop_count_, optimizer_, last_valid_model_,
            total_energy_j_, gap_bound_);
    executor_.get_link().serialize_state(archive);
  }

  void save_checkpoint_if_due(bool is_forced) {
    if (!run_.save_checkpoint_if_due) return;
    run_.save_checkpoint_if_due(is_forced, [&] {
      Archive state;
      serialize_state(state);
      return state.release_bytes();
    });
  }

  records::TrialResult abort_trial(const records::RoundRecord& last_record) {
    std::string reason = fmt::format("rounds {} to {} were all dropped: {}",
                                     completed_round_count_ - consecutive_drop_count_ + 1,
                                     completed_round_count_, last_record.describe_last_failure());
    consecutive_drop_count_ = 0;
    // A hardware fault can be repaired before resuming; a simulation would fail identically.
    const bool is_recoverable =
        config_.is_real_time && completed_round_count_ < config_.round_count;
    return is_recoverable ? pause_trial({records::TrialStatus::failed, std::move(reason), {}, {}})
                          : end_trial(records::TrialStatus::failed, std::move(reason));
  }

  records::TrialResult interrupt_trial() {
    return pause_trial({records::TrialStatus::interrupted,
                        fmt::format("interrupted after round {}", completed_round_count_),
                        {},
                        {}});
  }

  /// Ends the trial so that it can be resumed; from the previous checkpoint if `is_state_valid_` is
  /// false.
  records::TrialResult pause_trial(records::TrialResult result) {
    if (is_state_valid_) save_checkpoint_if_due(true);
    try {
      if (is_loss_within_limit(evaluate_model())) store_valid_model();
    } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): the last evaluated model stays
    }
    result.is_paused = true;
    return complete_result(std::move(result));
  }

  records::TrialResult end_trial(records::TrialStatus status, std::string reason) {
    return complete_result({status, std::move(reason), {}, {}});
  }

  records::TrialResult complete_result(records::TrialResult result) {
    result.output_vector = std::move(last_valid_model_);
    result.radios = executor_.get_link().get_radio_statuses();
    result.warnings = executor_.get_link().get_warnings();
    return result;
  }

  const TrainerConfig& config_;
  const learning::Task& task_;
  RoundExecutor& executor_;
  const TrialRun& run_;
  int completed_round_count_ = 0;
  int consecutive_drop_count_ = 0;
  bool is_state_valid_ = true;  ///< Whether a checkpoint written now could be resumed
  learning::Optimizer optimizer_;
  Buffer<float> mean_;
  Buffer<float> last_valid_model_;
  double loss_limit_;
  records::OptionalMetric gap_bound_;
  double total_energy_j_ = 0;
};

}  // namespace

records::TrialResult convert_current_exception() {
  records::TrialResult result{records::TrialStatus::failed, "", {}, {}, true};
  try {
    throw;
  } catch (const Interrupted& error) {
    result.status = records::TrialStatus::interrupted;
    result.reason = error.what();
  } catch (const RunError& error) {
    result.reason = error.what();
  } catch (const std::bad_alloc&) {
    result.reason = "out of memory";
  } catch (const std::exception& error) {
    result.reason = error.what();
    result.error = std::current_exception();
  }
  return result;
}

records::TrialResult train_trial(const TrainerConfig& config, const learning::Task& task,
                                 RoundExecutor& executor, const TrialRun& run) {
  return Trainer(config, task, executor, run).run_trial();
}

}  // namespace airsum::experiment
