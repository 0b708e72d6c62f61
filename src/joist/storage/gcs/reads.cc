// RemoteBucket's calls that change nothing.

#include <absl/strings/numbers.h>

#include <algorithm>

#include "joist/base/format.h"
#include "joist/storage/checksum.h"
#include "joist/storage/gcs/backoff.h"
#include "joist/storage/gcs/remote_bucket.h"
#include "joist/storage/gcs/replies.h"

namespace joist::storage::gcs {
namespace {

using Kind = BucketError::Kind;

// A download that stalls is usually quick on a new connection. The wait doubles with each attempt.
constexpr std::chrono::seconds kFirstPatience{3};
constexpr std::chrono::seconds kLastPatience{48};
constexpr std::uint64_t kUnknown = kUnknownSize;

// The number that follows `mark` in a header's value, up to any of "-/,".
std::uint64_t NumberAfter(std::string_view text, std::string_view mark) {
  const std::size_t start = text.find(mark);
  if (start == std::string_view::npos) return kUnknown;
  text.remove_prefix(start + mark.size());
  std::uint64_t number = 0;
  return absl::SimpleAtoi(text.substr(0, text.find_first_of("-/,")), &number) ? number : kUnknown;
}

// One download over all its attempts. Trims each reply to the bytes that are still wanted, since a
// server may ignore the range and send the whole object.
class Transfer {
 public:
  Transfer(std::string path, const ReadRange& range, const Bucket::Sink& sink)
      : path_(std::move(path)),
        sink_(sink),
        served_{.generation = range.generation, .size = kUnknown},
        first_(range.offset),
        next_(range.offset),
        end_(range.offset + std::min(range.length, kUnknown - range.offset)) {}

  RestRequest Continue(RestRequest request) {
    in_reply_ = false;
    request.query.emplace_back("alt", "media");
    if (pinned()) request.query.emplace_back("generation", std::to_string(served_.generation));
    // Otherwise the service inflates an object that is stored as gzip, and ignores the range.
    request.headers.emplace_back("Accept-Encoding", "gzip");
    if (end_ != kUnknown) {
      request.headers.emplace_back("Range", Formatted("bytes={}-{}", next_, end_ - 1));
    } else if (next_ > 0) {
      request.headers.emplace_back("Range", Formatted("bytes={}-", next_));
    }
    return request;
  }

  bool Take(const ReplyHead& head, std::string_view bytes) {
    if (!std::exchange(in_reply_, true)) Begin(head);
    const std::uint64_t skipped = std::min<std::uint64_t>(next_ - at_, bytes.size());
    const std::string_view wanted = bytes.substr(skipped, end_ - next_);
    at_ += skipped + wanted.size();
    next_ += wanted.size();
    if (expected_crc_) crc_ = Crc32c(wanted, crc_);
    stopped_ = !wanted.empty() && !sink_(served_, wanted);
    return !stopped_ && skipped + wanted.size() == bytes.size();
  }

  // After a whole reply that did not state the size.
  void NoteEnd() {
    if (served_.size == kUnknown) served_.size = next_;
  }

  bool pinned() const { return served_.generation != 0; }
  bool done() const { return stopped_ || next_ >= std::min(end_, served_.size); }
  std::uint64_t next() const { return next_; }

  Served Finish() const {
    if (expected_crc_ && next_ == served_.size && crc_ != *expected_crc_) {
      throw Failure(Kind::kDamaged, "read", path_, "what arrived has the wrong checksum");
    }
    return served_;
  }

 private:
  void Begin(const ReplyHead& head) {
    const std::uint64_t generation = NumberAfter(head["x-goog-generation"], "");
    if (generation != kUnknown) {
      if (pinned() && std::cmp_not_equal(generation, served_.generation)) {
        throw Failure(Kind::kChanged, "read", path_, "it was replaced while it was being read");
      }
      served_.generation = static_cast<std::int64_t>(generation);
    }
    served_.gzip_encoded = head["content-encoding"] == "gzip";
    const std::string stored = head["x-goog-stored-content-encoding"];
    if (!stored.empty() && served_.gzip_encoded != (stored == "gzip")) {
      throw Failure(Kind::kDamaged, "read", path_, "a server has changed its encoding on the way");
    }
    const bool partial = head.status() == 206;
    const std::string extent = head[partial ? "content-range" : "content-length"];
    at_ = partial ? NumberAfter(extent, "bytes ") : 0;
    served_.size = NumberAfter(extent, partial ? "/" : "");
    if (served_.size == kUnknown)
      served_.size = NumberAfter(head["x-goog-stored-content-length"], "");
    if (at_ > next_) throw Failure(Kind::kDamaged, "read", path_, "another range came: " + extent);
    served_.crc32c = CrcIn(head["x-goog-hash"]);
    if (first_ == 0 && next_ == 0 && end_ >= served_.size) expected_crc_ = served_.crc32c;
  }

  static std::optional<std::uint32_t> CrcIn(std::string_view hashes) {
    constexpr std::string_view kMark = "crc32c=";
    const std::size_t start = hashes.find(kMark);
    if (start == std::string_view::npos) return std::nullopt;
    hashes.remove_prefix(start + kMark.size());
    return DecodeCrc32c(hashes.substr(0, hashes.find(',')));
  }

  const std::string path_;
  const Bucket::Sink& sink_;
  Served served_;
  const std::uint64_t first_;
  std::uint64_t next_;  // The first byte that the sink has not had.
  const std::uint64_t end_;
  std::uint64_t at_ = 0;  // Where the reply stands in the object.
  bool in_reply_ = false;
  bool stopped_ = false;
  std::optional<std::uint32_t> expected_crc_;
  std::uint32_t crc_ = 0;
};

}  // namespace

std::optional<Object> RemoteBucket::Stat(const std::string& name) {
  if (!ObjectNameFault(name).empty()) return std::nullopt;
  Outcome outcome = channel_.Send(ForObject("/" + UrlEncode(name)));
  if (outcome.ok()) return ObjectIn(std::move(outcome), "look at", name);
  if (KindOf(outcome) == Kind::kNotFound) return std::nullopt;
  throw Failure(KindOf(outcome), "look at", Path(name), outcome.Describe());
}

ListPage RemoteBucket::List(const ListQuery& query, const std::string& token) {
  RestRequest request = Request("");
  const auto add = [&](const char* name, std::string_view value) {
    if (!value.empty()) request.query.emplace_back(name, value);
  };
  add("prefix", query.prefix);
  add("delimiter", query.by_folder ? "/" : "");
  add("startOffset", query.start_offset);
  add("endOffset", query.end_offset);
  add("maxResults", std::to_string(query.page_size));
  add("pageToken", token);
  add("prettyPrint", "false");
  add("fields", Formatted("nextPageToken,prefixes,items({})", kObjectFields));
  Outcome outcome = channel_.Send(request);
  if (!outcome.ok()) {
    const Kind kind = KindOf(outcome);
    throw Failure(kind, "list", Path(query.prefix),
                  kind == Kind::kNotFound ? "there is no bucket " + name_ : outcome.Describe());
  }
  if (auto page = ParseListPage(std::move(outcome.reply.body))) return std::move(*page);
  throw Failure(Kind::kDamaged, "list", Path(query.prefix), "the reply is not a listing");
}

Served RemoteBucket::Download(const std::string& name, const ReadRange& range, const Sink& sink) {
  if (const std::string_view fault = ObjectNameFault(name); !fault.empty()) {
    throw Failure(Kind::kInvalid, "read", Path(name), std::string(fault));
  }
  if (range.length == 0) return {.generation = range.generation};
  Transfer transfer(Path(name), range, sink);
  Backoff backoff(settings_.retries);
  for (std::chrono::seconds patience = kFirstPatience;;) {
    if (range.stop.stop_requested()) throw Cancelled();
    const std::uint64_t before = transfer.next();
    const Outcome outcome =
        channel_.Attempt(transfer.Continue(Request("/" + UrlEncode(name))), patience,
                         std::bind_front(&Transfer::Take, &transfer), range.stop);
    // 416: the range starts at or past the end.
    if (outcome.ok() || outcome.reply.status == 416) transfer.NoteEnd();
    if (transfer.done()) return transfer.Finish();

    const Kind kind = outcome.ok() ? Kind::kDamaged : KindOf(outcome);
    if (kind == Kind::kNotFound && transfer.pinned()) {
      throw Failure(Kind::kChanged, "read", Path(name), "it was replaced or deleted meanwhile");
    }
    // Without a generation, a second request might read another object.
    const bool may_go_on = transfer.pinned() || transfer.next() == range.offset;
    if (may_go_on && transfer.next() > before) {
      backoff = Backoff(settings_.retries);
    } else if (!may_go_on || !outcome.transient || !backoff.Pause(range.stop)) {
      throw Failure(kind, "read", Path(name),
                    kind == Kind::kNotFound ? "there is no such object" : outcome.Describe());
    }
    patience = std::min(2 * patience, kLastPatience);
  }
}

}  // namespace joist::storage::gcs
