#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "joist/storage/bucket.h"

namespace joist::storage::gcs {

// What the JSON API is asked to tell of an object.
inline constexpr std::string_view kObjectFields =
    "name,size,generation,metageneration,updated,crc32c,contentType,contentEncoding,metadata";

// How far a copy has got.
struct Rewrite {
  std::optional<Object> copy;  // Once it is done.
  std::string token;           // To go on with, until then.
};

// These give nullopt for text that is not the JSON that they expect.
std::optional<Object> ParseObject(std::string json);
std::optional<ListPage> ParseListPage(std::string json);
std::optional<Rewrite> ParseRewrite(std::string json);

// The message of an error in the JSON of Google's services or of a gRPC gateway. Empty if none.
std::string ErrorMessageIn(std::string json);

// The service writes a checksum in big-endian Base64.
std::string EncodeCrc32c(std::uint32_t crc);
std::optional<std::uint32_t> DecodeCrc32c(std::string_view text);

}  // namespace joist::storage::gcs
