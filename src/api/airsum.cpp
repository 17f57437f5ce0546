#include "api/airsum.hpp"

#include <fmt/core.h>

#include <mutex>

#include "config/toml.hpp"
#include "core/threading/parallel.hpp"
#include "experiment/array_aggregator.hpp"
#include "experiment/experiment_config.hpp"
#include "experiment/run_launcher.hpp"
#include "records/columns.hpp"
#include "records/versions.hpp"
#include "records/warnings.hpp"
#include "report/report.hpp"

namespace airsum {
namespace {

std::vector<std::string> format_overrides(const Options& options) {
  std::vector<std::string> overrides;
  overrides.reserve(options.settings.size());
  for (const auto& [key, value] : options.settings)
    overrides.push_back(fmt::format("{}={}", key, value));
  return overrides;
}

config::Settings load_link_settings(const Options& options) {
  config::Settings settings = config::load_settings(options.config, format_overrides(options));
  if (settings.record_iq) throw InputError("record.iq needs a run directory, and a Link has none");
  settings.power.rule = options.rule;
  config::Settings resolved_copy = settings;
  // The device count is known only with the first array, which is validated against the distances.
  if (const std::size_t count = settings.link_budget.distances_m.size(); count > 0)
    resolved_copy.devices = static_cast<int>(count);
  config::resolve_settings(resolved_copy);
  return settings;
}

}  // namespace

class Link::State {
 public:
  explicit State(const Options& options)
      : unresolved_settings_(load_link_settings(options)),
        limits_(experiment::get_array_limits(unresolved_settings_)),
        thread_pool_(unresolved_settings_.threads) {}

  template <class Float>
  void aggregate(Rows<Float> rows, std::span<Float> mean) {
    const std::scoped_lock lock(mutex_);
    try {
      io::check_shape(std::array{rows.devices, rows.length}, limits_);
      if (mean.size() != rows.length) {
        throw InputError(fmt::format("mean.size() is {}, but must equal rows.length, {}",
                                     mean.size(), rows.length));
      }
      thread_pool_.run([&] {
        if (!aggregate_in_place(rows)) aggregate_copy(rows);
      });
      std::ranges::copy(mean_, mean.begin());
    } catch (const FormatError& error) {
      throw InputError(std::string("cannot average the array: ") + error.what());
    }
  }

  std::map<std::string, double> get_last_round_metrics() {
    const std::scoped_lock lock(mutex_);
    if (!last_record_) return {};
    return records::collect_link_metrics(*last_record_);
  }

  std::vector<Warning> get_warnings() {
    const std::scoped_lock lock(mutex_);
    std::vector<Warning> warnings = setting_warnings_;
    if (!last_record_) return warnings;
    if (const auto warning = records::find_biased_mean(*last_record_, settings_.get_scheme_name()))
      warnings.push_back(*warning);
    return warnings;
  }

 private:
  /// The caller owns the aggregator during a round. An exception therefore destroys it, and the
  /// next call reopens radios that were left in mid-round.
  std::unique_ptr<experiment::ArrayAggregator> take_aggregator(std::size_t device_count,
                                                               std::size_t length) {
    const std::pair shape(device_count, length);
    if (std::exchange(shape_, shape) == shape && aggregator_) return std::move(aggregator_);
    aggregator_.reset();
    settings_ = unresolved_settings_;
    setting_warnings_ = experiment::resolve_array_settings(settings_, device_count);
    return std::make_unique<experiment::ArrayAggregator>(
        experiment::make_aggregator_config(settings_, length), experiment::TrialContext(),
        last_record_ ? last_record_->round : 0);
  }

  static bool aggregate_in_place(Rows<double> /*rows*/) { return false; }

  bool aggregate_in_place(Rows<float> rows) {
    if (rows.fortran_order || unresolved_settings_.uses_iq_samples()) return false;
    views_.clear();
    for (std::size_t device_index = 0; device_index < rows.devices; ++device_index) {
      views_.emplace_back(rows.values + device_index * rows.length, rows.length);
    }
    std::unique_ptr aggregator = take_aggregator(rows.devices, rows.length);
    std::optional record = aggregator->aggregate_in_place(views_, mean_);
    aggregator_ = std::move(aggregator);
    if (!record) return false;
    last_record_ = std::move(record);
    return true;
  }

  template <class Float>
  void aggregate_copy(Rows<Float> rows) {
    const auto copy_rows = [&] {
      io::fill_rows<Float>(
          {rows.devices, rows.length, rows.fortran_order}, limits_,
          [&](std::size_t first, std::size_t count, Buffer<Float>& /*scratch*/) {
            return std::span(rows.values + first, count);
          },
          rows_);
    };
    copy_rows();
    std::unique_ptr aggregator = take_aggregator(rows.devices, rows.length);
    bool are_rows_copied = true;
    records::TrialResult result = aggregator->aggregate_rows(
        [&]() -> auto& {
          if (!std::exchange(are_rows_copied, false)) copy_rows();
          return rows_;
        },
        [&](const records::RoundRecord& record) {
          last_record_ = record;
          return true;
        });
    aggregator_ = std::move(aggregator);
    if (result.status != records::TrialStatus::finished) throw RunError(result.reason);
    mean_ = std::move(result.output_vector);
  }

  config::Settings unresolved_settings_;
  config::Settings settings_;  ///< Resolved for `shape_`
  std::vector<Warning> setting_warnings_;
  io::MatrixLimits limits_;
  ThreadPool thread_pool_;
  std::mutex mutex_;
  std::pair<std::size_t, std::size_t> shape_;
  std::vector<Buffer<float>> rows_;
  std::vector<RowView> views_;
  Buffer<float> mean_;
  std::unique_ptr<experiment::ArrayAggregator> aggregator_;
  std::optional<records::RoundRecord> last_record_;
};

Link::Link(const Options& options) : state_(std::make_unique<State>(options)) {}
Link::Link(Link&&) noexcept = default;
Link& Link::operator=(Link&&) noexcept = default;
Link::~Link() = default;

void Link::aggregate(Rows<float> rows, std::span<float> mean) { state_->aggregate(rows, mean); }
void Link::aggregate(Rows<double> rows, std::span<double> mean) { state_->aggregate(rows, mean); }
std::map<std::string, double> Link::last_round() const { return state_->get_last_round_metrics(); }

std::vector<Warning> Link::get_warnings() const { return state_->get_warnings(); }

std::filesystem::path run(const Options& options, const std::filesystem::path& out, bool resume,
                          const std::stop_token& stop) {
  using namespace experiment;
  std::filesystem::path path;
  StopRequest stop_request;
  const std::stop_callback forward_stop(stop, [&] { stop_request.request(); });
  RunLauncher({options.config, format_overrides(options), out, resume}, options.rule)
      .execute_local_run(
          [&](const config::Settings& settings, records::RunDirectory& run_directory, Job job) {
            const records::Summary summary = run_trials(
                make_trial_runner_config(settings), run_directory, std::move(job),
                [](const records::RoundRecord& /*record*/) {}, stop_request);
            report::write_report(path = run_directory.get_path());
            require_finished(summary, run_directory);
          });
  return path;
}

std::string version() { return records::get_versions().at("airsum"); }

}  // namespace airsum
