#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>
#include <set>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "config/setting.hpp"
#include "config/settings.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "io/embedded_files.hpp"
#include "records/output_check.hpp"

namespace airsum::cli {
namespace {

/// Keys that a generated file lists, commented out, in addition to the keys of the example.
constexpr std::array kSuggestedKeys{"seed",
                                    "trials",
                                    "task.data",
                                    "task.batch",
                                    "task.partition",
                                    "optimizer.name",
                                    "power.scheme",
                                    "power.max_dbm",
                                    "clock.source",
                                    "csi.source",
                                    "csi.calibration",
                                    "phy.mapping",
                                    "phy.sample_rate",
                                    "record.devices",
                                    "record.iq"};

std::string format_help_comment(const config::Setting& setting) {
  std::string text = "#";
  for (const std::string& word :
       split_string(setting.description + ". Takes " + setting.accepted_values + ".", " ")) {
    const std::size_t column = text.size() - (text.rfind('\n') + 1);
    text += (column + word.size() >= 100 ? "\n# " : " ") + word;
  }
  return text + "\n";
}

/// Adds a help comment to each key of an example, and appends the suggested keys as comments.
class ExampleAnnotator {
 public:
  explicit ExampleAnnotator(std::string_view example) {
    const std::vector lines = split_string(example, "\n");
    // The first paragraph describes the example. Keep it only if it describes the cabling of a
    // testbed.
    const bool describes_testbed = example.contains("[radio.server]");
    for (auto line = describes_testbed ? lines.begin() : std::ranges::find(lines, "");
         line != lines.end(); ++line)
      append_line(*line);
    close_table();
    for (const std::string_view key : kSuggestedKeys) {
      if (documented_keys_.contains(std::string(key))) continue;
      append_line(fmt::format("[{}]", key.substr(0, key.find('.'))));
      close_table();
    }
  }

  std::string text = "# Settings for airsum. `airsum settings` lists all keys.\n";

 private:
  void append_line(const std::string& line) {
    if (line.starts_with('[')) {
      close_table();
      table_ = line.substr(1, line.find(']') - 1) + ".";
      text += "\n";
    }
    const std::string key =
        table_ + boost::trim_copy_if(line.substr(0, line.find('=')),
                                     [](char c) { return c == '#' || c == ' '; });
    const auto setting = std::ranges::find(descriptors_, key, &config::Setting::key);
    if (setting != descriptors_.end() && documented_keys_.insert(key).second)
      text += format_help_comment(*setting);
    if (!line.empty() || table_.empty()) text += line + "\n";
  }

  void close_table() {
    for (const config::Setting& setting : descriptors_) {
      const std::string name(config::split_key(setting.key).second);
      if (table_ + name != setting.key || std::ranges::count(kSuggestedKeys, setting.key) == 0)
        continue;
      if (!documented_keys_.contains(setting.key))
        append_line(fmt::format("# {} = {}", name, setting.format()));
    }
  }

  config::Settings defaults_;
  std::vector<config::Setting> descriptors_ = config::register_settings(defaults_);
  std::string table_;
  std::set<std::string> documented_keys_;
};

}  // namespace

void run_init_command(const std::string& testbed_name, const std::filesystem::path& output) {
  if (is_regular_file(output)) {
    throw InputError(output.string() +
                     " already exists and is not overwritten; use a different --output");
  }
  records::check_output_path(output);
  std::string example = testbed_name == "loopback" ? "fashion-mnist" : testbed_name;
  if (testbed_name == "model") example = "paper-regression";
  io::write_file(output, {ExampleAnnotator(io::get_embedded_file(example + ".toml")).text});
  print_message("Wrote {0}. Next: airsum doctor {0}\n", output.string());
}

}  // namespace airsum::cli
