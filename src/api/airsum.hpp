// The public C++ API. See docs/library.md.

#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/power_rule.hpp"
#include "core/warning.hpp"

#pragma GCC visibility push(default)

namespace airsum {

struct Options {
  std::filesystem::path config{};                 ///< A settings file; if empty, the defaults
  std::map<std::string, std::string> settings{};  ///< As for --set
  PowerRule rule{};                               ///< If given, it replaces power.scheme
};

/// A row of values for each device, in the caller's memory.
template <class Float>
struct Rows {
  const Float* values;
  std::size_t devices;
  std::size_t length;
  bool fortran_order = false;
};

/// Averages rows over a link, one round per call. Concurrent calls are serialised.
class Link {
 public:
  explicit Link(const Options& options = {});
  Link(Link&&) noexcept;
  Link& operator=(Link&&) noexcept;
  ~Link();

  /// Writes the estimate of the rows' mean. Throws InputError for invalid `rows`, and RunError if
  /// every attempt of the round fails.
  void aggregate(Rows<float> rows, std::span<float> mean);
  void aggregate(Rows<double> rows, std::span<double> mean);

  /// The metrics of the last round, keyed by the column names of rounds.csv.
  [[nodiscard]] std::map<std::string, double> last_round() const;

  /// Warnings for settings that have no effect, and for a biased mean in the last round.
  [[nodiscard]] std::vector<Warning> get_warnings() const;

 private:
  class [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

/// Trains as `airsum run` does, and returns the run's output directory. Throws RunError unless the
/// run finished.
std::filesystem::path run(const Options& options, const std::filesystem::path& out = {},
                          bool resume = false, const std::stop_token& stop = {});

std::string version();

}  // namespace airsum

#pragma GCC visibility pop
