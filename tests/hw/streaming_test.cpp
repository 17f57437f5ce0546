#include <gtest/gtest.h>

#include <boost/lockfree/spsc_queue.hpp>
#include <thread>

#include "core/error.hpp"
#include "hw/streaming/streaming_session.hpp"
#include "hw/streaming/transmitter.hpp"

namespace airsum::hw {
namespace {

constexpr Tick kPacketSamples = 100;
constexpr Tick kPadTicks = 10;
constexpr Tick kDelayTicks = 7;

/// The sample of `port` at `tick` identifies both.
Sample make_tagged_sample(std::size_t port, Tick tick) {
  return {static_cast<float>(tick), static_cast<float>(port)};
}

std::vector<Sample> make_tagged_samples(std::size_t port, Tick start, Tick sample_count) {
  std::vector<Sample> samples(sample_count);
  for (Tick n = 0; n < sample_count; ++n) samples[n] = make_tagged_sample(port, start + n);
  return samples;
}

class InMemoryRxStream final : public RxStream {
 public:
  [[nodiscard]] std::size_t get_max_packet_samples() const override { return kPacketSamples; }
  void start_streaming(Tick start) override { next_tick = start; }
  void stop_streaming() override {}

  RxPacket receive_packet(std::span<Sample* const> ports, std::size_t max_sample_count,
                          double /*timeout_s*/) override {
    std::this_thread::sleep_for(packet_interval);
    if (next_fault != Fault::none) return {.fault = std::exchange(next_fault, Fault::none)};
    const auto sample_count = static_cast<Tick>(max_sample_count);
    for (std::size_t port = 0; port < ports.size(); ++port) {
      std::ranges::copy(make_tagged_samples(port, next_tick, sample_count), ports[port]);
    }
    return {.sample_count = max_sample_count,
            .has_timestamp = true,
            .start = std::exchange(next_tick, next_tick + sample_count),
            .start_fraction = start_fraction};
  }

  Tick next_tick = 0;
  double start_fraction = 0;
  Fault next_fault = Fault::none;
  std::chrono::milliseconds packet_interval{0};
};

/// Records the last burst, and acknowledges each burst on every channel.
class InMemoryTxStream final : public TxStream {
 public:
  std::size_t send_samples(std::span<const Sample* const> channels, std::size_t sample_count,
                           const TxMetadata& metadata, double /*timeout_s*/) override {
    if (is_late) throw LateBurstError();
    if (is_disconnected) throw std::runtime_error("device disconnected");
    if (metadata.burst_start) {
      burst_start = *metadata.burst_start;
      burst.assign(channels.size(), {});
    }
    for (std::size_t i = 0; i < channels.size(); ++i) {
      burst[i].insert(burst[i].end(), channels[i], channels[i] + sample_count);
      if (metadata.is_end_of_burst && has_acknowledgements)
        events.push({i, Fault::none, std::nullopt});
    }
    return sample_count;
  }

  std::optional<TxEvent> receive_event(double /*timeout_s*/) override {
    if (TxEvent event; events.pop(event)) return event;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return std::nullopt;
  }

  [[nodiscard]] bool acknowledges_bursts() const override { return has_acknowledgements; }

  bool has_acknowledgements = true;
  bool is_late = false;
  Tick burst_start = 0;
  std::vector<std::vector<Sample>> burst;
  boost::lockfree::spsc_queue<TxEvent, boost::lockfree::capacity<64>> events;
  bool is_disconnected = false;
};

/// Node 0 has ports 0 and 1 of the stream, and node 1 has port 2.
RadioSessionConfig make_two_node_config(double timeout_s) {
  RadioSessionConfig config;
  config.sample_rate = 1e5;
  config.pad_ticks = kPadTicks;
  config.timeout_s = timeout_s;
  RadioUnitConfig& unit = config.units.emplace_back();
  unit.delay_ticks = kDelayTicks;
  unit.nodes.resize(2);
  unit.nodes[0].rx_port_count = 2;
  unit.nodes[1].node_id = 1;
  return config;
}

class InMemoryRadioUnit final : public RadioUnit {
 public:
  explicit InMemoryRadioUnit(RadioSessionConfig config) : RadioUnit(std::move(config), 0) {
    RadioStatus status;
    status.serial = "memory";
    for (std::size_t i = 0; i < get_node_count(); ++i) add_tuned_status(status);
  }

  RxStream& get_rx_stream() override { return rx_stream; }
  TxStream& get_tx_stream() override { return tx_stream; }
  void tune_channels() override {}
  void retune_receivers(double /*frequency_hz*/) override {}
  double read_last_pps_s() override { return 0; }
  void set_time_next_pps(double /*time_s*/) override {}
  bool is_reference_locked() override { return true; }
  Tick read_time_ticks() override { return rx_stream.next_tick; }
  void set_rx_gain_db(std::size_t /*node_index*/, double /*gain_db*/) override {
    ++gain_call_count;
  }
  double read_rx_gain_db(std::size_t /*node_index*/) override { return 0; }
  std::optional<double> read_rx_full_scale_dbm(std::size_t /*node_index*/) override {
    return std::nullopt;
  }

  InMemoryRxStream rx_stream;
  InMemoryTxStream tx_stream;
  int gain_call_count = 0;
};

/// Drives the receiver and the transmitter from the test's thread.
class StreamingTest : public testing::Test {
 protected:
  StreamingTest() { receiver_->poll_stream(); }

  void receive_until(Tick tick) {
    while (receiver_->get_time_ticks() < tick) receiver_->poll_stream();
  }

  FaultEvent capture(Tick start, std::size_t sample_count) {
    std::vector<Sample> samples(sample_count);
    return receiver_->capture_ports(0, start, std::array{std::span(samples)});
  }

  std::shared_ptr<InMemoryRadioUnit> unit_ =
      std::make_shared<InMemoryRadioUnit>(make_two_node_config(1e-3));
  std::shared_ptr<Receiver> receiver_ = std::make_shared<Receiver>(unit_);
  Transmitter transmitter_{unit_, receiver_};
};

TEST_F(StreamingTest, EachNodeCapturesItsPortsAcrossRingWraparound) {
  constexpr Tick kStart = (1 << 18) - 150;
  receive_until(kStart + 400);
  std::vector<Sample> port0(400);
  std::vector<Sample> port1(400);
  EXPECT_FALSE(receiver_->capture_ports(0, kStart, std::array{std::span(port0), std::span(port1)}));
  EXPECT_EQ(port0, make_tagged_samples(0, kStart, 400));
  EXPECT_EQ(port1, make_tagged_samples(1, kStart, 400));
  EXPECT_FALSE(receiver_->capture_ports(1, kStart, std::array{std::span(port0)}));
  EXPECT_EQ(port0, make_tagged_samples(2, kStart, 400));
}

TEST_F(StreamingTest, OverflowReportsFirstLostTick) {
  receive_until(5000);
  const Tick first_lost_tick = receiver_->get_time_ticks();
  unit_->rx_stream.next_fault = Fault::overflow;
  unit_->rx_stream.next_tick += 300;
  receive_until(first_lost_tick + 1000);
  EXPECT_EQ(capture(first_lost_tick - 50, 500), (FaultEvent{Fault::overflow, first_lost_tick}));
  EXPECT_FALSE(capture(first_lost_tick + 500, 500));
  EXPECT_EQ(receiver_->get_discontinuity_count(), 1);
}

TEST_F(StreamingTest, TimestampErrorIsTimeJumpOnlyAboveTolerance) {
  const Tick start = receiver_->get_time_ticks();
  unit_->rx_stream.next_tick += 1;
  unit_->rx_stream.start_fraction = -0.4;
  receiver_->poll_stream();
  EXPECT_FALSE(capture(start, kPacketSamples));
  unit_->rx_stream.start_fraction = -0.1;
  receiver_->poll_stream();
  EXPECT_EQ(capture(start, 2 * kPacketSamples),
            (FaultEvent{Fault::time_jump, start + kPacketSamples}));
}

TEST_F(StreamingTest, CaptureOfOverwrittenSamplesIsOverflow) {
  receive_until(5000 + (1 << 18));
  EXPECT_EQ(capture(4000, 100), (FaultEvent{Fault::overflow, 4000}));
}

TEST_F(StreamingTest, StalledStreamReportsFirstMissingTick) {
  receive_until(5000);
  const Tick head = receiver_->get_time_ticks();
  EXPECT_EQ(capture(head - 50, 100), (FaultEvent{Fault::timeout, head}));
}

TEST_F(StreamingTest, BurstsOfTwoNodesAreMergedPaddedAndAdvancedByDelay) {
  const std::array bursts{make_tagged_samples(1, 1, 3000), make_tagged_samples(2, 1, 500)};
  constexpr std::array<Tick, 2> kOffsets{0, 200};
  for (std::size_t i = 0; i < 2; ++i) transmitter_.send(i, 9000 + kOffsets[i], bursts[i], false);
  transmitter_.poll_queues();
  EXPECT_EQ(unit_->tx_stream.burst_start, 9000 - kPadTicks - kDelayTicks);
  receive_until(13'000);
  for (std::size_t i = 0; i < 2; ++i) {
    std::vector<Sample> expected(kPadTicks + 3000 + kTrailingPadTicks);
    std::ranges::copy(bursts[i], expected.begin() + kPadTicks + kOffsets[i]);
    EXPECT_EQ(unit_->tx_stream.burst[i], expected);
    transmitter_.poll_events();
    EXPECT_FALSE(transmitter_.finish_bursts(i));
  }
}

TEST_F(StreamingTest, FirstTransmitFaultReachesItsNodeOnceWithItsTick) {
  unit_->tx_stream.events.push({1, Fault::underflow, 9000});
  unit_->tx_stream.events.push({1, Fault::late, 9500});
  transmitter_.poll_events();
  transmitter_.poll_events();
  EXPECT_FALSE(transmitter_.finish_bursts(0));
  EXPECT_EQ(transmitter_.finish_bursts(1), (FaultEvent{Fault::underflow, 9000 + kDelayTicks}));
  EXPECT_FALSE(transmitter_.finish_bursts(1));
}

TEST_F(StreamingTest, DriverExceptionBecomesFault) {
  unit_->tx_stream.is_disconnected = true;
  for (std::size_t i = 0; i < 2; ++i) transmitter_.send(i, 9000, std::vector<Sample>(10), false);
  transmitter_.poll_queues();
  receive_until(10'000);
  EXPECT_EQ(transmitter_.finish_bursts(0).kind, Fault::driver_error);
  EXPECT_EQ(unit_->get_last_error(), "device disconnected");
}

TEST_F(StreamingTest, RadioWithoutAcknowledgementsReportsOnlyItsFaults) {
  unit_->tx_stream.has_acknowledgements = false;
  const auto send_bursts = [&](Tick start) {
    for (std::size_t i = 0; i < 2; ++i) transmitter_.send(i, start, std::vector<Sample>(10), false);
    transmitter_.poll_queues();
    receive_until(start + 1000);
    transmitter_.poll_events();
    return std::array{transmitter_.finish_bursts(0).kind, transmitter_.finish_bursts(1).kind};
  };
  EXPECT_EQ(send_bursts(9000), (std::array{Fault::none, Fault::none}));
  unit_->tx_stream.events.push({std::nullopt, Fault::underflow, std::nullopt});
  EXPECT_EQ(send_bursts(12'000), (std::array{Fault::underflow, Fault::underflow}));
  unit_->tx_stream.is_late = true;
  EXPECT_EQ(send_bursts(15'000), (std::array{Fault::late, Fault::late}));
}

TEST(FaultLatch, PreservesNegativeAndLargeTicks) {
  FaultLatch latch;
  for (const Tick tick : {Tick{-5}, Tick{0}, Tick{1} << 58}) {
    latch.latch_fault({Fault::none, 3});
    latch.latch_fault({Fault::driver_error, tick});
    EXPECT_EQ(latch.consume_fault(), (FaultEvent{Fault::driver_error, tick}));
  }
}

TEST(StreamingSession, DecoratedRadioCapturesTwoPorts) {
  const auto unit = std::make_shared<InMemoryRadioUnit>(make_two_node_config(60));
  unit->rx_stream.packet_interval = std::chrono::milliseconds(2);
  const auto session = start_streaming_session(std::array<std::shared_ptr<RadioUnit>, 1>{unit});
  RadioDecorator radio(*session->get_radios()[0]);
  EXPECT_EQ(radio.get_rx_port_count(), 2);
  EXPECT_EQ(session->get_radios()[1]->get_rx_port_count(), 1);
  EXPECT_GT(session->get_statuses()[1].min_lead_ticks, 0);

  const Tick start = radio.get_time_ticks() + 30;
  std::vector<Sample> port0(250);
  std::vector<Sample> port1(250);
  EXPECT_FALSE(radio.capture_ports(start, std::array{std::span(port0), std::span(port1)}));
  EXPECT_EQ(port0, make_tagged_samples(0, start, 250));
  EXPECT_EQ(port1, make_tagged_samples(1, start, 250));
  EXPECT_FALSE(radio.capture(start, port1));
  EXPECT_EQ(port1, port0);

  // This radio's gain stays at 0 dB, so that is its maximum.
  for (const double gain_db : {0, 20, 20, 30}) radio.set_rx_gain_db(gain_db);
  EXPECT_EQ(unit->gain_call_count, 1);
}

TEST(StreamingSession, RejectsDuplicateSerialAndInvalidPortCount) {
  RadioSessionConfig config = make_two_node_config(60);
  const auto unit = std::make_shared<InMemoryRadioUnit>(config);
  EXPECT_THROW(start_streaming_session(std::array<std::shared_ptr<RadioUnit>, 2>{unit, unit}),
               RunError);
  config.units[0].nodes[0].rx_port_count = kMaxRxPorts + 1;
  EXPECT_THROW(InMemoryRadioUnit{config}, RunError);
}

}  // namespace
}  // namespace airsum::hw
