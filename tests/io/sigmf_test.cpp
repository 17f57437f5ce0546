#include "io/sigmf.hpp"

#include <gtest/gtest.h>

#include "tests/support/temporary_file.hpp"

namespace airsum::io {
namespace {

using namespace std::string_view_literals;

TEST(Sigmf, DecodesEachDatatype) {
  const test::TemporaryFile base("");
  const std::filesystem::path meta_path = base.get_path().string() + ".sigmf-meta";
  // Each holds the sample 0.5 - 0.25j.
  for (const auto& [datatype, bytes] :
       std::initializer_list<std::pair<std::string, std::string_view>>{
           {"ci8", "\x40\xe0"sv},
           {"cu8", "\xbf\x60"sv},
           {"ci16_le", "\0\x40\0\xe0"sv},
           {"ci16_be", "\x40\0\xe0\0"sv},
           {"cu16_le", "\0\xc0\0\x60"sv},
           {"ci32_le", "\0\0\0\x40\0\0\0\xe0"sv},
           {"cu32_be", "\xc0\0\0\0\x60\0\0\0"sv},
           {"cf32_le", "\0\0\0\x3f\0\0\x80\xbe"sv},
           {"cf32_be", "\x3f\0\0\0\xbe\x80\0\0"sv},
           {"cf64_le", "\0\0\0\0\0\0\xe0\x3f\0\0\0\0\0\0\xd0\xbf"sv}}) {
    write_file(meta_path,
               {R"({"global": {"core:sample_rate": 8e6, "core:datatype": ")", datatype, "\"}}"});
    write_file(get_sigmf_data_path(meta_path), {bytes});
    const SigmfRecording recording = read_sigmf(meta_path, 1);
    EXPECT_EQ(recording.sample_rate, 8e6);
    ASSERT_EQ(recording.samples.size(), 1);
    EXPECT_LT(std::abs(recording.samples[0] - Sample(0.5F, -0.25F)), 0.006) << datatype;
  }
  remove(meta_path);
  remove(get_sigmf_data_path(meta_path));
}

}  // namespace
}  // namespace airsum::io
