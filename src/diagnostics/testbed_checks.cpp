#include "diagnostics/testbed_checks.hpp"

#include <fmt/core.h>

#include "calibration/assessment.hpp"
#include "core/stop.hpp"
#include "core/vectors.hpp"
#include "protocol/failure.hpp"
#include "records/summary.hpp"

namespace airsum::diagnostics {
namespace {

constexpr int kMaxRoundCount = 20;
constexpr int kMaxDroppedRounds = 2;

void check_radio_status(const TestbedCheckConfig& config, const hw::RadioStatus& status,
                        const DiagnosticCallback& report_diagnostic) {
  const std::string name = hw::format_node_name(status.node_id);
  report_diagnostic(
      {Severity::ok, "Radio",
       fmt::format("{}: {} {}, {}, {:.10g} S/s at {:.0f} Hz, gains {:g} and {:g} dB", name,
                   status.model, status.serial,
                   config.has_free_clocks ? "free-running clock" : "locked and on PPS",
                   status.sample_rate, status.frequency_hz, status.tx_gain_db, status.rx_gain_db)});
  const double lead_ms = 1e3 * static_cast<double>(status.min_lead_ticks) / status.sample_rate;
  const std::string requirement = fmt::format("{} needs {:.2f} ms", name, lead_ms);
  if (config.lead_ms && *config.lead_ms < lead_ms) {
    report_diagnostic({Severity::fault, "Lead",
                       fmt::format("{}, which is more than radio.lead_ms = {:g}. Set it to auto",
                                   requirement, *config.lead_ms)});
  } else {
    report_diagnostic({Severity::ok, "Lead", requirement});
  }
  if (status.discontinuity_count > 0) {
    report_diagnostic(
        {Severity::advice, "Stream",
         fmt::format("the receive stream of {} had {} discontinuities. Lower phy.sample_rate, "
                     "enlarge the kernel buffers, or connect the radio to a dedicated port",
                     name, status.discontinuity_count)});
  }
}

}  // namespace

void check_radios(const TestbedCheckConfig& config, const runtime::Testbed& testbed,
                  const DiagnosticCallback& report_diagnostic) {
  hw::Radio& radio = *testbed.get_radios().front();
  radio.wait_until(radio.get_time_ticks() + ms_to_ticks(1000, config.sample_rate));
  for (const hw::RadioStatus& status : testbed.get_radio_statuses())
    check_radio_status(config, status, report_diagnostic);
}

void check_links(const TestbedCheckConfig& config,
                 std::span<const calibration::LinkReading> readings,
                 std::span<const hw::RadioStatus> statuses,
                 const DiagnosticCallback& report_diagnostic) {
  // The sounding resolves 128 ticks, of which multipath needs some.
  constexpr double kMaxRoundTripTicks = 112;
  constexpr double kMinSnrDb = 5;
  for (const auto& [device_id, link, headroom_db] : readings) {
    const int node_id = device_id.get_number();
    if (!link) {
      report_diagnostic(
          {Severity::advice, "Link",
           fmt::format(
               "device {} has an SNR below -10 dB. {}", node_id,
               protocol::get_failure_info(protocol::FailureCause::sync_failed).suggested_fix)});
      continue;
    }
    const double round_trip_ticks = 1e-9 * link->round_trip_ns.value * config.sample_rate;
    const Tick advance_ticks = statuses.empty() ? 0 : statuses[node_id].delay_ticks;
    const Tick total_advance_ticks = statuses.empty() ? 0 : statuses[0].delay_ticks + advance_ticks;
    Diagnostic diagnostic{Severity::ok, "Link",
                          fmt::format("device {}: SNR {:.1f} dB, round-trip delay {:.0f} ticks, of "
                                      "which the drivers remove {}",
                                      node_id, link->snr_db.value,
                                      round_trip_ticks + static_cast<double>(total_advance_ticks),
                                      total_advance_ticks)};
    if (std::abs(round_trip_ticks) > kMaxRoundTripTicks) {
      diagnostic.severity = Severity::advice;
      diagnostic.message += fmt::format(". Calibrate, or set radio.device{}.delay_ticks = {}",
                                        node_id, advance_ticks + std::llround(round_trip_ticks));
    }
    if (link->effective_snr_db < kMinSnrDb) {
      diagnostic.severity = Severity::advice;
      diagnostic.message += fmt::format(
          ". Its effective SNR is {:.1f} dB: raise radio.device{}.tx_gain_db, or move it",
          link->effective_snr_db, node_id);
    }
    report_diagnostic(diagnostic);
  }
}

void check_rounds(const TestbedCheckConfig& config, experiment::ArrayAggregator& aggregator,
                  const DiagnosticCallback& report_diagnostic) {
  records::TrialTotals totals;
  std::optional<protocol::AttemptFailure> last_failure;
  std::vector<Buffer<float>> rows(config.device_count);
  Buffer<float> mean;
  Buffer<float> scratch(config.value_count);
  int round_count = 0;
  while (round_count < kMaxRoundCount && totals.dropped_round_count < kMaxDroppedRounds &&
         !is_stop_requested()) {
    ++round_count;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      rows[k].resize(config.value_count);
      fill_normal_pairs(Seed(k).derive_seed(round_count), 0, 1, rows[k], scratch);
    }
    const records::RoundRecord record = aggregator.run_round(rows, mean);
    totals.add_round(record, config.device_count);
    if (!record.failures.empty()) last_failure = record.failures.back();
  }
  for (const hw::RadioStatus& status : aggregator.get_radio_statuses())
    check_radio_status(config, status, report_diagnostic);

  std::string message = fmt::format("{} of {} completed, {} retried", totals.applied_round_count,
                                    round_count, totals.retried_round_count);
  if (!totals.nmse_db.empty())
    message += fmt::format(", with an error of {:.1f} dB", median(totals.nmse_db));
  Severity severity =
      totals.retried_round_count + totals.dropped_round_count > 1 ? Severity::advice : Severity::ok;
  if (totals.dropped_round_count == kMaxDroppedRounds) severity = Severity::fault;
  if (last_failure && severity != Severity::ok)
    message += fmt::format("; {}. {}", format_failure(*last_failure),
                           protocol::get_failure_info(last_failure->cause).suggested_fix);
  if (!totals.nmse_db.empty() && median(totals.nmse_db) > calibration::kMaxPassingNmseDb) {
    severity = std::max(severity, Severity::advice);
    message += ". `airsum calibrate` finds the cause of that error";
  }
  report_diagnostic({severity, "Rounds", message});
}

}  // namespace airsum::diagnostics
