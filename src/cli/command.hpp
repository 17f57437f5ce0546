#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/device_id.hpp"
#include "experiment/run_launcher.hpp"

namespace airsum::cli {

inline constexpr int kExitRunFailed = 1;
inline constexpr int kExitInvalidInput = 2;

/// The options of every command that reads settings.
struct CommonOptions : experiment::RunOptions {
  bool is_live = false;
};

struct AggregateOptions {
  std::filesystem::path input_path;
  std::filesystem::path output_path;
};

/// Either path may be empty.
struct CalibrateOptions {
  std::filesystem::path output_path;
  std::filesystem::path check_path;
  std::optional<int> node_id;  ///< Set if each radio has its own process
};

struct MonitorOptions {
  std::optional<int> node_id;  ///< Set if each radio has its own process
  double duration_s = std::numeric_limits<double>::infinity();
  bool is_steady = false;
};

/// The default range is the 2.4 GHz ISM band.
struct ScanOptions {
  std::optional<int> node_id;  ///< If set, a virtual USRP attaches to `airsum air`
  double start_hz = 2402e6;
  double stop_hz = 2482e6;
  std::optional<double> step_hz;
  double dwell_s = 0.25;
};

// A command returns on success, and otherwise throws InputError or RunError.

void run_training_command(const CommonOptions& options);
void run_aggregate_command(const CommonOptions& options, const AggregateOptions& files);
void run_sweep_command(const CommonOptions& options);
void run_server_command(const CommonOptions& options);
void run_device_command(const CommonOptions& options, DeviceId device_id);
void run_air_command(const CommonOptions& options);
void run_processes_command(const CommonOptions& options);
/// With `node_id`, only that node's radio is examined.
void run_doctor_command(const CommonOptions& options, std::optional<int> node_id);
void run_calibrate_command(const CommonOptions& options, const CalibrateOptions& files);
void run_monitor_command(const CommonOptions& options, const MonitorOptions& monitor_options);
void run_scan_command(const CommonOptions& options, const ScanOptions& scan_options);
void run_replay_command(const std::filesystem::path& run_directory,
                        const std::filesystem::path& output);

/// With `is_live`, serves the report until a stop signal arrives.
void run_report_command(const std::filesystem::path& run_directory, bool is_live,
                        std::optional<int> port);
void run_init_command(const std::string& testbed_name, const std::filesystem::path& output);

}  // namespace airsum::cli
