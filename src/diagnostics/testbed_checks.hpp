#pragma once

#include <optional>

#include "calibration/link_monitor.hpp"
#include "diagnostics/diagnostic.hpp"
#include "experiment/array_aggregator.hpp"
#include "runtime/testbed.hpp"

namespace airsum::diagnostics {

struct TestbedCheckConfig {
  int device_count = 0;
  std::size_t value_count = 0;
  double sample_rate = 0;
  bool has_free_clocks = false;
  std::optional<double> lead_ms;  ///< Unset if the lead time is adaptive
};

/// Streams for one second, then checks the status of each radio.
void check_radios(const TestbedCheckConfig& config, const runtime::Testbed& testbed,
                  const DiagnosticCallback& report_diagnostic);

/// Reports each device's SNR and delay. `statuses` is in node order, or empty on simulated time.
void check_links(const TestbedCheckConfig& config,
                 std::span<const calibration::LinkReading> readings,
                 std::span<const hw::RadioStatus> statuses,
                 const DiagnosticCallback& report_diagnostic);

/// Aggregates random vectors for up to 20 rounds, then checks the status of each radio and the
/// numbers of retried and dropped rounds.
void check_rounds(const TestbedCheckConfig& config, experiment::ArrayAggregator& aggregator,
                  const DiagnosticCallback& report_diagnostic);

}  // namespace airsum::diagnostics
