#include "learning/idx.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/endian/buffers.hpp>
#include <cstring>
#include <memory>
#include <set>

#include "core/error.hpp"
#include "core/threading/parallel.hpp"

namespace airsum::learning {
namespace {

namespace fs = std::filesystem;

constexpr double kMaxBytes = 4e9;
constexpr std::size_t kMaxPixels = 1UZ << 18;

struct IdxArray {
  std::size_t count = 0;
  std::size_t item_bytes = 0;
  std::vector<std::int64_t> shape;  ///< Of an item
  Buffer<std::uint8_t> data;
};

class IdxFile {
 public:
  explicit IdxFile(const fs::path& path) : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) throw_read_error(std::strerror(errno));
    gzbuffer(file_.get(), 1U << 17);
  }

  /// Reads only the header.
  IdxArray read_shape(bool has_labels) {
    std::array<std::uint8_t, 4> magic{};
    read(magic.data(), magic.size());
    if (magic[0] != 0 || magic[1] != 0) throw_read_error("not an IDX file: invalid magic number");
    if (magic[2] != 0x08)
      throw_read_error(
          fmt::format("unsupported data type 0x{:02x}: expected unsigned bytes (0x08)", magic[2]));
    if (has_labels ? magic[3] != 1 : magic[3] < 2) {
      throw_read_error(fmt::format("the header declares {} dimensions: expected {}", magic[3],
                                   has_labels ? "1 for labels" : "at least 2 for images"));
    }
    IdxArray array;
    double bytes = 1;
    for (std::uint8_t axis = 0; axis < magic[3]; ++axis) {
      boost::endian::big_uint32_buf_t size{};
      read(size.data(), sizeof size);
      if (axis == 0) array.count = size.value();
      if (axis > 0) array.shape.push_back(size.value());
      bytes *= size.value();
      if (bytes == 0) throw_read_error(fmt::format("no data: dimension {} has size 0", axis));
      if (bytes > kMaxBytes) throw_read_error("the declared size exceeds the limit of 4 GB");
    }
    array.item_bytes = static_cast<std::size_t>(bytes / static_cast<double>(array.count));
    return array;
  }

  void read_all(IdxArray& array) {
    // Grow the buffer as data arrives, so that a corrupt header cannot force a large allocation.
    for (const std::size_t total = array.count * array.item_bytes; array.data.size() < total;) {
      const std::size_t read_count = array.data.size();
      array.data.resize(
          std::min(total, read_count == 0 ? 1UZ << 12 : 2 * read_count + (64UZ << 20)));
      read(&array.data[read_count], array.data.size() - read_count);
    }
    check_end_of_file();
  }

  /// Stores only the items in `selected`, and returns the row of each. `crc` covers all items.
  std::vector<std::uint32_t> read_selected(IdxArray& array, std::vector<std::uint32_t> selected,
                                           std::uint32_t& crc) {
    std::ranges::sort(selected);
    std::vector<std::uint32_t> rows(array.count);
    for (std::uint32_t item = 0, kept_count = 0; item < array.count; ++item) {
      array.data.resize((kept_count + 1) * array.item_bytes);
      read(&array.data[kept_count * array.item_bytes], array.item_bytes);
      crc = compute_crc32(std::span(array.data).last(array.item_bytes), crc);
      if (kept_count < selected.size() && selected[kept_count] == item) rows[item] = kept_count++;
    }
    check_end_of_file();
    return rows;
  }

 private:
  /// zlib verifies the checksum only when the stream is read to its end.
  void check_end_of_file() {
    if (gzgetc(file_.get()) != -1) throw_read_error("the file is longer than its header declares");
    check_stream();
  }

  void read(void* out, std::size_t bytes) {
    if (gzfread(out, 1, bytes, file_.get()) == bytes) return;
    check_stream();
    throw_read_error("the file is truncated");
  }

  void check_stream() {
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_BUF_ERROR) throw_read_error("the file is truncated");
    if (code == Z_ERRNO) throw_read_error(std::strerror(errno));
    if (code != Z_OK) throw_read_error("the compressed data is corrupt");
  }

  [[noreturn]] void throw_read_error(std::string_view reason) const {
    throw InputError(fmt::format("cannot read {}: {}", path_.string(), reason));
  }

  fs::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

/// Archive tools rename "-idx3" to ".idx3", and related data sets add a prefix or use "test" for
/// "t10k". Returns an empty path if the file is absent and `is_required` is false.
fs::path find_file(const fs::path& directory, bool is_training, bool has_labels,
                   bool is_required = true) {
  const std::string_view kind = has_labels ? "labels" : "images";
  const int rank = has_labels ? 1 : 3;
  std::set<fs::path> matches;
  for (const auto& entry : fs::directory_iterator(directory)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.') || entry.is_directory()) continue;
    for (const char* split_name :
         is_training ? std::vector{"train"} : std::vector{"t10k", "test"}) {
      for (const char separator : {'-', '.'}) {
        const std::string suffix =
            fmt::format("{}-{}{}idx{}-ubyte", split_name, kind, separator, rank);
        if (boost::iends_with(name, suffix) || boost::iends_with(name, suffix + ".gz")) {
          matches.insert(entry.path());
        }
      }
    }
  }
  if (matches.empty()) {
    if (!is_required) return {};
    throw InputError(fmt::format("{} has no {}-{}-idx{}-ubyte, gzipped or not", directory.string(),
                                 is_training ? "train" : "t10k", kind, rank));
  }
  const fs::path first = *matches.begin();
  matches.erase(first);
  matches.erase(fs::path(first) += ".gz");
  if (!matches.empty()) {
    throw InputError(fmt::format("{} contains both {} and {}; keep one data set per directory",
                                 directory.string(), first.filename().string(),
                                 matches.begin()->filename().string()));
  }
  return first;
}

DatasetSplit read_images(const fs::path& directory, bool is_training,
                         const SampleSelector& select_samples) {
  IdxFile label_file(find_file(directory, is_training, true));
  IdxArray labels = label_file.read_shape(true);
  label_file.read_all(labels);
  const Selection selection =
      select_samples ? select_samples(is_training, labels.data) : std::nullopt;
  // The server stores no training images, but checksums them if present, to verify the devices'
  // copies.
  const bool is_required = !selection || !selection->empty();
  const fs::path image_path =
      is_required || is_training ? find_file(directory, is_training, false, is_required) : "";
  if (image_path.empty()) return {{}, {}, std::move(labels.data)};
  IdxFile image_file(image_path);
  IdxArray images = image_file.read_shape(false);
  if (images.count != labels.count) {
    throw InputError(fmt::format("{} contains {} images, but there are {} labels",
                                 image_path.string(), images.count, labels.count));
  }
  const std::size_t pixels = images.item_bytes;
  if (pixels > kMaxPixels) {
    throw InputError(fmt::format("the images of {} have {} pixels; the limit is {}",
                                 image_path.string(), pixels, kMaxPixels));
  }
  std::vector<std::uint32_t> rows;
  std::uint32_t crc = 0;
  if (selection) {
    rows = image_file.read_selected(images, *selection, crc);
  } else {
    image_file.read_all(images);
    crc = compute_crc32(images.data);
  }
  if (images.shape.size() == 2) images.shape.insert(images.shape.begin(), 1);
  return {images.shape, std::move(images.data), std::move(labels.data), std::move(rows), {}, crc};
}

}  // namespace

DataSet read_idx_directory(const fs::path& directory, const SampleSelector& select_samples) {
  if (!fs::is_directory(directory)) {
    throw InputError(
        fmt::format("task.data: {} is not a directory or a table. A directory must contain "
                    "CIFAR-10's batches or the "
                    "four IDX files of a data set, as Debian's package dataset-fashion-mnist does",
                    directory.string()));
  }
  DataSet data_set;
  parallel_for(2, kLongTaskCost, [&](std::size_t i) {
    (i == 0 ? data_set.train : data_set.test) = read_images(directory, i == 0, select_samples);
  });
  if (data_set.train.pixels.empty()) data_set.train.shape = data_set.test.shape;
  if (data_set.test.pixels.empty()) data_set.test.shape = data_set.train.shape;
  if (data_set.train.get_feature_count() != data_set.test.get_feature_count()) {
    throw InputError(fmt::format("in {}, training images have {} pixels but test images have {}",
                                 directory.string(), data_set.train.get_feature_count(),
                                 data_set.test.get_feature_count()));
  }
  return data_set;
}

}  // namespace airsum::learning
