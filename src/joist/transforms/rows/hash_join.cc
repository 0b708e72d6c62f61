// Rows cross the shuffle in blocks, dealt to parts by the hash of their keys, so the runner handles
// one element for hundreds of rows. Each part then makes a table of its smaller side.
//
// A block is the number of its side, and then for each row its key and its packed fields, both with
// their lengths. The key of a row that can match nothing is empty.

#include "joist/transforms/rows/hash_join.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "joist/exec/block_store.h"
#include "joist/exec/key_table.h"
#include "joist/exec/value_log.h"
#include "joist/expr/values.h"
#include "joist/formats/datums.h"
#include "joist/transforms/core/flatten.h"
#include "joist/transforms/core/group_by_key.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/rows/column_operator.h"

namespace joist::rows {
namespace {

using Blocks = Iterable<std::string_view>;
using KeyedBlock = KV<Bytes, Bytes>;

constexpr std::size_t kParts = 256;
constexpr std::size_t kSubparts = 16;
constexpr int kMostSplits = 3;

// What one thread may hold of blocks that are being filled, or of rows in a table.
std::size_t BudgetOf(const Context& context) {
  return std::min<std::uint64_t>(context.memory_limit() / 8 / context.threads(), 256 * kMiB);
}

void ForEachRow(std::string_view block, const auto& visit) {
  for (ByteReader in(block.substr(1)); !in.empty();) {
    const std::string_view key = in.Sized();
    visit(key, in.Sized());
  }
}

// Fills a block for each part with the rows of one side.
class Dealer {
 public:
  using Emit = std::function<void(std::size_t part, std::string_view block)>;

  Dealer(std::size_t side, std::size_t parts, std::uint64_t seed, std::size_t budget, Emit emit)
      : side_(side),
        seed_(seed),
        full_(std::min<std::size_t>(budget / parts / 2, 16 * kKiB)),
        blocks_(parts),
        emit_(std::move(emit)) {}

  void Add(std::string_view key, std::string_view fields) {
    const std::size_t part =
        (key.empty() ? unmatched_++ : exec::HashBytes(key, seed_)) & (blocks_.size() - 1);
    ByteWriter& block = blocks_[part];
    if (block.size() == 0) block.Byte(side_);
    block.Sized(key);
    block.Sized(fields);
    if (block.size() >= full_) Seal(part);
  }

  void Finish() {
    for (std::size_t part = 0; part < blocks_.size(); ++part) Seal(part);
  }

 private:
  void Seal(std::size_t part) {
    ByteWriter& block = blocks_[part];
    if (block.size() > 0) emit_(part, block.view());
    block.Clear();
    if (block.capacity() > 2 * full_ + kKiB) block = ByteWriter();
  }

  std::uint8_t side_;
  std::uint64_t seed_;
  std::size_t full_;
  std::vector<ByteWriter> blocks_;
  Emit emit_;
  std::size_t unmatched_ = 0;
};

class KeyOperator final : public ColumnOperator<exec::Operator> {
 public:
  struct Plan {
    JoinSide side;
    std::size_t number;
    // Sessions and triggers work key by key, so then each row is a block, under its own key.
    bool by_key;
  };

  KeyOperator(const Step& step, exec::Host& host, const Plan& plan)
      : ColumnOperator(step, host, /*keep_errors=*/false),
        plan_(plan),
        out_(output(0)),
        dealer_(plan.number, plan.by_key ? 1 : kParts, /*seed=*/1,
                plan.by_key ? 0 : BudgetOf(context()),
                [this](std::size_t part, std::string_view block) { Emit(part, block); }) {
    keys_.is_key = true;
  }

 private:
  void MarkReads(FieldMask& reads) override {
    for (const std::size_t field : plan_.side.keys) reads[field] = true;
    for (const std::size_t field : plan_.side.fields) reads[field] = true;
  }

  void Take(const ColumnBatch& batch) override {
    const Schema schema = step().inputs[0]->schema;
    // All keys come first, since hashing one that was only just written would wait for it.
    keys_.Clear();
    ends_.clear();
    for (const ColumnBatch::Position row : batch.rows) {
      const auto is_null = [&](std::size_t field) { return batch.columns[field][row].is_none(); };
      if (std::ranges::none_of(plan_.side.keys, is_null)) {
        for (const std::size_t field : plan_.side.keys) {
          EncodeKey(batch.columns[field][row], schema[field].type, arena_, keys_);
        }
      }
      ends_.push_back(keys_.size());
    }
    for (std::size_t i = 0, begin = 0; i < ends_.size(); begin = ends_[i++]) {
      key_ = keys_.view().substr(begin, ends_[i] - begin);
      if (key_.empty() && !plan_.side.outer) continue;
      fields_.Clear();
      for (const std::size_t field : plan_.side.fields) {
        formats::Pack(batch.columns[field][batch.rows[i]], schema[field].type, fields_);
      }
      dealer_.Add(key_, fields_.view());
    }
  }

  void Emit(std::size_t part, std::string_view block) {
    Bytes& key = out_.Slot().key;
    if (!plan_.by_key) {
      key.assign(1, static_cast<char>(part));
    } else if (!key_.empty()) {
      key.assign(key_);
    } else {
      // No encoded value starts so. The rest spreads such rows over the workers.
      key.assign({'\xFF', static_cast<char>(plan_.number), static_cast<char>(unmatched_++)});
    }
    out_.Slot().value.assign(block);
    out_.Commit();
  }

  void OnPhase(Phase phase) override {
    if (phase == Phase::kFinishBundle) dealer_.Finish();
  }

  const Plan& plan_;
  Output<KeyedBlock> out_;
  Dealer dealer_;
  expr::Arena arena_;
  ByteWriter keys_;
  std::vector<std::size_t> ends_;
  std::string_view key_;  // Of the row that is being dealt.
  ByteWriter fields_;
  std::uint8_t unmatched_ = 0;
};

// Joins the blocks of one part at a time.
class Matcher {
 public:
  Matcher(const std::array<JoinSide, 2>& sides, Schema schema, exec::Emitter& out, Context& context)
      : sides_(sides), schema_(schema), context_(context), out_(out, schema), row_(schema.size()) {}

  void Join(const Blocks& blocks, int splits = 0) {
    std::array<std::size_t, 2> bytes{};
    for (const std::string_view block : blocks) bytes.at(block.at(0)) += block.size();
    held_ = bytes[1] <= bytes[0] ? 1 : 0;
    if (bytes[held_] == 0 && !sides_[1 - held_].outer) return;
    // A table takes some times the bytes of its rows.
    const std::size_t most = BudgetOf(context_) / 4;
    if (bytes[held_] > 2 * most && splits < kMostSplits) return Split(blocks, splits + 1);

    // What is too large even now, as the rows of one key may be, takes several passes.
    std::size_t left = bytes[held_];
    found_.clear();
    for (const std::string_view block : blocks) {
      if (std::cmp_not_equal(static_cast<std::uint8_t>(block[0]), held_)) continue;
      table_rows_.Raw(block.substr(table_rows_.size() == 0 ? 0 : 1));
      left -= block.size();
      if (table_rows_.size() > most && left > 0) Pass(blocks, /*last=*/false);
    }
    Pass(blocks, /*last=*/true);
  }

 private:
  static constexpr std::uint32_t kNone = exec::KeyTable::kAbsent;

  void Split(const Blocks& blocks, int splits) {
    exec::BlockStore& store = context_.host().blocks();
    std::array<exec::ValueLog, kSubparts> logs;
    ByteWriter sized;
    const auto keep = [&](std::size_t part, std::string_view block) {
      sized.Clear();
      sized.Sized(block);
      logs[part].Append(sized.view(), store);
    };
    std::array dealers = {Dealer(0, kSubparts, splits + 1, BudgetOf(context_), keep),
                          Dealer(1, kSubparts, splits + 1, BudgetOf(context_), keep)};
    for (const std::string_view block : blocks) {
      context_.ThrowIfCancelled();
      ForEachRow(block, [&](auto key, auto fields) { dealers[block[0]].Add(key, fields); });
    }
    for (Dealer& dealer : dealers) dealer.Finish();
    for (exec::ValueLog& log : logs)
      Join(Blocks(std::exchange(log, {}).Snapshot(Schema())), splits);
  }

  // Joins the rows in `table_rows_` with all of the other side's.
  void Pass(const Blocks& blocks, bool last) {
    Build();
    std::size_t index = 0;
    for (const std::string_view block : blocks) {
      if (std::cmp_not_equal(static_cast<std::uint8_t>(block[0]), held_)) Probe(block, index, last);
    }
    if (sides_[held_].outer) {
      SetNulls(1 - held_);
      for (std::size_t number = 0; number < table_.size(); ++number) {
        if (!used_[number]) EmitMatches(number);
      }
      out_.Flush();
    }
    table_rows_.Clear();
  }

  void Cut(std::string_view block) {
    keys_.clear();
    fields_.clear();
    ForEachRow(block, [&](std::string_view key, std::string_view fields) {
      keys_.push_back(key);
      fields_.push_back(fields);
    });
    numbers_.resize(keys_.size());
  }

  void Build() {
    Cut(table_rows_.size() == 0 ? " " : table_rows_.view());
    table_.Clear();
    table_.Number(keys_, numbers_.data());
    first_.assign(table_.size(), kNone);
    used_.assign(table_.size(), false);
    next_.resize(keys_.size());
    values_.clear();
    table_pool_.Reset();
    for (std::uint32_t row = 0; row < keys_.size(); ++row) {
      next_[row] = std::exchange(first_[numbers_[row]], row);
      for (ByteReader in(fields_[row]); const std::size_t place : sides_[held_].places) {
        values_.push_back(formats::Unpack(in, schema_[place].type, table_pool_));
      }
    }
  }

  void Probe(std::string_view block, std::size_t& index, bool last) {
    context_.ThrowIfCancelled();
    const JoinSide& side = sides_[1 - held_];
    Cut(block);
    table_.Find(keys_, numbers_.data());
    if (side.outer) found_.resize(std::max(found_.size(), index + keys_.size()));
    for (std::size_t row = 0; row < keys_.size(); ++row, ++index) {
      const bool matches = numbers_[row] != kNone && !keys_[row].empty();
      if (!matches && !(last && side.outer && !found_[index])) continue;
      for (ByteReader in(fields_[row]); const std::size_t place : side.places) {
        row_[place] = formats::Unpack(in, schema_[place].type, pool_);
      }
      if (matches) {
        if (side.outer && !last) found_[index] = true;
        used_[numbers_[row]] = true;
        EmitMatches(numbers_[row]);
      } else {
        SetNulls(held_);
        out_.Add(row_);
      }
    }
    out_.Flush();
    pool_.Reset();
  }

  void EmitMatches(std::size_t number) {
    const std::vector<std::size_t>& places = sides_[held_].places;
    for (std::uint32_t row = first_[number]; row != kNone; row = next_[row]) {
      for (std::size_t i = 0; i < places.size(); ++i)
        row_[places[i]] = values_[row * places.size() + i];
      out_.Add(row_);
    }
  }

  void SetNulls(std::size_t side) {
    for (const std::size_t place : sides_[side].places) row_[place] = Datum();
  }

  const std::array<JoinSide, 2>& sides_;
  Schema schema_;
  Context& context_;
  RowBatcher out_;
  std::vector<Datum> row_;

  // The rows of the side `held_`, as one block. Those with one key are chained.
  std::size_t held_ = 0;
  ByteWriter table_rows_;
  exec::KeyTable table_;
  std::vector<std::uint32_t> first_;  // By key.
  std::vector<bool> used_;            // By key.
  std::vector<std::uint32_t> next_;   // By row.
  std::vector<Datum> values_;
  formats::DatumPool table_pool_;
  std::vector<bool> found_;  // For each row of the other side, whether an earlier pass matched it.

  // Of the block that was last cut.
  std::vector<std::string_view> keys_;
  std::vector<std::string_view> fields_;
  std::vector<std::uint32_t> numbers_;
  formats::DatumPool pool_;
};

struct MatchFn {
  void Process(const KV<Bytes, Iterable<Bytes>>& group, Output<Row>& out, Context& context) {
    if (!matcher) matcher = std::make_shared<Matcher>(sides, schema, out.emitter(), context);
    matcher->Join(Blocks(group.value.encoded()));
  }

  std::array<JoinSide, 2> sides;
  Schema schema;
  std::shared_ptr<Matcher> matcher;  // Null until it runs, so copies share none.
};

}  // namespace

PCollection<Row> HashJoin(const std::array<JoinSide, 2>& sides, Schema output) {
  Pipeline& pipeline = sides[0].rows.pipeline();
  const bool by_key = std::ranges::any_of(sides, [](const JoinSide& side) {
    return !side.rows.bounded() || side.rows.windowing() != Windowing();
  });
  std::vector<PCollection<KeyedBlock>> keyed;
  for (const JoinSide& side : sides) {
    const Pipeline::Scope scope(pipeline, "Key");
    const Step step{.inputs = {side.rows.collection()},
                    .fn = std::make_shared<KeyOperator::Plan>(side, keyed.size(), by_key),
                    .make_operator = MakeFromPlan<KeyOperator>};
    keyed.emplace_back(pipeline.AddStep(step, {ElementType::Of<KeyedBlock>()}).outputs[0]);
  }
  return (keyed | Flatten() | GroupByKey() | ParDo(MatchFn{sides, output}).Named("Match"))
      .WithSchema(output);
}

}  // namespace joist::rows
