#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "io/files.hpp"
#include "records/csv_rows.hpp"

namespace airsum::config {
struct Settings;
}

namespace airsum::records {

/// The size in bytes of each CSV file at a checkpoint, by file name.
using TableSizes = std::map<std::string, std::uint64_t>;

/// A run's output directory, exclusively locked for the lifetime of the object.
class RunDirectory {
 public:
  /// Creates the directory and writes config.toml. `path` must not exist or must be empty. If
  /// `path` is "", the directory is runs/`name`-TIMESTAMP.
  static RunDirectory create(const std::filesystem::path& path, const std::string& name,
                             const config::Settings& settings, std::string_view sweep_toml = "");
  /// Opens an existing directory, to resume its run.
  explicit RunDirectory(std::filesystem::path path);

  /// Throws InputError unless `path` contains a non-empty config.toml.
  static void require_config(const std::filesystem::path& path);

  /// Returns the newest runs/`name`-TIMESTAMP directory. Throws InputError if there is none.
  static std::filesystem::path find_newest(const std::string& name);

  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }

  /// Truncates the CSV files to `sizes`, removes summary.json and writes `settings` to config.toml.
  void truncate_to_checkpoint(const TableSizes& sizes, const config::Settings& settings);

  /// Writes without user-space buffering, so the rows survive if the process is killed.
  void append(const CsvRows& rows);
  void append_radio_status(int trial, std::span<const hw::RadioStatus> radios);
  /// Appends `rows` to the file `name`, preceded by `header` if the file is empty.
  void append(const std::string& name, std::string_view header, std::string_view rows);

  /// Flushes the CSV files to disk and returns their sizes.
  TableSizes sync_tables();

 private:
  io::File& open_table(const std::string& name);

  std::filesystem::path path_;
  io::File lock_;
  std::map<std::string, io::File> tables_;
  TableSizes sizes_;
};

}  // namespace airsum::records
