// The plots of rounds.csv.

#include <fmt/format.h>

#include "core/text.hpp"
#include "records/failure_parser.hpp"
#include "records/file_names.hpp"
#include "report/bins.hpp"
#include "report/sections.hpp"

namespace airsum::report {
namespace {

constexpr std::size_t kMaxListedRounds = 200;
constexpr std::size_t kMaxFailureKinds = 2000;

/// Columns plotted against the round without transformation.
constexpr auto kPlottedColumns = std::to_array<records::RoundColumnId>(
    {"round", "nmse_db", "estimated_nmse_db", "noise_limit_db", "bound", "latency_s",
     "latency_target_s", "power_w", "device_power_w", "accuracy_estimate", "accuracy_target",
     "queue_z", "queue_q", "queue_y"});

std::size_t find_plotted_column(records::RoundColumnId column) {
  return std::ranges::find(kPlottedColumns, column) - kPlottedColumns.begin();
}

class RoundPlotter {
 public:
  RoundPlotter(const ReportInput& input, RunStatistics& statistics)
      : statistics_(statistics),
        device_count_(input.config.device_count),
        is_accuracy_(input.config.is_accuracy),
        bins_(input.config.round_count),
        bin_data_(bins_.size()) {
    CsvRecord::read_file(input.path / records::kRoundsFileName,
                         std::bind_front(&RoundPlotter::add_row, this));
    statistics.nmse_db = nmse_db_.compute_median();
    statistics.estimated_nmse_db = estimated_nmse_db_.compute_median();
    statistics.noise_limit_db = noise_limit_db_.compute_median();
  }

  void add_learning_plots(Page& page) const {
    const auto make_score_series = [&](DecimatingBuffer Bin::* x) {
      Series series{is_accuracy_ ? "Accuracy" : "Gap", Mark::line};
      for (const Bin& bin : bin_data_)
        series.points.push_back(bin.score.make_data_point((bin.*x).compute_median()));
      return series;
    };
    const Axis score = make_score_axis(is_accuracy_);
    const Scale scale = is_accuracy_ ? Scale::linear : Scale::log;
    page.add_plot({"Learning",
                   {"Round", is_accuracy_ ? Scale::integer : Scale::log},
                   score,
                   {make_score_series(&Bin::round),
                    make_series("bound", "Theorem 1's bound", Mark::reference)},
                   kBandNote});
    page.add_plot({"Learning against energy",
                   {"Energy of all devices, with signalling (J)", scale},
                   score,
                   {make_score_series(&Bin::energy_j)}});
    page.add_plot({"Learning against air time",
                   {"Air time (s)", scale},
                   score,
                   {make_score_series(&Bin::air_time_s)}});
  }

  void add_nmse_plot(Page& page) const {
    page.add_plot({"Error of the mean",
                   make_round_axis(),
                   {"NMSE (dB)"},
                   {make_series("nmse_db", "Measured"),
                    make_series("estimated_nmse_db", "Estimated by the server"),
                    make_series("noise_limit_db", "Noise limit without fading", Mark::reference)}});
  }

  void add_scheduler_plots(Page& page) const {
    page.add_plot({"The scheduler's accuracy",
                   make_round_axis(),
                   {"Estimated accuracy (0 to 1)"},
                   {make_series("accuracy_estimate", "Estimate"),
                    make_series("accuracy_target", "Target", Mark::reference)}});
    page.add_plot({"Latency",
                   make_round_axis(),
                   {"Latency (s)"},
                   {make_series("latency_s", "Measured"),
                    make_series("latency_target_s", "Target", Mark::reference)}});
    page.add_plot({"Power",
                   make_round_axis(),
                   {"Power (W)", Scale::log},
                   {make_series("power_w", "Devices and server"),
                    make_series("device_power_w", "Devices only")}});
    page.add_plot({"The scheduler's queues",
                   make_round_axis(),
                   {"Backlog", Scale::log},
                   {make_series("queue_z", "Z, latency"), make_series("queue_q", "Q, accuracy"),
                    make_series("queue_y", "Y, slope")},
                   "A backlog at or below 0 is not drawn."});
  }

  void add_failure_sections(Page& page) const {
    Series retried{"Retries", Mark::dots};
    Series dropped{"Dropped rounds", Mark::dots};
    for (std::size_t n = 0; const Bin& bin : bin_data_) {
      const auto round = static_cast<double>(bins_.get_first_round(n++));
      if (bin.failure_count > bin.dropped_count)
        retried.points.push_back({round, bin.failure_count - bin.dropped_count});
      if (bin.dropped_count > 0) dropped.points.push_back({round, bin.dropped_count});
    }
    page.add_plot({"Retried rounds",
                   make_round_axis(),
                   {"Count", Scale::integer},
                   {retried, dropped},
                   "Over all trials. The tables below list the causes."});
    ReportTable causes{"Failure causes", {{"Cause", "Attempts", "First round", "Last round"}}};
    for (const auto& [description, entry] : statistics_.failures) {
      causes.rows.push_back({description, std::to_string(entry.count),
                             std::to_string(entry.first_round), std::to_string(entry.last_round)});
    }
    page.trailing_tables.push_back(causes);
    page.trailing_tables.push_back(failed_rounds_table_);
    if (std::cmp_greater(statistics_.failed_round_count, kMaxListedRounds))
      page.trailing_tables.back().title += fmt::format(": the first {}", kMaxListedRounds);
  }

 private:
  struct Bin {
    std::array<DecimatingBuffer, kPlottedColumns.size()> columns;
    // Evaluated rounds only.
    DecimatingBuffer score;
    DecimatingBuffer round;
    DecimatingBuffer energy_j;
    DecimatingBuffer air_time_s;
    double failure_count = 0;
    double dropped_count = 0;
  };

  static constexpr const char* kBandNote =
      "Lines are medians. Bands span the 10th to 90th percentile of the trials and, in a long run, "
      "of adjacent rounds.";

  static Axis make_round_axis() { return {"Round", Scale::integer}; }

  [[nodiscard]] Series make_series(records::RoundColumnId column, const char* name,
                                   Mark mark = Mark::line) const {
    const std::size_t index = find_plotted_column(column);
    Series series{name, mark};
    for (const Bin& bin : bin_data_) {
      series.points.push_back(
          bin.columns.at(index).make_data_point(bin.columns.front().compute_median()));
    }
    return series;
  }

  void add_row(const CsvRecord& row) {
    if (column_indices_.empty()) {
      for (const records::RoundColumnId column : kPlottedColumns) {
        // A run that ended before checkpoint format 4 has no estimates.
        column_indices_.push_back(column == "estimated_nmse_db"
                                      ? row.find_optional_column(column->name)
                                      : row.find_column(column->name));
      }
    }
    const int round = row.get_positive_integer("round");
    Bin& bin = bin_data_[bins_.find_bin(round)];
    for (std::size_t n = 0; n < kPlottedColumns.size(); ++n)
      bin.columns[n].add(row.get_number(column_indices_[n]));
    nmse_db_.add(row.get_round_value("nmse_db"));
    estimated_nmse_db_.add(
        row.get_number(column_indices_[find_plotted_column("estimated_nmse_db")]));
    noise_limit_db_.add(row.get_round_value("noise_limit_db"));
    ++statistics_.round_count;
    if (const double count = row.get_round_value("senders"); count >= 1 && count <= device_count_) {
      statistics_.participation.add_sender_count(static_cast<int>(count), device_count_);
    }
    if (round == 1) energy_j_ = air_time_s_ = 0;
    energy_j_ += std::fmax(row.get_round_value("energy_j"), 0) +
                 std::fmax(row.get_round_value("signalling_j"), 0);
    air_time_s_ += std::fmax(row.get_round_value("air_time_s"), 0);
    if (const double score =
            is_accuracy_ ? 100 * row.get_round_value("accuracy") : row.get_round_value("gap");
        std::isfinite(score)) {
      bin.score.add(statistics_.last_score = score);
      bin.round.add(round);
      bin.energy_j.add(energy_j_ > 0 ? energy_j_ : kMissingValue);
      bin.air_time_s.add(air_time_s_ > 0 ? air_time_s_ : kMissingValue);
    }
    if (!row.get_round_text("damage").empty()) add_failures(row, round, bin);
  }

  void add_failures(const CsvRecord& row, int round, Bin& bin) {
    std::vector descriptions =
        split_string(std::string(row.get_round_text("damage")), records::kFailureSeparator);
    for (std::string& description : descriptions) {
      ++bin.failure_count;
      // A resumed run can describe one failure in the words of two releases.
      const std::optional failure = records::parse_failure(description);
      if (failure) description = protocol::format_failure(*failure);
      if (statistics_.failures.size() == kMaxFailureKinds &&
          !statistics_.failures.contains(description))
        continue;
      RunStatistics::FailureStatistics& entry = statistics_.failures[description];
      entry.failure = failure;
      if (entry.count++ == 0) entry.first_round = round;
      entry.last_round = round;
    }
    const bool is_dropped =
        row.get_round_text("status") == records::get_status_name(records::RoundStatus::dropped);
    bin.dropped_count += is_dropped ? 1 : 0;
    statistics_.dropped_round_count += is_dropped ? 1 : 0;
    if (std::cmp_greater(++statistics_.failed_round_count, kMaxListedRounds)) return;
    failed_rounds_table_.rows.push_back(
        {std::string(row.get_round_text("trial")), std::to_string(round),
         std::string(row.get_round_text("status")),
         fmt::to_string(fmt::join(descriptions, records::kFailureSeparator))});
  }

  RunStatistics& statistics_;
  int device_count_;
  bool is_accuracy_;
  RoundBins bins_;
  std::vector<Bin> bin_data_;
  std::vector<std::size_t> column_indices_;
  DecimatingBuffer nmse_db_;
  DecimatingBuffer estimated_nmse_db_;
  DecimatingBuffer noise_limit_db_;
  double energy_j_ = 0;
  double air_time_s_ = 0;
  ReportTable failed_rounds_table_{"Rounds with failed attempts",
                                   {{"Trial", "Round", "Status", "Causes"}}};
};

}  // namespace

void add_round_plots(const ReportInput& input, RunStatistics& statistics, Page& page) {
  const RoundPlotter plotter(input, statistics);
  plotter.add_learning_plots(page);
  plotter.add_nmse_plot(page);
  plotter.add_scheduler_plots(page);
  plotter.add_failure_sections(page);
}

}  // namespace airsum::report
