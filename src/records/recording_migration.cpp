// In format 1, a timer and a grant precede the whole payload, which is divided into segments of
// nearly equal length. A segment is a reference block, data symbols and another reference block.
// The constants here describe stored files, so they never change.

#include "records/recording_migration.hpp"

#include "phy/analog/cyclic_shift.hpp"
#include "records/capture_reader.hpp"
#include "records/json_fields.hpp"

namespace airsum::records {
namespace {

constexpr phy::Numerology kFormat1Numerology{256, 32, 200};

struct Format1Schedule {
  Tick payload_start;
  int reference_count;  ///< Symbols in a reference block
  Tick gap_ticks;       ///< Between two segments
  bool has_free_clocks;
};

Format1Schedule parse_format1_schedule(const io::Json& sum) {
  constexpr Tick kMaxLeadTicks = 250'000'000;
  constexpr int kMaxPeriodCount = 16'384;
  constexpr int kMaxSymbolCount = 64;
  constexpr Tick kGapTicks = 64;
  constexpr Tick kTrackingGuardTicks = 256;
  const auto parse_duration = [&](const char* key) {
    return kFormat1Numerology.get_repeated_symbol_ticks(parse_member(sum, key, 1, kMaxPeriodCount));
  };
  const Tick turnaround_ticks =
      parse_member(sum, "lead", Tick{0}, kMaxLeadTicks) + kFormat1Numerology.get_fft_size();
  const Tick timer_end =
      parse_member(sum, "timer_start", -kMaxRecordedTick, kMaxRecordedTick) +
      parse_member(sum, "timers", 1, kMaxSymbolCount) * parse_duration("timer_periods");
  const Tick grant_ticks =
      parse_duration("grant_pilot_periods") +
      parse_member(sum, "grants", 1, kMaxSymbolCount) * parse_duration("grant_periods");
  const bool has_free_clocks = parse_member(sum, "tracking_periods", 0, kMaxPeriodCount) > 0;
  return {
      timer_end + grant_ticks + 2 * turnaround_ticks,
      parse_member(sum, "check_symbols", 1, kMaxPeriodCount),
      has_free_clocks ? parse_duration("tracking_periods") + 2 * kTrackingGuardTicks : kGapTicks,
      has_free_clocks};
}

/// Sets each run's phase correction from the reference blocks before and after it.
void measure_common_phases(const CaptureReader& reader, int reference_count, int sender_count,
                           std::span<phy::SymbolRun> runs) {
  const Tick symbol_length = kFormat1Numerology.get_symbol_length();
  const int shift_spacing = kFormat1Numerology.get_active_subcarrier_count() / sender_count;
  phy::Ofdm ofdm(kFormat1Numerology);
  const phy::Equaliser equaliser(kFormat1Numerology, runs.front().iq_image);
  const auto measure_phase_cycles = [&](Tick start) {
    Sample sum;
    for (int symbol = 0; symbol < reference_count; ++symbol) {
      const phy::Spectrum amplitudes = phy::compute_shift_amplitudes(
          reader.read_symbol(start + symbol * symbol_length, ofdm, equaliser));
      for (int sender = 0; sender < sender_count; ++sender)
        sum += amplitudes[static_cast<std::size_t>(sender) * shift_spacing];
    }
    return std::arg(sum) / kTwoPi;
  };
  for (phy::SymbolRun& run : runs) {
    const double opening_cycles = measure_phase_cycles(run.start - reference_count * symbol_length);
    const double closing_cycles =
        measure_phase_cycles(run.start + run.symbol_count * symbol_length);
    run.phase_cycles = static_cast<float>(opening_cycles);
    run.phase_step_cycles =
        static_cast<float>((closing_cycles - opening_cycles) / run.symbol_count);
  }
}

}  // namespace

protocol::DecodeParameters migrate_decode_parameters(const io::Json& global,
                                                     const Recording& recording, int sender_count,
                                                     const std::filesystem::path& metadata_path) {
  constexpr std::size_t kMaxSegmentSymbols = 64;
  const io::Json& sum = global.at("airsum:sum");
  const Format1Schedule schedule = parse_format1_schedule(sum);
  const io::Json& image = require_array(sum.at("image"), "image", 2, 2);
  const Sample iq_image(parse_number<float>(image[0], "image"),
                        parse_number<float>(image[1], "image"));
  const RecordingConfig& parameters = recording.parameters;
  const std::size_t symbol_count =
      phy::PayloadLayout(kFormat1Numerology, parameters.value_count, parameters.mapping)
          .get_symbol_count();
  const std::size_t segment_count = ceil_div(
      symbol_count, parse_member(global, "airsum:segment_symbols", 1UZ, kMaxSegmentSymbols));

  protocol::DecodeParameters decode_parameters{
      kFormat1Numerology, parse_divisor(sum, "level") * sender_count, {}};
  const Tick symbol_length = kFormat1Numerology.get_symbol_length();
  const Tick reference_ticks = schedule.reference_count * symbol_length;
  Tick start = schedule.payload_start + reference_ticks;
  for (std::size_t segment = 0; segment < segment_count; ++segment) {
    const auto first = static_cast<std::uint32_t>(segment * symbol_count / segment_count);
    const auto end = static_cast<std::uint32_t>((segment + 1) * symbol_count / segment_count);
    decode_parameters.runs.push_back(
        {.start = start, .first_symbol = first, .symbol_count = end - first, .iq_image = iq_image});
    start += (end - first) * symbol_length + 2 * reference_ticks + schedule.gap_ticks;
  }
  if (schedule.has_free_clocks && parameters.mapping == phy::Mapping::iq) {
    measure_common_phases(CaptureReader(metadata_path, recording.captures),
                          schedule.reference_count, sender_count, decode_parameters.runs);
  }
  return decode_parameters;
}

}  // namespace airsum::records
