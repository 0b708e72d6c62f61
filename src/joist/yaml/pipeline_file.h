#pragma once

// Beam YAML: a file in, a pipeline out. docs/yaml.md describes the language.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "joist/base/yaml.h"
#include "joist/model/registry.h"

namespace joist::yaml {

// Where in its file each step of a pipeline was written.
class StepPlaces {
 public:
  void Add(const std::string& scope, const YamlNode& node) { by_scope_.emplace(scope, node); }
  // The place of the step that an error names. Empty if it names none.
  std::string Find(const Error& error) const;

 private:
  std::map<std::string, YamlNode> by_scope_;
};

// Whatever is wrong with a file throws UsageError, with its line and column.
class PipelineFile {
 public:
  // Renders the file as a Jinja template and parses it. `variables` are maps; a later one wins.
  // The path may be a pipe's, or "-" for standard input.
  static PipelineFile Read(const std::string& path, const std::vector<YamlNode>& variables = {});
  // The same for text. Relative includes start at the folder of the source's name.
  PipelineFile(YamlSource source, const std::vector<YamlNode>& variables = {});

  // The file's `options`, each as the flags that it stands for.
  struct Option {
    YamlNode key;
    std::vector<std::string> flags;
  };
  std::vector<Option> options() const;

  // The registry must have the transforms of transforms/rows.
  StepPlaces Build(Pipeline& pipeline, const Registry& registry) const;

  std::span<const YamlNode> tests() const;
  // Adds only what a test needs, with its mocks and checks. The test passes if the pipeline runs.
  StepPlaces BuildTest(const YamlNode& test, Pipeline& pipeline, const Registry& registry) const;

 private:
  YamlNode root_;
  std::string folder_;
};

}  // namespace joist::yaml
