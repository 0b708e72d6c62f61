#include "joist/embedded/state_table.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "joist/embedded/records.h"
#include "joist/exec/timers.h"

namespace joist::embedded {
namespace {

std::int64_t TimerBytes(const std::string& id) { return 256 + 2 * std::ssize(id); }

}  // namespace

void StateTable::Select(std::string_view encoded_key, Window window) {
  selected_id_.assign(encoded_key).append(WindowSuffix(window));
  const auto [entry, is_new] = entries_.try_emplace(selected_id_);
  selected_ = &entry->second;
  if (const auto [undo, first] = undo_.try_emplace(selected_id_); first && !is_new) {
    undo->second = *selected_;
  }
  if (is_new) SetTimer(exec::ExpiryTimer(windowing_, window));
}

std::string_view StateTable::Read(std::string_view cell) {
  const auto found = selected_->cells.find(cell);
  return found == selected_->cells.end() ? std::string_view() : found->second;
}

void StateTable::Append(std::string_view cell, std::string_view bytes) {
  selected_->cells[std::string(cell)] += bytes;
  Charge(std::ssize(bytes));
}

void StateTable::Clear(std::string_view cell) {
  const auto found = selected_->cells.find(cell);
  if (found == selected_->cells.end()) return;
  uncharged_bytes_ -= std::ssize(found->second);
  selected_->cells.erase(found);
}

void StateTable::SetTimer(Timer timer) {
  exec::CheckTimer(timer, windowing_.Expiry(WindowOf(selected_id_)));
  ClearTimer(timer.tag, timer.domain);
  QueueOf(timer.domain).emplace(timer.time, timer.domain, selected_id_, timer.tag);
  TimerName name(timer.domain, timer.tag);
  selected_->timers.emplace(std::move(name), std::move(timer));
  Charge(TimerBytes(selected_id_));
}

void StateTable::ClearTimer(std::string_view tag, Timer::Domain domain) {
  const auto node = selected_->timers.extract({domain, std::string(tag)});
  if (!node) return;
  QueueOf(domain).erase({node.mapped().time, domain, selected_id_, node.mapped().tag});
  uncharged_bytes_ -= TimerBytes(selected_id_);
}

bool StateTable::IsDue(Timestamp watermark, Timestamp now) const {
  return (!clock_queue_.empty() && std::get<0>(*clock_queue_.begin()) <= now) ||
         (!event_queue_.empty() && std::get<0>(*event_queue_.begin()) < watermark);
}

std::optional<StateTable::DueTimer> StateTable::TakeTimer(Timestamp watermark, Timestamp now) {
  if (!IsDue(watermark, now)) return std::nullopt;
  const Queue& queue = IsDue(Timestamp::Min(), now) ? clock_queue_ : event_queue_;
  const auto [time, domain, id, tag] = *queue.begin();
  Select(WithoutWindow(id), WindowOf(id));
  DueTimer due{std::string(WithoutWindow(id)), WindowOf(id), selected_->timers.at({domain, tag})};
  ClearTimer(tag, domain);
  return due;
}

void StateTable::Expire() { Erase(selected_id_); }

void StateTable::Commit() {
  undo_ = {};
  resources_.state_bytes += std::exchange(uncharged_bytes_, 0);
  hold_ = Timestamp::Max();
  for (const auto& [time, domain, id, tag] : clock_queue_) {
    hold_ = std::min(hold_, entries_.at(id).timers.at({domain, tag}).output_timestamp);
  }
}

void StateTable::Rollback() {
  for (auto& [id, entry] : undo_) {
    Erase(id);
    if (entry) Insert(id, *std::move(entry));
  }
  Commit();
}

StateTable::Queue& StateTable::QueueOf(Timer::Domain domain) {
  return domain == Timer::kProcessingTime ? clock_queue_ : event_queue_;
}

void StateTable::Insert(const std::string& id, Entry entry) {
  for (const std::string& cell : std::views::values(entry.cells))
    uncharged_bytes_ += std::ssize(cell);
  for (const Timer& timer : std::views::values(entry.timers)) {
    QueueOf(timer.domain).emplace(timer.time, timer.domain, id, timer.tag);
    uncharged_bytes_ += TimerBytes(id);
  }
  entries_.emplace(id, std::move(entry));
}

void StateTable::Erase(const std::string& id) {
  const auto node = entries_.extract(id);
  if (!node) return;
  const Entry& entry = node.mapped();
  for (const std::string& cell : std::views::values(entry.cells))
    uncharged_bytes_ -= std::ssize(cell);
  for (const Timer& timer : std::views::values(entry.timers)) {
    QueueOf(timer.domain).erase({timer.time, timer.domain, id, timer.tag});
    uncharged_bytes_ -= TimerBytes(id);
  }
}

// The total is shared by all threads, so it is told only of larger changes.
void StateTable::Charge(std::int64_t bytes) {
  uncharged_bytes_ += bytes;
  if (uncharged_bytes_ > 4096) {
    resources_.ChargeState(std::exchange(uncharged_bytes_, 0));
  }
}

}  // namespace joist::embedded
