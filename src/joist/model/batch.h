#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <typeinfo>

#include "joist/model/element.h"

namespace joist {

// Slots for elements of one type, which are overwritten from batch to batch. The virtual functions
// are all that code without the type can do with an element. One that does not apply to the type
// does nothing: the graph refuses the steps that would call it.
class AnyBatch {
 public:
  virtual ~AnyBatch() = default;

  virtual void Encode(std::size_t index, ByteWriter& out) const = 0;
  virtual void Decode(std::size_t index, ByteReader& in) = 0;
  // For a KV.
  virtual void EncodeKey(std::size_t index, ByteWriter& out) const = 0;
  virtual void EncodeValue(std::size_t index, ByteWriter& out) const = 0;
  // For a KV whose value is an Iterable.
  virtual void DecodeGroup(std::size_t index, ByteReader key, const EncodedValues& values) = 0;

  virtual std::string Describe(std::size_t index) const = 0;
  // Frees what the first `count` slots hold.
  virtual void Release(std::size_t count) = 0;
};

template <typename T>
class Batch final : public AnyBatch {
 public:
  static T* ItemsOf(AnyBatch& batch) { return static_cast<Batch&>(batch).items_.get(); }

  explicit Batch(std::size_t capacity) : items_(std::make_unique<T[]>(capacity)) {}

  void Encode(std::size_t index, ByteWriter& out) const override {
    if constexpr (Codable<T>) Coder<T>::Encode(items_[index], out);
  }
  void Decode(std::size_t index, ByteReader& in) override {
    if constexpr (Codable<T>) Coder<T>::Decode(in, items_[index]);
  }
  void EncodeKey(std::size_t index, ByteWriter& out) const override {
    if constexpr (kKeyed) Coder<typename T::Key>::Encode(items_[index].key, out);
  }
  void EncodeValue(std::size_t index, ByteWriter& out) const override {
    if constexpr (kKeyed) Coder<typename T::Value>::Encode(items_[index].value, out);
  }
  void DecodeGroup(std::size_t index, ByteReader key, const EncodedValues& values) override {
    if constexpr (kKeyed) {
      if constexpr (kIsA<typename T::Value, Iterable>) {
        Coder<typename T::Key>::Decode(key, items_[index].key);
        items_[index].value.encoded() = values;
      }
    }
  }

  std::string Describe(std::size_t index) const override { return joist::Describe(items_[index]); }
  void Release(std::size_t count) override {
    // Assigning an empty value could keep the buffer.
    for (std::size_t i = 0; i < count; ++i) {
      std::destroy_at(&items_[i]);
      std::construct_at(&items_[i]);
    }
  }

 private:
  static constexpr bool kKeyed = kIsA<T, KV> && Codable<T>;

  std::unique_ptr<T[]> items_;
};

struct ElementType {
  template <typename T>
  static ElementType Of() {
    static_assert(std::is_default_constructible_v<T> && std::is_move_assignable_v<T>,
                  "an element must be default-constructible and movable");
    return {&typeid(T), sizeof(T), Codable<T>, kIsA<T, KV>,
            [](std::size_t capacity) { return std::unique_ptr<AnyBatch>(new Batch<T>(capacity)); }};
  }

  const std::type_info* info = nullptr;
  std::size_t size = 0;
  bool codable = false;
  bool keyed = false;
  std::unique_ptr<AnyBatch> (*new_batch)(std::size_t capacity) = nullptr;
};

}  // namespace joist
