#pragma once

// Carries the short cut of column_receiver.h from a step that gives each row its own timestamp,
// through WindowInto, to a step that tells rows apart by their windows alone.

#include <optional>

#include "joist/exec/column_receiver.h"

namespace joist::exec {

// A Receiver of Rows that may take columns with a timestamp for each row.
class TimedColumnReceiver {
 public:
  virtual ~TimedColumnReceiver() = default;

  // As ColumnReceiver::Reads, or nothing if the steps after it need rows.
  virtual std::optional<FieldMask> TimedReads() = 0;
  // `times` goes by position and replaces the timestamp of `meta`. All are in range.
  virtual void ReceiveTimed(const ColumnBatch& batch, const Timestamp* times, const Meta& meta) = 0;
};

// Marks a ColumnReceiver on which the timestamps within a window have no effect.
class IgnoresTimestamps {
 public:
  virtual ~IgnoresTimestamps() = default;
};

// Null unless the output has one receiver, and that is a T.
template <typename T>
T* OnlyReceiver(const Emitter& emitter) {
  return emitter.receivers().size() == 1 ? dynamic_cast<T*>(emitter.receivers()[0]) : nullptr;
}

}  // namespace joist::exec
