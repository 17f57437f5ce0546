#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>

#include "io/files.hpp"

namespace airsum::test {

/// A file with a unique name that is removed by the destructor.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view contents) {
    static std::atomic<int> next_index = 0;
    path_ = std::filesystem::absolute(testing::TempDir()) /
            ("airsum-test-" + std::to_string(::getpid()) + "-" + std::to_string(next_index++));
    io::write_file(path_, {contents});
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { ::unlink(path_.c_str()); }

  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace airsum::test
