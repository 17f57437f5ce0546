#include "protocol/failure.hpp"

#include <gtest/gtest.h>

#include "protocol/csi/synchronization.hpp"
#include "tests/support/protocol_fixture.hpp"

namespace airsum::protocol {
namespace {

TEST(FailureTable, KeepsTheStoredCodesAndTheirNumbers) {
  const std::string expected_codes =
      "none late_burst underflow overflow radio_timeout report_timeout missed_beacon low_snr "
      "saturated timer_detection_failed missed_grant clipped check_failed phase_error lost_packet "
      "late_command time_jump reference_unlocked stream_error driver_error sync_failed "
      "reciprocity_uncalibrated command_decode_failed device_not_joined metric_decode_failed "
      "blocks_lost min_rate_unreachable interference false_timer_detection doppler "
      "delay_spread ";
  std::string codes;
  for (int number = 0; const FailureInfo& info : get_failure_table()) {
    EXPECT_EQ(static_cast<int>(info.cause), number++) << info.code;
    EXPECT_EQ(find_failure_cause(info.code), info.cause);
    codes += std::string(info.code) + " ";
  }
  EXPECT_TRUE(codes.starts_with(expected_codes)) << codes;
  EXPECT_FALSE(find_failure_cause("missed the grant"));
}

TEST(FailureTable, HasMessagesThatFitIntoACsvCell) {
  for (const FailureInfo& info : get_failure_table()) {
    EXPECT_FALSE(info.message.empty() || info.suggested_fix.empty()) << info.code;
    EXPECT_EQ(info.message.find_first_of(",\"\n"), std::string_view::npos) << info.code;
  }
  EXPECT_EQ(format_failure({3, FailureCause::missed_grant}), "device 3 missed the grant");
}

TEST(AttemptReport, SendsPowerHeadroomAsStatus28) {
  AttemptReport report{.id = {7, 2}, .required_lead_ticks = 9, .has_power_headroom = true};
  Archive writer;
  writer(report);
  const std::string bytes = writer.release_bytes();
  EXPECT_EQ(bytes, std::string("\7\0\0\0\2\34\11\0\0\0\0", 11));

  AttemptReport decoded;
  Archive reader(bytes);
  reader(decoded);
  EXPECT_TRUE(decoded.has_power_headroom);
  EXPECT_EQ(decoded.cause, FailureCause::none);
  EXPECT_FALSE(decode_report({}, 11, 0).has_power_headroom);
  EXPECT_EQ(decode_report({}, 11, 0).cause, FailureCause::clipped);
}

TEST(Recovery, ResynchronizesTheDevicesInScope) {
  const auto count_marked = [](AttemptFailure failure, int failure_count, int late_count) {
    RoundState round;
    round.participants = make_device_ids(4);
    round.failure_count = failure_count;
    mark_unsynchronized_devices(round, failure, late_count);
    return round.unsynchronized_devices.size();
  };
  EXPECT_EQ(count_marked({2, FailureCause::overflow}, 2, 0), 0);
  EXPECT_EQ(count_marked({2, FailureCause::check_failed}, 0, 0), 1);
  EXPECT_EQ(count_marked({2, FailureCause::clipped}, 0, 0), 4);
  EXPECT_EQ(count_marked({2, FailureCause::phase_error}, 0, 0), 0);
  EXPECT_EQ(count_marked({2, FailureCause::phase_error}, 1, 0), 4);
  EXPECT_EQ(count_marked({2, FailureCause::late_burst}, 0, 1), 0);
  EXPECT_EQ(count_marked({2, FailureCause::late_burst}, 1, 2), 1);
  EXPECT_EQ(count_marked({0, FailureCause::late_burst}, 1, 2), 0);
}

/// Returns one given report per device; nullopt is a timeout.
class StubBackhaul final : public ServerBackhaul {
 public:
  explicit StubBackhaul(std::vector<std::optional<AttemptReport>> reports)
      : reports_(std::move(reports)) {}

  std::vector<DeviceId> get_ready_devices() override { return make_device_ids(reports_.size()); }
  void send_commands(std::span<const AddressedCommand> /*commands*/) override {}
  std::optional<AttemptReport> receive_report(DeviceId device_id, AttemptId /*id*/) override {
    return reports_.at(device_id.get_index());
  }

 private:
  std::vector<std::optional<AttemptReport>> reports_;
};

class ReportCollection : public testing::Test {
 protected:
  static constexpr AttemptReport kHeadroom{.id = {}, .has_power_headroom = true};

  AttemptFailure collect_reports(std::vector<std::optional<AttemptReport>> reports) {
    StubBackhaul backhaul(std::move(reports));
    test::FaultInjectingTestbed testbed(test::ProtocolFixture::make_awgn_settings());
    ServerContext context({}, testbed.get_radio(0), backhaul);
    return context.collect_reports(round_, backhaul.get_ready_devices());
  }

  RoundState round_;
};

TEST_F(ReportCollection, GivesAFaultPriorityOverAMissedSignal) {
  EXPECT_EQ(collect_reports({AttemptReport{{}, FailureCause::missed_grant, 70},
                             AttemptReport{{}, FailureCause::late_burst, 90}, std::nullopt}),
            (AttemptFailure{2, FailureCause::late_burst}));
  EXPECT_EQ(round_.unsynchronized_devices, std::set{DeviceId(1)});
  EXPECT_EQ(round_.required_lead_ticks, 90);
}

TEST_F(ReportCollection, ReportsATimeout) {
  EXPECT_EQ(collect_reports({kHeadroom, std::nullopt}),
            (AttemptFailure{2, FailureCause::report_timeout}));
}

TEST_F(ReportCollection, DetectsAFalseTimerOnlyIfAllDevicesHaveHeadroom) {
  EXPECT_FALSE(collect_reports({kHeadroom, AttemptReport{}, kHeadroom}));
  EXPECT_EQ(collect_reports({kHeadroom, kHeadroom}),
            (AttemptFailure{0, FailureCause::false_timer_detection}));
}

TEST_F(ReportCollection, InvalidatesFramesFromTheEarliestFault) {
  collect_reports({AttemptReport{{}, FailureCause::late_burst, 0, false, 900},
                   AttemptReport{{}, FailureCause::underflow, 0, false, 700}});
  EXPECT_EQ(round_.fault_tick, 700);
  collect_reports({AttemptReport{{}, FailureCause::late_burst, 0, false, 900}, std::nullopt});
  EXPECT_EQ(round_.fault_tick, std::numeric_limits<Tick>::min());
  collect_reports({AttemptReport{{}, FailureCause::missed_grant}});
  EXPECT_FALSE(round_.fault_tick);
}

}  // namespace
}  // namespace airsum::protocol
