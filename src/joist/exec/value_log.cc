#include "joist/exec/value_log.h"

#include <utility>

#include "joist/base/units.h"

namespace joist::exec {
namespace {

constexpr std::size_t kPageBytes = 256 * kKiB;

struct LogPages final : Pages {
  std::string_view Load(std::size_t page, std::string& buffer) const override {
    return page < blocks.size() ? blocks[page]->Read(buffer) : tail;
  }

  std::vector<std::shared_ptr<const Block>> blocks;
  std::string tail;
};

}  // namespace

void ValueLog::Append(std::string_view value, BlockStore& store) {
  tail_ += value;
  ++count_;
  if (tail_.size() >= kPageBytes) Seal(store);
}

void ValueLog::Append(ValueLog other, BlockStore& store) {
  if (count_ == 0) {
    *this = std::move(other);
    return;
  }
  blocks_.append_range(other.blocks_);
  tail_ += other.tail_;
  count_ += other.count_;
  if (tail_.size() >= kPageBytes) Seal(store);
}

void ValueLog::Seal(BlockStore& store) {
  if (tail_.empty()) return;
  blocks_.push_back(store.Put(tail_));
  std::string().swap(tail_);
}

EncodedValues ValueLog::Snapshot(Schema schema) const {
  if (blocks_.empty()) return EncodedValues::Own(tail_, count_, schema);
  auto pages = std::make_shared<LogPages>();
  pages->blocks = blocks_;
  pages->tail = tail_;
  return {.count = count_, .pages = std::move(pages), .schema = schema};
}

}  // namespace joist::exec
