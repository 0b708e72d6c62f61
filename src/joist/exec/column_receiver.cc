#include "joist/exec/column_receiver.h"

namespace joist::exec {

ColumnReceivers::ColumnReceivers(const Emitter& emitter, std::size_t fields) : reads_(fields) {
  for (Receiver* receiver : emitter.receivers()) {
    auto* columns = dynamic_cast<ColumnReceiver*>(receiver);
    usable_ = usable_ && columns != nullptr;
    const FieldMask reads = usable_ ? columns->Reads() : FieldMask(fields, true);
    for (std::size_t i = 0; i < fields; ++i) reads_[i] = reads_[i] || reads[i];
    receivers_.push_back(columns);
  }
}

void ColumnReceivers::Send(const ColumnBatch& batch, const Meta& meta) const {
  for (ColumnReceiver* receiver : receivers_) receiver->ReceiveColumns(batch, meta);
}

}  // namespace joist::exec
