#pragma once

#include <algorithm>

#include "io/files.hpp"
#include "sweep/trial_trace.hpp"

namespace airsum::sweep {

/// An append-only file of ended trials, in order of completion. A partially written last record is
/// truncated when the file is opened.
class Journal {
 public:
  /// Returns one record: length, CRC-32 and body.
  static std::string encode_record(TrialTrace& trace);

  /// Throws InputError if the file was written by a sweep with a different `fingerprint`.
  Journal(const std::filesystem::path& directory, std::uint32_t fingerprint,
          std::size_t trial_count);

  [[nodiscard]] bool has_trial(std::size_t trial_index) const { return offsets_[trial_index] > 0; }
  [[nodiscard]] std::size_t count_trials() const {
    return offsets_.size() - std::ranges::count(offsets_, 0);
  }
  /// `encoded_records` is a concatenation of zero or more complete records.
  void append(std::string_view encoded_records);
  [[nodiscard]] TrialTrace read_trial(std::size_t trial_index) const;

 private:
  [[nodiscard]] std::optional<std::string> read_record_body(std::size_t offset,
                                                            std::size_t end) const;
  void index_records();

  io::File writer_;
  io::File reader_;
  std::vector<std::size_t> offsets_;
  std::size_t valid_size_ = 0;  ///< Bytes in the header and the complete records
};

}  // namespace airsum::sweep
