#include "joist/storage/gcs/remote_bucket.h"

#include "joist/base/format.h"
#include "joist/storage/gcs/replies.h"

namespace joist::storage::gcs {
namespace {

using Kind = BucketError::Kind;

// The service says so only in words, with status 400.
bool LacksPayer(std::string_view message) { return message.contains("requester pays bucket"); }

}  // namespace

void RemoteBucket::CheckName(const std::string& name) const {
  if (const std::string_view fault = ObjectNameFault(name); !fault.empty()) {
    throw Failure(Kind::kInvalid, "write", Path(name), std::string(fault));
  }
}

RestRequest RemoteBucket::Request(std::string_view path) const {
  RestRequest request{.path = Formatted("/storage/v1/b/{}/o{}", name_, path)};
  if (!settings_.billing_project.empty()) {
    request.query.emplace_back("userProject", settings_.billing_project);
  }
  return request;
}

RestRequest RemoteBucket::ForObject(std::string_view path) const {
  RestRequest request = Request(path);
  request.query.emplace_back("fields", kObjectFields);
  return request;
}

Object RemoteBucket::ObjectIn(Outcome outcome, std::string_view action,
                              const std::string& name) const {
  if (auto object = ParseObject(std::move(outcome.reply.body))) return std::move(*object);
  throw Failure(Kind::kDamaged, action, Path(name), "the reply does not describe an object");
}

std::string_view ObjectNameFault(std::string_view name) {
  if (name.empty() || name.size() > 1024) return "an object's name has 1 to 1,024 bytes";
  if (name == "." || name == "..") return R"(an object cannot be called "." or "..")";
  if (name.find_first_of(std::string_view("\r\n\0", 3)) != std::string_view::npos) {
    return "an object's name cannot hold a line break or a NUL";
  }
  return "";
}

Kind KindOf(const Outcome& outcome) {
  const auto& [status, body] = outcome.reply;
  if (outcome.transient || !outcome.failure.empty()) return Kind::kUnavailable;
  if (status == 401 || status == 403 || (status == 400 && LacksPayer(body))) return Kind::kDenied;
  if (status == 400 && body.contains("CRC32C")) return Kind::kDamaged;
  if (status == 404) return Kind::kNotFound;
  return status == 412 ? Kind::kChanged : Kind::kInvalid;
}

BucketError Failure(Kind kind, std::string_view action, std::string_view path, std::string cause) {
  Error::Details details{.cause = std::move(cause)};
  if (LacksPayer(details.cause)) {
    details.help = "name the project that pays, in --billing-project or GOOGLE_CLOUD_QUOTA_PROJECT";
  } else if (kind == Kind::kDenied) {
    details.help = "check which account the credentials belong to, and its roles on the bucket";
  } else if (kind == Kind::kUnavailable) {
    details.help = "check the network, and try again";
  }
  return {kind, Formatted("cannot {} {}", action, path), std::move(details)};
}

}  // namespace joist::storage::gcs
