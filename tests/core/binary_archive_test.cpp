#include "core/binary_archive.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "core/device_id.hpp"

namespace airsum {
namespace {

/// The message of the FormatError that `read` throws on `bytes`, or "" if it throws none.
std::string get_read_error(std::string_view bytes, const auto& read) {
  try {
    Archive archive(bytes);
    read(archive);
  } catch (const FormatError& error) {
    return error.what();
  }
  return "";
}

TEST(Archive, ValidationErrorsNameFieldAndValue) {
  EXPECT_EQ(get_read_error(
                "", [](Archive& archive) { archive.require_range("Grant.index", -1, 0, 63UZ); }),
            "invalid Grant.index=-1: expected 0 to 63");
  EXPECT_EQ(get_read_error("",
                           [](Archive& archive) {
                             archive.require_range("Fit.delay", std::nan(""), -0.5, 0.5);
                           }),
            "invalid Fit.delay=nan: expected -0.5 to 0.5");
  EXPECT_EQ(get_read_error("", [](Archive& archive) { archive.require_positive("Csi.noise", 0); }),
            "invalid Csi.noise=0: expected a finite number above 0");
  EXPECT_EQ(
      get_read_error("", [](Archive& archive) { archive.require_finite("Csi.scale", HUGE_VAL); }),
      "invalid Csi.scale=inf: expected a finite number");
}

TEST(Archive, RangeBoundsAreInclusive) {
  EXPECT_EQ(get_read_error("",
                           [](Archive& archive) {
                             archive.require_range("integer", 3, 3, 3);
                             archive.require_range("real", 0.5, 0.5, 0.5);
                           }),
            "");
}

TEST(Archive, LengthErrorsGiveByteCounts) {
  const auto read_integer = [](Archive& archive) {
    std::uint32_t value = 0;
    archive(value);
    archive.require_end();
  };
  EXPECT_EQ(get_read_error("abc", read_integer),
            "input is truncated: expected at least 4 more bytes, got 3");
  EXPECT_EQ(get_read_error("abcdef", read_integer),
            "input is too long: 2 bytes follow the last field");
}

TEST(DeviceId, SerializesAsItsNumber) {
  std::vector<DeviceId> device_ids{DeviceId::from_index(0), DeviceId(64)};
  std::vector<int> numbers{1, 64};
  Archive id_archive;
  Archive number_archive;
  id_archive(device_ids);
  number_archive(numbers);
  EXPECT_EQ(id_archive.release_bytes(), number_archive.release_bytes());
}

}  // namespace
}  // namespace airsum
