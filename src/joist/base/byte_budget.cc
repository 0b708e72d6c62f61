#include "joist/base/byte_budget.h"

#include <future>
#include <memory>

namespace joist {

void ByteLease::Resize(std::size_t bytes) {
  if (budget_ != nullptr && bytes != bytes_) budget_->Change(std::exchange(bytes_, bytes), bytes);
}

std::optional<ByteLease> ByteBudget::TryLease(std::size_t bytes, Waker waker) {
  const std::scoped_lock lock(mutex_);
  if (used_ != 0 && used_ + bytes > limit_) {
    if (waker) wakers_.push_back(std::move(waker));
    return std::nullopt;
  }
  used_ += bytes;
  return ByteLease(this, bytes);
}

ByteLease ByteBudget::Lease(std::size_t bytes) {
  // Not a semaphore, which spins and yields before it sleeps.
  while (true) {
    const auto freed = std::make_shared<std::promise<void>>();
    if (auto lease = TryLease(bytes, [freed] { freed->set_value(); })) return std::move(*lease);
    freed->get_future().wait();
  }
}

ByteLease ByteBudget::Force(std::size_t bytes) {
  Change(0, bytes);
  return {this, bytes};
}

std::size_t ByteBudget::used() const {
  const std::scoped_lock lock(mutex_);
  return used_;
}

void ByteBudget::Change(std::size_t from, std::size_t to) {
  std::vector<Waker> wakers;
  {
    const std::scoped_lock lock(mutex_);
    used_ = used_ - from + to;
    if (to < from) wakers.swap(wakers_);
  }
  for (const Waker& waker : wakers) waker();
}

}  // namespace joist
