#include "records/checkpoint.hpp"

#include <fmt/core.h>

#include <charconv>

#include "core/binary_archive.hpp"
#include "core/checksum.hpp"
#include "core/error.hpp"
#include "io/csv.hpp"

namespace airsum {

static void serialize(Archive& archive, Warning& warning) {
  archive(warning.code, warning.message);
}

}  // namespace airsum

namespace airsum::records {
namespace {

constexpr std::string_view kMagic = "airsum checkpoint\n";

constexpr std::size_t kHeaderBytes = kMagic.size() + 2 * sizeof(std::uint32_t);

}  // namespace

static void serialize(Archive& archive, SchedulerTotals& totals) {
  archive(totals.round_count, totals.latency_s, totals.latency_target_s, totals.power_w,
          totals.accuracy_target, totals.is_slope_limited);
}

static void serialize(Archive& archive, TrialTotals& totals) {
  archive(totals.applied_round_count, totals.retried_round_count, totals.dropped_round_count,
          totals.gap, totals.accuracy, totals.energy_j, totals.signalling_j, totals.air_time_s,
          totals.nmse_db, totals.noise_limit_db, totals.failure_counts, totals.scheduler);
  if (archive.has_format(2)) archive(totals.participation);
  if (archive.has_format(4)) archive(totals.estimated_nmse_db);
}

static void serialize(Archive& archive, EndedTrial& trial) {
  archive(trial.totals, trial.status, trial.reason);
}

static void serialize(Archive& archive, Checkpoint& checkpoint) {
  archive(checkpoint.ended_trials, checkpoint.output_status, checkpoint.output_vector,
          checkpoint.table_sizes, checkpoint.wall_time_s, checkpoint.totals,
          checkpoint.trainer_state);
  if (archive.has_format(2)) archive(checkpoint.checksums, checkpoint.warnings);
}

void write_checkpoint(const std::filesystem::path& directory, Checkpoint& checkpoint) {
  Archive body;
  body(checkpoint);
  const std::string bytes = body.release_bytes();
  std::uint32_t format = kCheckpointFormat;
  std::uint32_t crc = compute_crc32(bytes);
  Archive header;
  header(format, crc);
  io::write_file(directory / kCheckpointFileName, {kMagic, header.release_bytes(), bytes}, true);
}

Checkpoint read_checkpoint(const std::filesystem::path& directory) {
  const std::filesystem::path path = directory / kCheckpointFileName;
  Checkpoint checkpoint;
  if (!exists(path)) return checkpoint;
  const std::string contents = io::read_file(path, 64UZ << 30);
  try {
    if (!contents.starts_with(kMagic))
      throw FormatError("not a checkpoint file: invalid signature");
    Archive header(std::string_view(contents).substr(kMagic.size()));
    std::uint32_t crc = 0;
    header(checkpoint.format, crc);
    header.require(
        checkpoint.format <= kCheckpointFormat,
        describe_unsupported_format(std::to_string(checkpoint.format), kCheckpointFormat));
    const std::string_view body = std::string_view(contents).substr(kHeaderBytes);
    header.require_range("checkpoint.format", checkpoint.format, 1U, kCheckpointFormat);
    if (const std::uint32_t actual_crc = compute_crc32(body); actual_crc != crc) {
      throw FormatError(
          fmt::format("checkpoint CRC-32 mismatch: expected {:08x}, got {:08x}", crc, actual_crc));
    }
    Archive archive(body, checkpoint.format);
    archive(checkpoint);
    archive.require_end();
  } catch (const FormatError& error) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
  return checkpoint;
}

void migrate_participation(const std::filesystem::path& directory, int device_count,
                           Checkpoint& checkpoint) {
  // The columns `status` and `senders` of format 1.
  constexpr std::size_t kStatusColumn = 12;
  constexpr std::size_t kSendersColumn = 15;
  if (checkpoint.format > 1 || !exists(directory / kRoundsFileName)) return;
  Participation& participation = checkpoint.totals.participation;
  io::read_csv(directory / kRoundsFileName, SIZE_MAX,
               [&](std::size_t /*row*/, std::vector<std::string>& cells) {
                 if (cells.size() <= kSendersColumn || cells[kStatusColumn] != "applied") return;
                 const std::string& text = cells[kSendersColumn];
                 int sender_count = device_count;
                 std::from_chars(text.data(), text.data() + text.size(), sender_count);
                 participation.add_sender_count(sender_count, device_count);
               });
  participation.are_absences_known = participation.partial_round_count == 0;
}

}  // namespace airsum::records
