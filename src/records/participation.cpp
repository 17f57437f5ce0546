#include "records/participation.hpp"

#include <algorithm>

namespace airsum::records {

void Participation::add_sender_count(int sender_count, int device_count) {
  min_sender_count = std::min(min_sender_count.value_or(sender_count), sender_count);
  max_sender_count = std::max(max_sender_count.value_or(sender_count), sender_count);
  partial_round_count += sender_count < device_count ? 1 : 0;
}

void Participation::add_round(const RoundRecord& record, int device_count) {
  if (record.status != RoundStatus::applied) return;
  add_sender_count(static_cast<int>(record.devices.size()), device_count);
  if (std::ssize(record.devices) == device_count) return;
  for (const DeviceId device_id : record.excluded_devices)
    ++exclusion_counts[device_id.get_number()];
  absence_counts.resize(device_count);
  for (std::int64_t& count : absence_counts) ++count;
  for (const DeviceRecord& sender : record.devices)
    --absence_counts.at(sender.device_id.get_index());
}

void Participation::merge(const Participation& other) {
  for (const std::optional<int> count : {other.min_sender_count, other.max_sender_count}) {
    if (count) add_sender_count(*count, *count);
  }
  partial_round_count += other.partial_round_count;
  for (const auto& [number, count] : other.exclusion_counts) exclusion_counts[number] += count;
  are_absences_known = are_absences_known && other.are_absences_known;
  absence_counts.resize(std::max(absence_counts.size(), other.absence_counts.size()));
  std::ranges::transform(other.absence_counts, absence_counts, absence_counts.begin(), std::plus());
}

std::vector<std::int64_t> Participation::count_device_rounds(std::int64_t round_count,
                                                             int device_count) const {
  std::vector<std::int64_t> counts(device_count, round_count);
  std::ranges::transform(counts, absence_counts, counts.begin(), std::minus());
  return counts;
}

}  // namespace airsum::records
