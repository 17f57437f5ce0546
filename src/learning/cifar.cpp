#include "learning/cifar.hpp"

#include <fmt/core.h>

#include <array>

#include "core/error.hpp"
#include "io/files.hpp"

namespace airsum::learning {
namespace {

constexpr std::size_t kCifarPixels = 3UZ * 32 * 32;
constexpr std::size_t kRecordBytes = 1 + kCifarPixels;
constexpr std::size_t kMaxRecords = 250'000;

void read_labels(const io::File& file, Buffer<std::uint8_t>& labels) {
  const std::size_t size = file.size();
  if (size == 0 || size % kRecordBytes != 0 || size > kMaxRecords * kRecordBytes) {
    file.throw_read_error(
        fmt::format("invalid size of {} bytes: expected 1 to {} whole records of {} bytes", size,
                    kMaxRecords, kRecordBytes));
  }
  for (std::size_t offset = 0; offset < size; offset += kRecordBytes) {
    std::uint8_t label = 0;
    file.read(offset, &label, 1);
    if (label > 9) {
      file.throw_read_error(fmt::format("invalid label {} in record {}: expected 0 to 9", label,
                                        offset / kRecordBytes + 1));
    }
    labels.push_back(label);
  }
}

/// Reads the labels first, because the selection depends on them.
DatasetSplit read_batches(const std::vector<std::filesystem::path>& paths, bool is_training,
                          const SampleSelector& select_samples) {
  DatasetSplit split{{3, 32, 32}, {}, {}};
  std::vector<io::File> files;
  files.reserve(paths.size());
  for (const std::filesystem::path& path : paths)
    read_labels(files.emplace_back(io::File::open(path)), split.labels);

  const Selection selection =
      select_samples ? select_samples(is_training, split.labels) : std::nullopt;
  std::vector<bool> is_selected(split.labels.size(), !selection);
  if (selection) {
    for (const std::uint32_t index : *selection) is_selected[index] = true;
    split.rows.resize(split.labels.size());
  }
  split.pixels.resize((selection ? selection->size() : split.labels.size()) * kCifarPixels);

  std::array<std::uint8_t, kCifarPixels> unselected_image{};
  std::uint32_t crc = 0;
  std::uint32_t row_count = 0;
  for (std::size_t index = 0; const io::File& file : files) {
    for (std::size_t offset = 0, size = file.size(); offset < size && index < is_selected.size();
         offset += kRecordBytes, ++index) {
      std::span<std::uint8_t> image = unselected_image;
      if (is_selected[index]) {
        if (selection) split.rows[index] = row_count;
        image = std::span(split.pixels).subspan(row_count++ * kCifarPixels, kCifarPixels);
      }
      file.read(offset + 1, image.data(), image.size());
      crc = compute_crc32(image, crc);
    }
  }
  split.pixel_checksum = crc;
  return split;
}

}  // namespace

bool is_cifar_directory(const std::filesystem::path& directory) {
  std::error_code ignored_error;
  return exists(directory / "data_batch_1.bin", ignored_error) ||
         exists(directory / "test_batch.bin", ignored_error) ||
         exists(directory / "data_batch_1", ignored_error);
}

DataSet read_cifar_directory(const std::filesystem::path& directory,
                             const SampleSelector& select_samples) {
  if (exists(directory / "data_batch_1")) {
    throw InputError(
        directory.string() +
        " is CIFAR-10's Python version; scripts/fetch-data.sh downloads the binary version");
  }
  std::vector paths{directory / "data_batch_1.bin"};
  for (int batch_number = 2; batch_number <= 5; ++batch_number) {
    if (const auto path = directory / fmt::format("data_batch_{}.bin", batch_number); exists(path))
      paths.push_back(path);
  }
  return {read_batches(paths, true, select_samples),
          read_batches({directory / "test_batch.bin"}, false, select_samples)};
}

}  // namespace airsum::learning
