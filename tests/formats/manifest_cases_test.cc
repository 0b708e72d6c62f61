#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/formats/fixture.h"

#include "joist/base/format.h"

namespace joist::formats {
namespace {

using nlohmann::json;

constexpr std::string_view kFolder = "tests/cases/manifests/";

const json& Expected() {
  static const json expected =
      json::parse(storage::ReadFile(std::string(kFolder) + "expected.json"));
  return expected;
}

std::vector<std::string> CaseNames() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder)) {
    if (entry.path().filename() != "expected.json") names.push_back(entry.path().filename());
  }
  return names;
}

ReadOptions OptionsOf(const json& expected) {
  const json given = expected.value("options", json::object());
  ReadOptions options = Manifest();
  options.header = given.value("columns", std::vector<std::string>());
  if (given.value("quoting", false)) options.quoting = true;
  return options;
}

void ExpectCase(const std::string& path, const json& expected) {
  const Contents contents = ReadAll(path, OptionsOf(expected));
  const auto text = [](const Value& value) { return value.is_null() ? "" : value.AsString(); };
  json rows = json::array();
  std::multiset<std::string> reported(contents.rejected.begin(), contents.rejected.end());
  for (std::size_t i = 0; i < contents.rows.size(); ++i) {
    const Row& row = contents.rows[i];
    if (text(row[1]).empty()) {
      reported.insert(Formatted("{} missing_url", contents.lines[i]));
    } else {
      rows.push_back({row[0].is_null() ? json() : json(text(row[0])), text(row[1]), text(row[2])});
    }
  }

  json expected_rows = json::array();
  for (const json& row : expected["rows"]) {
    expected_rows.push_back({row["id"], row["url"], row["caption"]});
  }
  std::multiset<std::string> expected_reported;
  for (const json& fault : expected["reported"]) {
    expected_reported.insert(fault["line"].dump() + " " + fault["cause"].get<std::string>());
  }
  EXPECT_EQ(rows, expected_rows);
  EXPECT_EQ(reported, expected_reported);
}

class ManifestCaseTest : public FileTest, public testing::WithParamInterface<std::string> {
 protected:
  std::string path() const { return std::string(kFolder) + GetParam(); }
  const json& expected() const { return Expected().at(GetParam()); }
};

TEST_P(ManifestCaseTest, GivesItsRowsAndReportsItsFault) {
  EXPECT_EQ(FormatName(DetectFormat(path())), expected()["format"].get<std::string>());
  ExpectCase(path(), expected());
}

TEST_P(ManifestCaseTest, ReadsTheSameWithoutItsExtension) {
  ExpectCase(Save("manifest", storage::ReadFile(path())), expected());
}

INSTANTIATE_TEST_SUITE_P(Cases, ManifestCaseTest, testing::ValuesIn(CaseNames()),
                         [](const auto& info) {
                           std::string name = info.param;
                           std::ranges::replace(name, '.', '_');
                           return name;
                         });

}  // namespace
}  // namespace joist::formats
