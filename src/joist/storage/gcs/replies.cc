#include "joist/storage/gcs/replies.h"

#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <simdjson.h>

#include <algorithm>

namespace joist::storage::gcs {
namespace {

using simdjson::ondemand::value;

// The API quotes 64-bit numbers, and some emulators do not.
std::int64_t Number(value number) {
  return number.is_string() ? number.get_int64_in_string() : number.get_int64();
}

std::int64_t Nanos(std::string_view text) {
  absl::Time time;
  return absl::ParseTime(absl::RFC3339_full, text, &time, nullptr) ? absl::ToUnixNanos(time) : 0;
}

Object ReadObject(simdjson::ondemand::object fields) {
  Object object;
  for (simdjson::ondemand::field field : fields) {
    const std::string_view key = field.escaped_key();
    value& held = field.value();
    if (held.is_null()) continue;
    if (key == "name") {
      object.name = std::string_view(held);
    } else if (key == "size") {
      object.size = Number(held);
    } else if (key == "generation") {
      object.generation = Number(held);
    } else if (key == "metageneration") {
      object.metageneration = Number(held);
    } else if (key == "updated") {
      object.updated_nanos = Nanos(held);
    } else if (key == "crc32c") {
      object.crc32c = DecodeCrc32c(held);
    } else if (key == "contentType") {
      object.content_type = std::string_view(held);
    } else if (key == "contentEncoding") {
      object.gzip_encoded = std::string_view(held) == "gzip";
    } else if (key == "metadata") {
      for (simdjson::ondemand::field entry : held.get_object()) {
        const std::string_view name = entry.unescaped_key();
        if (!entry.value().is_null())
          object.metadata.emplace(name, std::string_view(entry.value()));
      }
    }
  }
  return object;
}

ListPage ReadPage(simdjson::ondemand::object fields) {
  ListPage page;
  for (simdjson::ondemand::field field : fields) {
    const std::string_view key = field.escaped_key();
    value& held = field.value();
    if (held.is_null()) continue;
    if (key == "nextPageToken") {
      page.next = std::string_view(held);
    } else if (key == "prefixes") {
      for (const std::string_view prefix : held.get_array()) page.folders.emplace_back(prefix);
    } else if (key == "items") {
      for (auto item : held.get_array()) page.objects.push_back(ReadObject(item.get_object()));
    }
  }
  // The service sorts both, which not every emulator does.
  if (!std::ranges::is_sorted(page.objects, {}, &Object::name)) {
    std::ranges::sort(page.objects, {}, &Object::name);
  }
  std::ranges::sort(page.folders);
  return page;
}

Rewrite ReadRewrite(simdjson::ondemand::object fields) {
  Rewrite rewrite;
  for (simdjson::ondemand::field field : fields) {
    const std::string_view key = field.escaped_key();
    if (field.value().is_null()) continue;
    if (key == "rewriteToken") rewrite.token = std::string_view(field.value());
    if (key == "resource") rewrite.copy = ReadObject(field.value());
  }
  return rewrite;
}

std::string ReadMessage(simdjson::ondemand::object fields) {
  for (simdjson::ondemand::field field : fields) {
    const std::string_view key = field.escaped_key();
    if (key == "message") return std::string(std::string_view(field.value()));
    if (key == "error" && !field.value().is_string()) return ReadMessage(field.value());
  }
  return "";
}

template <typename T>
std::optional<T> Parse(std::string& json, T (*read)(simdjson::ondemand::object)) {
  try {
    simdjson::ondemand::parser parser;
    simdjson::ondemand::document document = parser.iterate(simdjson::pad(json));
    return read(document.get_object());
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Object> ParseObject(std::string json) {
  std::optional<Object> object = Parse(json, ReadObject);
  return object && object->name.empty() ? std::nullopt : std::move(object);
}

std::optional<ListPage> ParseListPage(std::string json) { return Parse(json, ReadPage); }

std::optional<Rewrite> ParseRewrite(std::string json) { return Parse(json, ReadRewrite); }

std::string ErrorMessageIn(std::string json) { return Parse(json, ReadMessage).value_or(""); }

std::string EncodeCrc32c(std::uint32_t crc) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(crc >> shift);
  return absl::Base64Escape(bytes);
}

std::optional<std::uint32_t> DecodeCrc32c(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape(text, &bytes) || bytes.size() != 4) return std::nullopt;
  std::uint32_t crc = 0;
  for (const unsigned char byte : bytes) crc = crc << 8 | byte;
  return crc;
}

}  // namespace joist::storage::gcs
