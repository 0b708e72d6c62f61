#include <absl/strings/ascii.h>

#include <algorithm>
#include <ranges>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/workflow/flow/flow.h"
#include "joist/workflow/spec/spec.h"

namespace joist::workflow {
namespace {

constexpr std::size_t kDeepestInclusion = 16;

std::string Sanitize(std::string_view written, char separator) {
  std::string name;
  for (const char letter : written) {
    if (absl::ascii_isalnum(letter) || (letter == '_' && separator == '_')) {
      name += absl::ascii_tolower(letter);
    } else if (!name.ends_with(separator)) {
      name += separator;
    }
  }
  name.erase(name.find_last_not_of(separator) + 1);
  return name.erase(0, name.find_first_not_of(separator));
}

Definition FromCompiled(Document document, const std::string& file) {
  const Spec spec = ReadSpec(document.spec, file);
  return {.name = spec.name,
          .inputs = spec.root->inputs,
          .outputs = spec.root->outputs,
          .compiled = std::move(document)};
}

}  // namespace

std::string PortName(std::string_view written) { return Sanitize(written, '_'); }
std::string TaskName(std::string_view written) { return Sanitize(written, '-'); }

std::string FindPort(const Ports& ports, const std::string& written, std::string_view what,
                     const YamlNode& at) {
  if (ports.contains(written)) return written;
  if (ports.contains(PortName(written))) return PortName(written);
  at.Fail(Formatted("there is no {} \"{}\"", what, written),
          Suggest(written, std::views::keys(ports)));
}

Json ReadConstant(const YamlNode& node, const Port& port, std::string_view what) {
  std::optional<Json> value;
  if (port.is_artifact()) {
    node.Fail(Formatted("{} takes {}, not a constant", what, port.Describe()),
              "make an artifact of a file with a task such as {import: PATH}");
  } else if (node.is_scalar()) {
    const bool is_text = port.type == Type::kString || node.kind() == YamlNode::kString;
    value = is_text ? ParseValue(node.AsString(), port.type) : Convert(ToJson(node), port.type);
  } else if (!node.is_null() && port.type != Type::kString) {
    value = Convert(ToJson(node), port.type);
  }
  if (!value)
    node.Fail(Formatted("{} takes {}, not {:.100}", what, port.Describe(), node.ToJson()));
  if (!port.choices.empty() && !std::ranges::contains(port.choices, *value)) {
    node.Fail(Formatted("{} takes one of {}", what, JsonText(port.choices)));
  }
  return *value;
}

Condition ParseAt(std::string_view text, const YamlNode& at) {
  try {
    return Condition::Parse(text);
  } catch (const UsageError& error) {
    at.Fail(error.message());
  }
}

std::shared_ptr<const Definition> Library::Load(const std::string& path, const YamlNode& at) {
  if (storage::Scheme(path).starts_with("http")) {
    at.Fail("a component is not fetched from " + path,
            "save it beside this file and name it by its path, so that it cannot change unseen");
  }
  const bool is_whole = path.starts_with('/') || !storage::Scheme(path).empty();
  const std::string folder = storage::ParentPath(open_.back());
  const std::string file = is_whole || folder == "." ? path : storage::JoinPath(folder, path);
  const std::string key = storage::CanonicalPath(file);
  if (const auto known = loaded_.find(key); known != loaded_.end()) {
    if (!known->second) at.Fail(file + " includes itself");
    return known->second;
  }
  const std::optional<storage::FileInfo> info = storage::FileSystemFor(file).Stat(file);
  if (!info || info->is_folder) at.Fail("there is no file " + file);
  loaded_[key] = nullptr;
  File read = ReadWorkflowFile(file);
  return loaded_[key] =
             read.compiled
                 ? std::make_shared<Definition>(FromCompiled(std::move(*read.compiled), file))
                 : Read(read.source, file);
}

std::shared_ptr<const Definition> Library::Read(const YamlNode& node, const std::string& file) {
  if (open_.size() >= kDeepestInclusion) {
    node.Fail(Formatted("components nest over {} deep", kDeepestInclusion));
  }
  open_.push_back(std::string(file));
  auto definition = std::make_shared<Definition>(node.Find("implementation") != nullptr
                                                     ? ReadV1Component(node, *this)
                                                     : ReadFlow(node, *this));
  if (definition->name.empty()) {
    const std::string name = storage::BaseName(open_.back());
    definition->name = name.substr(0, name.find('.'));
  }
  open_.pop_back();
  return definition;
}

}  // namespace joist::workflow
