#pragma once

#include <uhd/convert.hpp>
#include <uhd/stream.hpp>
#include <uhd/types/metadata.hpp>
#include <uhd/types/stream_cmd.hpp>
#include <uhd/version.hpp>

#include "hw/virtual_usrp/board.hpp"

namespace airsum::hw::virtual_usrp {

/// State common to the RX and TX streamers: RF chains, conversion between board time and emulator
/// ticks, and sample format conversion. Used only from the streamer's thread.
class StreamerContext {
 public:
  StreamerContext(std::shared_ptr<Board> parent_board, Direction direction,
                  const uhd::stream_args_t& args);

  /// Applies a change of the board's sample rate. Call it between bursts.
  void update_sample_rate();

  [[nodiscard]] Tick get_time_ticks() const {
    return static_cast<Tick>(board->get_clock().get_time_s() * shared_memory->get_sample_rate());
  }
  [[nodiscard]] HostClock::time_point to_host_time(Tick tick) const {
    return board->get_clock().to_host_time(static_cast<double>(tick) /
                                           shared_memory->get_sample_rate());
  }
  [[nodiscard]] Tick to_emulator_tick(const uhd::time_spec_t& time) const;
  [[nodiscard]] uhd::time_spec_t to_board_time(Tick tick) const;

  /// Converts `count` samples, starting at sample `offset` of the user's `buffer`.
  std::span<Sample> read_samples(const void* buffer, std::size_t offset, std::size_t count);
  /// Returns storage for one packet, which write_samples converts into the user's buffer.
  std::span<Sample> get_packet_buffer(std::size_t count) {
    return std::span(samples_).first(count);
  }
  void write_samples(void* buffer, std::size_t offset, std::size_t count);

  const std::shared_ptr<Board> board;
  const std::vector<std::size_t> channels;
  const std::size_t packet_samples;
  std::shared_ptr<SharedChannelMemory> shared_memory;
  std::vector<VirtualRfChain> rf_chains;
  ConverterFilters filters;

 private:
  Direction direction_;
  double board_rate_ = 1;  ///< Differs from the emulator's by the error of the master clock
  std::size_t item_bytes_;
  /// Formats other than fc32 are converted through UHD's 16-bit over-the-wire (OTW) format.
  uhd::convert::converter::sptr otw_encoder_;
  uhd::convert::converter::sptr otw_decoder_;
  Buffer<Sample> samples_;
  Buffer<std::uint32_t> otw_buffer_;
};

uhd::rx_streamer::sptr make_rx_streamer(std::shared_ptr<Board> board,
                                        const uhd::stream_args_t& args);
uhd::tx_streamer::sptr make_tx_streamer(std::shared_ptr<Board> board,
                                        const uhd::stream_args_t& args);

}  // namespace airsum::hw::virtual_usrp
