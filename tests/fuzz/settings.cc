// Small languages within settings: a workflow's placeholders and conditions, and machine types.

#include "joist/dataflow/machine_type.h"
#include "joist/workflow/run/placeholders.h"
#include "joist/workflow/spec/condition.h"
#include "tests/fuzz/fuzz.h"

namespace joist::fuzz {
namespace {

using workflow::Json;

const Target kPlaceholders(
    "placeholders",
    [](std::string_view input) {
      static const Json ports = *workflow::ParseJson(R"({
        "inputs": {"parameterValues": {"n": 3, "f": 0.5, "s": "{{$}}", "l": [1], "b": true},
                   "artifacts": {"a": {"artifacts": [{"uri": "gs://b/a", "metadata": {"k": 1}}]}}},
        "outputs": {"parameters": {"p": {"outputFile": "/p"}}, "outputFile": "/all"}})");
      const std::string text(input);
      const workflow::RunFacts run{.job_name = "job"};
      const workflow::Placeholders placeholders(run, "loop[1]/task", ports);
      try {
        const std::vector<std::string> arguments = placeholders.Arguments({text});
        if (!text.contains("{{$") && !text.starts_with("{\"")) {
          Require(arguments == Inputs{text}, "plain text stays as it is");
        }
      } catch (const Error& error) {
        RequireClear(error);
      }
      try {
        workflow::Condition::Parse(text).Evaluate([](const workflow::Condition::Name& name) {
          return workflow::At(ports, "inputs", "parameterValues", name.back());
        });
      } catch (const Error& error) {
        RequireClear(error);
      }
    },
    [] {
      return Inputs{
          "--n={{$.inputs.parameters['n']}} {{$}} {{$.pipeline_task_uuid}}{{$.pipeline_task_name}}",
          "{{$.inputs.artifacts['a'].path}} {{$.inputs.artifacts['a'].metadata['k']}}",
          "{{$.outputs.parameters['p'].output_file}} {{$.outputs.output_file}}",
          R"({"Concat": ["-", {"IfPresent": {"InputName": "s", "Then": ["{{$}}"], "Else": 1}}]})",
          R"(!(double(int(inputs.parameter_values['n'])) < 2.5) && f >= 1e-05 || s == 'it\'s')",
          "string(l) != '3' && b == 'True' && int(f) > -1",
      };
    });

const Target kMachineType(
    "machine_type",
    [](std::string_view input) {
      dataflow::Warnings warnings;
      try {
        Require(dataflow::ParseMachineType(input, warnings).name == input, "a name is kept");
      } catch (const UsageError& error) {
        RequireClear(error, "--machine_type");
        const std::string& help = error.details().help;
        // This throws if the advice would be refused in its turn.
        dataflow::ParseMachineType(help.substr(help.rfind(' ') + 1), warnings);
      }
    },
    [] {
      return Inputs{"n1-standard-1",         "n2-highmem-128",      "c3-standard-4-lssd",
                    "a2-highgpu-1g",         "custom-1-1024",       "e2-custom-2-4096",
                    "n4-custom-4-65536-ext", "n2d-custom-48-24576", "e2-micro",
                    "e2-custom-small-2048",  "N2_Standard_4",       "c4a-custom-2-4096",
                    "n4a-standard-2"};
    });

}  // namespace
}  // namespace joist::fuzz
