#pragma once

#include "records/round_record.hpp"

namespace airsum::records {

/// Formatted rows of rounds.csv, devices.csv and devices-sampled.csv.
struct CsvRows {
  std::string rounds;
  std::string devices;
  std::string sampled_devices;  ///< Trial 1 only, at a round stride that grows with the round

  static const std::string& get_rounds_header();
  static const std::string& get_devices_header();

  /// Adds to `devices` only if `include_devices`.
  void add_round(const RoundRecord& record, bool include_devices);
};

}  // namespace airsum::records
