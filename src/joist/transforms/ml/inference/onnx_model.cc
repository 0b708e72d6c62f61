#include "joist/transforms/ml/inference/onnx_model.h"

#include <core/session/onnxruntime_cxx_api.h>

#include <map>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::ml {
namespace {

const Ort::Env& Environment() {
  // Never destroyed, since a session may end as late as the process. Its failures reach us as
  // exceptions, so it need not log them too.
  static const Ort::Env* const environment = [] {
    auto* made = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "joist");
    made->DisableTelemetryEvents();
    return made;
  }();
  return *environment;
}

// The contents of the files in which a model keeps its weights, by name. ONNX Runtime would open
// them itself, but only on a local disk. A tensor names its file in protobuf field 13, as an entry
// with the key "location". Searching for those bytes spares parsing the model twice.
std::map<std::string, std::string> ReadWeights(std::string_view model, const std::string& folder) {
  constexpr std::string_view kKey = "\x0a\x08location\x12";
  constexpr char kField = 13 << 3 | 2;
  std::map<std::string, std::string> files;
  for (auto at = model.find(kKey, 3); at != std::string_view::npos; at = model.find(kKey, at + 1)) {
    const bool long_entry = (model[at - 2] & 0x80) != 0;  // Its length takes two bytes.
    if (model[at - (long_entry ? 3 : 2)] != kField) continue;
    const std::string name(ByteReader(model.substr(at + kKey.size())).Sized());
    if (name.starts_with('/') || ("/" + name + "/").contains("/../")) {
      throw Error(Formatted("it names the file {:?}, which lies outside its folder", name));
    }
    if (files.contains(name)) continue;
    files[name] =
        storage::ReadFile(storage::JoinPath(folder, name.substr(name.starts_with("./") ? 2 : 0)));
  }
  return files;
}

Ort::Session Open(const std::string& path) {
  const Ort::Env& environment = Environment();
  const std::string model = storage::ReadFile(path);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);

  std::map<std::string, std::string> weights = ReadWeights(model, storage::ParentPath(path));
  for (auto& [name, bytes] : weights) {
    options.AddExternalInitializersFromFilesInMemory({name}, {bytes.data()}, {bytes.size()});
  }
  return {environment, model.data(), model.size(), options};
}

Port PortOf(std::string name, const Ort::TypeInfo& type) {
  Port port{.name = std::move(name)};
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return port;
  const auto tensor = type.GetTensorTypeAndShapeInfo();
  if (const auto element = static_cast<Element>(tensor.GetElementType());
      element <= Element::kUint32) {
    port.element = element;
  }
  port.shape = tensor.GetShape();
  return port;
}

// Numbers are lent, not copied.
Ort::Value ToOrt(const Tensor& tensor) {
  const auto type = static_cast<ONNXTensorElementDataType>(tensor.element);
  if (tensor.element != Element::kString) {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    return Ort::Value::CreateTensor(memory, const_cast<char*>(tensor.bytes.data()),
                                    tensor.bytes.size(), tensor.shape.data(), tensor.shape.size(),
                                    type);
  }
  auto value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), tensor.shape.data(),
                                        tensor.shape.size(), type);
  for (std::size_t i = 0; i < tensor.texts.size(); ++i) {
    const std::string& text = tensor.texts[i];
    text.copy(value.GetResizedStringTensorElementBuffer(i, text.size()), text.size());
  }
  return value;
}

Tensor FromOrt(const Ort::Value& value) {
  const auto info = value.GetTensorTypeAndShapeInfo();
  Tensor tensor{.element = static_cast<Element>(info.GetElementType()), .shape = info.GetShape()};
  if (tensor.element == Element::kString) {
    for (std::size_t i = 0; i < info.GetElementCount(); ++i) {
      tensor.texts.push_back(value.GetStringTensorElement(i));
    }
  } else {
    const auto* bytes = static_cast<const char*>(value.GetTensorRawData());
    tensor.bytes.assign(bytes, bytes + value.GetTensorSizeInBytes());
  }
  return tensor;
}

}  // namespace

struct OnnxModel::Session {
  Ort::Session ort;
};

OnnxModel::OnnxModel(const std::string& path) {
  try {
    session_ = std::make_unique<Session>(Open(path));
    const Ort::Session& ort = session_->ort;
    for (const std::string& name : ort.GetInputNames()) {
      signature_.inputs.push_back(PortOf(name, ort.GetInputTypeInfo(signature_.inputs.size())));
    }
    for (const std::string& name : ort.GetOutputNames()) {
      signature_.outputs.push_back(PortOf(name, ort.GetOutputTypeInfo(signature_.outputs.size())));
    }
  } catch (const Ort::Exception& error) {
    throw Error("cannot load the model " + path,
                {.cause = error.what(),
                 .help = Formatted("it has to be an ONNX file that ONNX Runtime {} reads",
                                   Ort::GetVersionString())});
  } catch (const Error& error) {
    throw Error("cannot load the model " + path, {.cause = error.what()});
  }
}

OnnxModel::~OnnxModel() = default;

OrRejection<std::vector<Tensor>> OnnxModel::Run(std::span<const Tensor> inputs,
                                                std::span<const std::string> outputs) const {
  try {
    std::vector<const char*> input_names;
    std::vector<Ort::Value> values;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      input_names.push_back(signature_.inputs[i].name.c_str());
      values.push_back(ToOrt(inputs[i]));
    }
    std::vector<const char*> output_names;
    for (const std::string& name : outputs) output_names.push_back(name.c_str());

    std::vector<Tensor> results;
    for (const Ort::Value& result :
         session_->ort.Run(Ort::RunOptions(), input_names.data(), values.data(), values.size(),
                           output_names.data(), output_names.size())) {
      results.push_back(FromOrt(result));
    }
    return results;
  } catch (const Ort::Exception& error) {
    return Reject("inference_failed", error.what());
  }
}

}  // namespace joist::ml
