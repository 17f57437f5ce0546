#include "emulator/channel_emulator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/error.hpp"
#include "core/threading/parallel.hpp"

namespace airsum::emulator {
namespace {

/// Samples are rendered in blocks that fit the L1 cache. A full segment has 12 blocks, which divide
/// evenly among 2, 3 or 4 threads.
constexpr std::size_t kBlockSamples = 1536;
/// The states of time-varying links are computed for this many samples at a time.
constexpr std::size_t kBatchSamples = 12 * kBlockSamples;
/// A block with its padding to a multiple of the filter's stride at both ends.
constexpr std::size_t kPaddedBlockSamples = kBlockSamples + MultipathFilter::kStride;
constexpr auto kStrideTicks = static_cast<Tick>(MultipathFilter::kStride);
constexpr std::size_t kMaxTaps = 1024;

template <std::size_t Size>
struct alignas(64) Scratch {
  std::array<float, Size> re;
  std::array<float, Size> im;

  SplitComplexSpan get_span(std::size_t count) { return {re.data(), im.data(), count}; }
};

/// Update interval of a time-varying channel: the time in which the fastest ray rotates by 5 mrad,
/// or a trace changes by 0.5%, rounded down to a multiple of the filter's stride.
std::optional<Tick> compute_update_ticks(const ChannelSettings& settings) {
  const double rad_per_s =
      std::max(settings.fading.is_time_varying() ? kTwoPi * settings.fading.doppler_hz : 0,
               settings.trace.max_relative_change / settings.trace.interval_s);
  if (rad_per_s == 0) return std::nullopt;
  const double stride_count = 0.005 * settings.sample_rate / rad_per_s / kStrideTicks;
  return kStrideTicks * static_cast<Tick>(std::clamp(stride_count, 1.0, 0x1p24));
}

/// The intersection of `burst` with [start, start + count), as an offset and a length.
std::pair<std::size_t, std::size_t> find_overlap(const TxBurst& burst, Tick start,
                                                 std::size_t count) {
  const Tick first = std::clamp<Tick>(burst.start - start, 0, static_cast<Tick>(count));
  const Tick last = std::clamp<Tick>(burst.get_end_tick() - start, 0, static_cast<Tick>(count));
  return {first, last - first};
}

void add_burst(const TxBurst& burst, const MultipathFilter& filter, Tick start,
               SplitComplexSpan sum) {
  const std::size_t input_count = sum.size + filter.taps.size() - 1;
  const Tick oldest = start - filter.first_delay - static_cast<Tick>(filter.taps.size()) + 1;
  const auto [offset, count] = find_overlap(burst, oldest, input_count);
  if (count == 0) return;
  const ConstSplitComplexSpan segment = burst.samples.subspan(oldest + offset - burst.start, count);
  if (count == input_count) return filter.accumulate(segment, sum);

  Scratch<kPaddedBlockSamples + kMaxTaps> padded;
  std::fill_n(padded.re.begin(), input_count, 0);
  std::fill_n(padded.im.begin(), input_count, 0);
  std::copy_n(segment.re, count, &padded.re[offset]);
  std::copy_n(segment.im, count, &padded.im[offset]);
  filter.accumulate({padded.re.data(), padded.im.data(), input_count}, sum);
}

}  // namespace

void validate_settings(const ChannelSettings& settings) {
  const double max_delay_ticks =
      settings.fading.make_profile().back().delay_s * settings.sample_rate;
  if (max_delay_ticks > kMaxPathDelayTicks + 1e-6) {
    const double spread_ticks = settings.fading.delay_spread_ns * 1e-9 * settings.sample_rate;
    throw InputError(
        fmt::format("channel.delay_spread_ns={:g} is too long for phy.sample_rate={:g}: the limit "
                    "is {:.3g} samples with this channel.profile",
                    settings.fading.delay_spread_ns, settings.sample_rate,
                    spread_ticks * kMaxPathDelayTicks / max_delay_ticks));
  }
}

ChannelEmulator::ChannelEmulator(const ChannelSettings& settings, int node_count,
                                 Seed hardware_seed, Seed trial_seed)
    : settings_(settings),
      propagation_(settings.fading, settings.geometry, settings.ris, hardware_seed, trial_seed,
                   settings.trace),
      interferer_(settings.interference, settings.sample_rate,
                  trial_seed.derive_seed("interference")),
      pattern_(settings.ris.shape.make_default_pattern()),
      update_ticks_(compute_update_ticks(settings)),
      state_count_(update_ticks_ ? std::bit_ceil(kBatchSamples / *update_ticks_ + 2) : 1),
      path_amplitude_(db_to_amplitude(settings.tx_full_scale_dbm + settings.path_gain_db -
                                      settings.noise_dbm)) {
  validate_settings(settings);
  const double spread_ticks = propagation_.get_max_delay_s() * settings.sample_rate;
  const double offset_ticks = 2e-9 * settings.clock.timing_ns * settings.sample_rate;
  max_delay_ticks_ =
      static_cast<Tick>(spread_ticks + offset_ticks) + MultipathFilter::kHalfWidth + 3;
  nodes_.reserve(node_count);
  for (int n = 0; n < node_count; ++n) {
    Random random(hardware_seed.derive_seed(n).derive_seed("node"));
    const double offset_s = (2 * random.draw_uniform() - 1) * settings.clock.timing_ns * 1e-9;
    // The uplink defines the SNR, so the mismatch between directions falls on the downlink.
    const double mismatch_db = random.draw_normal() * settings.front_end.gain_mismatch_db;
    nodes_.push_back({FrontEnd(settings.front_end, settings.clock, settings.sample_rate,
                               hardware_seed.derive_seed(n), trial_seed.derive_seed(n)),
                      offset_s, db_to_amplitude(mismatch_db), std::vector<Link>(node_count)});
  }
}

double ChannelEmulator::get_rx_full_scale_dbm(int node_id) const {
  return settings_.noise_dbm - nodes_.at(node_id).front_end.get_noise_dbfs();
}

void ChannelEmulator::set_clock_step(int node_id, double clock_step_s) {
  Node& target = nodes_.at(node_id);
  if (clock_step_s == target.clock_step_s) return;
  target.clock_offset_s += clock_step_s - std::exchange(target.clock_step_s, clock_step_s);
  for (Link& link : target.links) link.invalidate_states();
  for (Node& other : nodes_) other.links[node_id].invalidate_states();
}

void ChannelEmulator::set_pattern(const RisPattern& pattern) {
  pattern_ = pattern;
  for (Link& link : nodes_.front().links) link.invalidate_states();
  for (Node& node : nodes_) node.links.front().invalidate_states();
}

double ChannelEmulator::compute_clock_difference(int from, int to, Tick tick) const {
  if (settings_.clock.source == ClockSource::shared) return 0;
  const auto local_tick = static_cast<double>(tick);
  return nodes_[to].front_end.get_clock().to_local_tick(
             nodes_[from].front_end.get_clock().to_reference_tick(local_tick)) -
         local_tick;
}

// The delay between two free-running clocks drifts. It is held constant over segments in which it
// changes by at most +-0.002 samples.
void ChannelEmulator::add_drifting_burst(const TxBurst& burst, int node_id,
                                         std::span<const Path> paths, Tick start,
                                         SplitComplexSpan sum) const {
  const Link& link = nodes_[node_id].links[burst.node_id];
  const double drift = std::abs(nodes_[node_id].front_end.get_clock().get_frequency_error() -
                                nodes_[burst.node_id].front_end.get_clock().get_frequency_error());
  const auto segment_length =
      MultipathFilter::kStride * static_cast<std::size_t>(std::clamp<double>(
                                     0.004 / drift / MultipathFilter::kStride, 1, kBlockSamples));
  static thread_local MultipathFilter filter;
  for (std::size_t first = 0; first < sum.size; first += segment_length) {
    const SplitComplexSpan segment = sum.subspan(first, std::min(segment_length, sum.size - first));
    const Tick segment_start = start + static_cast<Tick>(first);
    const double delay = -compute_clock_difference(
        node_id, burst.node_id, segment_start + static_cast<Tick>(segment.size / 2));
    const auto integer_delay = static_cast<Tick>(std::floor(delay));
    if (find_overlap(burst, segment_start - integer_delay - max_delay_ticks_,
                     segment.size + 2 * max_delay_ticks_)
            .second == 0)
      continue;
    filter.design_taps(paths, link.delay_s + (delay - std::floor(delay)) / settings_.sample_rate,
                       settings_.sample_rate, link.gain);
    add_burst(burst, filter, segment_start - integer_delay, segment);
  }
}

// `start` is a multiple of the stride if the channel is time-varying.
void ChannelEmulator::add_received_burst(const TxBurst& burst, int node_id, Tick start,
                                         SplitComplexSpan sum) const {
  const Link& link = nodes_[node_id].links[burst.node_id];
  const Tick end = start + static_cast<Tick>(sum.size);
  for (Tick first = start, interval = get_interval(start); first < end; ++interval) {
    const Tick segment_end = update_ticks_ ? std::min(end, (interval + 1) * *update_ticks_) : end;
    const SplitComplexSpan segment = sum.subspan(first - start, segment_end - first);
    const LinkState& state = link.states[get_state_index(interval)];
    // update_link skips the intervals that the burst does not reach.
    if (state.interval == interval) {
      if (settings_.clock.source == ClockSource::free) {
        add_drifting_burst(burst, node_id, state.paths, first, segment);
      } else {
        add_burst(burst, state.filter, first, segment);
      }
    }
    first = segment_end;
  }
}

/// Computes the link's states for the part of [start, end) that `burst` reaches.
void ChannelEmulator::update_link(const TxBurst& burst, int node_id, Tick start, Tick end) {
  const int from = burst.node_id;
  Node& receiver = nodes_[node_id];
  Link& link = receiver.links[from];
  link.states.resize(state_count_);
  link.gain = from == 0 ? path_amplitude_ * receiver.downlink_gain : path_amplitude_;
  link.delay_s = nodes_[from].clock_offset_s - receiver.clock_offset_s;
  const Tick margin =
      max_delay_ticks_ + std::llround(std::abs(link.delay_s) * settings_.sample_rate);
  start = std::max(start, convert_tick(from, node_id, burst.start) - margin);
  end = std::min(end, convert_tick(from, node_id, burst.get_end_tick()) + margin);
  if (start >= end) return;
  for (Tick interval = get_interval(start), last = get_interval(end - 1); interval <= last;
       ++interval) {
    LinkState& state = link.states[get_state_index(interval)];
    if (state.interval == interval && state.epoch == epoch_) continue;
    const double center_tick =
        (static_cast<double>(interval) + 0.5) * static_cast<double>(update_ticks_.value_or(0));
    const double time_s =
        receiver.front_end.get_clock().to_reference_tick(center_tick) / settings_.sample_rate;
    propagation_.draw_paths(from, node_id, epoch_, time_s, pattern_, state.paths,
                            &link.fading_cache);
    if (settings_.clock.source == ClockSource::shared)
      state.filter.design_taps(state.paths, link.delay_s, settings_.sample_rate, link.gain);
    state.interval = interval;
    state.epoch = epoch_;
  }
}

void ChannelEmulator::receive(int node_id, Tick start, std::span<const TxBurst> bursts,
                              std::span<Sample> out) {
  while (!out.empty()) {
    const std::size_t count = update_ticks_ ? std::min(out.size(), kBatchSamples) : out.size();
    for (const TxBurst& burst : bursts) {
      if (burst.node_id != node_id || !settings_.front_end.half_duplex)
        update_link(burst, node_id, start, start + static_cast<Tick>(count));
    }
    parallel_for_chunks(count, kBlockSamples, 1 + bursts.size(),
                        [&](std::size_t first, std::size_t size) {
                          receive_block(node_id, start + static_cast<Tick>(first), bursts,
                                        out.subspan(first, size));
                        });
    start += static_cast<Tick>(count);
    out = out.subspan(count);
  }
}

void ChannelEmulator::receive_block(int node_id, Tick start, std::span<const TxBurst> bursts,
                                    std::span<Sample> out) const {
  const Node& receiver = nodes_[node_id];
  // Update intervals begin at multiples of the stride, so the rendered range does too.
  const std::size_t padding =
      update_ticks_ ? start - floor_div(start, kStrideTicks) * kStrideTicks : 0;
  start -= static_cast<Tick>(padding);
  Scratch<kPaddedBlockSamples> scratch;
  const SplitComplexSpan sum = scratch.get_span(
      ceil_div(padding + out.size(), MultipathFilter::kStride) * MultipathFilter::kStride);
  const bool is_half_duplex = settings_.front_end.half_duplex;
  receiver.front_end.generate_noise(start, sum);
  interferer_.add_samples(node_id, receiver.front_end.get_clock(), start, sum);
  for (const TxBurst& burst : bursts) {
    if (burst.node_id != node_id || !is_half_duplex) add_received_burst(burst, node_id, start, sum);
  }
  for (const TxBurst& burst : bursts) {
    if (burst.node_id != node_id || !is_half_duplex) continue;
    const auto [offset, count] = find_overlap(burst, start, sum.size);
    receiver.front_end.generate_noise(start + static_cast<Tick>(offset),
                                      sum.subspan(offset, count));
  }
  receiver.front_end.receive(start + static_cast<Tick>(padding), sum.subspan(padding, out.size()),
                             out);
}

}  // namespace airsum::emulator
