#include "joist/transforms/dataset/access_advice.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "joist/storage/path.h"

namespace joist::dataset {
namespace {

constexpr std::string_view kPrivateAddress = "private_address";
constexpr std::string_view kOutsideImageRoot = "outside_image_root";
constexpr std::string_view kRootFlag = "--image-root ";

std::string ShellWord(const std::string& text) {
  const bool plain = std::ranges::all_of(
      text, [](char c) { return absl::ascii_isalnum(c) || std::string_view("/._-:").contains(c); });
  return plain ? text : "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

}  // namespace

bool IsAccessRule(std::string_view cause) {
  return cause == kPrivateAddress || cause == kOutsideImageRoot;
}

void AccessAdvice::Add(const RejectedRow& row) {
  if (!IsAccessRule(row.cause)) return;
  ++rows_;
  private_hosts_ |= row.cause == kPrivateAddress;
  // Only the reader knows where links lead, so it ends its detail with the folder to allow.
  const std::size_t flag = row.detail.rfind(kRootFlag);
  if (row.cause != kOutsideImageRoot || flag == std::string::npos) return;
  const std::string folder = row.detail.substr(flag + kRootFlag.size());
  if (root_.empty()) root_ = folder;
  // Two buckets have no folder in common, and "/" is never advised.
  std::string common = root_;
  while (!(folder + '/').starts_with(common + '/')) {
    const std::string parent = storage::ParentPath(common);
    if (parent == common) return;
    common = parent;
  }
  root_ = common;
}

std::string AccessAdvice::Flags() const {
  std::string flags = root_.empty() ? "" : std::string(kRootFlag) + ShellWord(root_);
  if (private_hosts_) flags += flags.empty() ? "--allow-private-hosts" : " --allow-private-hosts";
  return flags;
}

}  // namespace joist::dataset
