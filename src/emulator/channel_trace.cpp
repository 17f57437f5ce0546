#include "emulator/channel_trace.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace airsum::emulator {
namespace {

double compute_max_relative_change(std::span<const Sample> gains, std::size_t device_count,
                                   std::size_t path_count) {
  const std::size_t row_size = device_count * path_count;
  const std::size_t row_count = gains.size() / row_size;
  std::vector<double> mean_powers(device_count);
  std::vector<double> max_squared_changes(device_count);
  for (std::size_t first = 0; first < gains.size(); first += path_count) {
    const std::size_t device_index = first / path_count % device_count;
    double squared_change = 0;
    for (std::size_t n = first; n < first + path_count; ++n) {
      const std::complex<double> gain = gains[n];
      mean_powers[device_index] += std::norm(gain) / static_cast<double>(row_count);
      if (n >= row_size)
        squared_change += std::norm(gain - std::complex<double>(gains[n - row_size]));
    }
    max_squared_changes[device_index] = std::max(max_squared_changes[device_index], squared_change);
  }
  double max_ratio = 0;
  for (const auto [squared_change, power] : std::views::zip(max_squared_changes, mean_powers)) {
    if (power > 0) max_ratio = std::max(max_ratio, squared_change / power);
  }
  return std::sqrt(max_ratio);
}

}  // namespace

void ChannelTrace::interpolate_paths(DeviceId device_id, double time_s,
                                     std::vector<Path>& paths) const {
  const std::size_t path_count = delays_s.size();
  const auto last_row = static_cast<Tick>(gains.size() / (device_count * path_count)) - 1;
  const Tick period = std::max<Tick>(2 * last_row, 1);
  const double position = std::fmod(std::abs(time_s) / interval_s, static_cast<double>(period));
  const double u = position - std::floor(position);
  const std::array weights{u * (u * (2 - u) - 1) / 2, (u * u * (3 * u - 5) + 2) / 2,
                           u * (u * (4 - 3 * u) + 1) / 2, u * u * (u - 1) / 2};
  paths.resize(path_count);
  for (std::size_t path = 0; path < path_count; ++path) paths[path] = {delays_s[path], 0};
  for (Tick index = static_cast<Tick>(position) - 1 + period; const double weight : weights) {
    const Tick phase = index++ % period;
    const auto row = static_cast<std::size_t>(std::min(phase, period - phase));
    const std::size_t first = (row * device_count + device_id.get_index()) * path_count;
    for (std::size_t path = 0; path < path_count; ++path)
      paths[path].gain += weight * std::complex<double>(gains[first + path]);
  }
}

ChannelTrace make_channel_trace(std::vector<Sample> gains, std::size_t device_count,
                                std::vector<double> delays_s, double interval_s) {
  const std::size_t path_count = delays_s.size();
  auto order = std::views::iota(0UZ, path_count) | std::ranges::to<std::vector>();
  std::ranges::stable_sort(order, {}, [&](std::size_t path) { return delays_s[path]; });
  std::ranges::sort(delays_s);
  std::vector<Sample> unsorted(path_count);
  for (std::size_t first = 0; first < gains.size(); first += path_count) {
    std::copy_n(&gains[first], path_count, unsorted.begin());
    for (std::size_t path = 0; path < path_count; ++path)
      gains[first + path] = unsorted[order[path]];
  }
  const double max_relative_change = compute_max_relative_change(gains, device_count, path_count);
  return {SharedArray(std::move(gains)), SharedArray(std::move(delays_s)), device_count, interval_s,
          max_relative_change};
}

}  // namespace airsum::emulator
