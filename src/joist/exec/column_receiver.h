#pragma once

// A short cut between fused steps on Rows: where all that follow a step can take columns, it need
// not make rows at all. The graph does not show this, so it holds on any runner.

#include <cstddef>
#include <vector>

#include "joist/exec/emitter.h"
#include "joist/model/column_batch.h"

namespace joist::exec {

// A Receiver of Rows that takes them as columns too.
class ColumnReceiver {
 public:
  virtual ~ColumnReceiver() = default;

  // The fields that it, or the steps after it, read. Only valid once the stage is connected.
  virtual FieldMask Reads() = 0;
  virtual void ReceiveColumns(const ColumnBatch& batch, const Meta& meta) = 0;
};

// The receivers of an output whose rows have so many fields.
class ColumnReceivers {
 public:
  ColumnReceivers(const Emitter& emitter, std::size_t fields);

  // Whether all of them take columns. If not, they must be sent rows, and read every field.
  bool usable() const { return usable_; }
  const FieldMask& reads() const { return reads_; }
  void Send(const ColumnBatch& batch, const Meta& meta) const;

 private:
  std::vector<ColumnReceiver*> receivers_;
  FieldMask reads_;
  bool usable_ = true;
};

}  // namespace joist::exec
