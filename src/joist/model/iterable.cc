#include "joist/model/iterable.h"

namespace joist {

EncodedValues EncodedValues::Own(std::string bytes, std::size_t count, Schema schema) {
  struct Holder final : Pages {
    std::string_view Load(std::size_t, std::string&) const override { return {}; }
    std::string bytes;
  };
  auto holder = std::make_shared<Holder>();
  holder->bytes = std::move(bytes);
  const std::string_view view = holder->bytes;
  return {.bytes = view, .count = count, .pages = std::move(holder), .schema = schema};
}

}  // namespace joist
