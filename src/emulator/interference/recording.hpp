#pragma once

#include "core/random.hpp"
#include "emulator/interference/source.hpp"
#include "emulator/shared_array.hpp"

namespace airsum::emulator {

/// The limit of a recording's length, before and after resampling.
inline constexpr std::size_t kMaxRecordingSamples = 1UZ << 25;

/// Resamples one period of a loop from `recording_rate` to `sample_rate`, and scales its strongest
/// 100 us to a power of 1. Throws InputError if the result is too short, too long or zero.
SharedArray<Sample> prepare_recording(std::span<const Sample> samples, double recording_rate,
                                      double sample_rate);

/// Plays the result of prepare_recording in a loop, from a random position.
std::unique_ptr<InterferenceSource> make_recording_source(SharedArray<Sample> recording,
                                                          double sample_rate, Seed seed);

}  // namespace airsum::emulator
