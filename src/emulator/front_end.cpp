#include "emulator/front_end.hpp"

#include <algorithm>

#include "core/simd.hpp"

namespace airsum::emulator {
namespace {

/// Reference level for LO leakage: a signal with the default 12 dB of headroom.
constexpr double kCarrierDbfs = -12;

using RfImpairments = FrontEnd::RfImpairments;

// The kernels work on plain floats: GCC does not vectorise loops over std::complex.
struct Iq {
  float re;
  float im;
};

AIRSUM_INLINE Iq multiply(Iq a, Iq b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

AIRSUM_INLINE Iq to_iq(Sample z) { return {z.real(), z.imag()}; }

AIRSUM_INLINE float quantize(float value, float levels, float step) {
  const float code = std::rint(value * levels);
  const float floored = code < -levels ? -levels : code;
  return (floored > levels - 1 ? levels - 1 : floored) * step;
}

AIRSUM_INLINE Iq apply_iq_impairments(Iq x, Iq image, Iq leakage) {
  const Iq mirrored = multiply(image, {x.re, -x.im});
  return {x.re + mirrored.re + leakage.re, x.im + mirrored.im + leakage.im};
}

/// Taylor series of exp(j phase), accurate to 2e-3 up to 60 degrees.
AIRSUM_INLINE Iq approximate_phasor(float phase) {
  const float square = phase * phase;
  return {1 - square * (1.0F / 2 - square * (1.0F / 24)),
          phase * (1 - square * (1.0F / 6 - square * (1.0F / 120)))};
}

AIRSUM_SIMD void transmit_segment(const float* __restrict in, float* __restrict re,
                                  float* __restrict im, PhaseNoiseModel::Ramp ramp,
                                  const RfImpairments& impairments, Sample rotation,
                                  float inverse_limit) {
  const Iq image = to_iq(impairments.image);
  const Iq leakage = to_iq(impairments.leakage);
  const Iq static_gain = to_iq(rotation);
  const float levels = impairments.level_count;
  const float step = 1 / levels;
  const auto count = static_cast<int>(ramp.count);
  for (int n = 0; n < count; ++n, in += 2) {
    const Iq x = apply_iq_impairments(
        {quantize(in[0], levels, step), quantize(in[1], levels, step)}, image, leakage);
    // Rapp's amplifier model, with a smoothness of 2.
    const float drive = (x.re * x.re + x.im * x.im) * inverse_limit;
    const float gain = 1 / std::sqrt(std::sqrt(1 + drive * drive));
    const Iq jitter = approximate_phasor(ramp.start_rad + ramp.step_rad * static_cast<float>(n));
    const Iq y = multiply(multiply(x, static_gain), jitter);
    re[n] = gain * y.re;
    im[n] = gain * y.im;
  }
}

AIRSUM_SIMD void receive_segment(const float* __restrict re, const float* __restrict im,
                                 float* __restrict out, PhaseNoiseModel::Ramp ramp,
                                 const RfImpairments& impairments, Sample gain) {
  const Iq image = to_iq(impairments.image);
  const Iq leakage = to_iq(impairments.leakage);
  const Iq static_gain = to_iq(gain);
  const float levels = impairments.level_count;
  const float step = 1 / levels;
  const auto count = static_cast<int>(ramp.count);
  for (int n = 0; n < count; ++n, out += 2) {
    const Iq jitter = approximate_phasor(-ramp.start_rad - ramp.step_rad * static_cast<float>(n));
    const Iq y = apply_iq_impairments(multiply(multiply({re[n], im[n]}, static_gain), jitter),
                                      image, leakage);
    out[0] = quantize(y.re, levels, step);
    out[1] = quantize(y.im, levels, step);
  }
}

RfImpairments draw_impairments(const FrontEndSettings& settings, Seed seed) {
  Random random(seed);
  const auto draw_spur = [&](double db) {
    return make_phasor(random.draw_uniform()) * static_cast<float>(db_to_amplitude(db));
  };
  return {draw_spur(settings.image_dbc), draw_spur(settings.leakage_dbc + kCarrierDbfs),
          std::ldexp(1.0F, settings.converter_bits - 1)};
}

}  // namespace

FrontEnd::FrontEnd(const FrontEndSettings& settings, const ClockSettings& clock, double sample_rate,
                   Seed hardware_seed, Seed trial_seed)
    : settings_(settings),
      phase_noise_(clock, sample_rate, trial_seed.derive_seed("jitter")),
      clock_(clock, sample_rate, hardware_seed, trial_seed),
      trial_seed_(trial_seed),
      noise_seed_(trial_seed.derive_seed("noise")),
      tx_(draw_impairments(settings, hardware_seed.derive_seed("tx"))),
      rx_(draw_impairments(settings, hardware_seed.derive_seed("rx"))) {}

void FrontEnd::set_rx_gain_db(double gain_db) {
  rx_gain_db_ = std::round(std::clamp(gain_db, kMinRxGainDb, kMaxRxGainDb));
}

Sample FrontEnd::draw_chain_phase(Seed chain_seed) const {
  return settings_.chain_phases
             ? make_phasor(Random(chain_seed.derive_seed(tuning_count_)).draw_uniform())
             : Sample(1);
}

void FrontEnd::transmit(Tick start, std::span<const Sample> in, SplitComplexSpan out) const {
  const Sample rotation = tx_gain_ * draw_chain_phase(trial_seed_.derive_seed("tx"));
  const float inverse_limit = std::min(tx_gain_ * tx_gain_, 1.0F) *
                              static_cast<float>(db_to_power(-settings_.amplifier_limit_dbfs));
  for (std::size_t n = 0; n < in.size();) {
    const auto ramp = phase_noise_.get_ramp(start + static_cast<Tick>(n), in.size() - n);
    transmit_segment(as_interleaved_floats(in.subspan(n)).data(), out.re + n, out.im + n, ramp, tx_,
                     rotation, inverse_limit);
    n += ramp.count;
  }
  clock_.apply_carrier_phase(start, out, true);
}

void FrontEnd::generate_noise(Tick start, SplitComplexSpan out) const {
  fill_normal_pairs(noise_seed_, static_cast<std::uint64_t>(start), std::sqrt(0.5F),
                    {out.re, out.size}, {out.im, out.size});
}

void FrontEnd::receive(Tick start, SplitComplexSpan in, std::span<Sample> out) const {
  clock_.apply_carrier_phase(start, in, false);
  const auto gain_step = static_cast<std::uint64_t>(rx_gain_db_ - kMinRxGainDb);
  const Sample gain = draw_chain_phase(trial_seed_.derive_seed("rx").derive_seed(gain_step)) *
                      static_cast<float>(db_to_amplitude(get_noise_dbfs()));
  for (std::size_t n = 0; n < out.size();) {
    const auto ramp = phase_noise_.get_ramp(start + static_cast<Tick>(n), out.size() - n);
    receive_segment(in.re + n, in.im + n, as_interleaved_floats(out.subspan(n)).data(), ramp, rx_,
                    gain);
    n += ramp.count;
  }
}

}  // namespace airsum::emulator
