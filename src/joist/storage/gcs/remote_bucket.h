#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "joist/storage/bucket.h"
#include "joist/storage/gcs/channel.h"

namespace joist::storage::gcs {

// A bucket behind the JSON API. Google's client finds the credentials and makes resumable uploads
// (writes.cc). A call that is one request goes to libcurl directly (reads.cc, changes.cc): the
// client takes three times the CPU for a photo and five times for a listing, whose pages it also
// hides, and loads the certificate authorities again for each connection.
class RemoteBucket final : public Bucket {
 public:
  // `settings` names its endpoint.
  RemoteBucket(std::string name, BucketSettings settings)
      : name_(std::move(name)),
        settings_(std::move(settings)),
        channel_(settings_.endpoint, settings_.credentials, settings_.retries,
                 /*may_be_public=*/true) {}

  const std::string& name() const override { return name_; }
  std::optional<Object> Stat(const std::string& name) override;
  ListPage List(const ListQuery& query, const std::string& token) override;
  Served Download(const std::string& name, const ReadRange& range, const Sink& sink) override;

  Object Put(const std::string& name, std::string_view bytes, const WriteOptions& options) override;
  std::unique_ptr<ResumableUpload> StartUpload(const std::string& name,
                                               const WriteOptions& options) override;
  Object Compose(std::span<const Object> sources, const std::string& name,
                 const WriteOptions& options) override;
  Object Copy(const Object& from, const std::string& to,
              std::optional<std::int64_t> if_generation) override;
  Object Move(const Object& from, const std::string& to,
              std::optional<std::int64_t> if_generation) override;
  void Delete(const std::string& name, std::optional<std::int64_t> if_generation) override;
  Object Patch(const Object& object, const Metadata& metadata) override;

 private:
  // Throws kInvalid if no object may be called `name`.
  void CheckName(const std::string& name) const;
  // A GET of `path`, which follows the bucket's "/o".
  RestRequest Request(std::string_view path) const;
  // The same for a call that is answered with an object, and the object in such an answer.
  RestRequest ForObject(std::string_view path) const;
  Object ObjectIn(Outcome outcome, std::string_view action, const std::string& name) const;

  const std::string name_;
  const BucketSettings settings_;
  Channel channel_;
};

// Why Cloud Storage allows no object of this name. Empty when it does.
std::string_view ObjectNameFault(std::string_view name);

// Of a request that has failed.
BucketError::Kind KindOf(const Outcome& outcome);

// "cannot ACTION PATH", with the help that suits the kind.
BucketError Failure(BucketError::Kind kind, std::string_view action, std::string_view path,
                    std::string cause);

}  // namespace joist::storage::gcs
