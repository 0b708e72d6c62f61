#include "joist/transforms/ml/features/analyze.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/exec/key_table.h"
#include "joist/transforms/core/group_by_key.h"
#include "joist/transforms/ml/sketches/moments.h"
#include "joist/transforms/ml/sketches/quantiles.h"
#include "joist/transforms/ml/whole_input.h"

namespace joist::ml {
namespace {

// Tokens are summed in this many parts, by hash, so that only those that pass top_k and
// frequency_threshold have to meet in one place.
constexpr std::int64_t kParts = 64;

// What is known of one feature from some rows.
struct Partial {
  std::vector<Moments> moments;  // For each position, or one for all.
  std::vector<QuantileSketch> sketches;
  Bytes tokens;  // Each with its length before it and its count after it.
};
JOIST_SCHEMA(Partial, moments, sketches, tokens);

using Keyed = KV<std::int64_t, Partial>;  // By feature * kParts + part.

struct Counted {
  std::string_view token;
  std::int64_t count = 0;
};

// Falling counts, and ties in reverse lexical order, as in TensorFlow Transform.
bool HasLowerId(const Counted& a, const Counted& b) {
  return std::tie(b.count, b.token) < std::tie(a.count, a.token);
}

void Pack(const Counted& counted, ByteWriter& out) {
  out.Sized(counted.token);
  out.Varint(counted.count);
}

std::vector<Counted> Unpack(std::string_view packed) {
  std::vector<Counted> tokens;
  for (ByteReader in(packed); !in.empty();) {
    tokens.push_back({.token = in.Sized(), .count = static_cast<std::int64_t>(in.Varint())});
  }
  return tokens;
}

void KeepTop(std::vector<Counted>& tokens, std::optional<std::int64_t> top_k) {
  if (!top_k || *top_k >= std::ssize(tokens)) return;
  std::ranges::nth_element(tokens, tokens.begin() + *top_k, HasLowerId);
  tokens.resize(*top_k);
}

class TokenCounter {
 public:
  // Without `counts`, each token counts once.
  void Add(std::span<const std::string_view> tokens, std::span<const Counted> counts = {}) {
    numbers_.resize(tokens.size());
    table_.Number(tokens, numbers_.data());
    counts_.resize(table_.size());
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      counts_[numbers_[i]] += counts.empty() ? 1 : counts[i].count;
    }
  }

  std::size_t bytes() const {
    return table_.bytes() + counts_.size() * (sizeof(std::int64_t) + sizeof(Counted));
  }

  // Valid until the next Add.
  std::vector<Counted> All() const {
    std::vector<Counted> all(counts_.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = {table_.key(i), counts_[i]};
    return all;
  }

 private:
  exec::KeyTable table_;
  std::vector<std::int64_t> counts_;
  std::vector<std::uint32_t> numbers_;
};

// Faster than adding each, which divides. Measuring from the first number keeps the sums accurate.
Moments MomentsOf(const FlatColumn& column) {
  Moments moments;
  double first = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < column.number_count(); ++i) {
    const double x = column.number(i);
    if (!std::isfinite(x)) continue;
    if (moments.count++ == 0) first = x;
    sum += x - first;
    squares += (x - first) * (x - first);
    moments.min = std::min(moments.min, x);
    moments.max = std::max(moments.max, x);
  }
  const double shift = sum / static_cast<double>(std::max<std::int64_t>(moments.count, 1));
  moments.mean = first + shift;
  moments.squares = squares - sum * shift;
  return moments;
}

// Looks at one column of one bundle.
class Observer {
 public:
  Observer(const Feature& feature, std::size_t column)
      : column_(column),
        first_key_(static_cast<std::int64_t>(column) * kParts),
        operation_(feature.operation()),
        elementwise_(feature.config.elementwise.value_or(false)),
        epsilon_(feature.config.epsilon.value_or(
            std::min(0.01, 1.0 / static_cast<double>(feature.config.num_buckets.value_or(1))))) {}

  void Add(const Block& block) {
    const FlatColumn& column = block.columns[column_];
    if (operation_ == Operation::kVocabulary) {
      if (!tokens_) tokens_ = std::make_shared<TokenCounter>();
      column.GetTokens(views_);
      tokens_->Add(views_);
    } else if (elementwise_) {
      std::size_t leaf = 0;
      for (ByteReader shape(column.shape); !shape.empty();) AddByPosition(column, shape, leaf, 0);
    } else if (operation_ == Operation::kBucketize) {
      for (std::size_t i = 0; i < column.number_count(); ++i) AddNumber(column.number(i), 0);
    } else {
      numbers_.moments.resize(1);
      numbers_.moments[0].Merge(MomentsOf(column));
    }
  }

  std::size_t token_bytes() const { return tokens_ ? tokens_->bytes() : 0; }

  // Emits what it has seen, and forgets it.
  void Emit(Output<Keyed>& out) {
    if (!numbers_.moments.empty()) out({first_key_, std::exchange(numbers_, {})});
    if (!tokens_) return;
    std::array<ByteWriter, kParts> parts;
    for (const Counted& counted : tokens_->All()) {
      // A vocabulary is stored a token a line.
      if (counted.token.empty() || counted.token.contains('\n') || counted.token.contains('\r'))
        continue;
      Pack(counted, parts[exec::HashBytes(counted.token, /*seed=*/1) % kParts]);
    }
    tokens_.reset();
    for (std::int64_t part = 0; part < kParts; ++part) {
      if (parts[part].size() > 0) out({first_key_ + part, {.tokens = Bytes(parts[part].view())}});
    }
  }

 private:
  void AddByPosition(const FlatColumn& column, ByteReader& shape, std::size_t& leaf,
                     std::size_t position) {
    const std::uint64_t code = shape.Varint();
    if (code == FlatColumn::kLeaf) AddNumber(column.number(leaf++), position);
    for (std::size_t i = 0; FlatColumn::kList + i < code; ++i)
      AddByPosition(column, shape, leaf, i);
  }

  void AddNumber(double x, std::size_t position) {
    if (position >= numbers_.moments.size()) [[unlikely]] {
      numbers_.moments.resize(position + 1);
      if (operation_ == Operation::kBucketize) {
        numbers_.sketches.resize(position + 1, QuantileSketch::Within(epsilon_));
      }
    }
    if (!std::isfinite(x)) return;
    numbers_.moments[position].Add(x);
    if (operation_ == Operation::kBucketize) numbers_.sketches[position].Add(x);
  }

  std::size_t column_;
  std::int64_t first_key_;
  Operation operation_;
  bool elementwise_;
  double epsilon_;
  std::vector<std::string_view> views_;
  Partial numbers_;
  std::shared_ptr<TokenCounter> tokens_;  // Null between bundles, so copies share none.
};

struct ObserveFn {
  void Setup(Context& context) {
    most_bytes = std::min<std::uint64_t>(
        context.memory_limit() / 4 / context.threads() / observers.size(), kGiB);
  }
  void Process(const Block& block, Output<Keyed>& out) {
    for (Observer& observer : observers) {
      observer.Add(block);
      if (observer.token_bytes() > most_bytes) observer.Emit(out);
    }
  }
  void FinishBundle(Output<Keyed>& out) {
    for (Observer& observer : observers) observer.Emit(out);
  }

  std::vector<Observer> observers;
  std::size_t most_bytes = 0;
};

template <typename T>
void MergeEach(const std::vector<T>& from, std::vector<T>& into) {
  into.resize(std::max(into.size(), from.size()));
  for (std::size_t i = 0; i < from.size(); ++i) into[i].Merge(from[i]);
}

Partial MergeParts(const Iterable<Partial>& parts, const MLOperationConfig& config) {
  Partial total;
  TokenCounter counter;
  for (const Partial& part : parts) {
    MergeEach(part.moments, total.moments);
    MergeEach(part.sketches, total.sketches);
    const std::vector<Counted> counts = Unpack(part.tokens);
    std::vector<std::string_view> tokens(counts.size());
    std::ranges::transform(counts, tokens.begin(), &Counted::token);
    counter.Add(tokens, counts);
  }
  std::vector<Counted> tokens = counter.All();
  std::erase_if(tokens, [&](const Counted& c) { return c.count < config.frequency_threshold; });
  KeepTop(tokens, config.top_k);
  ByteWriter packed;
  for (const Counted& counted : tokens) Pack(counted, packed);
  total.tokens = packed.view();
  return total;
}

void FitVocabulary(const Partial& total, Fitted& fitted) {
  std::vector<Counted> tokens = Unpack(total.tokens);
  KeepTop(tokens, fitted.feature.config.top_k);
  std::ranges::sort(tokens, HasLowerId);
  for (const Counted& counted : tokens) fitted.tokens.append(counted.token) += '\n';
}

void FitNumbers(const Partial& total, Feature& feature) {
  for (std::size_t i = 0; i < std::max<std::size_t>(total.moments.size(), 1); ++i) {
    const Moments moments = total.moments.empty() ? Moments() : total.moments[i];
    const bool overflows = feature.operation() != Operation::kBucketize &&
                           !std::isfinite(feature.operation() == Operation::kScaleToZScore
                                              ? moments.variance()
                                              : moments.max - moments.min);
    if (moments.count == 0 || overflows) {
      throw Error(
          Formatted("{} cannot learn from the column \"{}\"{}", feature.type, feature.column,
                    total.moments.size() > 1 ? Formatted(" at position {}", i) : ""),
          {.cause = moments.count == 0 ? "it holds no finite number"
                                       : "its numbers lie too far apart for a double"});
    }
    FeatureStatistics& learnt = feature.statistics.emplace_back(
        moments.count, moments.min, moments.max, moments.mean, moments.variance());
    if (feature.operation() != Operation::kBucketize) continue;
    const Ranks ranks(total.sketches[i]);
    const std::int64_t buckets = *feature.config.num_buckets;
    for (std::int64_t bucket = 1; bucket < buckets; ++bucket) {
      learnt.boundaries.push_back(ranks.At(ranks.count() * bucket / buckets));
    }
  }
}

void Fit(std::vector<Fitted> features, const Iterable<Keyed>& parts, Output<Fitted>& out) {
  std::vector<Partial> totals(features.size());
  for (const auto& [key, part] : parts) {
    Partial& total = totals[key / kParts];
    MergeEach(part.moments, total.moments);
    MergeEach(part.sketches, total.sketches);
    total.tokens += part.tokens;
  }
  for (std::size_t i = 0; i < features.size(); ++i) {
    const Operation operation = features[i].feature.operation();
    if (operation == Operation::kVocabulary) {
      FitVocabulary(totals[i], features[i]);
    } else if (operation != Operation::kApplyBuckets) {
      FitNumbers(totals[i], features[i].feature);
    }
    out(std::move(features[i]));
  }
}

}  // namespace

PCollection<Fitted> Analyze(const PCollection<Block>& blocks, const std::vector<Fitted>& unfitted) {
  const Pipeline::Scope scope(blocks.pipeline(), "Analyze");
  ObserveFn observe;
  for (std::size_t i = 0; i < unfitted.size(); ++i) {
    if (unfitted[i].feature.operation() == Operation::kApplyBuckets) continue;
    observe.observers.emplace_back(unfitted[i].feature, i);
  }
  if (observe.observers.empty()) return blocks.pipeline() | Create(unfitted);

  const auto merge = [unfitted](const KV<std::int64_t, Iterable<Partial>>& group,
                                Output<Keyed>& out) {
    out({group.key, MergeParts(group.value, unfitted[group.key / kParts].feature.config)});
  };
  const auto parts = AllAtOnce(blocks, "MLTransform's write mode") |
                     ParDo(observe).Named("Observe") | GroupByKey() | ParDo(merge).Named("Merge");
  return WithAll<Fitted>(parts, "Fit", [unfitted](const Iterable<Keyed>& all, Output<Fitted>& out) {
    Fit(unfitted, all, out);
  });
}

}  // namespace joist::ml
