#include "sweep/journal.hpp"

#include <fmt/format.h>

#include "core/checksum.hpp"
#include "core/error.hpp"
#include "records/file_names.hpp"

namespace airsum::sweep {
namespace {

constexpr std::string_view kJournalMagic = "airsum sweep\n";
constexpr std::uint32_t kJournalFormat = 1;

/// Format and fingerprint in the file header; length and CRC-32 in a record header.
using WordPair = std::array<std::uint32_t, 2>;

std::string encode_words(const WordPair& words) {
  return std::string(io::as_byte_view<std::uint32_t>(words));
}

}  // namespace

std::string Journal::encode_record(TrialTrace& trace) {
  Archive archive;
  archive(trace);
  const std::string body = archive.release_bytes();
  return encode_words({static_cast<std::uint32_t>(body.size()), compute_crc32(body)}) + body;
}

Journal::Journal(const std::filesystem::path& directory, std::uint32_t fingerprint,
                 std::size_t trial_count)
    : writer_(io::File::open_for_append(directory / records::kJournalFileName)),
      reader_(io::File::open(directory / records::kJournalFileName)),
      offsets_(trial_count),
      valid_size_(kJournalMagic.size() + sizeof(WordPair)) {
  if (reader_.size() < valid_size_) {
    writer_.truncate(0);
    writer_.append(std::string(kJournalMagic) + encode_words({kJournalFormat, fingerprint}));
  }
  std::string magic(kJournalMagic.size(), ' ');
  WordPair words{};
  reader_.read(0, magic.data(), magic.size());
  reader_.read(magic.size(), words.data(), sizeof words);
  if (magic != kJournalMagic) reader_.throw_read_error("not a sweep journal: invalid signature");
  if (words[0] != kJournalFormat)
    reader_.throw_read_error(describe_unsupported_format(std::to_string(words[0]), kJournalFormat));
  if (words[1] != fingerprint)
    reader_.throw_read_error(
        "it was written by a sweep with other settings; see config.toml in the same directory");
  index_records();
  writer_.truncate(valid_size_);
}

std::optional<std::string> Journal::read_record_body(std::size_t offset, std::size_t end) const {
  WordPair words{};
  if (end - offset < sizeof words) return std::nullopt;
  reader_.read(offset, words.data(), sizeof words);
  if (end - offset - sizeof words < words[0] || words[0] < sizeof(std::uint64_t))
    return std::nullopt;
  std::string body(words[0], ' ');
  reader_.read(offset + sizeof words, body.data(), body.size());
  return compute_crc32(body) == words[1] ? std::optional(std::move(body)) : std::nullopt;
}

void Journal::index_records() {
  for (const std::size_t end = reader_.size();
       const auto body = read_record_body(valid_size_, end);) {
    std::uint64_t trial_index = 0;
    Archive archive(*body);
    archive(trial_index);
    if (trial_index >= offsets_.size()) {
      reader_.throw_read_error(fmt::format("invalid trial index {}: the sweep has {} trials",
                                           trial_index, offsets_.size()));
    }
    offsets_[trial_index] =
        std::exchange(valid_size_, valid_size_ + sizeof(WordPair) + body->size());
  }
}

void Journal::append(std::string_view encoded_records) {
  writer_.append(encoded_records);
  index_records();
}

TrialTrace Journal::read_trial(std::size_t trial_index) const {
  const std::string body = read_record_body(offsets_.at(trial_index), valid_size_).value_or("");
  TrialTrace trace;
  try {
    Archive archive(body);
    archive(trace);
  } catch (const FormatError& error) {
    reader_.throw_read_error(error.what());
  }
  return trace;
}

}  // namespace airsum::sweep
