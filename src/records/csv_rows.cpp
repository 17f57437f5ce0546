#include "records/csv_rows.hpp"

#include <fmt/compile.h>

#include <bit>

#include "phy/numerology.hpp"
#include "records/columns.hpp"

namespace airsum::records {
namespace {

/// The round columns with which a row of devices.csv starts.
constexpr std::array kRoundKeyColumns{*RoundColumnId("trial"), *RoundColumnId("round")};

/// Appends a comma after each name.
void append_column_names(std::string& header, const auto& columns) {
  for (const auto& column : columns) header.append(column.name).push_back(',');
}

/// Appends a comma after each cell.
template <class Record, std::size_t Count>
void append_cells(std::string& rows, const std::array<Column<Record>, Count>& columns,
                  const Record& record) {
  for (const Column<Record>& column : columns) {
    if (column.get_text != nullptr) {
      rows += column.get_text(record);
    } else if (const OptionalMetric value = column.get_value(record)) {
      fmt::format_to(std::back_inserter(rows), FMT_COMPILE("{}"), *value);
    }
    rows += ',';
  }
}

std::string format_header(const auto&... column_tables) {
  std::string header;
  (append_column_names(header, column_tables), ...);
  header.back() = '\n';
  return header;
}

void append_device_row(std::string& rows, const RoundRecord& record, const DeviceRecord& device) {
  append_cells(rows, kRoundKeyColumns, record);
  append_cells(rows, kDeviceColumns, device);
  rows.back() = '\n';
}

}  // namespace

const std::string& CsvRows::get_rounds_header() {
  static const std::string header = format_header(kRoundColumns);
  return header;
}

const std::string& CsvRows::get_devices_header() {
  static const std::string header = format_header(kRoundKeyColumns, kDeviceColumns);
  return header;
}

void CsvRows::add_round(const RoundRecord& record, bool include_devices) {
  append_cells(rounds, kRoundColumns, record);
  rounds.back() = '\n';
  // Samples every round up to 127, and then 64 rounds per doubling of the round number.
  const unsigned stride = std::bit_floor(std::max(record.round / 64U, 1U));
  const bool is_sampled = record.trial == 1 && record.round % stride == 0;
  for (const DeviceRecord& device : record.devices) {
    if (include_devices) append_device_row(devices, record, device);
    if (is_sampled && device.device_id.get_number() <= phy::kMaxDevices)
      append_device_row(sampled_devices, record, device);
  }
}

}  // namespace airsum::records
