#include "joist/transforms/ml/features/block.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "joist/base/units.h"
#include "joist/formats/datums.h"
#include "joist/transforms/rows/column_operator.h"

namespace joist::ml {
namespace {

// A block and the tokens' slots in their table should fit a core's cache together.
constexpr std::size_t kBlockBytes = 32 * kKiB;

class ColumnPacker {
 public:
  ColumnPacker(const Feature& feature, FieldType type)
      : type_(std::move(type)),
        tokens_(feature.operation() == Operation::kVocabulary),
        splits_(feature.config.split_string_by_delimiter.has_value()) {
    for (const unsigned char c : feature.config.split_string_by_delimiter.value_or("")) {
      is_delimiter_[c] = true;
    }
  }

  std::size_t bytes() const { return shape_.size() + leaves_.size() + text_.size(); }

  void Add(Datum value) { splits_ && !value.is_none() ? AddPieces(value) : Add(value, type_); }

  void MoveTo(FlatColumn& column) {
    column.shape = shape_.view();
    column.leaves = leaves_.view();
    column.text = text_.view();
    for (ByteWriter* written : {&shape_, &leaves_, &text_}) written->Clear();
  }

 private:
  void Add(Datum value, const FieldType& type) {
    if (value.is_none()) return shape_.Byte(FlatColumn::kNull);
    type.kind == FieldType::kArray ? AddList(value, type) : AddLeaf(value);
  }

  void AddLeaf(Datum value) {
    if (!(tokens_ ? value.is_text() || value.is_integer() : value.is_number())) [[unlikely]] {
      throw Error("a field of the type " + type_.ToString() + " holds another kind of value");
    }
    shape_.Byte(FlatColumn::kLeaf);
    if (!tokens_) {
      const double x = value.number();
      std::memcpy(leaves_.Extend(sizeof x), &x, sizeof x);
    } else if (value.is_text()) {
      AddToken(value.text());
    } else {
      std::array<char, 20> digits;
      AddToken({digits.data(), std::to_chars(digits.begin(), digits.end(), value.integer()).ptr});
    }
  }

  void AddToken(std::string_view token) {
    leaves_.Varint(token.size());
    const std::size_t size = token.size();
    char* to = text_.Extend(size);
    if (size - 4 > 12) [[unlikely]] {
      std::copy_n(token.data(), size, to);
      return;
    }
    // Four words that overlap cover 4 to 16 bytes, with no branch on a length that keeps changing.
    const std::size_t last = size - 4;
    const std::size_t third = (last + 1) / 3;
    for (const std::size_t at : {std::size_t{0}, third, last - third, last}) {
      std::memcpy(to + at, token.data() + at, 4);
    }
  }

  [[gnu::noinline]] void AddList(Datum value, const FieldType& type) {
    const formats::Parts items(value, type);
    shape_.Varint(FlatColumn::kList + items.size());
    for (std::size_t i = 0; i < items.size(); ++i) Add(items[i], type.children[0]);
  }

  // One list of the pieces that are not empty, from a text or from all texts of a list.
  [[gnu::noinline]] void AddPieces(Datum value) {
    const std::size_t count = AddTokensOf(value, type_);
    shape_.Varint(FlatColumn::kList + count);
    std::fill_n(shape_.Extend(count), count, FlatColumn::kLeaf);
  }

  std::size_t AddTokensOf(Datum value, const FieldType& type) {
    std::size_t count = 0;
    if (value.is_none()) return count;
    if (!value.is_text()) {
      const formats::Parts items(value, type);
      for (std::size_t i = 0; i < items.size(); ++i) count += AddTokensOf(items[i], items.type(i));
      return count;
    }
    const std::string_view text = value.text();
    for (std::size_t begin = 0, end = 0; begin < text.size(); begin = ++end) {
      while (end < text.size() && !is_delimiter_[static_cast<unsigned char>(text[end])]) ++end;
      if (end == begin) continue;
      AddToken(text.substr(begin, end - begin));
      ++count;
    }
    return count;
  }

  FieldType type_;

  bool tokens_;
  bool splits_;
  std::array<bool, 256> is_delimiter_{};
  ByteWriter shape_;
  ByteWriter leaves_;
  ByteWriter text_;
};

// Takes columns, so a reader that has them need not make rows first.
class PackOperator final : public rows::ColumnOperator<exec::Operator> {
 public:
  using Plan = std::vector<Fitted>;

  PackOperator(const Step& step, exec::Host& host, std::span<const Fitted> features)
      : ColumnOperator(step, host, /*keep_errors=*/false),
        layout_(step.inputs[0]->schema, features),

        out_(output(0)) {
    for (std::size_t i = 0; i < features.size(); ++i) {
      columns_.emplace_back(features[i].feature, step.inputs[0]->schema[layout_.columns[i]].type);
    }
  }

 private:
  void MarkReads(FieldMask& reads) override { reads.assign(reads.size(), true); }

  [[gnu::flatten]] void Take(const ColumnBatch& batch) override {
    if (context().meta() != meta_) {
      EndBlock();
      meta_ = context().meta();
    }
    for (const ColumnBatch::Position position : batch.rows) {
      if (Add(batch, position) >= kBlockBytes) EndBlock();
    }
  }

  // Returns the size of the block so far.
  std::size_t Add(const ColumnBatch& batch, ColumnBatch::Position position) {
    const Schema schema = step().inputs[0]->schema;
    for (const std::size_t field : layout_.others) {
      formats::Pack(batch.columns[field][position], schema[field].type, others_);
    }
    ++rows_;
    std::size_t bytes = others_.size();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].Add(batch.columns[layout_.columns[i]][position]);
      bytes += columns_[i].bytes();
    }
    return bytes;
  }

  void OnPhase(Phase phase) override {
    if (phase == Phase::kFinishBundle) EndBlock();
  }

  [[gnu::noinline]] void EndBlock() {
    if (rows_ == 0) return;
    Block block{.rows = std::exchange(rows_, 0), .others = Bytes(others_.view())};
    for (ColumnPacker& column : columns_) column.MoveTo(block.columns.emplace_back());
    others_.Clear();
    out_.In(meta_, std::move(block));
  }

  BlockLayout layout_;

  Output<Block> out_;
  // The open block.
  Meta meta_;
  std::int64_t rows_ = 0;
  std::vector<ColumnPacker> columns_;
  ByteWriter others_;
};

}  // namespace

void FlatColumn::GetTokens(std::vector<std::string_view>& tokens) const {
  tokens.resize(leaves.size());
  ByteReader bytes(text);
  std::size_t count = 0;
  for (ByteReader lengths(leaves); !lengths.empty();) tokens[count++] = bytes.Raw(lengths.Varint());
  tokens.resize(count);
}

BlockLayout::BlockLayout(Schema schema, std::span<const Fitted> features) {
  for (const Fitted& fitted : features) columns.push_back(schema.IndexOf(fitted.feature.column));
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (!std::ranges::contains(columns, i)) others.push_back(i);
  }
}

PCollection<Block> PackBlocks(const PCollection<Row>& rows, std::span<const Fitted> features) {
  const BlockLayout refuses_absent_columns(rows.schema(), features);
  const Pipeline::Scope scope(rows.pipeline(), "Pack");
  const Step& step = rows.pipeline().AddStep(
      {.inputs = {rows.collection()},
       .fn = std::make_shared<const std::vector<Fitted>>(features.begin(), features.end()),
       .make_operator = rows::MakeFromPlan<PackOperator>},
      {ElementType::Of<Block>()});
  return PCollection<Block>(step.outputs[0]);
}

}  // namespace joist::ml
