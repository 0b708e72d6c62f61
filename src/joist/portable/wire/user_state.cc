#include "joist/portable/wire/user_state.h"

#include <tuple>
#include <utility>
#include <vector>

#include "joist/exec/timers.h"
#include "joist/model/window_coders.h"
#include "joist/portable/wire/codec.h"

namespace joist::portable {
namespace {

constexpr std::size_t kTimerBag = kBags.size() - 1;
constexpr std::size_t kEntryBytes = 512;

using TimerTimes = std::pair<Timestamp, Timestamp>;

// The same in every build, as state may outlive one.
std::size_t BagOf(std::string_view cell) {
  std::size_t sum = 0;
  for (const unsigned char c : cell) sum = (sum * 31 + c) % 1021;
  return sum % kTimerBag;
}

// A bag's elements are Beam bytes, each a cell's name and something that was appended to it.
void AddRecord(std::string_view cell, std::string_view bytes, std::string& records) {
  records += Encode(Encode(cell).append(bytes));
}

std::string CellOfTimer(Timer::Domain domain, std::string_view tag) {
  return std::string(1, static_cast<char>(domain)).append(tag);
}

auto& Selected(auto* entry) {
  if (entry == nullptr) throw UsageError("state can be used only for an element or a timer");
  return *entry;
}

}  // namespace

UserState::UserState(const Step& step, std::string transform, RunnerState& runner,
                     std::size_t cache_bytes, SendTimer send_timer)
    : step_(step),
      windowing_(step.inputs[0]->windowing),
      transform_(std::move(transform)),
      runner_(runner),
      cache_limit_(cache_bytes),
      send_timer_(std::move(send_timer)) {}

void UserState::Select(std::string_view encoded_key, Window window) {
  if (firing_) return;
  Open(encoded_key, window);
  // Only an element sets the expiry. If a timer did too, it would fire without end.
  selected_->expiry_set |= step_.expires;
}

void UserState::Open(std::string_view encoded_key, Window window) {
  scratch_.Clear();
  scratch_.Sized(encoded_key);
  const std::size_t key_size = scratch_.size();
  WriteWindow(window, windowing_.fn.is_global(), scratch_);
  const std::string id(scratch_.view());
  if (const auto cached = entries_.find(id); cached != entries_.end()) {
    selected_ = &cached->second;
    return;
  }
  if (cached_bytes_ > cache_limit_) Commit();
  cached_bytes_ += kEntryBytes + 2 * id.size();
  selected_ = &entries_[id];
  *selected_ = {
      .key = id.substr(0, key_size), .encoded_window = id.substr(key_size), .window = window};
}

std::string_view UserState::Read(std::string_view cell) {
  const Bag& bag = Load(BagOf(cell));
  const auto found = bag.cells.find(cell);
  return found == bag.cells.end() ? std::string_view() : found->second;
}

void UserState::Append(std::string_view cell, std::string_view bytes) {
  Bag& bag = Selected(selected_).bags[BagOf(cell)];
  if (bag.loaded) bag.cells[std::string(cell)] += bytes;
  if (!bag.rewrite) AddRecord(cell, bytes, bag.added);
  cached_bytes_ += 2 * bytes.size();
}

void UserState::Clear(std::string_view cell) {
  Bag& bag = Load(BagOf(cell));
  if (bag.cells.erase(std::string(cell)) > 0) bag.rewrite = true;
}

void UserState::SetTimer(Timer timer) {
  exec::CheckTimer(timer, windowing_.Expiry(Selected(selected_).window));
  ClearTimer(timer.tag, timer.domain);
  Bag& bag = LoadTimers();
  bag.cells[CellOfTimer(timer.domain, timer.tag)] =
      Encode(TimerTimes(timer.time, timer.output_timestamp));
  bag.rewrite = true;
  selected_->to_send.emplace(timer.domain, timer.tag);
  cached_bytes_ += kEntryBytes / 2;
  if (timer.domain == Timer::kEventTime) {
    selected_->event_queue.emplace(timer.time, timer.tag);
  } else {
    selected_->expiry_set = true;  // Which drops this timer, if it comes first.
  }
}

void UserState::ClearTimer(std::string_view tag, Timer::Domain domain) {
  const TimerName name(domain, tag);
  if (TakeTimer(name)) selected_->to_send.insert(name);
}

bool UserState::FireNext(Timer::Domain family, ByteReader& in, exec::Operator& step) {
  std::string_view key;
  std::string tag;
  std::vector<Window> windows;
  bool cleared = false;
  Timestamp now;
  const bool whole = TryRead(in, [&] {
    key = in.Sized();
    tag = in.Sized();
    ReadWindows(windowing_.fn.is_global(), in, windows);
    cleared = in.Byte() != 0;
    if (cleared) return;
    std::tuple<Timestamp, Timestamp, Pane> rest;
    Coder<decltype(rest)>::Decode(in, rest);
    now = std::get<0>(rest);
  });
  if (!whole || cleared) return whole;

  for (const Window& window : windows) {
    Open(key, window);
    firing_ = true;
    LoadTimers();
    if (family == Timer::kProcessingTime) {
      // Prism gives such a timer's hold in place of its time.
      if (const auto timer = TakeTimer({family, tag})) step.FireTimer(key, window, *timer);
    } else {
      const auto& queue = selected_->event_queue;
      while (!queue.empty() && queue.begin()->first <= now) {
        step.FireTimer(key, window, *TakeTimer({Timer::kEventTime, queue.begin()->second}));
      }
      if (family == Timer::kWindowExpiration) Expire(key, step);
    }
    firing_ = false;
  }
  return true;
}

void UserState::Commit() {
  for (const auto& [id, entry] : entries_) Commit(entry);
  entries_.clear();
  selected_ = nullptr;
  cached_bytes_ = 0;
  runner_.Settle();
}

StateAddress UserState::AddressOf(const Entry& entry, std::size_t bag) const {
  return {StateAddress::kBag, transform_, kBags[bag], entry.encoded_window, entry.key};
}

UserState::Bag& UserState::Load(std::size_t number) {
  Bag& bag = Selected(selected_).bags[number];
  if (std::exchange(bag.loaded, true)) return bag;
  std::string records;
  runner_.Get(AddressOf(*selected_, number), [&](std::string_view page) { records += page; });
  cached_bytes_ += records.size();
  records += bag.added;
  for (ByteReader in(records); !in.empty();) {
    ByteReader record(in.Sized());
    const std::string cell(record.Sized());
    bag.cells[cell] += record.rest();
  }
  return bag;
}

UserState::Bag& UserState::LoadTimers() {
  const bool loaded = Selected(selected_).bags[kTimerBag].loaded;
  Bag& bag = Load(kTimerBag);
  if (loaded) return bag;
  for (const auto& [cell, times] : bag.cells) {
    if (cell.front() != Timer::kEventTime) continue;
    selected_->event_queue.emplace(Decode<TimerTimes>(times).first, cell.substr(1));
  }
  return bag;
}

std::optional<Timer> UserState::TakeTimer(const TimerName& name) {
  Bag& bag = LoadTimers();
  const auto node = bag.cells.extract(CellOfTimer(name.first, name.second));
  if (!node) return std::nullopt;
  bag.rewrite = true;
  const auto [time, output_timestamp] = Decode<TimerTimes>(node.mapped());
  if (name.first == Timer::kEventTime) selected_->event_queue.erase({time, name.second});
  selected_->to_send.erase(name);
  return Timer{name.second, name.first, time, output_timestamp};
}

void UserState::Expire(std::string_view key, exec::Operator& step) {
  step.FireTimer(key, selected_->window, exec::ExpiryTimer(windowing_, selected_->window));
  const auto& timers = LoadTimers().cells;
  while (!timers.empty()) {
    const std::string cell = timers.begin()->first;
    ClearTimer(cell.substr(1), static_cast<Timer::Domain>(cell.front()));
  }
  selected_->expiry_set = false;
}

void UserState::Send(const Entry& entry, const Timer& timer, bool clear) {
  ByteWriter out;
  out.Raw(entry.key);
  out.Sized(timer.tag);
  EncodeCount(1, out);
  out.Raw(entry.encoded_window);
  out.Byte(clear);
  if (!clear) out.Raw(Encode(std::tuple(timer.time, timer.output_timestamp, Pane())));
  send_timer_(timer.domain, out.view());
}

void UserState::Commit(const Entry& entry) {
  for (const auto& [number, bag] : entry.bags) {
    std::string rewritten;
    if (bag.rewrite) {
      runner_.Clear(AddressOf(entry, number));
      for (const auto& [cell, bytes] : bag.cells) AddRecord(cell, bytes, rewritten);
    }
    const std::string& records = bag.rewrite ? rewritten : bag.added;
    if (!records.empty()) runner_.Append(AddressOf(entry, number), records);
  }
  for (const auto& [domain, tag] : entry.to_send) {
    const auto& timers = entry.bags.at(kTimerBag).cells;
    const auto set = timers.find(CellOfTimer(domain, tag));
    Timer timer{tag, domain};
    if (set != timers.end()) {
      std::tie(timer.time, timer.output_timestamp) = Decode<TimerTimes>(set->second);
    }
    Send(entry, timer, /*clear=*/set == timers.end());
  }
  if (entry.expiry_set) Send(entry, exec::ExpiryTimer(windowing_, entry.window), /*clear=*/false);
}

}  // namespace joist::portable
