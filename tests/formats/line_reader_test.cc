#include "joist/formats/line_reader.h"

#include <rapidcheck.h>

#include "tests/formats/fixture.h"

#include "joist/base/format.h"

namespace joist::formats {
namespace {

// Each line as "number:text", or "number!cause".
std::vector<std::string> Lines(const std::string& path, const LineOptions& options = {}) {
  LineReader reader(Input(path), options);
  std::vector<std::string> lines;
  std::string_view line;
  for (ReadStatus status; (status = reader.Next(line)) != ReadStatus::kEnd;) {
    lines.push_back(status == ReadStatus::kRecord
                        ? Formatted("{}:{}", reader.line(), line)
                        : Formatted("{}!{}", reader.line(), reader.rejection().cause));
  }
  return lines;
}

using LineReaderTest = FileTest;

TEST_F(LineReaderTest, DropsLineEndsAndTheByteOrderMarkOnly) {
  EXPECT_THAT(Lines(Save("a",
                         "\xEF\xBB\xBF"
                         "a\r\n\nb\rc \nd")),
              ElementsAre("1:a", "2:", "3:b\rc ", "4:d"));
}

TEST_F(LineReaderTest, AnyCutGivesTheSameLinesAndNumbers) {
  int files = 0;
  EXPECT_TRUE(rc::check([&](bool marked) {
    const std::string text =
        (marked ? "\xEF\xBB\xBF" : "") +
        *rc::gen::container<std::string>(rc::gen::element('a', 'b', 'c', '\r', '\n'));
    const std::string path = Save(std::to_string(++files), text);
    const std::vector<std::string> whole = Lines(path, {.max_line_bytes = 6});
    for (std::size_t cut = 0; cut <= text.size(); ++cut) {
      std::vector<std::string> joined = Lines(path, {{0, cut}, 6});
      joined.append_range(Lines(path, {{cut, text.size()}, 6}));
      RC_ASSERT(joined == whole);
    }
  }));
}

TEST_F(LineReaderTest, JoinedCompressedFilesReadAsOne) {
  for (const Compression compression : {Compression::kGzip, Compression::kZstd}) {
    const std::string bytes = Compressed("a\nb", compression) + Compressed("", compression) +
                              Compressed("c\n", compression) + std::string(100, '\0');
    EXPECT_THAT(Lines(Save("a", bytes)), ElementsAre("1:a", "2:bc"));
  }
}

TEST_F(LineReaderTest, CutOrDamagedCompressedFileIsReportedAfterItsWholeLines) {
  for (const Compression compression : {Compression::kGzip, Compression::kZstd}) {
    const std::string first = Compressed("a\nb", compression);
    EXPECT_THAT(Lines(Save("a", first + first.substr(0, 6))),
                ElementsAre("1:a", "2!truncated_file"));
    EXPECT_THAT(Lines(Save("a", first + "not compressed")), ElementsAre("1:a", "2!malformed"));
  }
}

TEST_F(LineReaderTest, LongCompressedFileComesBackWhole) {
  std::string text;
  for (int i = 1; i <= 30'000; ++i) text += Formatted("{:100}\n", i);
  for (const Compression compression : {Compression::kGzip, Compression::kZstd}) {
    EXPECT_TRUE(Lines(Save("a", Compressed(text, compression))) == Lines(Save("b", text)));
  }
}

}  // namespace
}  // namespace joist::formats
