#include <fmt/core.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include <exception>
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "config/toml.hpp"
#include "core/error.hpp"
#include "distributed/keys.hpp"
#include "records/versions.hpp"

namespace airsum::cli {
namespace {

CLI::App* add_experiment_command(CLI::App& app, const char* name, const char* description,
                                 CommonOptions& options) {
  CLI::App* command = app.add_subcommand(name, description);
  command
      ->add_option("CONFIG", options.config_path,
                   "TOML settings file; the defaults apply without one")
      ->type_name("FILE");
  command
      ->add_option("--set", options.overrides,
                   "Override a setting; `airsum settings` lists all keys")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command
      ->add_option("--out", options.output_directory,
                   "Output directory, new or empty; by default under runs/")
      ->type_name("DIR");
  return command;
}

void add_resume_flag(CLI::App* command, CommonOptions& options) {
  command->add_flag("--resume", options.should_resume,
                    "Resume the run in --out, or else the latest run of this name under runs/");
}

void add_live_flag(CLI::App* command, CommonOptions& options) {
  command->add_flag("--live", options.is_live, "Serve a live report on localhost during the run");
}

/// Options of the testbed commands, in addition to CommonOptions.
struct TestbedOptions {
  int node_id = 0;
  std::optional<int> doctor_node_id;
  std::filesystem::path run_directory;
  std::filesystem::path output;
  CalibrateOptions calibration;
  MonitorOptions monitor;
  ScanOptions scan;
};

CLI::Option* add_node_option(CLI::App* command, auto& node_id, const char* description) {
  return command->add_option("--id", node_id, description)->check(CLI::Range(0, phy::kMaxDevices));
}

void add_measurement_commands(CLI::App& app, CommonOptions& options,
                              TestbedOptions& testbed_options) {
  constexpr const char* kDistributedHelp =
      "Open only this node's radio, with one process for each; 0 is the server";
  CalibrateOptions& calibration = testbed_options.calibration;
  CLI::App* calibrate_command =
      add_experiment_command(app, "calibrate", "Measure and calibrate the testbed", options)
          ->callback([&] { run_calibrate_command(options, calibration); });
  add_node_option(calibrate_command, calibration.node_id, kDistributedHelp);
  CLI::App* file_group = calibrate_command->add_option_group("Files")->require_option();
  file_group->add_option("--output", calibration.output_path, "Calibration file to write")
      ->type_name("FILE");
  file_group
      ->add_option("--check", calibration.check_path,
                   "Calibration file to compare with a new measurement")
      ->type_name("FILE");

  MonitorOptions& monitor = testbed_options.monitor;
  CLI::App* monitor_command =
      add_experiment_command(
          app, "monitor",
          "Show each link's SNR, delay, carrier offset, Doppler and headroom continuously", options)
          ->callback([&] { run_monitor_command(options, monitor); });
  add_node_option(monitor_command, monitor.node_id, kDistributedHelp);
  monitor_command
      ->add_option("--duration", monitor.duration_s, "Stop after this time, instead of at Ctrl-C")
      ->type_name("SECONDS")
      ->check(CLI::NonNegativeNumber);
  monitor_command->add_flag("--steady", monitor.is_steady,
                            "Only transmit from the node --id at peak power, for a power meter");

  ScanOptions& scan = testbed_options.scan;
  CLI::App* scan_command =
      add_experiment_command(
          app, "scan", "Measure occupancy and noise without transmitting, and recommend a channel",
          options)
          ->callback([&] { run_scan_command(options, scan); });
  add_node_option(scan_command, scan.node_id,
                  "The node whose radio receives; 0, the server, by default");
  const CLI::Range frequency_range(1e5, 1e11);
  scan_command->add_option("--start", scan.start_hz, "First frequency")
      ->type_name("HZ")
      ->check(frequency_range)
      ->capture_default_str();
  scan_command->add_option("--stop", scan.stop_hz, "Last frequency")
      ->type_name("HZ")
      ->check(frequency_range)
      ->capture_default_str();
  scan_command->add_option("--step", scan.step_hz, "By default at most 0.8 times phy.sample_rate")
      ->type_name("HZ")
      ->check(CLI::Range(1e3, 1e11));
  scan_command->add_option("--dwell", scan.dwell_s, "Time at each frequency")
      ->type_name("SECONDS")
      ->check(CLI::Range(1e-3, 10.0))
      ->capture_default_str();
}

void add_testbed_commands(CLI::App& app, CommonOptions& options, TestbedOptions& testbed_options) {
  CLI::App* server_command =
      add_experiment_command(app, "server", "Run the server of a multi-process trial", options)
          ->callback([&] { run_server_command(options); });
  add_resume_flag(server_command, options);
  add_live_flag(server_command, options);
  add_experiment_command(app, "device", "Run one device of a multi-process trial", options)
      ->callback([&] { run_device_command(options, DeviceId(testbed_options.node_id)); })
      ->add_option("--id", testbed_options.node_id, "Device id, starting at 1")
      ->check(CLI::Range(1, phy::kMaxDevices))
      ->required();
  add_experiment_command(app, "air",
                         "Run the channel emulator for virtual USRPs in other processes", options)
      ->callback([&] { run_air_command(options); });

  add_experiment_command(app, "processes", "List the processes of a testbed, for a launch script",
                         options)
      ->callback([&] { run_processes_command(options); });

  CLI::App* doctor_command = add_experiment_command(
      app, "doctor", "Check that this host and the testbed can run the trial", options);
  doctor_command->callback([&] { run_doctor_command(options, testbed_options.doctor_node_id); });
  add_node_option(doctor_command, testbed_options.doctor_node_id,
                  "Check only this node's radio; 0 is the server");
  add_measurement_commands(app, options, testbed_options);

  CLI::App* replay_command =
      app.add_subcommand("replay", "Decode the recorded IQ captures of a run")->callback([&] {
        run_replay_command(testbed_options.run_directory, testbed_options.output);
      });
  replay_command
      ->add_option("DIR", testbed_options.run_directory,
                   "Output directory of a run with record.iq = true")
      ->required();
  replay_command
      ->add_option("--output", testbed_options.output,
                   "Output array of aggregates, one row per round")
      ->type_name("MEANS.npy");

  app.add_subcommand("keygen", "Generate the key file for a backhaul between hosts")
      ->callback([&] { distributed::generate_keys(testbed_options.output); })
      ->add_option("--output", testbed_options.output, "New key file, to be copied to every host")
      ->type_name("FILE")
      ->required();
}

struct FileOptions {
  std::filesystem::path run_directory;
  bool is_live = false;
  std::optional<int> port;
  std::string testbed_name = "loopback";
  std::filesystem::path output = "airsum.toml";
};

void add_file_commands(CLI::App& app, FileOptions& options) {
  CLI::App* report_command =
      app.add_subcommand("report", "Generate the HTML report of a run, a sweep or a calibration")
          ->callback(
              [&] { run_report_command(options.run_directory, options.is_live, options.port); });
  report_command
      ->add_option("DIR", options.run_directory,
                   "Output directory, to which report.html is written")
      ->required();
  CLI::Option* live_flag =
      report_command->add_flag("--live", options.is_live, "Serve a live report on localhost");
  report_command
      ->add_option("--port", options.port,
                   "TCP port; by default the first free port from 8590, and 0 selects any")
      ->check(CLI::Range(0, 65535))
      ->needs(live_flag);

  CLI::App* init_command =
      app.add_subcommand("init", "Write a commented settings file for a testbed")->callback([&] {
        run_init_command(options.testbed_name, options.output);
      });
  init_command->add_option("BENCH", options.testbed_name)
      ->transform(CLI::IsMember({"loopback", "model", "virtual-lab", "no-cables", "b210-cabled",
                                 "b210-air", "n210-cabled", "n210-air", "x310-cabled", "x310-air",
                                 "n310-air", "x410-air", "mixed-air"},
                                CLI::ignore_case))
      ->capture_default_str();
  init_command->add_option("--output", options.output, "New settings file")
      ->type_name("FILE")
      ->capture_default_str();

  app.add_subcommand("settings", "Print the reference of all settings")->callback([] {
    print_output("{}", config::format_settings_reference());
  });
}

void add_examples(CLI::App& app) {
  app.footer("Example:\n  airsum init\n  airsum run airsum.toml --live");
  for (const auto& [name, arguments] :
       {std::pair("run", "airsum.toml --set channel.snr_db=10 --live"),
        {"sweep", "airsum.toml --set sweep.channel.snr_db=0,10,20 --set trials=5"},
        {"aggregate", "--input x.npy --output mean.npy --set channel.snr_db=20"},
        {"server", "lab.toml --live"},
        {"device", "lab.toml --id 1"},
        {"air", "lab.toml"},
        {"processes", "lab.toml"},
        {"doctor", "lab.toml"},
        {"calibrate", "lab.toml --output bench.json"},
        {"monitor", "lab.toml"},
        {"scan", "lab.toml --start 2.402e9 --stop 2.482e9"},
        {"replay", "runs/recorded --output means.npy"},
        {"keygen", "--output lab.key"},
        {"report", "runs/first"},
        {"init", "b210-cabled --output lab.toml"},
        {"settings", "| grep channel"}}) {
    app.get_subcommand(name)->footer(fmt::format("Example:\n  airsum {} {}", name, arguments));
  }
}

/// Handles an exception that escapes from a library's thread. The last checkpoint stays valid.
[[noreturn]] void exit_on_unhandled_exception() {
  try {
    if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
  } catch (const std::exception& error) {
    print_message("error: unhandled exception in a background thread: {}\n", error.what());
    std::_Exit(kExitRunFailed);
  }
  std::abort();
}

int dispatch_command(int argc, char** argv) {
  protect_standard_streams();
  std::set_terminate(exit_on_unhandled_exception);
  CLI::App app("Over-the-air federated learning on software radios", "airsum");
  app.set_version_flag("--version", "airsum " + records::get_versions().at("airsum"));
  app.require_subcommand(0, 1);

  CommonOptions options;
  CLI::App* run_subcommand =
      add_experiment_command(app, "run", "Train a model over the air", options)->callback([&] {
        run_training_command(options);
      });
  add_resume_flag(run_subcommand, options);
  add_live_flag(run_subcommand, options);
  add_resume_flag(
      add_experiment_command(app, "sweep", "Run trials over a grid of settings", options)
          ->callback([&] { run_sweep_command(options); }),
      options);

  AggregateOptions aggregate_options;
  CLI::App* aggregate_command =
      add_experiment_command(app, "aggregate", "Average the rows of an array over the air", options)
          ->callback([&] { run_aggregate_command(options, aggregate_options); });
  aggregate_command
      ->add_option("--input", aggregate_options.input_path,
                   "K x M array of float32 or float64, one row per device")
      ->type_name("X.npy")
      ->required();
  aggregate_command
      ->add_option("--output", aggregate_options.output_path, "Output array of the M means")
      ->type_name("MEAN.npy")
      ->required();

  TestbedOptions testbed_options;
  add_testbed_commands(app, options, testbed_options);

  FileOptions file_options;
  add_file_commands(app, file_options);
  add_examples(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitInvalidInput;
  }
  check_standard_output();
  if (!app.get_subcommands().empty()) return 0;
  print_message("{}", app.help());
  return kExitInvalidInput;
}

}  // namespace
}  // namespace airsum::cli

int main(int argc, char** argv) {
  try {
    spdlog::set_default_logger(spdlog::stderr_color_mt("airsum"));
    spdlog::set_pattern("%^%l%$: %v");
    return airsum::cli::dispatch_command(argc, argv);
  } catch (const airsum::InputError& error) {
    spdlog::error("{}", error.what());
    return airsum::cli::kExitInvalidInput;
  } catch (const std::bad_alloc&) {
    spdlog::error("out of memory");
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
  }
  return airsum::cli::kExitRunFailed;
}
