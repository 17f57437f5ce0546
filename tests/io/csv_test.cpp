#include "io/csv.hpp"

#include <gtest/gtest.h>

#include "tests/support/temporary_file.hpp"

namespace airsum::io {
namespace {

using Cells = std::vector<std::string>;

Cells read_first_row(std::string_view text) {
  std::vector<Cells> rows;
  read_csv(test::TemporaryFile(text).get_path(), text.size(),
           [&](std::size_t /*row_number*/, const Cells& cells) { rows.push_back(cells); });
  return rows.at(0);
}

TEST(CsvSeparator, IsDetectedWithVaryingTrailingEmptyCells) {
  EXPECT_EQ(read_first_row("1,5;2,5\n3,5;4,5;\n5,5;6,5;;\n"), (Cells{"1,5", "2,5"}));
}

TEST(CsvSeparator, IsDetectedWithMissingValuesInLastColumns) {
  EXPECT_EQ(read_first_row("1,5;a;b;c\n2,5;a;b;\n3,5;a;;\n"), (Cells{"1,5", "a", "b", "c"}));
}

TEST(CsvSeparator, IsNotATrailingTab) {
  EXPECT_EQ(read_first_row("1,2,3\t\n4,5,6\t\n"), (Cells{"1", "2", "3"}));
}

}  // namespace
}  // namespace airsum::io
