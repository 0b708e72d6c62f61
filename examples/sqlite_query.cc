// Runs one query on SQLite databases that lie in a bucket. SQLite only opens files, so the job
// mounts the bucket, and the pages that the query touches are fetched as it runs.
//
//   sqlite_query --experiments gcsfuse_buckets=BUCKET --input 'gs://BUCKET/labels/*.db'
//                --query 'SELECT label FROM boxes WHERE area > 100' --output gs://BUCKET/out/labels

#include <sqlite3.h>

#include <memory>
#include <string>

#include "joist/launch/main.h"
#include "joist/launch/mounted_buckets.h"
#include "joist/transforms/core/core.h"
#include "joist/transforms/io/files.h"
#include "joist/transforms/io/text.h"

namespace {

// Emits the first column of each row.
void Query(const std::string& file, const std::string& query, joist::Output<std::string>& out) {
  sqlite3* opened = nullptr;
  int status = sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  sqlite3_stmt* prepared = nullptr;
  if (status == SQLITE_OK)
    status = sqlite3_prepare_v2(opened, query.c_str(), -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> rows(prepared, sqlite3_finalize);
  if (status == SQLITE_OK) status = sqlite3_step(prepared);
  for (; status == SQLITE_ROW; status = sqlite3_step(prepared)) {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, 0));
    out(text == nullptr ? "" : text);
  }
  if (status != SQLITE_DONE) {
    throw joist::Error("cannot query " + file, {.cause = sqlite3_errmsg(opened)});
  }
}

}  // namespace

int main(int argc, char** argv) {
  return joist::Main(argc, argv, [](joist::Pipeline& p) {
    const auto query = [mounts = joist::MountedBuckets(p.options()), sql = p.option("query")](
                           const joist::SourceFile& file, joist::Output<std::string>& out) {
      Query(mounts.LocalPath(file.path), sql, out);
    };
    p | joist::MatchFiles(p.option("input")) | joist::FlatMap(query).Named("Query") |
        joist::WriteText(p.option("output"));
  });
}
