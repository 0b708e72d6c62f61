#include "joist/transforms/io/shard_names.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/path.h"
#include "joist/storage/unique_name.h"

namespace joist::internal {
namespace {

constexpr std::size_t kUniqueNameSize = 16;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Each of these removes what it names from the end of `text`, or returns false.
bool Chop(std::string_view& text, std::string_view ending) {
  if (!text.ends_with(ending)) return false;
  text.remove_suffix(ending.size());
  return true;
}

bool ChopDigits(std::string_view& text, std::size_t least) {
  std::size_t count = 0;
  for (; !text.empty() && IsDigit(text.back()); ++count) text.remove_suffix(1);
  return count >= least;
}

bool IsLabel(std::string_view label) {
  if (std::string_view rest = label; ChopDigits(rest, 1) && Chop(rest, "-pane-")) label = rest;
  const std::string model = ShardNames::Label({Timestamp(), Timestamp()}, {});
  return label.empty() || std::ranges::equal(label, model, [](char a, char b) {
           return a == b || (IsDigit(a) && IsDigit(b));
         });
}

std::optional<std::string_view> LabelOf(std::string_view name, std::string_view stem,
                                        std::string_view suffix) {
  if (!name.starts_with(stem)) return std::nullopt;
  name.remove_prefix(stem.size());
  const bool numbered = Chop(name, suffix) && ChopDigits(name, 5) && Chop(name, "-of-") &&
                        ChopDigits(name, 5) && Chop(name, "-");
  return numbered && IsLabel(name) ? std::optional(name) : std::nullopt;
}

// After the bare name of a bucket, a shard's number would name another bucket.
bool NamesOnlyAFolder(const std::string& prefix) {
  return prefix.ends_with('/') ||
         (storage::IsBucketPath(prefix) && storage::BucketPath(prefix).name.empty());
}

}  // namespace

ShardNames::ShardNames(const std::string& prefix, std::string suffix)
    : prefix_(NamesOnlyAFolder(prefix) ? storage::JoinPath(prefix, "part") : prefix),
      folder_(storage::ParentPath(prefix_)),
      stem_(storage::BaseName(prefix_)),
      suffix_(std::move(suffix)) {
  if (prefix.empty() || suffix_.contains('/')) {
    throw UsageError("an output needs a prefix such as out/part, and a suffix without a slash");
  }
}

std::string ShardNames::Label(Window window, Pane pane) {
  std::string label;
  if (!window.is_global())
    label = Formatted("-{}-{}", ToString(window.start), ToString(window.end));
  if (!pane.is_first || !pane.is_last) label += Formatted("-pane-{}", pane.index);
  return label;
}

std::string ShardNames::Path(std::string_view label, std::int64_t shard, std::int64_t count) const {
  return Formatted("{}{}-{:05}{}", prefix_, label, shard, Ending(count));
}

std::string ShardNames::Ending(std::int64_t count) const {
  return Formatted("-of-{:05}{}", count, suffix_);
}

bool ShardNames::IsShard(const std::string& path) const {
  return LabelOf(storage::BaseName(path), stem_, suffix_).has_value();
}

bool ShardNames::IsShard(const std::string& path, std::string_view label) const {
  return LabelOf(storage::BaseName(path), stem_, suffix_) == label;
}

std::string ShardNames::TemporaryStem() const { return Formatted(".temp-{}{}-", stem_, suffix_); }

std::string ShardNames::NewTemporaryFolder() const {
  return storage::JoinPath(folder_, TemporaryStem() + storage::UniqueName());
}

bool ShardNames::IsTemporaryFolder(const std::string& path) const {
  const std::string name = storage::BaseName(path);
  const std::string stem = TemporaryStem();
  return name.starts_with(stem) && name.size() == stem.size() + kUniqueNameSize &&
         name.find_first_not_of("0123456789abcdef", stem.size()) == std::string::npos;
}

}  // namespace joist::internal
