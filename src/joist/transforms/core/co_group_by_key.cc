#include "joist/transforms/core/co_group_by_key.h"

#include "joist/exec/value_log.h"

namespace joist::internal {
namespace {

// The common case in a join: no side has two values, so each can be a view of the group's bytes.
bool ViewSingleValues(const EncodedValues& tagged, std::span<EncodedValues* const> sides) {
  if (tagged.count > sides.size() || tagged.bytes.empty()) return false;
  for (EncodedValues* side : sides) {
    side->bytes = {};
    side->count = 0;
    side->pages = tagged.pages;
  }
  ByteReader in(tagged.bytes);
  for (std::size_t i = 0; i < tagged.count; ++i) {
    const std::string_view value = in.Sized();
    EncodedValues& side = *sides[static_cast<std::uint8_t>(value.front())];
    if (++side.count > 1) return false;
    side.bytes = value.substr(1);
  }
  return true;
}

}  // namespace

void SplitByTag(const EncodedValues& tagged, std::span<EncodedValues* const> sides,
                exec::BlockStore& store) {
  if (ViewSingleValues(tagged, sides)) return;
  std::vector<exec::ValueLog> logs(sides.size());
  for (const std::string_view value : Iterable<std::string_view>(tagged)) {
    logs[static_cast<std::uint8_t>(value.front())].Append(value.substr(1), store);
  }
  for (std::size_t i = 0; i < sides.size(); ++i) *sides[i] = logs[i].Snapshot(Schema());
}

}  // namespace joist::internal
