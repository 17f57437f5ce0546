#pragma once

#include <map>
#include <vector>

#include "core/binary_archive.hpp"
#include "protocol/failure.hpp"

namespace airsum::records {

struct FailureCount {
  protocol::AttemptFailure failure;
  std::int64_t count = 0;

  bool operator==(const FailureCount&) const = default;
};

/// The number of failed attempts for each node and cause.
class FailureCounts {
 public:
  void add(protocol::AttemptFailure failure, std::int64_t count = 1) { counts_[failure] += count; }
  void merge(const FailureCounts& other);

  /// Returns the counts in decreasing order. Equal counts are ordered by node, then by cause.
  [[nodiscard]] std::vector<FailureCount> list_by_frequency() const;

  /// Stores each cause as its stable code. Also reads checkpoint formats 1 and 2, which stored
  /// descriptions.
  friend void serialize(Archive& archive, FailureCounts& failure_counts);

 private:
  std::map<protocol::AttemptFailure, std::int64_t> counts_;
};

}  // namespace airsum::records
