#pragma once

// Beam's standard encodings, deduced from C++ types. To give another type a coder, use
// JOIST_SCHEMA, or specialise Coder with the same two functions. Decode overwrites a value that
// may hold an older element, so that buffers are reused.

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/model/bytes.h"
#include "joist/model/kv.h"
#include "joist/model/time.h"

namespace joist {

template <typename T>
struct Coder {};

template <typename T>
concept Codable = requires(T value, ByteWriter& out, ByteReader& in) {
  Coder<T>::Encode(value, out);
  Coder<T>::Decode(in, value);
};

// A string that a schema calls bytes, not text.
struct Bytes : std::string {
  using std::string::string;
  using std::string::operator=;
  Bytes(std::string bytes) : std::string(std::move(bytes)) {}
};

template <typename T>
concept StringLike =
    std::same_as<T, std::string> || std::same_as<T, std::string_view> || std::same_as<T, Bytes>;

// A map that keeps its keys in order, such as std::map, so that equal maps encode alike.
template <typename T>
concept OrderedMap = requires {
  typename T::key_compare;
  typename T::mapped_type;
};

template <StringLike T>
struct Coder<T> {
  static void Encode(const T& value, ByteWriter& out) { out.Sized(value); }
  static void Decode(ByteReader& in, T& value) { value = in.Sized(); }
};

template <typename T>
  requires std::integral<T> || std::is_enum_v<T>
struct Coder<T> {
  // Unsigned types take the encoding of the next wider signed one, as their schema type does.
  static constexpr bool kVarint =
      sizeof(T) > 2 || std::is_enum_v<T> || (std::is_unsigned_v<T> && !std::same_as<T, bool>);

  static void Encode(T value, ByteWriter& out) {
    if constexpr (sizeof(T) == 4 && !std::is_enum_v<T>) {
      out.Varint(static_cast<std::uint32_t>(value));
    } else if constexpr (kVarint) {
      out.Varint(static_cast<std::uint64_t>(value));
    } else if constexpr (sizeof(T) == 2) {
      out.BigEndian(value);
    } else {
      out.Byte(static_cast<std::uint8_t>(value));
    }
  }
  static void Decode(ByteReader& in, T& value) {
    if constexpr (kVarint) {
      value = static_cast<T>(in.Varint());
    } else if constexpr (sizeof(T) == 2) {
      value = in.BigEndian<T>();
    } else {
      value = static_cast<T>(in.Byte());
    }
  }
};

template <typename T>
  requires std::same_as<T, float> || std::same_as<T, double>
struct Coder<T> {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

  static void Encode(T value, ByteWriter& out) {
    if (out.is_key && value == 0) value = 0;
    if (out.is_key && __builtin_isnan(value)) value = std::numeric_limits<T>::quiet_NaN();
    out.BigEndian(std::bit_cast<Bits>(value));
  }
  static void Decode(ByteReader& in, T& value) { value = std::bit_cast<T>(in.BigEndian<Bits>()); }
};

// The logical type of a row's integer field that is encoded as a Timestamp is.
inline constexpr std::string_view kTimestampMillis = "timestamp-millis";

// The sign bit is flipped, so that the bytes sort as the times do.
template <>
struct Coder<Timestamp> {
  static constexpr std::int64_t kSign = std::numeric_limits<std::int64_t>::min();

  static void Encode(Timestamp value, ByteWriter& out) { out.BigEndian(value.millis ^ kSign); }
  static void Decode(ByteReader& in, Timestamp& value) {
    value.millis = in.BigEndian<std::int64_t>() ^ kSign;
  }
};

// A declared Row schema is the value's, never the key's.
template <Codable K, Codable V>
struct Coder<KV<K, V>> {
  static void Encode(const KV<K, V>& kv, ByteWriter& out) {
    const Schema schema = std::exchange(out.schema, Schema());
    Coder<K>::Encode(kv.key, out);
    out.schema = schema;
    Coder<V>::Encode(kv.value, out);
  }
  static void Decode(ByteReader& in, KV<K, V>& kv) {
    const Schema schema = std::exchange(in.schema, Schema());
    Coder<K>::Decode(in, kv.key);
    in.schema = schema;
    Coder<V>::Decode(in, kv.value);
  }
};

// Only KV may hold a view: the runner keeps those bytes alive, and knows of no others.
template <typename T>
concept Storable = Codable<T> && std::same_as<T, Owned<T>>;

template <template <typename...> typename Tuple, Storable... Ts>
  requires kIsA<Tuple<Ts...>, std::tuple> || kIsA<Tuple<Ts...>, std::pair>
struct Coder<Tuple<Ts...>> {
  static void Encode(const Tuple<Ts...>& value, ByteWriter& out) {
    std::apply([&](const Ts&... parts) { (Coder<Ts>::Encode(parts, out), ...); }, value);
  }
  static void Decode(ByteReader& in, Tuple<Ts...>& value) {
    std::apply([&](Ts&... parts) { (Coder<Ts>::Decode(in, parts), ...); }, value);
  }
};

template <Storable T>
struct Coder<std::optional<T>> {
  static void Encode(const std::optional<T>& value, ByteWriter& out) {
    out.Byte(value.has_value());
    if (value) Coder<T>::Encode(*value, out);
  }
  static void Decode(ByteReader& in, std::optional<T>& value) {
    if (in.Byte() == 0) return value.reset();
    Coder<T>::Decode(in, value ? *value : value.emplace());
  }
};

// Starts a sequence of `count` elements. Throws Error when the count needs more than 31 bits.
void EncodeCount(std::size_t count, ByteWriter& out);

// Calls `read_one` for each element of a sequence, whether it is counted or comes in blocks.
template <typename ReadOne>
void DecodeSequence(ByteReader& in, const ReadOne& read_one) {
  const auto count = in.BigEndian<std::int32_t>();
  for (std::int32_t i = 0; i < count; ++i) read_one();
  if (count >= 0) return;
  while (std::uint64_t block = in.Varint()) {
    for (; block > 0; --block) read_one();
  }
}

template <Storable T>
struct Coder<std::vector<T>> {
  static void Encode(const std::vector<T>& values, ByteWriter& out) {
    EncodeCount(values.size(), out);
    for (const T& value : values) Coder<T>::Encode(value, out);
  }
  static void Decode(ByteReader& in, std::vector<T>& values) {
    values.clear();
    DecodeSequence(in, [&] {
      T value{};
      Coder<T>::Decode(in, value);
      values.push_back(std::move(value));
    });
  }
};

template <OrderedMap T>
  requires Storable<typename T::key_type> && Storable<typename T::mapped_type>
struct Coder<T> {
  static void Encode(const T& map, ByteWriter& out) {
    EncodeCount(map.size(), out);
    for (const auto& [key, value] : map) {
      Coder<typename T::key_type>::Encode(key, out);
      Coder<typename T::mapped_type>::Encode(value, out);
    }
  }
  static void Decode(ByteReader& in, T& map) {
    map.clear();
    DecodeSequence(in, [&] {
      std::pair<typename T::key_type, typename T::mapped_type> entry;
      Coder<decltype(entry)>::Decode(in, entry);
      map.insert(map.end(), std::move(entry));
    });
  }
};

template <>
struct Coder<Schema> {
  static void Encode(Schema schema, ByteWriter& out);
  static void Decode(ByteReader& in, Schema& schema);
};

class Row;

template <>
struct Coder<Row> {
  // Without a declared schema the row's own goes before it, so that any process can read it.
  // Throws Error when the row does not fit the writer's schema.
  static void Encode(const Row& row, ByteWriter& out);
  static void Decode(ByteReader& in, Row& row);
};

template <Codable T>
std::string Encode(const T& value) {
  ByteWriter out;
  Coder<T>::Encode(value, out);
  return std::string(out.view());
}

template <Codable T>
T Decode(std::string_view bytes) {
  ByteReader in(bytes);
  T value{};
  Coder<T>::Decode(in, value);
  return value;
}

// Beam's outer context, where the length is known: a string at the end has no length before it.
template <Codable T>
std::string EncodeOutermost(const T& value) {
  if constexpr (StringLike<T>) {
    return std::string(value);
  } else if constexpr (kIsA<T, KV>) {
    return Encode(value.key) + EncodeOutermost(value.value);
  } else {
    return Encode(value);
  }
}

template <Codable T>
T DecodeOutermost(std::string_view bytes) {
  if constexpr (StringLike<T>) {
    return T(bytes);
  } else if constexpr (kIsA<T, KV>) {
    ByteReader in(bytes);
    T kv;
    Coder<typename T::Key>::Decode(in, kv.key);
    kv.value = DecodeOutermost<typename T::Value>(in.rest());
    return kv;
  } else {
    return Decode<T>(bytes);
  }
}

}  // namespace joist
