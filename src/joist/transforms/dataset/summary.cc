#include "joist/transforms/dataset/summary.h"

#include <algorithm>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/base/version.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/storage/unique_name.h"
#include "joist/transforms/dataset/access_advice.h"
#include "joist/transforms/dataset/job_record.h"
#include "joist/transforms/dataset/rejects.h"
#include "joist/transforms/dataset/report.h"

namespace joist::dataset {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary::Shard, name, samples, bytes, sha256)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary, status, read, written, filtered, rejected, causes,
                                   filters, notes, seconds, shards)

namespace {

constexpr std::size_t kExamplesPerCause = 3;

double BusySeconds(std::vector<Receipt> receipts) {
  std::ranges::sort(receipts, {}, &Receipt::started_millis);
  std::int64_t total = 0;
  std::int64_t covered_until = 0;
  for (const Receipt& receipt : receipts) {
    const std::int64_t start = std::max(covered_until, receipt.started_millis);
    covered_until = std::max(start, receipt.finished_millis);
    total += covered_until - start;
  }
  return static_cast<double>(total) / 1000;
}

// A retryable reject of an earlier round was taken up by the next, and counts there.
Summary Count(const std::vector<Receipt>& receipts) {
  Summary summary{.causes = Retryable(receipts), .seconds = BusySeconds(receipts)};
  for (const Receipt& receipt : receipts) {
    if (receipt.round == 0) {
      summary.read += receipt.written + Total(receipt.filtered) + Total(receipt.rejected) +
                      Total(receipt.retryable);
    }
    summary.written += receipt.written;
    Add(receipt.filtered, summary.filters);
    Add(receipt.rejected, summary.causes);
    if (!receipt.name.empty()) {
      summary.shards.push_back({receipt.name, receipt.written, receipt.bytes, receipt.sha256});
    }
  }
  summary.filtered = Total(summary.filters);
  summary.rejected = Total(summary.causes);
  if (summary.read != summary.written + summary.filtered + summary.rejected) {
    throw Error("the receipts do not add up to the rows that were read",
                {.help = "add --overwrite to start again"});
  }
  return summary;
}

std::string NewDraft(const Layout& layout, const std::string& path) {
  return storage::JoinPath(layout.scratch(), storage::BaseName(path) + '-' + storage::UniqueName());
}

Examples WriteRejected(const Layout& layout, const std::vector<Receipt>& receipts,
                       AccessAdvice& refused) {
  storage::FileSystem& files = storage::FileSystemFor(layout.folder());
  const std::string draft = NewDraft(layout, layout.rejected());
  files.MakeFolders(layout.scratch());
  const auto out = files.Create(draft, storage::Durability::kSynced);
  Examples examples;
  for (const Receipt& receipt : receipts) {
    ForEachReject(layout, receipt, [&](const RejectedRow& row) {
      if (row.retryable && receipt.round != receipts.back().round) return;
      out->Write(ToJsonLine(row));
      refused.Add(row);
      if (auto& some = examples[row.cause]; some.size() < kExamplesPerCause) some.push_back(row);
    });
  }
  out->Close();
  files.Rename(draft, layout.rejected());
  return examples;
}

void Judge(Summary& summary, const Examples& examples, double max_rejected) {
  const auto tried = static_cast<double>(summary.written + summary.rejected);
  const auto rejected = static_cast<double>(summary.rejected);
  summary.status = summary.written > 0 ? kComplete : kEmpty;
  if (summary.read == 0) {
    summary.notes.emplace_back("Nothing was written: the manifests hold no rows.");
  } else if (tried == 0) {
    summary.notes.push_back(Formatted("Nothing was written: every row was filtered out ({}).",
                                      Describe(summary.filters)));
  } else if (const bool too_many = rejected / tried > max_rejected;
             too_many || summary.written == 0) {
    if (too_many) summary.status = kTooManyRejected;
    const auto most = std::ranges::max_element(summary.causes, {}, &Tally::value_type::second);
    const RejectedRow& example = examples.at(most->first).front();
    const std::string verdict =
        summary.written == 0
            ? "Nothing was written: every row was rejected"
            : Formatted("{:.3g}% of the rows were rejected, more than --max-rejected {} allows",
                        100 * rejected / tried, max_rejected);
    summary.notes.push_back(Formatted("{}. The most common cause is {}, as at {}:{}: {}", verdict,
                                      example.cause, example.file, example.line, example.detail));
  }
}

void Advise(Summary& summary, const AccessAdvice& refused, const Tally& retryable) {
  if (refused.rows() > 0) {
    summary.notes.push_back(
        Formatted("A safety rule refused {}. If you trust the manifest, add {}{}",
                  CountOf(refused.rows(), "row"), refused.Flags(),
                  summary.written > 0 ? " --retry-rejected" : ""));
  }
  const std::int64_t transient = Total(retryable) - refused.rows();
  if (transient > 0) {
    summary.notes.push_back(
        Formatted("{} failed for a cause that may pass. To try again, add --retry-rejected",
                  CountOf(transient, "row")));
  }
}

}  // namespace

void Publish(const Layout& layout, const std::string& path, std::string_view contents) {
  storage::FileSystem& files = storage::FileSystemFor(path);
  const std::string draft = NewDraft(layout, path);
  files.Publish(draft, contents);
  files.Rename(draft, path);
}

void Summarize(const Layout& layout, double max_rejected) {
  const std::vector<Receipt> receipts = ReadReceipts(layout);
  if (!LatestRound(receipts).finished) {
    throw Error("a shard of " + layout.folder() + " has no receipt",
                {.help = "run the same command again"});
  }
  // An attempt may have failed after its receipt, and then its retry has lost to that receipt.
  FinishRenames(layout, receipts);
  RequireShards(layout, receipts);
  Summary summary = Count(receipts);
  AccessAdvice refused;
  const Examples examples = WriteRejected(layout, receipts, refused);
  Judge(summary, examples, max_rejected);
  Advise(summary, refused, Retryable(receipts));

  Tally step_nanos;
  for (const Receipt& receipt : receipts) Add(receipt.step_nanos, step_nanos);
  const JobRecord job = ReadJobRecord(layout);
  Publish(layout, layout.report(), RenderReport(layout, job, summary, examples, step_nanos));

  Json document = NewDocument();
  document["joist_version"] = Version();
  to_json(document, summary);
  document.update({{"inputs", job.inputs}, {"settings", job.settings}});
  Publish(layout, layout.summary(), JsonText(document, /*indent=*/true) + '\n');
}

void WithdrawSummary(const Layout& layout) {
  for (const auto& path : {layout.summary(), layout.rejected(), layout.report()}) {
    storage::FileSystemFor(path).Remove(path);
  }
}

Summary ReadSummary(const Layout& layout) {
  Summary summary;
  ReadDocument(layout.summary(), [&](const Json& document) { document.get_to(summary); });
  return summary;
}

}  // namespace joist::dataset
