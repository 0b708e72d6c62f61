#include <gtest/gtest.h>

#include <array>
#include <cctype>
#include <climits>
#include <filesystem>
#include <fstream>
#include <string>

#include "joist/model/pipeline.h"

using namespace joist;

#include "samples.inc"

TEST(GuideTest, TheProgramCountsLines) {
  std::string folder = testing::TempDir() + "guide-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  std::ofstream(folder + "/in") << "a\na\n";
  std::string input = "--input=" + folder + "/in";
  std::string output = "--output=" + folder + "/out";
  std::array arguments = {folder.data(), input.data(), output.data()};

  EXPECT_EQ(GuideMain(arguments.size(), arguments.data()), 0);

  std::string line;
  std::getline(std::ifstream(folder + "/out-00000-of-00001"), line);
  EXPECT_EQ(line, "a: 2");
  std::filesystem::remove_all(folder);
}
