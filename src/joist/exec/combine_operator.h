#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/exec/key_table.h"
#include "joist/exec/operator.h"
#include "joist/exec/output.h"

namespace joist::exec {

// The part of a lifted combiner that does not depend on types: it numbers keys, apart for each
// window, and decides when the table is emitted.
class CombineOperatorBase : public Operator {
 public:
  CombineOperatorBase(const Step& step, Host& host);

 protected:
  // Whether a string key needs no encoding, because no window goes with it.
  bool raw_keys() const { return !windowed_; }
  // Ends the key that was just written to `encoded_`.
  void EndKey();
  // The numbers of `keys`, or of the keys in `encoded_`. Valid until the next call.
  const std::uint32_t* Number(std::span<const std::string_view> keys);
  const std::uint32_t* NumberEncoded();
  // Emits the table if it, with the accumulators' `bytes`, has outgrown its share of memory.
  void EmitIfFull(std::size_t bytes);

  virtual void EmitAccumulator(std::string_view key, std::size_t number) = 0;
  virtual void ClearAccumulators() = 0;

  // A trigger that counts elements must see every one.
  const bool one_at_a_time_;
  KeyTable table_;
  ByteWriter encoded_;
  std::vector<std::string_view> keys_;

 private:
  void OnPhase(Phase phase) override;
  void EmitTable();

  const bool windowed_;
  const std::size_t limit_;
  std::vector<std::size_t> ends_;
  std::vector<std::uint32_t> numbers_;
};

// Adds each element to the accumulator of its key, before the shuffle. `Split` has functions Key
// and Value of an element. Emits KV<key, accumulator>.
template <typename Fn, typename In, typename Split>
class CombineOperator final : public CombineOperatorBase {
 public:
  using Key = std::decay_t<decltype(Split::Key(std::declval<const In&>()))>;
  using Accumulator = decltype(std::declval<const Fn&>().CreateAccumulator());
  using Out = KV<Owned<Key>, Accumulator>;

  static std::unique_ptr<Operator> Make(const Step& step, Host& host) {
    return std::unique_ptr<Operator>(new CombineOperator(step, host));
  }

 private:
  struct Cell {  // Keeps std::vector<bool> away.
    Accumulator accumulator;
  };

  CombineOperator(const Step& step, Host& host)
      : CombineOperatorBase(step, host),
        fn_(*static_cast<const Fn*>(step.fn.get())),
        out_(output(0)) {}

  void Process(const Delivery& delivery, std::size_t end) override {
    const In* items = Batch<In>::ItemsOf(delivery.batch);
    while (cursor_ < end) Add({items + cursor_, one_at_a_time_ ? 1 : end - cursor_});
  }

  void Add(std::span<const In> items) {
    const std::uint32_t* numbers = NumberKeys(items);
    while (cells_.size() < table_.size()) {
      cells_.push_back({fn_.CreateAccumulator()});
      heap_bytes_ += HeapBytes(cells_.back().accumulator);
    }
    Cell* cells = cells_.data();
    std::size_t i = 0;
    try {
      for (; i < items.size(); ++i) {
        const auto& value = Split::Value(items[i]);
        fn_.AddInput(cells[numbers[i]].accumulator, value);
        if constexpr (!std::is_trivially_copy_constructible_v<Accumulator>) {
          heap_bytes_ += 2 * sizeof value + HeapBytes(value);  // As if it kept them all.
        }
      }
    } catch (...) {
      cursor_ += i;
      throw;
    }
    cursor_ += i;
    EmitIfFull(2 * cells_.size() * sizeof(Cell) + heap_bytes_);
  }

  const std::uint32_t* NumberKeys(std::span<const In> items) {
    if constexpr (StringLike<Key>) {
      if (raw_keys()) {
        if constexpr (std::is_same_v<In, std::string_view>) return Number(items);
        keys_.resize(items.size());
        for (std::size_t i = 0; i < items.size(); ++i) keys_[i] = Split::Key(items[i]);
        return Number(keys_);
      }
    }
    for (const In& item : items) {
      Coder<Key>::Encode(Split::Key(item), encoded_);
      EndKey();
    }
    return NumberEncoded();
  }

  void EmitAccumulator(std::string_view key, std::size_t number) override {
    Out& slot = out_.Slot();
    if (ByteReader in(key); !StringLike<Key> || !raw_keys()) {
      Coder<Owned<Key>>::Decode(in, slot.key);
    } else if constexpr (StringLike<Key>) {
      slot.key = key;
    }
    slot.value = std::move(cells_[number].accumulator);
    out_.Commit();
  }

  void ClearAccumulators() override {
    cells_.clear();
    heap_bytes_ = 0;
  }

  Fn fn_;
  Output<Out> out_;
  HugeVector<Cell> cells_;
  std::size_t heap_bytes_ = 0;
};

}  // namespace joist::exec
