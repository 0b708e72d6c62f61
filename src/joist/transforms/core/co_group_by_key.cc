#include "joist/transforms/core/co_group_by_key.h"

#include "joist/exec/value_log.h"

namespace joist::internal {
namespace {

constexpr std::size_t kSmallGroupBytes = 256 << 10;

// Most groups are small: then all sides share one copy, in which each has its values together.
void SplitSmallGroup(std::string_view tagged, std::span<EncodedValues* const> sides) {
  struct Copy final : Pages {
    std::string_view Load(std::size_t, std::string&) const override { return {}; }
    ByteWriter bytes;
  };
  const auto copy = std::make_shared<Copy>();
  copy->bytes.Reserve(tagged.size());
  for (std::size_t tag = 0; tag < sides.size(); ++tag) {
    const std::size_t begin = copy->bytes.size();
    std::size_t count = 0;
    for (ByteReader in(tagged); !in.empty();) {
      const std::string_view value = in.Sized();
      if (static_cast<std::uint8_t>(value.front()) != tag) continue;
      copy->bytes.Raw(value.substr(1));
      ++count;
    }
    *sides[tag] = {.bytes = copy->bytes.view().substr(begin), .count = count, .pages = copy};
  }
}

}  // namespace

void SplitByTag(const EncodedValues& tagged, std::span<EncodedValues* const> sides,
                exec::BlockStore& store) {
  if (!tagged.bytes.empty() && tagged.bytes.size() <= kSmallGroupBytes) {
    return SplitSmallGroup(tagged.bytes, sides);
  }
  std::vector<exec::ValueLog> logs(sides.size());
  for (const std::string_view value : Iterable<std::string_view>(tagged)) {
    logs[static_cast<std::uint8_t>(value.front())].Append(value.substr(1), store);
  }
  for (std::size_t i = 0; i < sides.size(); ++i) *sides[i] = logs[i].Snapshot(Schema());
}

}  // namespace joist::internal
