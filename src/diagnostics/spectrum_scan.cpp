#include "diagnostics/spectrum_scan.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/buffer.hpp"
#include "core/error.hpp"
#include "core/vectors.hpp"
#include "protocol/failure.hpp"

namespace airsum::diagnostics {
namespace {

constexpr std::size_t kBlockSamples = 8;

}  // namespace

ChannelOccupancy analyze_block_powers(std::span<float> blocks) {
  // The power of a block of noise has a gamma distribution of shape 8. It exceeds 4 times its mean
  // once in 10 million, and its 5th percentile is half of its mean.
  constexpr double kThreshold = 4;
  constexpr double kPercentileOverMean = 0.5;
  constexpr double kMinPower = 1e-12;
  const auto percentile = blocks.begin() + std::ssize(blocks) / 20;
  std::ranges::nth_element(blocks, percentile);
  const double threshold = kThreshold * std::max(*percentile / kPercentileOverMean, kMinPower);
  double idle_count = 0;
  double idle_sum = 0;
  double sum = 0;
  for (const float power : blocks) {
    sum += power;
    idle_count += power <= threshold ? 1 : 0;
    idle_sum += power <= threshold ? power : 0;
  }
  const auto count = static_cast<double>(blocks.size());
  return {.duty_cycle = 1 - idle_count / count,
          .noise_dbfs = power_to_db(idle_sum / idle_count + kMinPower),
          .mean_dbfs = power_to_db(sum / count + kMinPower)};
}

ChannelOccupancy measure_occupancy(hw::Radio& radio, Tick dwell_ticks) {
  constexpr int kMaxFaultCount = 20;
  Buffer<Sample> samples(hw::kMaxChunkSamples / 4);
  std::vector<float> blocks;
  int fault_count = 0;
  for (Tick start = radio.get_time_ticks();
       blocks.empty() || std::cmp_less(blocks.size() * kBlockSamples, dwell_ticks);) {
    if (const hw::FaultEvent fault = radio.capture(start, samples)) {
      if (++fault_count == kMaxFaultCount) {
        throw RunError(
            "the scan failed: its radio " +
            std::string(get_failure_info(protocol::to_failure_cause(fault.kind)).message));
      }
      start = radio.get_time_ticks();
      continue;
    }
    fault_count = 0;
    start += std::ssize(samples);
    const Sample dc_offset =
        std::reduce(samples.begin(), samples.end()) / static_cast<float>(samples.size());
    for (Sample& sample : samples) sample -= dc_offset;
    for (std::size_t first = 0; first < samples.size(); first += kBlockSamples) {
      const std::span block = std::span(samples).subspan(first, kBlockSamples);
      blocks.push_back(compute_squared_norm(as_interleaved_floats(block)) / kBlockSamples);
    }
  }
  return analyze_block_powers(blocks);
}

const ChannelOccupancy& select_quietest_channel(std::span<const ChannelOccupancy> channels) {
  constexpr double kToleranceDb = 1;
  constexpr double kDutyCycleTolerance = 0.002;
  const ChannelOccupancy& best =
      *std::ranges::min_element(channels, {}, &ChannelOccupancy::mean_dbfs);
  std::size_t run_length = 0;
  std::size_t max_length = 0;
  std::size_t middle_index = 0;
  for (std::size_t index = 0; index < channels.size(); ++index) {
    const bool is_quiet = channels[index].mean_dbfs <= best.mean_dbfs + kToleranceDb &&
                          channels[index].duty_cycle <= best.duty_cycle + kDutyCycleTolerance;
    run_length = is_quiet ? run_length + 1 : 0;
    if (run_length <= max_length) continue;
    max_length = run_length;
    middle_index = index - run_length / 2;
  }
  return channels[middle_index];
}

}  // namespace airsum::diagnostics
