#include "records/run_directory.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <utility>

#include "config/toml.hpp"
#include "core/error.hpp"
#include "io/csv.hpp"
#include "records/file_names.hpp"

namespace airsum::records {
namespace {

namespace fs = std::filesystem;
using io::quote_csv_cell;

/// The CSV files that a resumed run truncates to their sizes at the checkpoint.
constexpr std::array kCheckpointedFileNames{kRoundsFileName, kDevicesFileName,
                                            kSampledDevicesFileName};

/// Returns false if the directory already exists. mkdir is atomic, so concurrent runs get distinct
/// directories.
bool create_run_directory(const fs::path& path) {
  std::error_code error;
  if (const fs::path parent = path.parent_path(); !parent.empty())
    fs::create_directories(parent, error);
  const bool is_new = !error && fs::create_directory(path, error);
  if (!error) return is_new;
  throw InputError(
      fmt::format("cannot create the output directory {}: {}", path.string(), error.message()));
}

void require_empty(const fs::path& path) {
  if (fs::is_empty(path)) return;
  throw InputError(
      fmt::format("{} already exists and is not empty. A run never overwrites records; pass a new "
                  "directory to --out",
                  path.string()));
}

fs::path create_output_directory(const fs::path& path, const std::string& name) {
  if (!path.empty()) {
    create_run_directory(path);
    require_empty(path);
    return path;
  }
  const std::string stem =
      fmt::format("runs/{}-{:%Y%m%d-%H%M%S}", name, fmt::localtime(std::time(nullptr)));
  fs::path directory = stem;
  for (int suffix = 2; !create_run_directory(directory); ++suffix)
    directory = fmt::format("{}-{}", stem, suffix);
  return directory;
}

}  // namespace

RunDirectory RunDirectory::create(const fs::path& path, const std::string& name,
                                  const config::Settings& settings, std::string_view sweep_toml) {
  const std::string toml = config::to_toml(settings);
  RunDirectory directory(create_output_directory(path, name));
  require_empty(directory.path_);  // Check again while holding the lock
  io::write_file(directory.path_ / kConfigFileName, {toml, sweep_toml});
  return directory;
}

void RunDirectory::require_config(const fs::path& path) {
  const fs::path config_path = path / kConfigFileName;
  if (fs::is_regular_file(config_path) && !fs::is_empty(config_path)) return;
  throw InputError(fmt::format(
      "cannot resume {}: its config.toml is missing or empty, so no run has started there. Run "
      "the command without --resume",
      path.string()));
}

RunDirectory::RunDirectory(fs::path path)
    : path_(std::move(path)), lock_(io::File::open_directory(path_)) {
  if (!lock_.try_lock()) throw InputError(fmt::format("a run is still using {}", path_.string()));
}

fs::path RunDirectory::find_newest(const std::string& name) {
  const auto is_timestamp_suffix = [](std::string suffix) {
    std::ranges::replace_if(suffix, [](char c) { return c >= '0' && c <= '9'; }, '0');
    return suffix == "-00000000-000000" || suffix.starts_with("-00000000-000000-0");
  };
  fs::path newest_path;
  std::error_code ignored_error;
  for (const auto& entry : fs::directory_iterator("runs", ignored_error)) {
    const std::string file_name = entry.path().filename();
    if (file_name.starts_with(name) && is_timestamp_suffix(file_name.substr(name.size()))) {
      newest_path = std::max(newest_path, entry.path());
    }
  }
  if (!newest_path.empty()) return newest_path;
  throw InputError(
      fmt::format("runs/ has no run named {} to resume; pass its directory to --out", name));
}

void RunDirectory::truncate_to_checkpoint(const TableSizes& sizes,
                                          const config::Settings& settings) {
  const auto get_checkpoint_size = [&](const char* name) {
    return sizes.contains(name) ? sizes.at(name) : 0;
  };
  for (const char* name : kCheckpointedFileNames) {
    if (get_checkpoint_size(name) == 0 ||
        io::File::open(path_ / name).size() >= get_checkpoint_size(name))
      continue;
    throw InputError(fmt::format("{} is shorter than at the checkpoint: expected at least {} bytes",
                                 (path_ / name).string(), get_checkpoint_size(name)));
  }
  io::write_file(path_ / kConfigFileName, {config::to_toml(settings)});
  for (const char* name : kCheckpointedFileNames) {
    if (exists(path_ / name)) open_table(name).truncate(sizes_[name] = get_checkpoint_size(name));
  }
  fs::remove(path_ / kSummaryFileName);
  io::AtomicFileWriter::remove_stale_files(path_);
}

io::File& RunDirectory::open_table(const std::string& name) {
  if (!tables_.contains(name)) {
    sizes_[name] =
        tables_.emplace(name, io::File::open_for_append(path_ / name)).first->second.size();
  }
  return tables_.at(name);
}

void RunDirectory::append(const std::string& name, std::string_view header, std::string_view rows) {
  io::File& file = open_table(name);
  std::uint64_t& size = sizes_[name];
  try {
    if (size == 0) file.append(header);
    file.append(rows);
  } catch (const RunError&) {
    file.truncate(size);  // Remove a partial row, for example after ENOSPC
    throw;
  }
  size += (size == 0 ? header.size() : 0) + rows.size();
}

void RunDirectory::append(const CsvRows& rows) {
  append(kRoundsFileName, CsvRows::get_rounds_header(), rows.rounds);
  if (!rows.devices.empty()) append(kDevicesFileName, CsvRows::get_devices_header(), rows.devices);
  if (!rows.sampled_devices.empty())
    append(kSampledDevicesFileName, CsvRows::get_devices_header(), rows.sampled_devices);
}

void RunDirectory::append_radio_status(int trial, std::span<const hw::RadioStatus> radios) {
  for (const hw::RadioStatus& radio : radios) {
    append(kRadiosFileName,
           "trial,node,model,serial,driver,sample_rate,frequency_hz,tx_gain_db,rx_gain_db,"
           "least_lead_s,realtime,pinned,stream_breaks,last_error\n",
           fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", trial, radio.node_id,
                       quote_csv_cell(radio.model), quote_csv_cell(radio.serial),
                       quote_csv_cell(radio.driver), radio.sample_rate, radio.frequency_hz,
                       radio.tx_gain_db, radio.rx_gain_db,
                       static_cast<double>(radio.min_lead_ticks) / radio.sample_rate,
                       radio.has_realtime_priority, radio.is_pinned, radio.discontinuity_count,
                       quote_csv_cell(radio.last_error)));
    for (const auto& [stage, percentiles] : radio.stage_latencies) {
      append(kLatencyFileName, "trial,node,stage,count,min_s,p50_s,p90_s,p99_s,p999_s,max_s\n",
             fmt::format("{},{},{},{},{:.3g}\n", trial, radio.node_id, stage, percentiles.count,
                         fmt::join(percentiles.seconds, ",")));
    }
  }
}

TableSizes RunDirectory::sync_tables() {
  for (auto& [name, file] : tables_) file.sync();
  return sizes_;
}

}  // namespace airsum::records
