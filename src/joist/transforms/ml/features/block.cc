#include "joist/transforms/ml/features/block.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "joist/base/units.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/ml/values.h"

namespace joist::ml {
namespace {

// A block and the tokens' slots in their table should fit a core's cache together.
constexpr std::size_t kBlockBytes = 32 * kKiB;

class ColumnPacker {
 public:
  explicit ColumnPacker(const Feature& feature)
      : tokens_(feature.operation() == Operation::kVocabulary),
        splits_(feature.config.split_string_by_delimiter.has_value()) {
    for (const unsigned char c : feature.config.split_string_by_delimiter.value_or("")) {
      is_delimiter_[c] = true;
    }
  }

  std::size_t bytes() const { return shape_.size() + leaves_.size() + text_.size(); }

  void Add(const Value& value) {
    if (value.is_null()) return shape_.Byte(FlatColumn::kNull);
    if (splits_) return AddPieces(value);
    if (IsList(value)) return AddList(value.AsList());
    shape_.Byte(FlatColumn::kLeaf);
    if (!tokens_) return AddNumber(NumberOf(value));
    if (const auto* text = std::get_if<std::string>(&value.variant())) return AddText(*text);
    std::array<char, 20> digits;
    AddToken({digits.data(), std::to_chars(digits.begin(), digits.end(), value.AsInt()).ptr});
  }

  void MoveTo(FlatColumn& column) {
    column.shape = shape_.view();
    column.leaves = leaves_.view();
    column.text = text_.view();
    for (ByteWriter* written : {&shape_, &leaves_, &text_}) written->Clear();
  }

 private:
  void AddNumber(double x) { std::memcpy(leaves_.Extend(sizeof x), &x, sizeof x); }

  void AddToken(std::string_view token) {
    text_.Raw(token);
    leaves_.Varint(token.size());
  }

  // Copying a fixed count of bytes, which every string has room for, takes no branch on its length.
  void AddText(const std::string& text) {
    constexpr std::size_t kShort = 15;
    if (text.size() > kShort || text.capacity() < kShort ||
        text_.capacity() - text_.size() <= kShort) {
      return AddToken(text);
    }
    std::memcpy(text_.Extend(text.size()), text.data(), kShort + 1);
    leaves_.Byte(text.size());
  }

  void AddList(const Value::List& items) {
    shape_.Varint(FlatColumn::kList + items.size());
    for (const Value& item : items) Add(item);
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

  bool tokens_;
  bool splits_;
  std::array<bool, 256> is_delimiter_{};
  ByteWriter shape_;
  ByteWriter leaves_;
  ByteWriter text_;
};

class PackFn {
 public:
  PackFn(Schema schema, std::span<const Fitted> features)
      : features_(features.begin(), features.end()), layout_(schema, features) {}

  void Setup() {
    open_ = std::make_shared<Open>();
    for (const Fitted& fitted : features_) open_->columns.emplace_back(fitted.feature);
    open_->others.schema = layout_.others_schema;
    open_->scratch = Row(layout_.others_schema);
  }

  void Process(Row&& row, Output<Block>& out, Context& context) {
    Open& open = *open_;
    if (context.meta() != open.meta) {
      FinishBundle(out);
      open.meta = context.meta();
    }
    if (!layout_.others.empty()) {
      for (std::size_t i = 0; i < layout_.others.size(); ++i) {
        std::swap(open.scratch[i], row[layout_.others[i]]);
      }
      Coder<Row>::Encode(open.scratch, open.others);
    }
    std::size_t bytes = open.others.size();
    for (std::size_t i = 0; i < open.columns.size(); ++i) {
      open.columns[i].Add(row[layout_.columns[i]]);
      bytes += open.columns[i].bytes();
    }
    ++open.rows;
    if (bytes >= kBlockBytes) FinishBundle(out);
  }

  void FinishBundle(Output<Block>& out) {
    Open& open = *open_;
    if (open.rows == 0) return;
    Block block{.rows = std::exchange(open.rows, 0), .others = Bytes(open.others.view())};
    for (ColumnPacker& column : open.columns) column.MoveTo(block.columns.emplace_back());
    open.others.Clear();
    out.In(open.meta, std::move(block));
  }

 private:
  struct Open {
    Meta meta;
    std::int64_t rows = 0;
    std::vector<ColumnPacker> columns;
    ByteWriter others;
    Row scratch;
  };

  std::vector<Fitted> features_;
  BlockLayout layout_;
  std::shared_ptr<Open> open_;  // Each copy makes its own.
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
  return rows | ParDo(PackFn(rows.schema(), features)).Named("Pack");
}

}  // namespace joist::ml
