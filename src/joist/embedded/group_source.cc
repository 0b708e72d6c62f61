// GroupByKey on a bounded collection. A partition that fits in memory is grouped by counting: its
// keys are numbered, then each value is copied to its key's place. One that does not fit is split
// again. Nothing is sorted.

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>
#include <variant>

#include "joist/base/error.h"
#include "joist/base/units.h"
#include "joist/embedded/sessions.h"
#include "joist/embedded/source.h"
#include "joist/exec/key_table.h"
#include "joist/exec/value_log.h"

namespace joist::embedded {
namespace {

constexpr std::size_t kBytesPerRecord = 128;

struct GroupedValues final : Pages {
  std::string_view Load(std::size_t, std::string&) const override { return {}; }

  std::unique_ptr<char[]> bytes;
};

// The values of records that all have one key, read from where they are.
struct UngroupedValues final : Pages {
  std::string_view Load(std::size_t page, std::string& buffer) const override {
    buffer.clear();
    // Values that take no bytes each ask for a page.
    if (page >= blocks.size()) return {};
    ForEachRecord(RecordBlocks{blocks[page]}, [&](auto, auto value) { buffer += value; });
    return buffer;
  }

  RecordBlocks blocks;
};

// The records, their copy in groups, and the bookkeeping if every key is distinct.
std::size_t MemoryToGroup(const RecordBlocks& blocks) {
  std::size_t bytes = 0;
  for (const RecordBlock& block : blocks)
    bytes += 2 * block.bytes->size() + kBytesPerRecord * block.count;
  return bytes;
}

// The key of most records in a sample, if there is such a key; else any.
std::string LikelyCommonKey(const RecordBlocks& blocks) {
  std::string candidate;
  std::size_t lead = 0;
  ForEachRecord(RecordBlocks{blocks[blocks.size() / 2]}, [&](std::string_view key, auto) {
    if (lead == 0) candidate = key;
    lead = key == candidate ? lead + 1 : lead - 1;
  });
  return candidate;
}

class Grouper {
 public:
  Grouper(const Collection& collection, Resources& resources, exec::Emitter& input)
      : collection_(collection), resources_(resources), input_(input) {}

  void Run(const RecordBlocks& blocks) {
    if (!collection_.windowing.merges()) return Group(blocks, 1);
    RecordWriter parts(resources_.blocks, PartsNeeded(blocks), resources_.buffer_bytes());
    ForEachRecord(blocks, [&, count = PartsNeeded(blocks)](auto key, auto value) {
      parts.Add(PartitionOf(WithoutWindow(key), count, 1), key, value);
    });
    for (RecordBlocks& part : parts.Finish()) Group(MergeSessions(std::exchange(part, {})), 2);
  }

 private:
  // Beyond this, a partition could have more keys than a table holds.
  std::size_t Budget() const {
    return std::min(resources_.group_bytes(), exec::KeyTable::kMostKeys * kBytesPerRecord);
  }

  std::size_t PartsNeeded(const RecordBlocks& blocks) const {
    return std::min<std::size_t>(2 * MemoryToGroup(blocks) / Budget() + 1, 256);
  }

  // The same records, each with its session in place of its own window.
  RecordBlocks MergeSessions(const RecordBlocks& blocks) {
    exec::KeyTable keys;
    std::vector<std::map<Window, std::monostate>> sessions;
    const auto sessions_of = [&](std::string_view record_key) -> auto& {
      const std::string_view key = WithoutWindow(record_key);
      std::uint32_t number = 0;
      keys.Number({&key, 1}, &number);
      sessions.resize(keys.size());
      return sessions[number];
    };
    ForEachRecord(blocks, [&](std::string_view key, std::string_view) {
      auto& own = sessions_of(key);
      own.try_emplace(ExtractOverlapping(own, WindowOf(key), [](auto&) {}));
    });
    RecordWriter merged(resources_.blocks, 1, resources_.buffer_bytes());
    std::string new_key;
    ForEachRecord(blocks, [&](std::string_view key, std::string_view value) {
      const auto after = sessions_of(key).upper_bound({WindowOf(key).start, Timestamp::Max()});
      new_key.assign(WithoutWindow(key)).append(WindowSuffix(std::prev(after)->first));
      merged.Add(0, new_key, value);
    });
    return std::move(merged.Finish().front());
  }

  void Group(const RecordBlocks& blocks, std::uint64_t depth) {
    if (blocks.empty()) return;
    const std::size_t memory = MemoryToGroup(blocks);
    if (memory > std::min<std::size_t>(Budget(), 8 * kMiB) && EmitIfOneKey(blocks)) return;
    if (memory <= Budget()) return GroupInMemory(blocks);
    for (RecordBlocks& part : Split(blocks, depth)) Group(std::exchange(part, {}), depth + 1);
  }

  // Spares a copy of a large group that has its partition to itself, as a shard of a file may.
  bool EmitIfOneKey(const RecordBlocks& blocks) {
    std::optional<std::string> first;
    std::size_t count = 0;
    for (const RecordBlock& block : blocks) {
      if (resources_.cancelled) throw Cancelled();
      bool same = true;
      ForEachRecord(RecordBlocks{block}, [&](std::string_view key, auto) {
        if (!first) first = key;
        same = same && key == first;
      });
      if (!same) return false;
      count += block.count;
    }
    if (!first) return false;
    auto pages = std::make_shared<UngroupedValues>();
    pages->blocks = blocks;
    Emit(*first, {.count = count, .pages = std::move(pages), .schema = collection_.schema});
    input_.Release();
    return true;
  }

  // No hash can split one key, so the most common is taken out and its values are streamed. That
  // also makes sure that every split makes progress.
  std::vector<RecordBlocks> Split(const RecordBlocks& blocks, std::uint64_t depth) {
    const std::string common_key = LikelyCommonKey(blocks);
    const std::size_t count = PartsNeeded(blocks);
    exec::ValueLog common;
    RecordWriter parts(resources_.blocks, count, resources_.buffer_bytes());
    ForEachRecord(blocks, [&](std::string_view key, std::string_view value) {
      if (resources_.cancelled) throw Cancelled();
      if (key == common_key) return common.Append(value, resources_.blocks);
      parts.Add(PartitionOf(key, count, depth), key, value);
    });
    Emit(common_key, common.Snapshot(collection_.schema));
    input_.Release();
    return parts.Finish();
  }

  void GroupInMemory(const RecordBlocks& blocks) {
    struct Place {
      std::size_t end = 0;  // At first the size of the key's values; then where the next goes.
      std::size_t count = 0;
    };
    std::size_t records = 0;
    for (const RecordBlock& block : blocks) records += block.count;
    // A guess that spares the first growths, and costs little when few keys are distinct.
    exec::KeyTable table(std::min<std::size_t>(records / 2, 1 << 15));
    std::deque<std::string> buffers;
    std::vector<std::string_view> loaded;
    std::vector<std::string_view> keys;
    std::vector<std::size_t> sizes;
    std::vector<std::uint32_t> numbers;
    std::vector<Place> places;
    numbers.reserve(records);
    for (const RecordBlock& block : blocks) {
      keys.clear();
      sizes.clear();
      loaded.push_back(block.bytes->Read(buffers.emplace_back()));
      ForEachRecord(loaded.back(), [&](std::string_view key, std::string_view value) {
        keys.push_back(key);
        sizes.push_back(value.size());
      });
      numbers.resize(numbers.size() + keys.size());
      std::uint32_t* added = numbers.data() + numbers.size() - keys.size();
      table.Number(keys, added);
      places.resize(table.size());
      for (std::size_t i = 0; i < keys.size(); ++i) {
        places[added[i]].end += sizes[i];
        ++places[added[i]].count;
      }
    }

    std::size_t total = 0;
    for (Place& place : places) total += std::exchange(place.end, total);
    auto grouped = std::make_shared<GroupedValues>();
    grouped->bytes = std::make_unique_for_overwrite<char[]>(total);
    char* const bytes = grouped->bytes.get();
    auto number = numbers.begin();
    for (const std::string_view records : loaded) {
      ForEachRecord(records, [&](std::string_view, std::string_view value) {
        std::size_t& end = places[*number++].end;
        end += value.copy(bytes + end, value.size());
      });
    }
    buffers.clear();

    EncodedValues values{.pages = std::move(grouped), .schema = collection_.schema};
    for (std::size_t i = 0, begin = 0; i < places.size(); begin = places[i++].end) {
      values.bytes = {bytes + begin, places[i].end - begin};
      values.count = places[i].count;
      Emit(table.key(i), values);
    }
    input_.Release();
  }

  void Emit(std::string_view key, const EncodedValues& values) {
    const Window window = collection_.windowing.fn.is_global() ? Window() : WindowOf(key);
    input_.SetMeta({window.max_timestamp(), window, {.timing = Pane::kOnTime}});
    FeedGroup(input_, key, values);
  }

  const Collection& collection_;
  Resources& resources_;
  exec::Emitter& input_;
};

class PartitionWork final : public Work {
 public:
  PartitionWork(RecordBlocks blocks, const Collection& collection, Resources& resources)
      : blocks_(std::move(blocks)), collection_(collection), resources_(resources) {}

  void Feed(exec::StageInstance& stage) override {
    Grouper(collection_, resources_, stage.input()).Run(blocks_);
  }

 private:
  RecordBlocks blocks_;
  const Collection& collection_;
  Resources& resources_;
};

class GroupSource final : public Source {
 public:
  GroupSource(Inbox& inbox, Resources& resources) : inbox_(inbox), resources_(resources) {}

  Works Take(Timestamp watermark) override {
    Works works;
    complete_ = watermark == Timestamp::Max();
    if (!complete_) return works;
    std::vector<RecordBlocks> partitions = inbox_.Take();
    // The largest first, so that no thread is left with it at the end.
    std::ranges::stable_sort(partitions, std::greater(), &RecordBlocks::size);
    for (RecordBlocks& blocks : partitions) {
      if (blocks.empty()) break;
      works.push_back(
          std::make_unique<PartitionWork>(std::move(blocks), inbox_.collection(), resources_));
    }
    return works;
  }
  Timestamp hold() const override { return complete_ ? Timestamp::Max() : Timestamp::Min(); }

 private:
  Inbox& inbox_;
  Resources& resources_;
  bool complete_ = false;
};

}  // namespace

std::unique_ptr<Source> MakeGroupSource(Inbox& inbox, Resources& resources) {
  return std::make_unique<GroupSource>(inbox, resources);
}

}  // namespace joist::embedded
