#include "records/failure_counts.hpp"

#include <gtest/gtest.h>

#include "io/json.hpp"
#include "records/summary_file.hpp"

namespace airsum::records {
namespace {

constexpr protocol::AttemptFailure kMissedGrant{3, protocol::FailureCause::missed_grant};
constexpr protocol::AttemptFailure kServerInterference{0, protocol::FailureCause::interference};

template <class... Values>
std::string encode_values(Values... values) {
  Archive archive;
  archive(values...);
  return archive.release_bytes();
}

std::vector<FailureCount> decode_failure_counts(const std::string& bytes, std::uint32_t format) {
  FailureCounts failure_counts;
  Archive archive(bytes, format);
  archive(failure_counts);
  archive.require_end();
  return failure_counts.list_by_frequency();
}

TEST(FailureCounts, Format3StoresNodeCodeAndCount) {
  FailureCounts failure_counts;
  failure_counts.add(kMissedGrant, 7);
  const std::string expected =
      encode_values(std::uint64_t{1}, 3, std::string("missed_grant"), std::int64_t{7});
  EXPECT_EQ(encode_values(failure_counts), expected);
  EXPECT_EQ(decode_failure_counts(expected, 3), (std::vector<FailureCount>{{kMissedGrant, 7}}));
}

TEST(FailureCounts, Formats1And2MigrateAndMergeDescriptions) {
  const std::string bytes = encode_values(std::map<std::string, std::int64_t>{
      {"device 3 missed the grant", 4},
      {"the server heard a burst of interference", 2},
      {"the server heard a burst of interference during the payload", 3}});
  const std::vector<FailureCount> expected{{kServerInterference, 5}, {kMissedGrant, 4}};
  EXPECT_EQ(decode_failure_counts(bytes, 1), expected);
  EXPECT_EQ(decode_failure_counts(bytes, 2), expected);
}

TEST(FailureCounts, RejectsUnknownCodesAndDescriptions) {
  const std::string coded = encode_values(std::uint64_t{1}, 3, std::string("x"), std::int64_t{7});
  EXPECT_THROW(decode_failure_counts(coded, 3), FormatError);
  const std::string described = encode_values(std::map<std::string, std::int64_t>{{"x", 7}});
  EXPECT_THROW(decode_failure_counts(described, 2), FormatError);
}

TEST(FailureCounts, SummaryHasCodesAndDescriptionsOverAllTrials) {
  RoundRecord record;
  record.failures = {kServerInterference, kMissedGrant, kMissedGrant};
  record.devices.resize(1);
  std::vector<EndedTrial> trials(2);
  for (EndedTrial& trial : trials) trial.totals.add_round(record, 1);
  const io::Json json = io::Json::parse(format_run_summary(summarise_trials(trials), {}));
  EXPECT_EQ(json.at("format"), 1);
  EXPECT_EQ(json.at("failures").dump(), R"([{"node":3,"code":"missed_grant","count":4},)"
                                        R"({"node":0,"code":"interference","count":2}])");
  EXPECT_EQ(json.at("damage").size(), 2);
  EXPECT_EQ(json.at("damage").at(protocol::format_failure(kMissedGrant)), 4);
}

}  // namespace
}  // namespace airsum::records
