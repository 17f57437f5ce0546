#include "records/failure_counts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "records/failure_parser.hpp"

namespace airsum::records {
namespace {

void read_described_counts(Archive& archive, FailureCounts& failure_counts) {
  std::map<std::string, std::int64_t> counts_by_description;
  archive(counts_by_description);
  for (const auto& [description, count] : counts_by_description) {
    const std::optional failure = parse_failure(description);
    if (!failure)
      throw FormatError(fmt::format("unknown failure description '{:.200}'", description));
    failure_counts.add(*failure, count);
  }
}

}  // namespace

static void serialize(Archive& archive, FailureCount& entry) {
  std::string code(protocol::get_failure_info(entry.failure.cause).code);
  archive(entry.failure.node_id, code, entry.count);
  const std::optional cause = protocol::find_failure_cause(code);
  if (!cause) throw FormatError(fmt::format("unknown failure code '{:.40}'", code));
  entry.failure.cause = *cause;
}

void FailureCounts::merge(const FailureCounts& other) {
  for (const auto& [failure, count] : other.counts_) add(failure, count);
}

std::vector<FailureCount> FailureCounts::list_by_frequency() const {
  std::vector<FailureCount> entries;
  entries.reserve(counts_.size());
  for (const auto& [failure, count] : counts_) entries.push_back({failure, count});
  std::ranges::stable_sort(entries, std::greater(), &FailureCount::count);
  return entries;
}

void serialize(Archive& archive, FailureCounts& failure_counts) {
  if (!archive.has_format(3)) return read_described_counts(archive, failure_counts);
  std::vector entries = failure_counts.list_by_frequency();
  archive(entries);
  failure_counts.counts_.clear();
  for (const auto& [failure, count] : entries) failure_counts.add(failure, count);
}

}  // namespace airsum::records
