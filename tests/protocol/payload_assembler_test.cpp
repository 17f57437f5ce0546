#include "protocol/uplink/payload_assembler.hpp"

#include <deque>

#include "tests/support/property.hpp"
#include "tests/support/signals.hpp"

namespace airsum::protocol {
namespace {

using namespace test;

/// Passes the whitened symbols of a known mean to an assembler, without a channel.
class AssemblerFixture {
 public:
  static constexpr Tick kFrameTicks = 1'000'000;

  explicit AssemblerFixture(std::size_t symbol_count)
      : assembler({phy::kDefaultNumerology, 200 * symbol_count, phy::Mapping::real}),
        true_mean(make_gaussian_vector(200 * symbol_count, 1)),
        whitener_(true_mean.size(), 1),
        spread_(true_mean) {
    whitener_.spread_values(spread_, 1);
    round.id.round = 1;
    round.participants = make_device_ids(2);
    assembler.begin_round();
    begin_attempt();
  }

  void begin_attempt() { assembler.begin_attempt(round, phy::kDefaultNumerology); }

  /// The symbols arrive multiplied by `amplitude`. Frame n starts at n * kFrameTicks.
  void receive_frame(
      const SymbolRanges& ranges, double divisor, double amplitude, double variance,
      const std::function<bool()>& is_lost = [] { return false; }) {
    ReceivedData data;
    data.timing.start = kFrameTicks * frame_count_++;
    data.allocation.divisor = divisor;
    data.error_variance = variance;
    std::array<float, 200> values{};
    phy::Spectrum spectrum(phy::kDefaultNumerology);
    for (std::size_t stage_index = 0; const SymbolRange& range : ranges) {
      for (std::size_t symbol = range.first; symbol < range.first + range.count; ++symbol) {
        data.is_usable[stage_index] = !is_lost();
        const auto factor = static_cast<float>(data.is_usable[stage_index] ? amplitude : 1e6);
        whitener_.gather_interleaved(spread_, 200 * symbol, values);
        for (std::size_t index = 0; index < values.size(); ++index)
          spectrum[index] = factor * values[index];
        assembler.stage_symbol(stage_index++, spectrum);
      }
    }
    assembler.commit_frame(ranges, data);
  }

  /// Returns the NMSE against `factor` times the true mean.
  double finish_round(float factor = 1) {
    Buffer<float> mean;
    assembler.finish_round(result, mean);
    scale_values(mean, 1 / factor);
    return compute_nmse_db(mean, true_mean);
  }

  PayloadAssembler assembler;
  RoundState round;
  RoundResult result;
  Buffer<float> true_mean;

 private:
  phy::Whitener whitener_;
  Buffer<float> spread_;
  int frame_count_ = 0;
};

AIRSUM_PROPERTY(PayloadAssembler, AnyLossPatternEndsInTheExactSum, (std::uint32_t seed)) {
  AssemblerFixture fixture(generate_in_range(1, 120));
  PayloadAssembler& assembler = fixture.assembler;
  const double loss_probability = generate_in_range(0, 80) / 100.0;
  const std::size_t max_in_flight = generate_in_range(1, 4);
  Random random{Seed(seed)};
  std::deque<SymbolRanges> in_flight;
  for (int step = 0; assembler.get_queued_count() > 0 || !in_flight.empty(); ++step) {
    RC_ASSERT(step < 10'000);
    if (assembler.get_queued_count() > 0 && in_flight.size() < max_in_flight) {
      in_flight.push_back(assembler.take_symbols(1 + random() % 40));
    } else if (random.draw_uniform() < 0.05) {
      in_flight.clear();
      fixture.begin_attempt();
    } else {
      const double divisor = db_to_amplitude(20 * random.draw_uniform());
      fixture.receive_frame(in_flight.front(), divisor, divisor, 1e-3,
                            [&] { return random.draw_uniform() < loss_probability; });
      in_flight.pop_front();
      assembler.queue_worst_symbols();
    }
  }
  RC_ASSERT(assembler.get_missing_count() == 0U);
  RC_ASSERT(fixture.finish_round() < -100);
}

TEST(PayloadAssembler, CombinesReceptionsByInverseVariance) {
  AssemblerFixture fixture(30);
  const SymbolRanges ranges = fixture.assembler.take_symbols(30);
  // Over their divisors, these are 1 and 2 times the mean, with variances of 0.03 and 0.01.
  fixture.receive_frame(ranges, 1, 1, 0.03);
  fixture.receive_frame(ranges, 2, 4, 0.04);
  EXPECT_LT(fixture.finish_round(0.25F * 1 + 0.75F * 2), -100);
  const double variance = 1 / (1 / 0.03 + 1 / 0.01);
  const double power = 1.75 * 1.75 * compute_squared_norm(fixture.true_mean) / 6000;
  EXPECT_NEAR(fixture.result.estimated_nmse.value_or(0), variance / (power - variance), 1e-7);
}

TEST(PayloadAssembler, QueuesOnlyTheSymbolsThatAreFarWorseThanTheOthers) {
  AssemblerFixture fixture(120);
  for (const double variance : {1e-3, 2e-3, 1e-1, 1e-3}) {
    fixture.receive_frame(fixture.assembler.take_symbols(30), 1, 1, variance);
    fixture.assembler.queue_worst_symbols();
  }
  EXPECT_EQ(fixture.assembler.get_missing_count(), 0);
  EXPECT_TRUE(fixture.assembler.take_symbols(120) == (SymbolRanges{{60, 30}}));
}

TEST(PayloadAssembler, ReplacesTheSymbolsAfterAFaultAndKeepsTheOthers) {
  AssemblerFixture fixture(90);
  for (const double amplitude : {1, -5, -5})
    fixture.receive_frame(fixture.assembler.take_symbols(30), 1, amplitude, 1e-3);
  fixture.assembler.discard_symbols_after(AssemblerFixture::kFrameTicks + 1);
  EXPECT_EQ(fixture.assembler.get_missing_count(), 60);

  fixture.begin_attempt();
  const SymbolRanges ranges = fixture.assembler.take_symbols(90);
  EXPECT_TRUE(ranges == (SymbolRanges{{30, 60}}));
  fixture.receive_frame(ranges, 3, 3, 1e-3);
  // A fault of the second attempt does not affect the symbols of the first.
  fixture.assembler.discard_symbols_after(std::numeric_limits<Tick>::min());
  EXPECT_EQ(fixture.assembler.get_missing_count(), 60);
  fixture.begin_attempt();
  fixture.receive_frame(fixture.assembler.take_symbols(90), 3, 3, 1e-3);
  EXPECT_LT(fixture.finish_round(), -100);
  EXPECT_DOUBLE_EQ(fixture.result.retransmitted_fraction, 120.0 / 90);
}

TEST(PayloadAssembler, StartsAgainIfTheParticipantsChange) {
  AssemblerFixture fixture(60);
  fixture.receive_frame(fixture.assembler.take_symbols(30), 1, 1, 1e-3);
  fixture.round.participants.pop_back();
  fixture.begin_attempt();
  EXPECT_EQ(fixture.assembler.get_missing_count(), 60);
}

TEST(PayloadAssembler, StaysFiniteAfterAFrameInWhichNoDeviceSends) {
  AssemblerFixture fixture(60);
  fixture.receive_frame(fixture.assembler.take_symbols(30), INFINITY, 1e-3, 1e-3);
  fixture.receive_frame(fixture.assembler.take_symbols(30), 1, 1, 1e-3);
  // Half of the whitened values are 0.
  EXPECT_NEAR(fixture.finish_round(), -3, 0.3);
}

}  // namespace
}  // namespace airsum::protocol
