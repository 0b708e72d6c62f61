// RemoteBucket's calls that change something in one request. Each is retried, and when a reply is
// lost the retry fails on its own first attempt's work, so a failure is checked against the bucket.

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "joist/base/format.h"
#include "joist/storage/checksum.h"
#include "joist/storage/gcs/marked_write.h"
#include "joist/storage/gcs/remote_bucket.h"
#include "joist/storage/gcs/replies.h"
#include "joist/storage/unique_name.h"

namespace joist::storage::gcs {
namespace {

using Json = nlohmann::json;
using Kind = BucketError::Kind;

std::string Text(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

// With its checksum, the service stores nothing but the right bytes.
Json Resource(const WriteOptions& options, std::optional<std::uint32_t> crc) {
  Json resource = {{"contentType", options.content_type}};
  if (!options.metadata.empty()) resource["metadata"] = options.metadata;
  if (crc) resource["crc32c"] = EncodeCrc32c(*crc);
  return resource;
}

// `request` as a change, with what the object that it makes has to replace.
RestRequest AsChange(RestRequest request, std::string method,
                     std::optional<std::int64_t> if_generation, std::string body) {
  request.method = std::move(method);
  request.body = std::move(body);
  request.repeatable = true;
  if (if_generation)
    request.query.emplace_back("ifGenerationMatch", std::to_string(*if_generation));
  return request;
}

BucketError FailureOf(const Outcome& outcome, std::string_view action, std::string_view path,
                      bool source_was_pinned = false) {
  const Kind kind = KindOf(outcome);
  if (kind == Kind::kChanged || (kind == Kind::kNotFound && source_was_pinned)) {
    return Failure(Kind::kChanged, action, path, "somebody else has changed it meanwhile");
  }
  return Failure(kind, action, path, outcome.Describe());
}

// What is at `to`, if a copy or move of `from` whose reply was lost can have put it there. The
// caller need not know the metadata of `from`.
std::optional<Object> FindCopy(Bucket& bucket, const Object& from, const std::string& to,
                               std::optional<std::int64_t> replaced) {
  std::optional<Object> there = bucket.Stat(to);
  const bool same = there && there->generation != replaced && there->size == from.size &&
                    there->crc32c == from.crc32c &&
                    (from.metadata.empty() || there->metadata == from.metadata);
  return same ? there : std::nullopt;
}

}  // namespace

Object RemoteBucket::Put(const std::string& name, std::string_view bytes,
                         const WriteOptions& options) {
  CheckName(name);
  const MarkedWrite write(*this, name, options);
  const std::uint32_t crc = Crc32c(bytes);
  const std::string boundary = UniqueName() + UniqueName();
  // The service refuses an upload whose two content types differ.
  std::string start = Formatted(
      "--{0}\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n{1}\r\n"
      "--{0}\r\nContent-Type: {2}\r\n\r\n",
      boundary, Text(Resource(write.options(), crc)), write.options().content_type);
  const std::string end = Formatted("\r\n--{}--\r\n", boundary);

  RestRequest request = AsChange(ForObject(""), "POST", options.if_generation, std::move(start));
  request.path.insert(0, "/upload");
  request.query.insert(request.query.end(), {{"uploadType", "multipart"}, {"name", name}});
  request.content_type = "multipart/related; boundary=" + boundary;
  Outcome outcome = channel_.Send(request, std::to_array<std::string_view>({bytes, end}));
  if (outcome.ok()) return write.Verified(ObjectIn(std::move(outcome), "write", name), crc);
  if (KindOf(outcome) == Kind::kNotFound) {
    throw Failure(Kind::kNotFound, "write", Path(name), "there is no bucket " + name_);
  }
  return write.Recover(FailureOf(outcome, "write", Path(name)));
}

Object RemoteBucket::Compose(std::span<const Object> sources, const std::string& name,
                             const WriteOptions& options) {
  CheckName(name);
  const MarkedWrite write(*this, name, options);
  Json body;
  std::optional<std::uint32_t> crc = 0;
  for (const Object& source : sources) {
    body["sourceObjects"].push_back({{"name", source.name}, {"generation", source.generation}});
    crc = crc && source.crc32c ? std::optional(JoinCrc32c(*crc, *source.crc32c, source.size))
                               : std::nullopt;
  }
  body["destination"] = Resource(write.options(), crc);
  Outcome outcome = channel_.Send(AsChange(ForObject("/" + UrlEncode(name) + "/compose"), "POST",
                                           options.if_generation, Text(body)));
  if (outcome.ok()) return write.Verified(ObjectIn(std::move(outcome), "write", name), crc);
  return write.Recover(FailureOf(outcome, "write", Path(name), /*source_was_pinned=*/true));
}

// The service may stop part of the way, with a token to go on from.
Object RemoteBucket::Copy(const Object& from, const std::string& to,
                          std::optional<std::int64_t> if_generation) {
  CheckName(to);
  const std::string action = "copy " + Path(from.name) + " to";
  const std::string path =
      Formatted("/{}/rewriteTo/b/{}/o/{}", UrlEncode(from.name), name_, UrlEncode(to));
  for (std::string token;;) {
    RestRequest request = AsChange(Request(path), "POST", if_generation, "{}");
    request.query.emplace_back("sourceGeneration", std::to_string(from.generation));
    if (!token.empty()) request.query.emplace_back("rewriteToken", token);
    Outcome outcome = channel_.Send(request);
    if (!outcome.ok()) {
      if (KindOf(outcome) == Kind::kChanged) {
        if (auto copy = FindCopy(*this, from, to, if_generation)) return std::move(*copy);
      }
      throw FailureOf(outcome, action, Path(to), /*source_was_pinned=*/true);
    }
    Rewrite step = ParseRewrite(std::move(outcome.reply.body)).value_or(Rewrite());
    if (step.copy) return std::move(*step.copy);
    token = std::move(step.token);
    if (token.empty()) throw Failure(Kind::kDamaged, action, Path(to), "the reply makes no sense");
  }
}

Object RemoteBucket::Move(const Object& from, const std::string& to,
                          std::optional<std::int64_t> if_generation) {
  CheckName(to);
  const std::string path = Formatted("/{}/moveTo/o/{}", UrlEncode(from.name), UrlEncode(to));
  RestRequest request = AsChange(ForObject(path), "POST", if_generation, "{}");
  request.query.emplace_back("ifSourceGenerationMatch", std::to_string(from.generation));
  Outcome outcome = channel_.Send(request);
  if (outcome.ok()) return ObjectIn(std::move(outcome), "move an object to", to);
  const Kind kind = KindOf(outcome);
  if (kind != Kind::kDenied && kind != Kind::kUnavailable) {
    const std::optional<Object> source = Stat(from.name);
    if (!source || source->generation != from.generation) {
      if (auto moved = FindCopy(*this, from, to, if_generation)) return std::move(*moved);
    } else if (kind != Kind::kChanged && from.name != to) {
      // The source is there, so it is the call itself that the server does not know.
      Object copy = Copy(from, to, if_generation);
      Delete(from.name, from.generation);
      return copy;
    }
  }
  throw FailureOf(outcome, "move " + Path(from.name) + " to", Path(to), /*source_was_pinned=*/true);
}

void RemoteBucket::Delete(const std::string& name, std::optional<std::int64_t> if_generation) {
  CheckName(name);
  const Outcome outcome =
      channel_.Send(AsChange(Request("/" + UrlEncode(name)), "DELETE", if_generation, ""));
  if (outcome.ok() || KindOf(outcome) == Kind::kNotFound) return;
  if (KindOf(outcome) == Kind::kChanged && !Stat(name)) return;
  throw FailureOf(outcome, "delete", Path(name));
}

Object RemoteBucket::Patch(const Object& object, const Metadata& metadata) {
  CheckName(object.name);
  Outcome outcome = channel_.Send(AsChange(ForObject("/" + UrlEncode(object.name)), "PATCH",
                                           object.generation, Text({{"metadata", metadata}})));
  if (outcome.ok()) return ObjectIn(std::move(outcome), "update", object.name);
  throw FailureOf(outcome, "update", Path(object.name), /*source_was_pinned=*/true);
}

}  // namespace joist::storage::gcs
