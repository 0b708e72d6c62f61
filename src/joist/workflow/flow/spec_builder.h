#pragma once

#include <map>
#include <set>
#include <string>

#include "joist/workflow/spec/document.h"

namespace joist::workflow {

// Collects the components and executors of a spec, each under a name of its own.
class SpecBuilder {
 public:
  explicit SpecBuilder(std::string pipeline);

  // These return the name that a task refers to the new component by.
  std::string AddDag(const std::string& name, Json component);
  std::string AddLeaf(const std::string& name, Json component, Json executor);
  // Copies in a compiled pipeline. One that only wraps a component becomes that component.
  std::string AddCompiled(const std::string& name, const Document& document);

  Json& component(const std::string& name) { return document_.spec["components"][name]; }
  // Null unless the component is a container.
  Json* container(const std::string& name);
  std::size_t size() const { return taken_.size(); }

  Document Finish(Json root, const std::string& description);

 private:
  std::string NewName(const std::string& wanted);
  std::string Copy(const std::string& name, Json component, const Document& from,
                   std::map<std::string, std::string>& copied);

  std::string pipeline_;
  Document document_;
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

}  // namespace joist::workflow
