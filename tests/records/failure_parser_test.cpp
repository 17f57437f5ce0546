#include "records/failure_parser.hpp"

#include <gtest/gtest.h>

namespace airsum::records {
namespace {

using protocol::AttemptFailure;
using protocol::FailureCause;

TEST(FailureParser, InvertsEveryCurrentDescription) {
  for (const protocol::FailureInfo& info : protocol::get_failure_table()) {
    for (const int node_id : {0, 1, 64}) {
      const AttemptFailure failure{node_id, info.cause};
      EXPECT_EQ(parse_failure(protocol::format_failure(failure)), failure) << info.code;
    }
  }
}

TEST(FailureParser, MigratesEveryMessageOfCheckpointFormat2) {
  // Indexed by the stored number of the cause.
  constexpr std::array kMessages{
      "had no fault",
      "sent a burst late",
      "ran out of samples within a burst",
      "lost samples of a capture",
      "got no answer from its radio",
      "did not report on its bursts",
      "did not hear the beacon",
      "is too weak at the server for the pilots",
      "had its receiver saturated",
      "could not read the timer slots",
      "missed the grant",
      "would have exceeded peak power because the server missed its timer",
      "failed the round check: its known values arrived with the wrong gain or timing",
      "failed the round check: its phase turned after the sounding (a carrier offset or a phase "
      "jump or a fast channel)",
      "lost a packet between its host and its radio",
      "had its radio refuse a stream command as late",
      "saw its radio's time jump",
      "lost the lock to its frequency reference",
      "got a broken stream from its radio",
      "had an error in its radio's driver (see radios.csv)",
      "did not find the server's clock (it is too weak or further off than clock.ppm)",
      "had no ratio of uplink to downlink for its present gain",
      "did not decode the server's announcement or feedback",
      "did not take the model over the air (it is off or weaker than phy.floor_db)",
      "did not get its gain and norm through to the server",
      "did not get every block of its gradient through",
      "found no device that can reach adaptive.min_rate_bps",
      "heard a burst of interference",
      "granted a level far below what every device could reach (a false or late timer)",
  };
  for (std::size_t number = 0; number < kMessages.size(); ++number) {
    EXPECT_EQ(parse_failure(std::string("device 12 ") + kMessages.at(number)),
              (AttemptFailure{12, static_cast<FailureCause>(number)}))
        << kMessages.at(number);
  }
}

TEST(FailureParser, MigratesMessagesThatChangedWithinCheckpointFormat1) {
  EXPECT_EQ(parse_failure("the server heard a burst of interference during the payload"),
            (AttemptFailure{0, FailureCause::interference}));
  EXPECT_EQ(parse_failure("device 2 would have exceeded peak power"),
            (AttemptFailure{2, FailureCause::clipped}));
  EXPECT_EQ(parse_failure("device 1 is too weak at the server for the longest pilots"),
            (AttemptFailure{1, FailureCause::low_snr}));
}

TEST(FailureParser, RejectsUnknownNodesAndMessages) {
  for (const char* description :
       {"", "device ", "device 3", "missed the grant", "device 0 missed the grant",
        "device -1 missed the grant", "device 99999999999 missed the grant", "device 3 missed"}) {
    EXPECT_EQ(parse_failure(description), std::nullopt) << description;
  }
}

}  // namespace
}  // namespace airsum::records
