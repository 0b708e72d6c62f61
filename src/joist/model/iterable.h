#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/model/coder.h"

namespace joist {

// Keeps encoded values alive, and reads those that are not in memory. Thread-safe.
class Pages {
 public:
  virtual ~Pages() = default;

  // The whole values in a page, which may be put in `buffer`.
  virtual std::string_view Load(std::size_t page, std::string& buffer) const = 0;
};

// A sequence of encoded values: those in `bytes`, then those in each page in turn.
struct EncodedValues {
  // Takes over `count` values that lie end to end.
  static EncodedValues Own(std::string bytes, std::size_t count, Schema schema = {});

  std::string_view bytes;
  std::size_t count = 0;
  std::shared_ptr<const Pages> pages;
  Schema schema;
};

// The values of a group or a side input. They are decoded as they are read, so they may be larger
// than memory. Can be read many times, and is cheap to copy. A reference to a value lasts until
// its iterator moves on.
template <typename T>
class Iterable {
 public:
  using value_type = T;

  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(const EncodedValues& values)
        : pages_(values.pages.get()), in_(values.bytes, values.schema), left_(values.count) {
      Read();
    }
    const T& operator*() const { return value_; }
    const T* operator->() const { return &value_; }
    Iterator& operator++() {
      --left_;
      Read();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return left_ == 0; }

   private:
    void Read() {
      if (left_ == 0) return;
      if (in_.empty() && pages_ != nullptr) [[unlikely]] {
        if (!buffer_) buffer_ = std::make_unique<std::string>();
        in_ = ByteReader(pages_->Load(next_page_++, *buffer_), in_.schema);
      }
      Coder<T>::Decode(in_, value_);
    }

    const Pages* pages_;
    ByteReader in_;
    std::size_t left_;
    std::size_t next_page_ = 0;
    std::unique_ptr<std::string> buffer_;  // Its bytes stay in place when the iterator is moved.
    T value_{};
  };

  Iterable() = default;
  explicit Iterable(EncodedValues values) : values_(std::move(values)) {}

  Iterator begin() const { return Iterator(values_); }
  std::default_sentinel_t end() const { return {}; }
  std::size_t size() const { return values_.count; }
  bool empty() const { return size() == 0; }

  std::vector<T> ToVector() const {
    std::vector<T> all;
    all.reserve(size());
    for (const T& value : *this) all.push_back(value);
    return all;
  }

  EncodedValues& encoded() { return values_; }
  const EncodedValues& encoded() const { return values_; }

 private:
  EncodedValues values_;
};

template <Codable T>
struct Coder<Iterable<T>> {
  static void Encode(const Iterable<T>& values, ByteWriter& out) {
    EncodeCount(values.size(), out);
    for (const T& value : values) Coder<T>::Encode(value, out);
  }
  static void Decode(ByteReader& in, Iterable<T>& values) {
    std::string bytes;
    std::size_t count = 0;
    T skipped{};
    DecodeSequence(in, [&] {
      const std::string_view start = in.rest();
      Coder<T>::Decode(in, skipped);
      bytes += start.substr(0, start.size() - in.rest().size());
      ++count;
    });
    values = Iterable<T>(EncodedValues::Own(std::move(bytes), count, in.schema));
  }
};

}  // namespace joist
