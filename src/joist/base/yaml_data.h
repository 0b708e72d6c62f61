#pragma once

// What yaml.cc and yaml_parse.cc share.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "joist/base/yaml.h"

namespace joist {

struct YamlNode::Data {
  // The way from the root to a value.
  struct Trail {
    std::shared_ptr<const Trail> outer;
    std::string step;
  };

  Kind kind = kNull;
  std::string text;
  std::int64_t integer = 0;  // Also a bool.
  double real = 0;
  std::vector<YamlNode> items;
  std::vector<Entry> entries;

  std::shared_ptr<const YamlSource> source;
  std::size_t offset = 0;
  std::shared_ptr<const Trail> trail;
  bool is_key = false;
  std::size_t values = 1;  // In it, with itself.
  std::size_t depth = 1;
};

// "FILE:LINE:COLUMN" of a byte.
std::string PlaceIn(const YamlSource& source, std::size_t offset);

}  // namespace joist
