#include "joist/exec/emitter.h"

#include <algorithm>
#include <utility>

namespace joist::exec {

Emitter::Emitter(const Collection& collection, std::size_t batch_size)
    : capacity_(std::clamp<std::size_t>(kBatchBytes / collection.type.size, 1, batch_size)),
      batch_(collection.type.new_batch(capacity_)),
      runs_(1) {}

void Emitter::SetMeta(const Meta& meta) {
  Run& open = runs_.back();
  if (open.begin == size_) {
    open.meta = meta;
  } else if (open.meta != meta) {
    open.end = size_;
    runs_.push_back({.begin = size_, .meta = meta});
  }
}

std::string_view Emitter::Keep(std::string_view bytes) {
  constexpr std::size_t kChunkBytes = 16 << 10;
  if (kept_.empty() || kept_.back().size() + bytes.size() > kept_.back().capacity()) {
    kept_.emplace_back().reserve(std::max(kChunkBytes, bytes.size()));
  }
  std::string& chunk = kept_.back().append(bytes);
  return std::string_view(chunk).substr(chunk.size() - bytes.size());
}

void Emitter::Flush() {
  if (size_ == 0) return;
  runs_.back().end = size_;
  const bool last_is_empty = runs_.back().begin == size_;
  Forward({*batch_, std::span(runs_).first(runs_.size() - (last_is_empty ? 1 : 0)), true});

  used_ = std::max(used_, size_);
  if (holds_large_) batch_->Release(std::exchange(used_, 0));
  runs_.front() = {.meta = runs_.back().meta};
  runs_.resize(1);
  if (!kept_.empty()) {
    kept_.resize(1);
    kept_.front().clear();
  }
  size_ = bytes_ = 0;
  holds_large_ = false;
}

void Emitter::Release() {
  Flush();
  batch_->Release(std::exchange(used_, 0));
}

void Emitter::Forward(const Delivery& delivery) {
  std::int64_t count = forwarded();
  for (const Run& run : delivery.runs) count += static_cast<std::int64_t>(run.end - run.begin);
  forwarded_.store(count, std::memory_order_relaxed);
  for (std::size_t i = 0; i < receivers_.size(); ++i) {
    const bool is_last = i + 1 == receivers_.size();
    receivers_[i]->Receive({delivery.batch, delivery.runs, delivery.movable && is_last});
  }
}

}  // namespace joist::exec
