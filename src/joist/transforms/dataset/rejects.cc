#include "joist/transforms/dataset/rejects.h"

#include <absl/strings/str_split.h>

#include "joist/base/error.h"
#include "joist/storage/file_system.h"
#include "joist/transforms/dataset/stored_json.h"

namespace joist::dataset {
namespace {

RejectedRow FromJson(const Json& json) {
  RejectedRow row{.file = json.at("file"),
                  .line = json.at("line"),
                  .row = json.at("row"),
                  .cause = json.at("cause"),
                  .detail = json.at("detail"),
                  .retryable = json.at("retryable")};
  if (json.contains("id")) row.id = json["id"].get<std::string>();
  if (json.contains("url")) row.url = json["url"].get<std::string>();
  return row;
}

}  // namespace

std::string ToJsonLine(const RejectedRow& row) {
  Json json = {{"file", row.file},   {"line", row.line},     {"row", row.row},
               {"cause", row.cause}, {"detail", row.detail}, {"retryable", row.retryable}};
  if (row.id) json["id"] = *row.id;
  if (row.url) json["url"] = *row.url;
  return JsonText(json) + '\n';
}

void ForEachReject(const Layout& layout, const Receipt& receipt,
                   const std::function<void(const RejectedRow&)>& visit) {
  if (!receipt.has_rejects()) return;
  const std::string path = layout.AttemptRejects(receipt.shard, receipt.attempt);
  const std::string lines = storage::ReadFile(path);
  const auto damaged = [&](std::string cause) {
    return Error(path + " is damaged", {.cause = std::move(cause),
                                        .help = "restore it, or add --overwrite to start again"});
  };
  std::int64_t missing = Total(receipt.rejected) + Total(receipt.retryable);
  try {
    for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      const RejectedRow row = FromJson(Json::parse(line));
      if (row.row < 1) throw damaged("rows are counted from 1");
      visit(row);
      --missing;
    }
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  }
  if (missing != 0) throw damaged("it does not have as many lines as its receipt says");
}

}  // namespace joist::dataset
