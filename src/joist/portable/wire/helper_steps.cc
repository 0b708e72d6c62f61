#include "joist/portable/wire/helper_steps.h"

#include <random>

#include "joist/exec/operator.h"
#include "joist/exec/output.h"
#include "joist/model/window_coders.h"
#include "joist/portable/wire/codec.h"

namespace joist::portable {
namespace {

class EachElement : public exec::Operator {
 public:
  using Operator::Operator;

 protected:
  virtual void Handle(AnyBatch& batch) = 0;

  // A cleared writer for the input's elements.
  ByteWriter& Scratch() {
    scratch_.Clear();
    scratch_.schema = step().inputs[0]->schema;
    return scratch_;
  }

  void EmitEncoded(std::string_view bytes) {
    exec::Emitter& out = output(0);
    ByteReader in(out.Keep(bytes), step().outputs[0]->schema);
    out.batch().Decode(out.size(), in);
    out.Commit(bytes.size());
  }

 private:
  void Process(const exec::Delivery& delivery, std::size_t end) override {
    for (; cursor_ < end; ++cursor_) Handle(delivery.batch);
  }

  ByteWriter scratch_;
};

class Pack final : public EachElement {
 public:
  using EachElement::EachElement;

 private:
  static constexpr std::int64_t kKeys = 1 << 14;

  void Handle(AnyBatch& batch) override {
    const Meta& meta = context().meta();
    ByteWriter& bytes = Scratch();
    Coder<Timestamp>::Encode(meta.timestamp, bytes);
    Coder<Window>::Encode(meta.window, bytes);
    Coder<Pane>::Encode(meta.pane, bytes);
    batch.Encode(cursor_, bytes);
    output(0).SetMeta({.timestamp = meta.timestamp});
    Output<Packed>(output(0))({next_key_++ % kKeys, std::string(bytes.view())});
  }

  std::int64_t next_key_ = std::random_device()();
};

class Unpack final : public EachElement {
 public:
  using EachElement::EachElement;

 private:
  void Handle(AnyBatch& batch) override {
    for (const std::string& packed : Batch<PackedGroup>::ItemsOf(batch)[cursor_].value) {
      ByteReader in(packed);
      Meta meta;
      Coder<Timestamp>::Decode(in, meta.timestamp);
      Coder<Window>::Decode(in, meta.window);
      Coder<Pane>::Decode(in, meta.pane);
      output(0).SetMeta(meta);
      EmitEncoded(in.rest());
    }
  }
};

class OnlyPane final : public exec::Operator {
 public:
  using Operator::Operator;

  void Receive(const exec::Delivery& delivery) override {
    runs_.assign(delivery.runs.begin(), delivery.runs.end());
    for (exec::Run& run : runs_) run.meta.pane = {.timing = Pane::kOnTime};
    output(0).Forward({delivery.batch, runs_, delivery.movable});
  }

 private:
  void Process(const exec::Delivery&, std::size_t) override {}

  std::vector<exec::Run> runs_;
};

class Drop final : public EachElement {
 public:
  using EachElement::EachElement;

 private:
  void Handle(AnyBatch&) override {}
};

class Recode final : public EachElement {
 public:
  using EachElement::EachElement;

 private:
  void Handle(AnyBatch& batch) override {
    ByteWriter& bytes = Scratch();
    batch.Encode(cursor_, bytes);
    EmitEncoded(bytes.view());
  }
};

class MapWindows final : public EachElement {
 public:
  using EachElement::EachElement;

 private:
  void Handle(AnyBatch& batch) override {
    const auto& mapping = *static_cast<const WindowMapping*>(step().fn.get());
    ByteReader in(Batch<Verbatim>::ItemsOf(batch)[cursor_].bytes);
    ByteWriter& bytes = Scratch();
    bytes.Sized(in.Sized());
    const Window main = ReadWindow(mapping.main_is_global, in);
    WriteWindow(mapping.side.SideWindow(main), mapping.side.is_global(), bytes);
    Output<Verbatim>(output(0))({std::string(bytes.view())});
  }
};

}  // namespace

ElementType PackedType() { return ElementType::Of<Packed>(); }

ElementType PackedGroupType() { return ElementType::Of<PackedGroup>(); }

std::unique_ptr<exec::Operator> MakePack(const Step& step, exec::Host& host) {
  return std::make_unique<Pack>(step, host);
}

std::unique_ptr<exec::Operator> MakeUnpack(const Step& step, exec::Host& host) {
  return std::make_unique<Unpack>(step, host);
}

std::unique_ptr<exec::Operator> MakeOnlyPane(const Step& step, exec::Host& host) {
  return std::make_unique<OnlyPane>(step, host);
}

std::unique_ptr<exec::Operator> MakeDrop(const Step& step, exec::Host& host) {
  return std::make_unique<Drop>(step, host);
}

std::unique_ptr<exec::Operator> MakeRecode(const Step& step, exec::Host& host) {
  return std::make_unique<Recode>(step, host);
}

std::unique_ptr<exec::Operator> MakeMapWindows(const Step& step, exec::Host& host) {
  return std::make_unique<MapWindows>(step, host);
}

}  // namespace joist::portable
