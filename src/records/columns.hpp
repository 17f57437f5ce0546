// The columns of rounds.csv and devices.csv, which docs/run-directory.md defines. The CSV writer,
// the API, sweeps and reports take their names and values from these tables.
#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "records/round_record.hpp"

namespace airsum::records {

/// Has either `get_value` or `get_text`.
template <class Record>
struct Column {
  std::string_view name;
  OptionalMetric (*get_value)(const Record&) = nullptr;
  std::string (*get_text)(const Record&) = nullptr;  ///< Written unquoted, so it has no commas
  bool is_link_metric = false;  ///< Whether `Link::last_round` of the API returns the column
};

using RoundColumn = Column<RoundRecord>;
using DeviceColumn = Column<DeviceRecord>;

/// Separates the failure descriptions in the column `damage`.
inline constexpr const char* kFailureSeparator = " / ";

namespace column_getters {

/// `Member` is a field or a getter.
template <auto Member, class Record>
OptionalMetric get_member(const Record& record) {
  return std::invoke(Member, record);
}

/// `Parent` is an optional field of the record, and `Member` is a field of its value.
template <auto Parent, auto Member, class Record>
OptionalMetric get_nested_member(const Record& record) {
  const auto& parent = record.*Parent;
  return parent ? OptionalMetric((*parent).*Member) : std::nullopt;
}

template <std::size_t Index>
OptionalMetric get_queue_backlog(const RoundRecord& record) {
  return record.scheduler ? OptionalMetric(record.scheduler->queues[Index]) : std::nullopt;
}

std::string format_status(const RoundRecord& record);
std::string format_failures(const RoundRecord& record);
std::string format_failure_codes(const RoundRecord& record);
std::string format_excluded_devices(const RoundRecord& record);

}  // namespace column_getters

/// In file order. A resumed run appends to its file, so a new column needs a migration.
inline constexpr std::array kRoundColumns = [] {
  using namespace column_getters;
  using Round = RoundRecord;
  using Scheduler = SchedulerRecord;
  constexpr auto kScheduler = &Round::scheduler;
  const auto make_link_metric = [](std::string_view name,
                                   OptionalMetric (*get_value)(const Round&)) {
    return RoundColumn{.name = name, .get_value = get_value, .is_link_metric = true};
  };
  return std::to_array<RoundColumn>({
      {"trial", get_member<&Round::trial>},
      make_link_metric("round", get_member<&Round::round>),
      {"gap", get_member<&Round::gap>},
      {"accuracy", get_member<&Round::accuracy>},
      make_link_metric("nmse_db", get_member<&Round::nmse_db>),
      make_link_metric("energy_j", get_member<&Round::energy_j>),
      make_link_metric("signalling_j", get_member<&Round::signalling_j>),
      {"gamma", get_member<&Round::gamma>},
      {"effective_rate", get_member<&Round::effective_rate>},
      {"loss", get_member<&Round::loss>},
      make_link_metric("noise_limit_db", get_member<&Round::noise_limit_db>),
      make_link_metric("air_time_s", get_member<&Round::air_time_s>),
      {.name = "status", .get_text = format_status},
      make_link_metric("retries", get_member<&Round::get_retry_count>),
      {.name = "damage", .get_text = format_failures},
      {"senders", get_member<&Round::get_sender_count>},
      {"lead_s", get_member<&Round::lead_s>},
      {"refresh_s", get_member<&Round::refresh_s>},
      {"collisions", get_member<&Round::collisions>},
      {"model_s", get_member<&Round::model_s>},
      {"contraction", get_member<&Round::contraction>},
      {"residual", get_member<&Round::residual>},
      {"bound", get_member<&Round::bound>},
      {"floor", get_member<&Round::floor>},
      {"survey_s", get_member<&Round::survey_s>},
      {"latency_s", get_nested_member<kScheduler, &Scheduler::latency_s>},
      {"power_w", get_nested_member<kScheduler, &Scheduler::power_w>},
      {"device_power_w", get_nested_member<kScheduler, &Scheduler::device_power_w>},
      {"batch", get_nested_member<kScheduler, &Scheduler::batch_size>},
      {"bits", get_nested_member<kScheduler, &Scheduler::bits>},
      {"accuracy_estimate", get_nested_member<kScheduler, &Scheduler::accuracy_estimate>},
      {"accuracy_target", get_nested_member<kScheduler, &Scheduler::accuracy_target>},
      {"latency_target_s", get_nested_member<kScheduler, &Scheduler::latency_target_s>},
      {"queue_z", get_queue_backlog<0>},
      {"queue_q", get_queue_backlog<1>},
      {"queue_y", get_queue_backlog<2>},
      make_link_metric("estimated_nmse_db", get_member<&Round::estimated_nmse_db>),
      make_link_metric("retransmitted_fraction", get_member<&Round::retransmitted_fraction>),
      {.name = "failure_codes", .get_text = format_failure_codes},
      {"doppler_hz", get_member<&Round::doppler_hz>},
      {.name = "excluded_devices", .get_text = format_excluded_devices},
  });
}();

/// In file order, after the round's `trial` and `round`.
inline constexpr std::array kDeviceColumns = [] {
  using namespace column_getters;
  using Device = DeviceRecord;
  constexpr auto kAllocation = &Device::allocation;
  return std::to_array<DeviceColumn>({
      {"device",
       [](const Device& device) { return OptionalMetric(device.device_id.get_number()); }},
      {"gain", get_member<&Device::gain>},
      {"gradient_norm", get_member<&Device::gradient_norm>},
      {"power", get_member<&Device::power>},
      {"transmit_w", get_member<&Device::transmit_w>},
      {"snr_db", get_member<&Device::get_snr_db>},
      {"phase_deg", get_member<&Device::phase_deg>},
      {"bits", get_nested_member<kAllocation, &DeviceAllocation::bits>},
      {"rate_bps", get_nested_member<kAllocation, &DeviceAllocation::rate_bps>},
      {"cpu_hz", get_nested_member<kAllocation, &DeviceAllocation::cpu_hz>},
  });
}();

/// Refers to a column of the table `Columns` by a name that is checked at compile time.
template <const auto& Columns>
class ColumnId {
 public:
  /// Implicit, so that a string literal converts as it does for std::format.
  consteval ColumnId(const char* name) {
    while (Columns.at(index_).name != name) ++index_;
  }

  constexpr const auto& operator*() const { return Columns[index_]; }
  constexpr const auto* operator->() const { return &Columns[index_]; }
  bool operator==(const ColumnId&) const = default;

 private:
  std::size_t index_ = 0;
};

using RoundColumnId = ColumnId<kRoundColumns>;
using DeviceColumnId = ColumnId<kDeviceColumns>;

/// Returns the measured values of the columns with `is_link_metric`, by column name.
std::map<std::string, double> collect_link_metrics(const RoundRecord& record);

}  // namespace airsum::records
