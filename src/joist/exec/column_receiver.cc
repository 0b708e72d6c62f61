#include "joist/exec/column_receiver.h"

#include "joist/exec/forwarder.h"

namespace joist::exec {
namespace {

std::vector<Receiver*> FinalReceivers(const Emitter& emitter) {
  std::vector<Receiver*> all;
  for (Receiver* receiver : emitter.receivers()) {
    auto* forwarder = dynamic_cast<Forwarder*>(receiver);
    const Emitter* target = forwarder != nullptr ? forwarder->target() : nullptr;
    all.append_range(target != nullptr ? FinalReceivers(*target) : std::vector{receiver});
  }
  return all;
}

}  // namespace

ColumnReceivers::ColumnReceivers(const Emitter& emitter, std::size_t fields) : reads_(fields) {
  for (Receiver* receiver : FinalReceivers(emitter)) {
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
