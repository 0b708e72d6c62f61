#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "joist/base/error.h"
#include "joist/formats/compression.h"
#include "joist/formats/json.h"
#include "joist/formats/table.h"
#include "joist/formats/writer.h"
#include "tests/storage/scratch_folder.h"

#include "joist/base/format.h"

namespace joist::formats {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class StringStream final : public storage::OutputStream {
 public:
  explicit StringStream(std::string& bytes) : bytes_(bytes) {}
  void Write(std::string_view bytes) override { bytes_ += bytes; }
  void Close() override {}

 private:
  std::string& bytes_;
};

inline std::string Compressed(std::string_view plain, Compression compression) {
  std::string bytes;
  const auto out = Compress(std::make_unique<StringStream>(bytes), compression);
  out->Write(plain);
  out->Close();
  return bytes;
}

using MakeWriter = std::function<std::unique_ptr<RowWriter>(storage::OutputStream&, Schema)>;

inline std::string Written(const MakeWriter& make, Schema schema, const std::vector<Row>& rows) {
  std::string bytes;
  StringStream out(bytes);
  const auto writer = make(out, schema);
  for (const Row& row : rows) writer->Write(row);
  writer->Finish();
  return bytes;
}

struct Contents {
  Schema schema;
  std::vector<Row> rows;
  std::vector<std::string> json;
  std::vector<std::int64_t> lines;
  std::vector<std::string> rejected;  // Such as "3 malformed".
};

inline Contents ReadAll(const std::string& path, const ReadOptions& options = {}) {
  const auto reader = OpenTable(path, options);
  Contents contents{.schema = reader->schema()};
  Row row;
  for (ReadStatus status; (status = reader->Next(row)) != ReadStatus::kEnd;) {
    if (status == ReadStatus::kRejected) {
      contents.rejected.push_back(Formatted("{} {}", reader->line(), reader->rejection().cause));
      continue;
    }
    contents.rows.push_back(row);
    contents.json.push_back(ToJson(row));
    contents.lines.push_back(reader->line());
  }
  return contents;
}

// The columns of a manifest of images.
inline ReadOptions Manifest() {
  return {.columns = {{"id", {}, false, Text()},
                      {"url", {"image_url", "url"}, true, Text()},
                      {"caption", {"caption", "text"}, false, Text()}}};
}

class FileTest : public testing::Test {
 protected:
  std::string Save(const std::string& name, std::string_view bytes) {
    const std::string path = folder_.path() + "/" + name;
    storage::Put(path, bytes);
    return path;
  }
  Contents Read(const std::string& name, std::string_view bytes, const ReadOptions& options = {}) {
    return ReadAll(Save(name, bytes), options);
  }

 private:
  storage::ScratchFolder folder_;
};

}  // namespace joist::formats
