#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "joist/transforms/core/flatten.h"
#include "joist/transforms/core/group_by_key.h"
#include "joist/transforms/core/par_do.h"

namespace joist {
namespace internal {

// Encodes each value after the number of its collection, so that all have one type.
template <typename K, typename V>
struct TagFn {
  void Process(const KV<K, V>& kv, Output<KV<Owned<K>, std::string>>& out) const {
    thread_local ByteWriter tagged;
    tagged.Clear();
    tagged.schema = schema;
    tagged.Byte(tag);
    Coder<V>::Encode(kv.value, tagged);
    out.Slot().key = kv.key;
    out.Slot().value = tagged.view();
    out.Commit();
  }

  std::uint8_t tag;
  Schema schema;
};

// Sorts a group's tagged values into one sequence for each tag.
void SplitByTag(const EncodedValues& tagged, std::span<EncodedValues* const> sides,
                exec::BlockStore& store);

template <typename K, typename... Vs>
struct UntagFn {
  void Process(const KV<K, Iterable<std::string>>& group,
               Output<KV<K, std::tuple<Iterable<Vs>...>>>& out, Context& context) const {
    out.Slot().key = group.key;
    const auto sides =
        std::apply([](auto&... side) { return std::array{&side.encoded()...}; }, out.Slot().value);
    SplitByTag(group.value.encoded(), sides, context.host().blocks());
    for (std::size_t i = 0; i < sides.size(); ++i) sides[i]->schema = schemas[i];
    out.Commit();
  }

  std::vector<Schema> schemas;
};

}  // namespace internal

// Joins a tuple of KV collections with the same key type. Each key that is in any of them gives
// KV<key, std::tuple<Iterable<value>...>>. Any of those may be larger than memory.
inline auto CoGroupByKey() {
  return Composite("CoGroupByKey", []<typename... Ks, typename... Vs>(
                                       const std::tuple<PCollection<KV<Ks, Vs>>...>& inputs) {
    using K = Owned<std::tuple_element_t<0, std::tuple<Ks...>>>;
    static_assert((std::is_same_v<Owned<Ks>, K> && ...),
                  "the collections' keys must have one type");
    static_assert((Codable<Vs> && ...), "the values need coders: see JOIST_SCHEMA");
    std::vector<PCollection<KV<K, std::string>>> tagged;
    std::vector<Schema> schemas;
    const auto add = [&]<typename Key, typename Value>(const PCollection<KV<Key, Value>>& input) {
      const internal::TagFn<Key, Value> fn{static_cast<std::uint8_t>(tagged.size()),
                                           input.collection()->schema};
      schemas.push_back(fn.schema);
      tagged.push_back(input | ParDo(fn).Named("Tag"));
    };
    std::apply([&](const auto&... input) { (add(input), ...); }, inputs);
    return tagged | Flatten() | GroupByKey() |
           ParDo(internal::UntagFn<K, Owned<Vs>...>{schemas}).Named("Untag");
  });
}

}  // namespace joist
