#include "joist/transforms/ml/features/block.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "joist/base/units.h"
#include "joist/expr/values.h"
#include "joist/transforms/ml/values.h"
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

  void Add(Datum value) {
    if (value.is_none()) return shape_.Byte(FlatColumn::kNull);
    if (!splits_ && (value.is_number() || value.is_text())) return AddLeaf(value);
    if (value.kind != Datum::kHeld) expr::Store(value, type_, stored_);
    const Value& held = value.kind == Datum::kHeld ? *value.as.held : stored_;
    splits_ ? AddPieces(held) : AddNested(held);
  }

  void MoveTo(FlatColumn& column) {
    column.shape = shape_.view();
    column.leaves = leaves_.view();
    column.text = text_.view();
    for (ByteWriter* written : {&shape_, &leaves_, &text_}) written->Clear();
  }

 private:
  void AddLeaf(Datum value) {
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

  void AddNested(const Value& value) {
    if (!IsList(value)) return Add(Datum::Of(value, type_));
    shape_.Varint(FlatColumn::kList + value.AsList().size());
    for (const Value& item : value.AsList()) AddNested(item);
  }

  // One list of the pieces that are not empty, from a text or from all texts of a list.
  void AddPieces(const Value& value) {
    std::size_t count = 0;
    ForEachLeaf(value, [&](const Value& leaf) {
      const std::string_view text = leaf.is_null() ? std::string_view() : leaf.AsString();
      for (std::size_t begin = 0, end = 0; begin < text.size(); begin = ++end) {
        while (end < text.size() && !is_delimiter_[static_cast<unsigned char>(text[end])]) ++end;
        if (end == begin) continue;
        AddToken(text.substr(begin, end - begin));
        ++count;
      }
    });
    shape_.Varint(FlatColumn::kList + count);
    std::fill_n(shape_.Extend(count), count, FlatColumn::kLeaf);
  }

  FieldType type_;
  Value stored_;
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
  static std::unique_ptr<Operator> Make(const Step& step, exec::Host& host) {
    return std::make_unique<PackOperator>(step, host,
                                          *static_cast<const std::vector<Fitted>*>(step.fn.get()));
  }

  PackOperator(const Step& step, exec::Host& host, std::span<const Fitted> features)
      : ColumnOperator(step, host, /*keep_errors=*/false),
        layout_(step.inputs[0]->schema, features),
        scratch_(layout_.others_schema),
        out_(output(0)) {
    for (std::size_t i = 0; i < features.size(); ++i) {
      columns_.emplace_back(features[i].feature, step.inputs[0]->schema[layout_.columns[i]].type);
    }
    others_.schema = layout_.others_schema;
  }

 private:
  void MarkReads(FieldMask& reads) override { reads.assign(reads.size(), true); }

  void Take(const ColumnBatch& batch) override {
    if (context().meta() != meta_) {
      EndBlock();
      meta_ = context().meta();
    }
    try {
      for (const ColumnBatch::Position position : batch.rows) {
        if (Add(batch, position) >= kBlockBytes) EndBlock();
      }
    } catch (const expr::Fault& fault) {
      rows::ThrowFault(fault, "");  // A value is not of its declared type. Some are packed already.
    }
  }

  // Returns the size of the block so far.
  std::size_t Add(const ColumnBatch& batch, ColumnBatch::Position position) {
    if (!layout_.others.empty()) {
      for (std::size_t i = 0; i < layout_.others.size(); ++i) {
        const Datum value = batch.columns[layout_.others[i]][position];
        if (value.is_none()) {
          scratch_[i] = Value();
        } else {
          expr::Store(value, layout_.others_schema[i].type, scratch_[i]);
        }
      }
      Coder<Row>::Encode(scratch_, others_);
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

  void EndBlock() {
    if (rows_ == 0) return;
    Block block{.rows = std::exchange(rows_, 0), .others = Bytes(others_.view())};
    for (ColumnPacker& column : columns_) column.MoveTo(block.columns.emplace_back());
    others_.Clear();
    out_.In(meta_, std::move(block));
  }

  BlockLayout layout_;
  Row scratch_;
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
  std::vector<Field> fields;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (std::ranges::contains(columns, i)) continue;
    others.push_back(i);
    fields.push_back(schema[i]);
  }
  others_schema = Schema(std::move(fields));
}

PCollection<Block> PackBlocks(const PCollection<Row>& rows, std::span<const Fitted> features) {
  const BlockLayout refuses_absent_columns(rows.schema(), features);
  const Pipeline::Scope scope(rows.pipeline(), "Pack");
  const Step& step = rows.pipeline().AddStep(
      {.inputs = {rows.collection()},
       .fn = std::make_shared<const std::vector<Fitted>>(features.begin(), features.end()),
       .make_operator = &PackOperator::Make},
      {ElementType::Of<Block>()});
  return PCollection<Block>(step.outputs[0]);
}

}  // namespace joist::ml
