// RemoteBucket's calls that change something. Google's client retries them. When a reply is lost,
// the retry fails on its own first attempt's work, so such a failure is checked against the bucket.

#include <google/cloud/storage/client.h>

#include "joist/storage/checksum.h"
#include "joist/storage/gcs/google_options.h"
#include "joist/storage/gcs/remote_bucket.h"
#include "joist/storage/gcs/replies.h"
#include "joist/storage/unique_name.h"

namespace joist::storage::gcs {
namespace {

namespace cloud = google::cloud;
namespace api = google::cloud::storage;
using Kind = BucketError::Kind;
using Result = cloud::StatusOr<api::ObjectMetadata>;

// Tells a write from another's with the same bytes.
constexpr const char* kWriteMark = "joist_write";
constexpr std::size_t kMaxIdleClients = 128;
constexpr std::chrono::seconds kPatience{60};

Kind KindOf(const cloud::Status& status) {
  switch (status.code()) {
    case cloud::StatusCode::kNotFound:
      return Kind::kNotFound;
    case cloud::StatusCode::kFailedPrecondition:
    case cloud::StatusCode::kAborted:
      return Kind::kChanged;
    case cloud::StatusCode::kUnauthenticated:
    case cloud::StatusCode::kPermissionDenied:
      return Kind::kDenied;
    case cloud::StatusCode::kInvalidArgument:
    case cloud::StatusCode::kOutOfRange:
    case cloud::StatusCode::kUnimplemented:
      return status.message().contains("CRC32C") ? Kind::kDamaged : Kind::kInvalid;
    case cloud::StatusCode::kDataLoss:
      return Kind::kDamaged;
    default:
      return Kind::kUnavailable;
  }
}

BucketError FailureOf(const cloud::Status& status, std::string_view action, std::string_view path,
                      bool source_was_pinned = false) {
  const Kind kind = KindOf(status);
  if (kind == Kind::kChanged || (kind == Kind::kNotFound && source_was_pinned)) {
    return Failure(Kind::kChanged, action, path, "somebody else has changed it meanwhile");
  }
  // The client quotes the whole reply.
  const std::string& text = status.message();
  const std::string reason = ErrorMessageIn(text.substr(std::min(text.find('{'), text.size())));
  return Failure(kind, action, path, reason.empty() ? text : reason);
}

Object ToObject(const api::ObjectMetadata& stored) {
  return {.name = stored.name(),
          .size = stored.size(),
          .generation = stored.generation(),
          .metageneration = stored.metageneration(),
          .updated_nanos = std::chrono::nanoseconds(stored.updated().time_since_epoch()).count(),
          .crc32c = DecodeCrc32c(stored.crc32c()),
          .gzip_encoded = stored.content_encoding() == "gzip",
          .metadata = {stored.metadata().begin(), stored.metadata().end()},
          .content_type = stored.content_type()};
}

template <typename Option>
Option IfSet(std::optional<std::int64_t> generation) {
  return generation ? Option(*generation) : Option();
}

// One write of an object's contents.
class Write {
 public:
  Write(Bucket& bucket, std::string name, const WriteOptions& options)
      : bucket_(bucket), name_(std::move(name)), if_generation_(options.if_generation) {
    for (const auto& [key, value] : options.metadata) {
      if (key != kWriteMark) resource_.upsert_metadata(key, value);
    }
    if (if_generation_) resource_.upsert_metadata(kWriteMark, UniqueName());
    resource_.set_content_type(options.content_type.empty() ? "application/octet-stream"
                                                            : options.content_type);
  }

  api::WithObjectMetadata resource() const { return api::WithObjectMetadata(resource_); }
  api::IfGenerationMatch precondition() const {
    return IfSet<api::IfGenerationMatch>(if_generation_);
  }
  void Expect(std::uint32_t crc) {
    crc_ = crc;
    resource_.set_crc32c(EncodeCrc32c(crc));
  }

  Object Conclude(const Result& result, bool source_was_pinned = false) const {
    if (result) return Verified(ToObject(*result));
    const Kind kind = KindOf(result.status());
    if (if_generation_ && (kind == Kind::kChanged || kind == Kind::kNotFound)) {
      if (auto there = bucket_.Stat(name_); there && IsOurs(*there)) return std::move(*there);
    }
    throw FailureOf(result.status(), "write", bucket_.Path(name_), source_was_pinned);
  }

 private:
  bool IsOurs(const Object& object) const {
    const auto mark = object.metadata.find(kWriteMark);
    return mark != object.metadata.end() && mark->second == resource_.metadata(kWriteMark);
  }

  Object Verified(Object object) const {
    if (!crc_ || !object.crc32c || crc_ == object.crc32c) return object;
    throw Failure(Kind::kDamaged, "write", bucket_.Path(name_),
                  "what was stored has the wrong checksum");
  }

  Bucket& bucket_;
  std::string name_;
  std::optional<std::int64_t> if_generation_;
  std::optional<std::uint32_t> crc_;
  api::ObjectMetadata resource_;
};

class Resumable final : public ResumableUpload {
 public:
  Resumable(gcs::Write write, api::ObjectWriteStream stream)
      : write_(std::move(write)), stream_(std::move(stream)) {
    ThrowIfFailed();
  }

  void Write(std::string_view bytes) override {
    stream_.write(bytes.data(), std::ssize(bytes));
    ThrowIfFailed();
  }

  Object Finish() override {
    stream_.Close();
    return write_.Conclude(stream_.metadata());
  }

 private:
  void ThrowIfFailed() const {
    if (!stream_.last_status().ok()) write_.Conclude(stream_.last_status());
  }

  gcs::Write write_;
  api::ObjectWriteStream stream_;
};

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

struct RemoteBucket::GoogleClient : api::Client {
  GoogleClient(const BucketSettings& settings, const Credentials& credentials)
      : api::Client(Options(settings, credentials)) {
    if (!settings.billing_project.empty()) {
      payer = api::UserProject(settings.billing_project);
      payer_header = api::CustomHeader("x-goog-user-project", settings.billing_project);
    }
  }

  static cloud::Options Options(const BucketSettings& settings, const Credentials& credentials) {
    const Retries& retries = settings.retries;
    return GoogleOptions(credentials)
        .set<api::RestEndpointOption>(settings.endpoint)
        .set<cloud::storage_experimental::HttpVersionOption>("1.1")
        .set<api::ConnectionPoolSizeOption>(1)
        .set<api::EnableCurlSigpipeHandlerOption>(false)
        .set<api::TransferStallTimeoutOption>(kPatience)
        .set<api::RetryPolicyOption>(
            api::LimitedErrorCountRetryPolicy(retries.attempts - 1).clone())
        .set<api::BackoffPolicyOption>(
            api::ExponentialBackoffPolicy(retries.first_pause / 2, retries.longest_pause, 2.0)
                .clone());
  }

  std::string token;
  api::UserProject payer;
  api::CustomHeader payer_header;  // For the one call that takes no UserProject.
};

// A client for one call. Threads must not share one: it pools libcurl's two kinds of handle apart,
// and handles that were used together share reference counts that are not atomic. These clients
// are handed the bucket's token, or each would fetch its own.
class RemoteBucket::ClientLoan {
 public:
  ClientLoan(RemoteBucket& bucket, const std::string& name) : bucket_(bucket) {
    bucket.CheckName(name);
    const std::string header = bucket.channel_.authorizer().Header();
    Credentials current{Credentials::Kind::kNone};
    if (!header.empty())
      current = {Credentials::Kind::kToken, header.substr(header.rfind(' ') + 1)};
    std::unique_lock lock(bucket.clients_mutex_);
    if (!bucket.idle_clients_.empty()) {
      client_ = std::move(bucket.idle_clients_.back());
      bucket.idle_clients_.pop_back();
    }
    lock.unlock();
    if (!client_ || client_->token != current.value) {
      client_ = std::make_shared<GoogleClient>(bucket.settings_, current);
      client_->token = current.value;
    }
  }
  ClientLoan(const ClientLoan&) = delete;
  ~ClientLoan() {
    const std::scoped_lock lock(bucket_.clients_mutex_);
    if (bucket_.idle_clients_.size() < kMaxIdleClients) {
      bucket_.idle_clients_.push_back(std::move(client_));
    }
  }

  GoogleClient* operator->() const { return client_.get(); }

 private:
  RemoteBucket& bucket_;
  std::shared_ptr<GoogleClient> client_;
};

void RemoteBucket::CheckName(const std::string& name) const {
  if (const std::string_view fault = ObjectNameFault(name); !fault.empty()) {
    throw Failure(Kind::kInvalid, "write", Path(name), std::string(fault));
  }
}

Object RemoteBucket::Put(const std::string& name, std::string_view bytes,
                         const WriteOptions& options) {
  const ClientLoan client(*this, name);
  Write write(*this, name, options);
  const std::uint32_t crc = Crc32c(bytes);
  write.Expect(crc);
  return write.Conclude(client->InsertObject(name_, name, bytes, write.resource(),
                                             write.precondition(), client->payer,
                                             api::Crc32cChecksumValue(EncodeCrc32c(crc))));
}

std::unique_ptr<ResumableUpload> RemoteBucket::StartUpload(const std::string& name,
                                                           const WriteOptions& options) {
  CheckName(name);
  channel_.authorizer().Header();  // The client would retry a lack of credentials for long.
  // An upload may outlast a token, so this client renews its own. The stream keeps it alive.
  const auto client = std::make_unique<GoogleClient>(settings_, settings_.credentials);
  const Write write(*this, name, options);
  return std::make_unique<Resumable>(
      write, client->WriteObject(name_, name, write.resource(), write.precondition(), client->payer,
                                 api::AutoFinalizeDisabled(), api::UploadBufferSize(256 * 1024)));
}

Object RemoteBucket::Compose(std::span<const Object> sources, const std::string& name,
                             const WriteOptions& options) {
  const ClientLoan client(*this, name);
  Write write(*this, name, options);
  std::vector<api::ComposeSourceObject> parts;
  std::optional<std::uint32_t> crc = 0;
  for (const Object& source : sources) {
    parts.push_back({source.name, source.generation, {}});
    crc = crc && source.crc32c ? std::optional(JoinCrc32c(*crc, *source.crc32c, source.size))
                               : std::nullopt;
  }
  if (crc) write.Expect(*crc);
  return write.Conclude(client->ComposeObject(name_, std::move(parts), name, write.resource(),
                                              write.precondition(), client->payer),
                        /*source_was_pinned=*/true);
}

Object RemoteBucket::Copy(const Object& from, const std::string& to,
                          std::optional<std::int64_t> if_generation) {
  const ClientLoan client(*this, to);
  const Result result = client->RewriteObjectBlocking(
      name_, from.name, name_, to, api::SourceGeneration(from.generation),
      IfSet<api::IfGenerationMatch>(if_generation), client->payer);
  if (result) return ToObject(*result);
  if (KindOf(result.status()) == Kind::kChanged) {
    if (auto copy = FindCopy(*this, from, to, if_generation)) return std::move(*copy);
  }
  throw FailureOf(result.status(), "copy " + Path(from.name) + " to", Path(to), true);
}

Object RemoteBucket::Move(const Object& from, const std::string& to,
                          std::optional<std::int64_t> if_generation) {
  const ClientLoan client(*this, to);
  const Result result =
      client->MoveObject(name_, from.name, to, api::IfSourceGenerationMatch(from.generation),
                         IfSet<api::IfGenerationMatch>(if_generation), client->payer_header);
  if (result) return ToObject(*result);
  const Kind kind = KindOf(result.status());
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
  throw FailureOf(result.status(), "move " + Path(from.name) + " to", Path(to), true);
}

void RemoteBucket::Delete(const std::string& name, std::optional<std::int64_t> if_generation) {
  const ClientLoan client(*this, name);
  const cloud::Status status = client->DeleteObject(
      name_, name, IfSet<api::IfGenerationMatch>(if_generation), client->payer);
  if (status.ok() || KindOf(status) == Kind::kNotFound) return;
  if (KindOf(status) == Kind::kChanged && !Stat(name)) return;
  throw FailureOf(status, "delete", Path(name));
}

Object RemoteBucket::Patch(const Object& object, const Metadata& metadata) {
  const ClientLoan client(*this, object.name);
  api::ObjectMetadataPatchBuilder patch;
  for (const auto& [key, value] : metadata) patch.SetMetadata(key, value);
  const Result result = client->PatchObject(
      name_, object.name, patch, api::IfGenerationMatch(object.generation), client->payer);
  if (result) return ToObject(*result);
  throw FailureOf(result.status(), "update", Path(object.name), true);
}

}  // namespace joist::storage::gcs
