// RemoteBucket's resumable uploads, which Google's client sends and retries.

#include <google/cloud/storage/client.h>

#include "joist/storage/gcs/google_options.h"
#include "joist/storage/gcs/marked_write.h"
#include "joist/storage/gcs/remote_bucket.h"
#include "joist/storage/gcs/replies.h"
#include "joist/storage/offline.h"

namespace joist::storage::gcs {
namespace {

namespace cloud = google::cloud;
namespace api = google::cloud::storage;
using Kind = BucketError::Kind;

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

BucketError FailureOf(const cloud::Status& status, std::string_view path) {
  const Kind kind = KindOf(status);
  if (kind == Kind::kChanged) {
    return Failure(kind, "write", path, "somebody else has changed it meanwhile");
  }
  // The client quotes the whole reply.
  const std::string& text = status.message();
  const std::string reason = ErrorMessageIn(text.substr(std::min(text.find('{'), text.size())));
  return Failure(kind, "write", path, reason.empty() ? text : reason);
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

api::Client MakeClient(const BucketSettings& settings) {
  const Retries& retries = settings.retries;
  return api::Client(
      GoogleOptions(settings.credentials)
          .set<api::RestEndpointOption>(settings.endpoint)
          .set<cloud::storage_experimental::HttpVersionOption>("1.1")
          .set<api::ConnectionPoolSizeOption>(1)
          .set<api::EnableCurlSigpipeHandlerOption>(false)
          .set<api::TransferStallTimeoutOption>(kPatience)
          .set<api::RetryPolicyOption>(
              api::LimitedErrorCountRetryPolicy(retries.attempts - 1).clone())
          .set<api::BackoffPolicyOption>(
              api::ExponentialBackoffPolicy(retries.first_pause / 2, retries.longest_pause, 2.0)
                  .clone()));
}

// It has the service verify the checksum of all that was written.
class Resumable final : public ResumableUpload {
 public:
  Resumable(MarkedWrite write, api::ObjectWriteStream stream)
      : write_(std::move(write)), stream_(std::move(stream)) {
    ThrowIfFailed();
  }

  void Write(std::string_view bytes) override {
    stream_.write(bytes.data(), std::ssize(bytes));
    ThrowIfFailed();
  }

  Object Finish() override {
    stream_.Close();
    if (stream_.metadata()) return ToObject(*stream_.metadata());
    return write_.Recover(FailureOf(stream_.metadata().status(), write_.path()));
  }

 private:
  void ThrowIfFailed() const {
    if (!stream_.last_status().ok()) throw FailureOf(stream_.last_status(), write_.path());
  }

  MarkedWrite write_;
  api::ObjectWriteStream stream_;
};

}  // namespace

// Each upload has a client of its own, which its stream keeps alive. Threads must not share one: it
// pools libcurl's two kinds of handle apart, and those share reference counts that are not atomic.
std::unique_ptr<ResumableUpload> RemoteBucket::StartUpload(const std::string& name,
                                                           const WriteOptions& options) {
  CheckName(name);
  CheckOnline();
  channel_.authorizer().Header();  // The client would retry a lack of credentials for long.
  const MarkedWrite write(*this, name, options);
  api::ObjectMetadata resource;
  resource.set_content_type(write.options().content_type);
  for (const auto& [key, value] : write.options().metadata) resource.upsert_metadata(key, value);
  const std::string& payer = settings_.billing_project;
  return std::make_unique<Resumable>(
      write, MakeClient(settings_).WriteObject(
                 name_, name, api::WithObjectMetadata(resource),
                 options.if_generation ? api::IfGenerationMatch(*options.if_generation)
                                       : api::IfGenerationMatch(),
                 payer.empty() ? api::UserProject() : api::UserProject(payer),
                 api::AutoFinalizeDisabled(), api::UploadBufferSize(256 * 1024)));
}

}  // namespace joist::storage::gcs
