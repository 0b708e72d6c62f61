#include "joist/transforms/dataset/report.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <set>

#include "joist/base/format.h"
#include "joist/base/page.h"
#include "joist/base/units.h"
#include "joist/base/version.h"
#include "joist/image/image.h"
#include "joist/storage/path.h"
#include "joist/transforms/dataset/shard_reader.h"

namespace joist::dataset {
namespace {

using Data = Json;

constexpr unsigned char kPage[] = {
#embed "report.html"
};

constexpr std::size_t kSamples = 24;
// Rows that share a picture lie together, so finding different ones takes more rows than that.
constexpr int kMostRowsToScan = 200;
constexpr int kThumbnailSide = 192;

std::string Percent(std::int64_t part, std::int64_t whole) {
  const double share = whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  return Formatted("{:.1f}%", 100 * share);
}

Data Tile(const Json& fields, image::Pixels pixels) {
  const image::Size size = pixels.size;
  if (std::max(size.width, size.height) > kThumbnailSide) {
    pixels = image::Resize(
        pixels, {.size = {kThumbnailSide, kThumbnailSide}, .mode = image::ResizeMode::kLongest});
  }
  return {{"jpeg", absl::Base64Escape(image::Encode(pixels, {.quality = 80}))},
          {"size", Formatted("{}×{}", size.width, size.height)},
          {"id", Shorten(fields.value("id", ""))},
          {"url", Shorten(fields.value("url", ""))},
          {"caption", Shorten(fields.value("caption", ""))}};
}

Data Samples(const Layout& layout, const Summary& summary) {
  Data tiles = Data::array();
  std::set<std::string> urls;
  int scanned = 0;
  for (const Summary::Shard& shard : summary.shards) {
    ShardReader reader(layout.Path(shard.name));
    while (const auto next = reader.Next()) {
      if (tiles.size() == kSamples || ++scanned > kMostRowsToScan) return tiles;
      const OrRejection<StoredSample>& sample = *next;
      if (!sample || !sample->image || !urls.insert(sample->fields.value("url", "")).second) {
        continue;
      }
      if (auto stored = image::ReadStored(*sample->image)) {
        tiles.push_back(Tile(sample->fields, std::move(stored->pixels)));
      }
    }
  }
  return tiles;
}

Data Causes(const Summary& summary, const Examples& examples) {
  Data causes = Data::array();
  for (const auto& [cause, count] : LargestFirst(summary.causes)) {
    Data rows = Data::array();
    for (const RejectedRow& row : examples.at(cause)) {
      rows.push_back({{"place", Formatted("{}:{}", storage::BaseName(row.file), row.line)},
                      {"url", Shorten(row.url.value_or(""))},
                      {"detail", Shorten(row.detail)}});
    }
    causes.push_back({{"name", cause}, {"count", FormatCount(count)}, {"examples", rows}});
  }
  return causes;
}

Data Steps(const Tally& step_nanos) {
  Data steps = Data::array();
  const auto longest = step_nanos.empty() ? 0 : LargestFirst(step_nanos).front().second;
  for (const char* step : {"fetch", "decode", "resize", "encode", "write"}) {
    const std::int64_t nanos = step_nanos.contains(step) ? step_nanos.at(step) : 0;
    steps.push_back({{"name", step},
                     {"time", FormatDuration(static_cast<double>(nanos) / 1e9)},
                     {"width", Percent(nanos, longest)}});
  }
  return steps;
}

Data Settings(const JobRecord& job) {
  constexpr std::size_t kMostInputs = 5;
  Data settings = Data::array();
  const auto add = [&](const std::string& name, const std::string& value) {
    settings.push_back({{"name", name}, {"value", value}});
  };
  for (std::size_t i = 0; i < std::min(job.inputs.size(), kMostInputs); ++i) {
    add("manifest", job.inputs[i].at("path"));
  }
  if (job.inputs.size() > kMostInputs) {
    add("manifest", Formatted("and {} more", job.inputs.size() - kMostInputs));
  }
  for (const auto& [name, value] : job.settings.items()) {
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    const bool is_off = text.empty() || value.empty() || value == 0 || value == false;
    if (!is_off) add(name, text);
  }
  return settings;
}

Data Counts(const Summary& summary) {
  Data counts = Data::array();
  const auto add = [&](const char* name, std::int64_t count, const std::string& note) {
    counts.push_back({{"name", name},
                      {"count", FormatCount(count)},
                      {"share", Percent(count, summary.read)},
                      {"note", note}});
  };
  add("written", summary.written,
      FormatBytes(summary.bytes()) + " in " + CountOf(std::ssize(summary.shards), "shard"));
  add("filtered", summary.filtered, Describe(summary.filters));
  add("rejected", summary.rejected, summary.rejected > 0 ? "all in _rejected.jsonl" : "");
  return counts;
}

}  // namespace

std::string RenderReport(const Layout& layout, const JobRecord& job, const Summary& summary,
                         const Examples& examples, const Tally& step_nanos) {
  const Data data = {{"title", storage::BaseName(layout.folder()) + " · Joist report"},
                     {"name", storage::BaseName(layout.folder())},
                     {"version", Version()},
                     {"status", summary.status},
                     {"read", FormatCount(summary.read)},
                     {"time", FormatDuration(summary.seconds)},
                     {"notes", summary.notes},
                     {"counts", Counts(summary)},
                     {"causes", Causes(summary, examples)},
                     {"steps", Steps(step_nanos)},
                     {"samples", Samples(layout, summary)},
                     {"settings", Settings(job)}};
  return RenderPage(kPage, JsonText(data));
}

}  // namespace joist::dataset
