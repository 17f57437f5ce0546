#include "learning/cifar.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "io/files.hpp"

namespace airsum::learning {
namespace {

/// Three training images in two files, and one test image. Every pixel equals the image's label.
class CifarDirectory : public testing::Test {
 protected:
  static constexpr std::size_t kPixelCount = 3UZ * 32 * 32;

  CifarDirectory() {
    create_directories(directory);
    const auto make_record = [](char label) { return std::string(1 + kPixelCount, label); };
    io::write_file(directory / "data_batch_1.bin", {make_record(1), make_record(2)});
    io::write_file(directory / "data_batch_2.bin", {make_record(3)});
    io::write_file(directory / "test_batch.bin", {make_record(4)});
  }

  void TearDown() override { remove_all(directory); }

  const std::filesystem::path directory =
      std::filesystem::path(testing::TempDir()) / ("cifar-" + std::to_string(getpid()));
};

TEST_F(CifarDirectory, LoadsOnlySelectedImagesAndChecksumsAllImages) {
  const DataSet data = read_cifar_directory(directory, [](bool is_training, auto /*labels*/) {
    return is_training ? Selection(std::vector<std::uint32_t>{2, 0}) : std::nullopt;
  });
  EXPECT_EQ(data.train.labels, (Buffer<std::uint8_t>{1, 2, 3}));
  EXPECT_EQ(data.train.pixels.size(), 2 * kPixelCount);
  Buffer<float> image(kPixelCount);
  for (const std::size_t index : {0, 2}) {
    data.train.copy_sample(index, image);
    EXPECT_FLOAT_EQ(255 * image.back(), static_cast<float>(index + 1));
  }
  data.test.copy_sample(0, image);
  EXPECT_FLOAT_EQ(255 * image.back(), 4);

  std::string all_pixels;
  for (const char label : {'\1', '\2', '\3'}) all_pixels.append(kPixelCount, label);
  EXPECT_EQ(data.train.pixel_checksum, compute_crc32(all_pixels));
}

}  // namespace
}  // namespace airsum::learning
