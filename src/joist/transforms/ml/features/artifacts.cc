#include "joist/transforms/ml/features/artifacts.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "joist/base/digest.h"
#include "joist/base/format.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/transforms/ml/document.h"

namespace joist::ml {
namespace {

constexpr DocumentKind kAttributes{"joist.ml_transform", 1};

std::string AttributesPath(const std::string& folder) {
  return storage::JoinPath(folder, "attributes.json");
}

std::string Sha256(std::string_view bytes) {
  return Digest(Digest::Kind::kSha256).Add(bytes).Finish();
}

// A name that any store takes, and that differs from those `taken` in more than letter case.
std::string VocabularyName(const Fitted& fitted, std::set<std::string>& taken) {
  constexpr std::size_t kLongest = 100;
  const Feature& feature = fitted.feature;
  std::string name = (feature.config.vocab_filename.value_or("vocabulary") + "_" + feature.column)
                         .substr(0, kLongest);
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '_');
  if (!taken.insert(absl::AsciiStrToLower(name)).second) name += Formatted(".{}", fitted.order);
  return name + ".txt";
}

// Whether a feature has learnt all that its operation needs.
bool IsWhole(const Feature& feature) {
  const Operation operation = feature.operation();
  if (operation == Operation::kVocabulary) {
    return feature.vocabulary && !feature.vocabulary->file.contains('/');
  }
  const auto has_boundaries = [&](const FeatureStatistics& learnt) {
    return std::ssize(learnt.boundaries) == feature.config.num_buckets.value_or(1) - 1 &&
           std::ranges::is_sorted(learnt.boundaries);
  };
  return !feature.vocabulary &&
         feature.statistics.empty() == (operation == Operation::kApplyBuckets) &&
         std::ranges::all_of(feature.statistics, has_boundaries);
}

}  // namespace

bool HasArtifacts(const std::string& folder) {
  return storage::FileSystemFor(folder).Stat(AttributesPath(folder)).has_value();
}

void WriteArtifacts(const std::string& folder, std::vector<Fitted> features, bool keep_scalars) {
  std::ranges::sort(features, {}, &Fitted::order);
  Attributes attributes{.keep_scalars = keep_scalars};
  std::set<std::string> taken;
  for (Fitted& fitted : features) {
    if (fitted.feature.operation() == Operation::kVocabulary) {
      const std::string name = VocabularyName(fitted, taken);
      PublishFile(storage::JoinPath(folder, name), fitted.tokens);
      fitted.feature.vocabulary = {name, std::ranges::count(fitted.tokens, '\n'),
                                   Sha256(fitted.tokens)};
    }
    attributes.transforms.push_back(std::move(fitted.feature));
  }
  PublishFile(AttributesPath(folder), ToDocument(kAttributes, ToRow(attributes)));
}

Attributes ReadAttributes(const std::string& folder) {
  if (!HasArtifacts(folder)) {
    throw UsageError("there are no artifacts in " + folder,
                     {.help = "make them first, with write_artifact_location"});
  }
  const std::string path = AttributesPath(folder);
  auto attributes = ReadDocument<Attributes>(kAttributes, path);
  if (attributes.transforms.empty())
    throw Error(path + " is damaged", {.cause = "it has no transforms"});
  for (const Feature& feature : attributes.transforms) {
    try {
      CheckConfig(feature);
      if (!IsWhole(feature)) throw Error(feature.type + " lacks what it has to have learnt");
    } catch (const Error& error) {
      throw Error(path + " is damaged", {.cause = error.message()});
    }
  }
  return attributes;
}

Bytes ReadTokens(const std::string& folder, const Feature& feature) {
  if (!feature.vocabulary) return {};
  const std::string path = storage::JoinPath(folder, feature.vocabulary->file);
  Bytes tokens = storage::ReadFile(path);
  if (Sha256(tokens) == feature.vocabulary->sha256) return tokens;
  throw Error(path + " has changed since it was saved",
              {.cause = tokens.contains('\r') ? "its lines now end in CRLF"
                                              : "it does not have the SHA-256 in attributes.json",
               .help = "restore it: other ids would not be those that a model was trained on"});
}

}  // namespace joist::ml
