#pragma once

// The layout of the analog uplink's frames, in ticks of the server's clock.

#include <boost/container/static_vector.hpp>

#include "phy/numerology.hpp"

namespace airsum::protocol {

/// What all frames of an attempt share.
struct FrameFormat {
  /// Of the beacon and the uplink part. Grants keep the numerology of the sounding.
  phy::Numerology numerology = phy::kDefaultNumerology;
  int response_order = 1;  ///< The number of polynomials that describe a device's response
  int comb_spacing = 1;    ///< Also the number of devices that share a pilot symbol
  /// The delays that the polynomials cover from the first path, or 0 if they are centred on the
  /// strongest path, as in the sounding.
  int delay_span_ticks = 0;
  int guard_ticks = 0;  ///< The silence after the downlink part and after the uplink part

  [[nodiscard]] int count_pilot_symbols(int device_count) const {
    return ceil_div(device_count, comb_spacing);
  }
};

/// Distinct symbols, each sent `repetition_count` times in a row.
struct SymbolBlock {
  std::uint16_t symbol_count = 0;
  std::uint16_t repetition_count = 1;

  [[nodiscard]] int get_length() const { return symbol_count * repetition_count; }
};

/// The downlink part of a frame: a beacon, then a grant. A part with a count of 0 is absent.
struct DownlinkLayout {
  std::uint16_t beacon_periods = 0;
  std::uint16_t grant_pilot_periods = 0;
  std::uint16_t grant_periods = 0;  ///< Of each packet
  std::uint16_t grant_packet_count = 0;
};

/// The uplink part of a frame: pilots, timer, reference block, data, reference block.
struct UplinkLayout {
  SymbolBlock pilots;
  SymbolBlock timer;
  std::uint16_t reference_count = 0;  ///< Symbols in each block; 0 if there is no data
  std::uint16_t data_symbol_count = 0;

  // Symbol indices within the uplink part.
  [[nodiscard]] int get_timer_index() const { return pilots.get_length(); }
  [[nodiscard]] int get_opening_index() const { return get_timer_index() + timer.get_length(); }
  [[nodiscard]] int get_data_index() const { return get_opening_index() + reference_count; }
  [[nodiscard]] int get_closing_index() const { return get_data_index() + data_symbol_count; }
  [[nodiscard]] int get_length() const { return get_closing_index() + reference_count; }
};

/// The start of each part of one frame.
class FrameSchedule {
 public:
  FrameSchedule(const phy::Numerology& grant_numerology, const FrameFormat& format, Tick start,
                const DownlinkLayout& downlink, const UplinkLayout& uplink)
      : start_(start),
        grant_start_(start +
                     (downlink.beacon_periods > 0
                          ? format.numerology.get_repeated_symbol_ticks(downlink.beacon_periods)
                          : 0)),
        packet_start_(grant_start_ + (downlink.grant_packet_count > 0
                                          ? grant_numerology.get_repeated_symbol_ticks(
                                                downlink.grant_pilot_periods)
                                          : 0)),
        packet_ticks_(grant_numerology.get_repeated_symbol_ticks(downlink.grant_periods)),
        downlink_end_(get_packet_start(downlink.grant_packet_count)),
        uplink_start_(downlink_end_ + (has_downlink() ? format.guard_ticks : 0)),
        symbol_length_(format.numerology.get_symbol_length()),
        end_(get_symbol_start(uplink.get_length()) + format.guard_ticks) {}

  [[nodiscard]] Tick get_start() const { return start_; }
  [[nodiscard]] bool has_downlink() const { return downlink_end_ > start_; }
  [[nodiscard]] Tick get_grant_start() const { return grant_start_; }
  [[nodiscard]] Tick get_packet_start(int index) const {
    return packet_start_ + index * packet_ticks_;
  }
  [[nodiscard]] Tick get_downlink_end() const { return downlink_end_; }
  /// `index` is within the uplink part.
  [[nodiscard]] Tick get_symbol_start(int index) const {
    return uplink_start_ + index * symbol_length_;
  }
  /// Includes the last guard interval.
  [[nodiscard]] Tick get_end() const { return end_; }

 private:
  Tick start_;
  Tick grant_start_;
  Tick packet_start_;
  Tick packet_ticks_;
  Tick downlink_end_;
  Tick uplink_start_;
  Tick symbol_length_;
  Tick end_;
};

/// Consecutive symbols of the payload.
struct SymbolRange {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  bool operator==(const SymbolRange&) const = default;
};

/// The data symbols of a frame, in order.
using SymbolRanges = boost::container::static_vector<SymbolRange, 16>;

/// The most frames that start within one turnaround.
inline constexpr int kMaxFramesPerTurnaround = 8;

}  // namespace airsum::protocol
