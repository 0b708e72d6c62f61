#include "joist/transforms/image/prepare_images.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <memory>
#include <mutex>
#include <optional>

#include "joist/base/format.h"
#include "joist/model/settings.h"
#include "joist/storage/path.h"
#include "joist/storage/url.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/image/image_workers.h"
#include "joist/transforms/image/pending_rows.h"
#include "joist/transforms/image/pooled_rows.h"

namespace joist {
namespace {

constexpr std::size_t kMd5Digits = 32;
constexpr std::size_t kSha256Digits = 64;
constexpr std::chrono::milliseconds kPatience(20);
// After a core has been idle at this many checks in a row, the runner may open another bundle.
constexpr int kIdleChecks = 5;

using FieldIndex = std::optional<std::size_t>;

std::string_view TextOf(const Row& row, FieldIndex field) {
  if (!field || row[*field].is_null()) return {};
  return absl::StripAsciiWhitespace(row[*field].AsString());
}

// A wrong checksum comes first: a "removed" page is better told by that than by not decoding.
ImageStatus StatusOf(const ImageWorkers::Result& result, std::string_view checksum) {
  const std::string& actual = checksum.size() == kMd5Digits ? result.md5 : result.sha256;
  if (!checksum.empty() && !actual.empty() && !absl::EqualsIgnoreCase(checksum, actual)) {
    return {.cause = "checksum_mismatch",
            .detail = Formatted("the bytes have the checksum {}, not {}", actual, checksum)};
  }
  if (result.image) return {};
  const Rejection& fault = result.image.error();
  return {.cause = fault.cause, .detail = fault.detail, .transient = fault.transient};
}

void AddTimes(const ImageWorkers::Result& result, ImageStatus& status) {
  status.fetch_nanos = result.fetch_time.count();
  if (!result.image) return;
  status.decode_nanos = result.image->decode_time.count();
  status.resize_nanos = result.image->resize_time.count();
  status.encode_nanos = result.image->encode_time.count();
}

// Gathers rows, then orders their images all at once and emits each row as its image is done.
class PrepareFn {
 public:
  PrepareFn(Schema input, const ImageFields& fields, ImageWorkers::Options options)
      : options_(std::move(options)),
        rows_at_once_(fields.rows_at_once),
        url_(input.IndexOf(fields.url_field)),
        checksum_(Optional(input, fields.checksum_field)),
        manifest_(Optional(input, fields.manifest_field)),
        status_(Optional(input, fields.status_field)),
        input_(input),
        output_(WithField(input, {fields.image_field, {FieldType::kBytes, status_.has_value()}})),
        errors_(WithField(input, {"error", FieldTypeOf<ImageStatus>()})) {}

  Schema output_schema() const { return output_; }
  Schema errors_schema() const { return errors_; }

  void Setup(Context& context) {
    const std::scoped_lock lock(shared_->mutex);
    workers_ = shared_->workers.lock();
    if (workers_) return;
    options_.threads = context.threads();
    options_.memory_limit = context.memory_limit();
    shared_->workers = workers_ = std::make_shared<ImageWorkers>(options_);
  }

  void Process(Row&& row, Output<Row>& out, Output<Row>& errors, Context& context) {
    if (status_ && !row[*status_].is_null()) {
      row.Reuse(output_);
      return out(std::move(row));
    }
    if (const auto fault = Check(row)) return Emit(row, *fault, {}, context.meta(), out, errors);

    if (pending_ && std::ssize(*pending_) >= rows_at_once_) FinishBundle(out, errors, context);
    if (!pending_) pending_ = std::make_shared<PendingRows>(input_);
    std::string key(TextOf(row, url_));
    if (!storage::IsHttpUrl(key)) key = FolderOf(row) + '\0' + key;
    pending_->Add(key, row, context.meta());
  }

  void FinishBundle(Output<Row>& out, Output<Row>& errors, Context& context) {
    const std::shared_ptr<PendingRows> pending = std::exchange(pending_, nullptr);
    if (!pending) return;
    pending->Seal();
    ImageWorkers::Orders orders(*workers_);
    for (std::size_t group = 0; group < pending->groups().size(); ++group) {
      Order(*pending, group, orders);
    }
    int idle_checks = 0;
    for (std::size_t left = pending->groups().size(); left > 0;) {
      context.ThrowIfCancelled();
      idle_checks = workers_->HasIdleThread() ? idle_checks + 1 : 0;
      if (idle_checks > kIdleChecks) context.NoteWaiting();
      for (ImageWorkers::Result& result : orders.Collect(kPatience)) {
        EmitGroup(*pending, result, out, errors);
        --left;
      }
      out.Flush();
      errors.Flush();
    }
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::weak_ptr<ImageWorkers> workers;
  };

  static FieldIndex Optional(Schema schema, const std::string& name) {
    return name.empty() ? FieldIndex() : schema.IndexOf(name);
  }

  std::string FolderOf(const Row& row) const {
    return manifest_ ? storage::ParentPath(row[*manifest_].AsString()) : ".";
  }

  std::optional<ImageStatus> Check(const Row& row) const {
    if (TextOf(row, url_).empty()) return ImageStatus{"missing_url", "the row has no URL"};
    const std::size_t digits = TextOf(row, checksum_).size();
    if (digits == 0 || digits == kMd5Digits || digits == kSha256Digits) return std::nullopt;
    return ImageStatus{"bad_checksum",
                       Formatted("the checksum has {} characters; MD5 has {} and SHA-256 has {}",
                                 digits, kMd5Digits, kSha256Digits)};
  }

  void Order(const PendingRows& pending, std::size_t group, ImageWorkers::Orders& orders) {
    ImageWorkers::Request request;
    for (const PendingRows::Entry& entry : pending.groups()[group]) {
      pending.Load(entry, row_);
      request.md5 |= TextOf(row_, checksum_).size() == kMd5Digits;
      request.sha256 |= TextOf(row_, checksum_).size() == kSha256Digits;
    }
    const std::string folder = FolderOf(row_);
    request.location = TextOf(row_, url_);
    request.folder = folder;
    orders.Submit(group, request);
  }

  void EmitGroup(const PendingRows& pending, ImageWorkers::Result& result, Output<Row>& out,
                 Output<Row>& errors) {
    const PendingRows::Group& group = pending.groups()[result.ticket];
    for (const PendingRows::Entry& entry : group) {
      pending.Load(entry, row_);
      ImageStatus status = StatusOf(result, TextOf(row_, checksum_));
      if (&entry == &group.front()) AddTimes(result, status);
      Value image;
      if (status.cause.empty()) {
        std::string& bytes = result.image->bytes;
        image = &entry == &group.back() ? Value(std::move(bytes)) : Value(bytes);
      }
      Emit(row_, status, std::move(image), entry.meta, out, errors);
    }
  }

  void Emit(Row& row, const ImageStatus& status, Value image, const Meta& meta, Output<Row>& out,
            Output<Row>& errors) const {
    const bool is_error = !status_ && image.is_null();
    if (status_) row[*status_] = ToRow(status);
    row.Reuse(is_error ? errors_ : output_);
    row[input_.size()] = is_error ? Value(ToRow(status)) : std::move(image);
    (is_error ? errors : out).In(meta, std::exchange(row, {}));
  }

  ImageWorkers::Options options_;
  std::int64_t rows_at_once_;
  std::size_t url_;
  FieldIndex checksum_;
  FieldIndex manifest_;
  FieldIndex status_;
  Schema input_;
  Schema output_;
  Schema errors_;

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();  // Among this step's copies.
  std::shared_ptr<ImageWorkers> workers_;
  std::shared_ptr<PendingRows> pending_;
  Row row_;
};

RowCollections Expand(Pipeline& pipeline, const Row& config, const RowCollections& inputs) {
  const auto access = FromRow<AccessSettings>(config);
  ImageWorkers::Options options{
      .download = ToDownloadOptions(access, FromRow<NetworkSettings>(config)),
      .image_roots = access.image_root};
  if (config.schema().Find("size"))
    options.prepare = ToPrepareOptions(FromRow<ImageSettings>(config));
  options.download.temp_folder = pipeline.options().temp_folder;
  const ImageWorkers refuses_wrong_options(options);

  const PCollection<Row>& rows = inputs.at("input");
  auto fields = FromRow<ImageFields>(config);
  for (const auto& [field, planned] :
       {std::pair(&fields.checksum_field, "_checksum"), std::pair(&fields.manifest_field, "_file"),
        std::pair(&fields.status_field, "_status")}) {
    const bool from_plan = rows.schema().Find("_place") && rows.schema().Find(planned);
    if (field->empty() && from_plan) *field = planned;
  }
  const PrepareFn prepare(rows.schema(), fields, options);
  const auto [output, errors] = rows | ParDo(prepare).Named("Prepare");
  return {{"output", output.WithSchema(prepare.output_schema())},
          {"errors", errors.WithSchema(prepare.errors_schema())}};
}

}  // namespace

void RegisterPrepareImages(Registry& registry) {
  registry.Add(
      {.name = "PrepareImages",
       .description = "Fetches the image that each row names, resizes it and encodes it.",
       .config = DeclareConfig<ImageFields, ImageSettings, AccessSettings, NetworkSettings>(),
       .inputs = {"input"},
       .outputs = {"output", "errors"},
       .expand = Expand});
}

void RegisterFetchImages(Registry& registry) {
  registry.Add({.name = "FetchImages",
                .description = "Adds the bytes of the file that each row names by URL or path.",
                .config = DeclareConfig<ImageFields, AccessSettings, NetworkSettings>(),
                .inputs = {"input"},
                .outputs = {"output", "errors"},
                .expand = Expand});
}

}  // namespace joist
