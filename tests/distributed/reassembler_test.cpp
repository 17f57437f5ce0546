#include "distributed/zmq/reassembler.hpp"

#include <gtest/gtest.h>

namespace airsum::distributed {
namespace {

TEST(Reassembler, SeparatesInterleavedPeers) {
  Reassembler reassembler(100);
  EXPECT_EQ(reassembler.add_chunk("a", {0, 4}, "12"), std::nullopt);
  EXPECT_EQ(reassembler.add_chunk("b", {0, 3}, "xy"), std::nullopt);
  EXPECT_EQ(reassembler.add_chunk("a", {2, 4}, "34"), "1234");
  EXPECT_EQ(reassembler.add_chunk("b", {2, 3}, "z"), "xyz");
}

TEST(Reassembler, DiscardsAMessageWithAGap) {
  Reassembler reassembler(100);
  reassembler.add_chunk("a", {0, 6}, "12");
  EXPECT_EQ(reassembler.add_chunk("a", {4, 6}, "56"), std::nullopt);
  EXPECT_EQ(reassembler.add_chunk("a", {2, 6}, "3456"), std::nullopt);
  reassembler.add_chunk("a", {0, 6}, "12");
  EXPECT_EQ(reassembler.add_chunk("a", {0, 2}, "ab"), "ab");
}

TEST(Reassembler, RejectsInvalidSizes) {
  Reassembler reassembler(100);
  EXPECT_EQ(reassembler.add_chunk("a", {0, 101}, "12"), "");
  EXPECT_EQ(reassembler.add_chunk("a", {0, 1}, "12"), "");
}

}  // namespace
}  // namespace airsum::distributed
