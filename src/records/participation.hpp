#pragma once

#include <map>

#include "core/binary_archive.hpp"
#include "records/round_record.hpp"

namespace airsum::records {

/// Which devices were senders in the applied rounds.
struct Participation {
  std::optional<int> min_sender_count;
  std::optional<int> max_sender_count;
  std::int64_t partial_round_count = 0;  ///< Rounds with fewer senders than devices
  /// Per device, the number of applied rounds without it. Empty if there is no such round.
  std::vector<std::int64_t> absence_counts;
  /// By device number, the applied rounds from which the server excluded it for an unusable link.
  std::map<int, std::int64_t> exclusion_counts;
  /// False if a format-1 checkpoint, which stores no device ids, covers rounds with missing
  /// devices.
  bool are_absences_known = true;

  void add_sender_count(int sender_count, int device_count);
  void add_round(const RoundRecord& record, int device_count);
  void merge(const Participation& other);

  /// For each device, the number of the `round_count` applied rounds in which it was a sender.
  [[nodiscard]] std::vector<std::int64_t> count_device_rounds(std::int64_t round_count,
                                                              int device_count) const;

  friend void serialize(Archive& archive, Participation& value) {
    archive(value.min_sender_count, value.max_sender_count, value.partial_round_count,
            value.absence_counts, value.are_absences_known);
    if (archive.has_format(4)) archive(value.exclusion_counts);
  }
};

}  // namespace airsum::records
