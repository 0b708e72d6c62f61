#include "joist/workflow/lineage/drawing.h"

#include <algorithm>
#include <deque>
#include <map>

#include "joist/base/format.h"
#include "joist/base/page.h"
#include "joist/storage/path.h"

namespace joist::workflow {
namespace {

constexpr std::size_t kMostBoxes = 500;
constexpr std::size_t kMostLetters = 44;
constexpr int kGapAcross = 36;
constexpr int kGapDown = 14;
constexpr int kPadding = 12;
constexpr int kLine = 17;

// A task's box, or a lane that keeps room for an edge that passes through a column.
struct Slot {
  const Json* task = nullptr;
  std::vector<const Slot*> from;
  std::size_t column = 0;
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  int middle() const { return y + height / 2; }
};

class Layout {
 public:
  explicit Layout(const Json& tasks) {
    for (const Json& task : tasks) tasks_[task["name"]] = &task;
    for (const auto& [name, task] : tasks_) Place(name);
    for (std::deque<Slot>& column : columns_) Arrange(column);
  }

  int width() const { return std::max(width_ - kGapAcross, 0); }
  int height() const { return height_; }

  void Draw(int left, int top, const std::string& path, Json& drawing) const {
    for (const std::deque<Slot>& column : columns_) {
      for (const Slot& slot : column) {
        for (const Slot* from : slot.from) {
          const int bend = left + slot.x - kGapAcross;
          drawing["edges"].push_back(
              {{"path", Formatted("M{0} {1}H{2}C{3} {1} {3} {4} {5} {4}",
                                  left + from->x + from->width, top + from->middle(), bend,
                                  bend + kGapAcross / 2, top + slot.middle(), left + slot.x)},
               {"has_head", slot.task != nullptr}});
        }
        if (slot.task != nullptr) DrawBox(slot, left + slot.x, top + slot.y, path, drawing);
      }
    }
  }

 private:
  static std::string Label(const Json& task, const char* key) {
    return Shorten(task[key], kMostLetters);
  }
  static int HeaderHeight(const Json& task) {
    return kPadding + kLine * (Label(task, "note").empty() ? 1 : 2);
  }

  void DrawBox(const Slot& slot, int x, int y, const std::string& path, Json& drawing) const {
    const Json& task = *slot.task;
    const std::string node = storage::JoinPath(path, Text(task["name"]));
    const auto inner = inner_.find(&task);
    drawing["boxes"].push_back({{"x", x},
                                {"y", y},
                                {"width", slot.width},
                                {"height", slot.height},
                                {"node", node},
                                {"name", Label(task, "name")},
                                {"note", Label(task, "note")},
                                {"whole_note", task["note"]},
                                {"is_dag", inner != inner_.end()}});
    if (inner != inner_.end())
      inner->second.Draw(x + kPadding, y + HeaderHeight(task), node, drawing);
  }

  Slot& NewSlot(std::size_t column) {
    while (columns_.size() <= column) columns_.emplace_back();
    return columns_[column].emplace_back(Slot{.column = column});
  }

  const Slot& Place(const std::string& name) {
    if (slots_.contains(name)) return *slots_[name];
    const Json& task = *tasks_.at(name);
    std::size_t column = 0;
    for (const Json& earlier : task["after"]) column = std::max(column, Place(earlier).column + 1);
    Slot& slot = *(slots_[name] = &NewSlot(column));
    slot.task = &task;
    for (const Json& earlier : task["after"]) slot.from.push_back(Lane(earlier, column - 1));
    const auto letters = [&](const char* key) { return static_cast<int>(Label(task, key).size()); };
    slot.width = 2 * kPadding + std::max({120, 9 * letters("name"), 7 * letters("note")});
    slot.height = HeaderHeight(task) + kLine;
    if (!task["tasks"].empty()) {
      const Layout& inner = inner_.emplace(&task, task["tasks"]).first->second;
      slot.width = std::max(slot.width, inner.width() + 2 * kPadding);
      slot.height = HeaderHeight(task) + inner.height() + kPadding;
    }
    return slot;
  }

  // Where the edges from a task are in a column. They share one lane.
  const Slot* Lane(const std::string& name, std::size_t column) {
    if (slots_[name]->column == column) return slots_[name];
    Slot*& lane = lanes_[{name, column}];
    if (lane == nullptr) {
      lane = &NewSlot(column);
      lane->from = {Lane(name, column - 1)};
    }
    return lane;
  }

  // Puts each slot as near as there is room to the level of what leads to it.
  void Arrange(std::deque<Slot>& column) {
    std::vector<std::pair<int, Slot*>> wishes;
    for (Slot& slot : column) {
      int sum = 0;
      for (const Slot* from : slot.from) sum += from->middle();
      wishes.emplace_back(sum / std::max(static_cast<int>(slot.from.size()), 1), &slot);
    }
    std::ranges::stable_sort(wishes, {}, [](const auto& wish) {
      return std::pair(wish.first, wish.second->task == nullptr);
    });
    int top = 0;
    int widest = 0;
    for (const auto& [level, slot] : wishes) {
      slot->x = width_;
      slot->y = std::max(top, level - slot->height / 2);
      top = slot->y + slot->height + kGapDown;
      widest = std::max(widest, slot->width);
    }
    width_ += widest + kGapAcross;
    height_ = std::max(height_, top - kGapDown);
  }

  std::map<std::string, const Json*> tasks_;
  std::map<std::string, Slot*> slots_;
  std::map<std::pair<std::string, std::size_t>, Slot*> lanes_;
  std::map<const Json*, Layout> inner_;
  std::deque<std::deque<Slot>> columns_;
  int width_ = 0;
  int height_ = 0;
};

std::size_t Count(const Json& tasks) {
  std::size_t count = tasks.size();
  for (const Json& task : tasks) count += Count(task["tasks"]);
  return count;
}

}  // namespace

Json DrawOutline(const Json& outline) {
  if (Count(outline) > kMostBoxes) return nullptr;
  const Layout layout(outline);
  Json drawing = {{"width", layout.width() + 4},
                  {"height", layout.height() + 4},
                  {"boxes", Json::array()},
                  {"edges", Json::array()}};
  layout.Draw(2, 2, "", drawing);
  return drawing;
}

}  // namespace joist::workflow
