#include "hw/virtual_usrp/virtual_rf_chain.hpp"

#include <algorithm>

#include "core/vectors.hpp"
#include "dsp/rotation.hpp"

namespace airsum::hw::virtual_usrp {
namespace {

void apply_dsp_shift(std::span<Sample> samples, Tick elapsed_ticks, const TuningState& tuning,
                     double sample_rate) {
  if (tuning.dsp_hz == 0 && tuning.phase_cycles == 0) return;
  const double cycles_per_sample = tuning.dsp_hz / sample_rate;
  dsp::rotate_phase(samples,
                    tuning.phase_cycles + cycles_per_sample * static_cast<double>(elapsed_ticks),
                    cycles_per_sample);
}

}  // namespace

VirtualRfChain::VirtualRfChain(std::shared_ptr<SharedChannelMemory> shared_memory, int node_id)
    : shared_memory_(std::move(shared_memory)),
      node_id_(node_id),
      emulator_(shared_memory_->get_config().settings, shared_memory_->get_config().node_count,
                shared_memory_->get_config().testbed_seed, shared_memory_->get_config().trial_seed),
      // The additional 1 us covers an injected clock slip.
      max_delay_ticks_(emulator_.get_max_delay_ticks() +
                       ms_to_ticks(1e-3, shared_memory_->get_sample_rate())) {
  for (int tx_node_id = 0; tx_node_id < shared_memory_->get_config().node_count; ++tx_node_id)
    rings_.push_back(shared_memory_->get_ring(tx_node_id));
}

void VirtualRfChain::transmit(Tick start, std::span<Sample> samples, const TuningState& tuning,
                              Tick origin) {
  apply_dsp_shift(samples, start - origin, tuning, shared_memory_->get_sample_rate());
  const SharedSampleRing& ring = rings_[node_id_];
  const emulator::SplitComplexSpan split_samples = ring.reserve_packet(samples.size());
  emulator_.get_front_end(node_id_).retune(tuning.retune_count);
  emulator_.get_front_end(node_id_).set_tx_gain_offset_db(tuning.gain_db -
                                                          emulator::FrontEnd::kNominalTxGainDb);
  emulator_.get_front_end(node_id_).transmit(start, samples, split_samples);
  ring.publish_packet(start, samples.size(), {tuning.lo_hz, tuning.lo_hz + tuning.dsp_hz});
}

void VirtualRfChain::collect_bursts(Tick start, Tick end, Band rx_band) {
  segments_.clear();
  for (int tx_node_id = 0; const SharedSampleRing& ring : rings_) {
    emulator_.set_clock_step(tx_node_id, ring.get_state().slip_s);
    ring.list_segments(emulator_.convert_tick(node_id_, tx_node_id, start),
                       emulator_.convert_tick(node_id_, tx_node_id, end), segments_);
    ++tx_node_id;
  }
  bursts_.clear();
  shifted_buffers_.resize(std::max(shifted_buffers_.size(), segments_.size()));
  for (auto [burst, band] : segments_) {
    const bool is_in_band =
        std::abs(band.centre_hz - rx_band.centre_hz) < shared_memory_->get_sample_rate() / 2;
    if (!is_in_band && burst.node_id != node_id_) continue;
    if (band.carrier_hz != rx_band.carrier_hz) {
      const Tick first_tick =
          std::max(burst.start, emulator_.convert_tick(node_id_, burst.node_id, start));
      const Tick end_tick =
          std::min(burst.get_end_tick(), emulator_.convert_tick(node_id_, burst.node_id, end));
      if (end_tick <= first_tick) continue;
      const emulator::ConstSplitComplexSpan input =
          burst.samples.subspan(first_tick - burst.start, end_tick - first_tick);
      Buffer<float>& out = shifted_buffers_[bursts_.size()];
      out.assign(input.re, input.re + input.size);
      out.insert(out.end(), input.im, input.im + input.size);
      const double cycles_per_sample =
          (band.carrier_hz - rx_band.carrier_hz) / shared_memory_->get_sample_rate();
      dsp::rotate_phase(std::span(out).first(input.size), std::span(out).last(input.size),
                        cycles_per_sample * static_cast<double>(first_tick), cycles_per_sample);
      burst = {burst.node_id, first_tick, {out.data(), &out[input.size], input.size}};
    }
    bursts_.push_back(burst);
  }
}

bool VirtualRfChain::receive(Tick start, std::span<Sample> out, const TuningState& tuning,
                             Tick origin) {
  collect_bursts(start - max_delay_ticks_, start + std::ssize(out) + max_delay_ticks_,
                 {tuning.lo_hz, tuning.lo_hz - tuning.dsp_hz});
  emulator_.get_front_end(node_id_).retune(tuning.retune_count);
  emulator_.get_front_end(node_id_).set_rx_gain_db(tuning.gain_db);
  emulator_.get_interferer().set_tuning_offset(
      tuning.lo_hz - tuning.dsp_hz - shared_memory_->get_config().settings.clock.carrier_hz);
  if (shared_memory_->read_pattern_if_changed(pattern_version_, pattern_))
    emulator_.set_pattern(pattern_);
  emulator_.receive(node_id_, start, bursts_, out);
  apply_dsp_shift(out, start - origin, tuning, shared_memory_->get_sample_rate());
  if (tuning.dsp_hz != 0 || tuning.phase_cycles != 0 || tuning.dc_offset != 0) {
    for (float& value : as_interleaved_floats(out))
      value = std::clamp(value + tuning.dc_offset, -1.0F, 0.9995F);
  }
  return std::ranges::any_of(bursts_, [&](const auto& burst) { return burst.node_id != node_id_; });
}

}  // namespace airsum::hw::virtual_usrp
