#include "records/columns.hpp"

#include <gtest/gtest.h>

#include "records/csv_rows.hpp"

namespace airsum::records {
namespace {

/// Each metric equals the 1-based position of its column in rounds.csv or devices.csv.
RoundRecord make_numbered_record() {
  RoundRecord record;
  record.trial = 1;
  record.round = 2;
  record.gap = 3;
  record.accuracy = 4;
  record.nmse_db = 5;
  record.energy_j = 6;
  record.signalling_j = 7;
  record.gamma = 8;
  record.effective_rate = 9;
  record.loss = 10;
  record.noise_limit_db = 11;
  record.air_time_s = 12;
  record.lead_s = 17;
  record.refresh_s = 18;
  record.collisions = 19;
  record.model_s = 20;
  record.contraction = 21;
  record.residual = 22;
  record.bound = 23;
  record.floor = 24;
  record.survey_s = 25;
  record.scheduler = {.latency_s = 26,
                      .power_w = 27,
                      .device_power_w = 28,
                      .batch_size = 29,
                      .bits = 30,
                      .accuracy_estimate = 31,
                      .accuracy_target = 32,
                      .latency_target_s = 33,
                      .queues = {34, 35, 36}};
  record.estimated_nmse_db = 37;
  record.retransmitted_fraction = 38;
  record.frame_failures = {{0, protocol::FailureCause::doppler},
                           {1, protocol::FailureCause::clipped},
                           {2, protocol::FailureCause::clipped}};
  record.doppler_hz = 40;
  record.excluded_devices = {DeviceId(1), DeviceId(2)};
  record.devices = {{.device_id = DeviceId(3),
                     .gain = 4,
                     .gradient_norm = 5,
                     .power = 6,
                     .weight = 1,
                     .snr = 1,
                     .phase_deg = 9,
                     .transmit_w = 7,
                     .allocation = DeviceAllocation{10, 11, 12}}};
  return record;
}

// A resumed run appends rows below a stored header, so the order must not change.
TEST(Columns, HeadersMatchStoredFiles) {
  EXPECT_EQ(
      CsvRows::get_rounds_header(),
      "trial,round,gap,accuracy,nmse_db,energy_j,signalling_j,gamma,effective_rate,loss,"
      "noise_limit_db,air_time_s,status,retries,damage,senders,lead_s,refresh_s,collisions,"
      "model_s,contraction,residual,bound,floor,survey_s,latency_s,power_w,device_power_w,batch,"
      "bits,accuracy_estimate,accuracy_target,latency_target_s,queue_z,queue_q,queue_y,"
      "estimated_nmse_db,retransmitted_fraction,failure_codes,doppler_hz,excluded_devices\n");
  EXPECT_EQ(CsvRows::get_devices_header(),
            "trial,round,device,gain,gradient_norm,power,transmit_w,snr_db,phase_deg,bits,rate_bps,"
            "cpu_hz\n");
}

TEST(Columns, EachColumnReadsItsField) {
  CsvRows rows;
  rows.add_round(make_numbered_record(), true);
  EXPECT_EQ(rows.rounds,
            "1,2,3,4,5,6,7,8,9,10,11,12,applied,0,,1,17,18,19,20,21,22,23,24,25,"
            "26,27,28,29,30,31,32,33,34,35,36,37,38,doppler clipped,40,1 2\n");
  EXPECT_EQ(rows.devices, "1,2,3,4,5,6,7,0,9,10,11,12\n");
  EXPECT_EQ(rows.sampled_devices, rows.devices);
}

TEST(Columns, DroppedRoundHasEmptyCellsAndItsFailures) {
  const protocol::AttemptFailure failure{2, protocol::FailureCause::missed_grant};
  RoundRecord record;
  record.round = 10'000'000;
  record.status = RoundStatus::dropped;
  record.failures = {failure, failure};
  CsvRows rows;
  rows.add_round(record, true);
  const std::string description = protocol::format_failure(failure);
  EXPECT_EQ(rows.rounds, "1,10000000" + std::string(10, ',') + ",dropped,1," + description + " / " +
                             description + ",0" + std::string(23, ',') + "missed_grant,,\n");
}

TEST(Columns, LinkMetricsOmitUnmeasuredValues) {
  std::map<std::string, double> expected{{"round", 2}, {"retries", 0}};
  RoundRecord record;
  record.round = 2;
  EXPECT_EQ(collect_link_metrics(record), expected);
  expected.insert({{"nmse_db", 5},
                   {"energy_j", 6},
                   {"signalling_j", 7},
                   {"noise_limit_db", 11},
                   {"air_time_s", 12},
                   {"estimated_nmse_db", 37},
                   {"retransmitted_fraction", 38}});
  EXPECT_EQ(collect_link_metrics(make_numbered_record()), expected);
}

}  // namespace
}  // namespace airsum::records
