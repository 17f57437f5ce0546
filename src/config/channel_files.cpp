#include "config/channel_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <list>
#include <mutex>

#include "core/error.hpp"
#include "emulator/interference/recording.hpp"
#include "io/npy.hpp"
#include "io/sigmf.hpp"

namespace airsum::config {
namespace {

constexpr std::size_t kMaxTraceValues = 1UZ << 25;
constexpr double kMaxTraceGain = 1e6;

/// Returns a text that changes when the file does.
std::string describe_file_version(const std::filesystem::path& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return fmt::format("{} {} {} {}.{}", path.string(), status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/// Returns the result of `load`, which is called unless `key` is among the most recent ones. An
/// InputError gains the prefix `setting_name`.
template <class Load>
auto load_cached(std::string_view setting_name, const std::string& key, const Load& load) {
  using Entry = std::pair<std::string, std::invoke_result_t<Load>>;
  constexpr std::size_t kMaxEntryCount = 4;
  static std::mutex mutex;
  static std::list<Entry> entries;
  const std::scoped_lock lock(mutex);
  if (const auto entry = std::ranges::find(entries, key, &Entry::first); entry != entries.end())
    return entry->second;
  try {
    entries.emplace_front(key, load());
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", setting_name, error.what()));
  }
  if (entries.size() > kMaxEntryCount) entries.pop_back();
  return entries.front().second;
}

void validate_trace_array(const io::ComplexArray& array, const std::filesystem::path& path,
                          const Settings& settings) {
  const std::vector<std::size_t>& shape = array.shape;
  const auto throw_shape_error = [&](std::string_view reason) {
    throw InputError(fmt::format("{} has the shape ({}), but {}", path.string(),
                                 fmt::join(shape, ", "), reason));
  };
  if (shape.size() != 4 || array.values.empty())
    throw_shape_error("must have four non-empty axes: [time, device, server antenna, path]");
  if (std::cmp_less(shape[1], settings.devices))
    throw_shape_error(
        fmt::format("its device axis must have at least devices = {} entries", settings.devices));
  if (shape[3] > TraceSettings::kMaxPaths)
    throw_shape_error(fmt::format("the limit is {} paths", TraceSettings::kMaxPaths));
  const std::size_t delay_count = settings.trace.delays_ns.size();
  const bool are_delays_optional = shape[3] == 1 || !settings.uses_iq_samples();
  if (delay_count != shape[3] && (delay_count > 0 || !are_delays_optional)) {
    throw_shape_error(
        fmt::format("channel.trace_delays_ns has {} delays: expected {}, one for each path",
                    delay_count, shape[3]));
  }
  const auto invalid = std::ranges::find_if_not(array.values, [](std::complex<double> gain) {
    return std::norm(gain) <= kMaxTraceGain * kMaxTraceGain;
  });
  if (invalid == array.values.end()) return;
  const auto index = static_cast<std::size_t>(invalid - array.values.begin());
  throw InputError(fmt::format(
      "{} has the value {}{:+}j at [{}, {}, {}, {}]: expected no NaN and magnitudes up to {:g}",
      path.string(), invalid->real(), invalid->imag(), index / (shape[1] * shape[2] * shape[3]),
      index / (shape[2] * shape[3]) % shape[1], index / shape[3] % shape[2], index % shape[3],
      kMaxTraceGain));
}

/// Keeps the first `settings.devices` devices and the first server antenna.
emulator::ChannelTrace read_channel_trace(const std::filesystem::path& path,
                                          const Settings& settings) {
  const io::ComplexArray array = io::read_complex_npy(path, kMaxTraceValues);
  validate_trace_array(array, path, settings);
  const std::size_t path_count = array.shape[3];
  const auto device_count = static_cast<std::size_t>(settings.devices);
  std::vector<Sample> gains;
  gains.reserve(array.shape[0] * device_count * path_count);
  for (std::size_t row = 0; row < array.shape[0]; ++row) {
    for (std::size_t device_index = 0; device_index < device_count; ++device_index) {
      const std::size_t first = (row * array.shape[1] + device_index) * array.shape[2] * path_count;
      gains.append_range(std::span(array.values).subspan(first, path_count));
    }
  }
  std::vector<double> delays_s = settings.trace.delays_ns;
  for (double& delay : delays_s) delay *= 1e-9;
  delays_s.resize(path_count);
  return emulator::make_channel_trace(std::move(gains), device_count, std::move(delays_s),
                                      1e-3 * settings.trace.interval_ms);
}

emulator::SharedArray<Sample> read_recording(const std::filesystem::path& path,
                                             double sample_rate) {
  const io::SigmfRecording recording = io::read_sigmf(path, emulator::kMaxRecordingSamples);
  try {
    return emulator::prepare_recording(recording.samples, recording.sample_rate, sample_rate);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot use {}: {}", path.string(), error.what()));
  }
}

}  // namespace

emulator::ChannelTrace load_channel_trace(const Settings& settings) {
  const TraceSettings& trace = settings.trace;
  if (!trace.path || settings.is_error_free() ||
      (!settings.is_emulated() && !settings.uses_software_fading()))
    return {};
  const std::filesystem::path& path = *trace.path;
  const std::string key =
      fmt::format("{} {} {} {} {}", describe_file_version(path), settings.devices,
                  settings.uses_iq_samples(), trace.interval_ms, fmt::join(trace.delays_ns, ","));
  return load_cached("channel.trace", key, [&] { return read_channel_trace(path, settings); });
}

emulator::InterferenceSettings load_interference(const Settings& settings) {
  if (!settings.uses_iq_samples() || !settings.is_emulated()) return {};
  emulator::InterferenceSettings interference = settings.channel.interference;
  if (interference.kind != emulator::InterferenceKind::recording) return interference;
  if (!settings.interference_path)
    throw InputError(R"(interference.kind = "recording" requires interference.file)");
  const std::filesystem::path& path = *settings.interference_path;
  const double sample_rate = settings.channel.sample_rate;
  const std::string key =
      fmt::format("{} {} {}", describe_file_version(path),
                  describe_file_version(io::get_sigmf_data_path(path)), sample_rate);
  interference.recording =
      load_cached("interference.file", key, [&] { return read_recording(path, sample_rate); });
  return interference;
}

void validate_channel_files(const Settings& settings) {
  load_channel_trace(settings);
  load_interference(settings);
}

}  // namespace airsum::config
