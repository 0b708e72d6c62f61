// `joist run` and `joist test`.

#include <algorithm>
#include <ranges>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/suggest.h"
#include "joist/base/units.h"
#include "joist/cli/builtins.h"
#include "joist/cli/commands.h"
#include "joist/cli/flags.h"
#include "joist/cli/output.h"
#include "joist/launch/flags.h"
#include "joist/launch/job.h"
#include "joist/launch/runners.h"
#include "joist/yaml/pipeline_file.h"
#include "joist/yaml/template.h"

namespace joist::cli {
namespace {

// What both commands take.
class FileArguments {
 public:
  explicit FileArguments(Flags& flags) : flags_(flags) {
    flags.Require("PIPELINE", &path_, "A Beam YAML file, or - for standard input");
    flags.Advise(kBeamPythonFlags);
    flags.Add("--jinja-variables", &variables_, "The template's variables, as a JSON object");
    flags.Add("--jinja-variable-flags", &flag_names_,
              "Names A,B of variables to give as --A TEXT --B TEXT");
  }

  // False if it printed the help instead.
  bool Parse(Arguments arguments) {
    std::string named;
    for (const std::string& names : TakeFlag(arguments, "jinja-variable-flags")) {
      for (const auto part : std::views::split(names, ',')) {
        for (const std::string& value : TakeFlag(arguments, std::string_view(part)) |
                                            std::views::reverse | std::views::take(1)) {
          std::string name(std::from_range, part);
          std::ranges::replace(name, '-', '_');
          AppendQuoted(name, named);
          AppendQuoted(value, named += ": ");
          named += ", ";
        }
      }
    }
    arguments_ = arguments;
    PipelineOptions checked;
    if (!flags_.Parse(std::move(arguments), checked)) return false;
    variables_.push_back('{' + named + '}');
    for (const std::string& json : variables_) {
      maps_.push_back(
          YamlNode::Parse({.name = "--jinja-variables", .text = json, .is_setting = true}));
      if (maps_.back().is_map()) continue;
      throw UsageError(Formatted("--jinja-variables takes a JSON object, not \"{}\"", json),
                       {.help = R"(write it as '{"NAME": VALUE}')"});
    }
    return true;
  }

  yaml::PipelineFile Read() const { return yaml::PipelineFile::Read(path_, maps_); }

  PipelineOptions Options(const yaml::PipelineFile& file) const {
    PipelineOptions options;
    for (const auto& [key, flags] : file.options()) {
      try {
        if (ParsePipelineOptions(flags, options).empty()) continue;
      } catch (const UsageError& error) {
        key.Fail(error.message(), error.details().help);
      }
      const std::string advice = Suggest(key.AsString(), PipelineOptionNames());
      Warn(Formatted("{}: the option \"{}\" is not known, and has no effect{}", key.Place(),
                     key.AsString(), advice.ends_with('?') ? "; " + advice : ""));
    }
    ParsePipelineOptions(arguments_, options);
    return options;
  }

 private:
  Flags& flags_;
  std::string path_;
  std::vector<std::string> variables_;
  std::string flag_names_;  // Only for the help: Parse takes the flag first.
  Arguments arguments_;
  yaml::Variables maps_;
};

// Runs a pipeline, and adds the place in the file to the error of a step.
void RunAt(const Pipeline& pipeline, const yaml::StepPlaces& places) {
  try {
    Run(pipeline);
  } catch (const Cancelled&) {
    throw;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    Error::Details details = error.details();
    if (details.at.empty()) details.at = places.Find(error);
    // AssertEqual checks in a timer, which is no input of the user's.
    if (details.element.starts_with("the timer \"\"")) details.element.clear();
    throw Error(error.message(), std::move(details));
  }
}

}  // namespace

int RunCommand(Arguments arguments) {
  Flags flags("joist run", "Run a Beam YAML pipeline", "yaml");
  flags.SetFooter("Pipeline options, which win over the file's:\n" +
                  std::string(PipelineOptionsHelp()));
  FileArguments given(flags);
  if (!given.Parse(std::move(arguments))) return 0;
  const yaml::PipelineFile file = given.Read();
  PipelineOptions options = given.Options(file);
  PrepareMachine(options);
  Pipeline pipeline(std::move(options));
  RunAt(pipeline, file.Build(pipeline, AllBuiltIns()));
  return 0;
}

int TestCommand(Arguments arguments) {
  Flags flags("joist test", "Run the tests of a Beam YAML pipeline, on this machine", "yaml");
  FileArguments given(flags);
  std::string suite_path;
  flags.Add("--test-suite", &suite_path,
            "A file whose \"tests\" to run instead of the pipeline's own");
  if (!given.Parse(std::move(arguments))) return 0;
  const yaml::PipelineFile file = given.Read();
  const YamlNode suite =
      suite_path.empty() ? YamlNode() : YamlNode::Parse(yaml::ReadSource(suite_path));
  const auto tests = suite_path.empty() ? file.tests() : suite.Get("tests").items();
  if (tests.empty())
    throw UsageError("there are no tests",
                     {.help = "list them under \"tests\"; docs/yaml.md has an example"});

  const PipelineOptions all = given.Options(file);
  const PipelineOptions options{.threads = all.threads,
                                .memory_limit = all.memory_limit,
                                .temp_folder = all.temp_folder,
                                .dry_run = all.dry_run,
                                .max_attempts = 1};
  std::int64_t failed = 0;
  for (const YamlNode& test : tests) {
    const std::string name =
        test.Find("name") != nullptr ? test.Get("name").AsString() : test.Place();
    Pipeline pipeline(options);
    const yaml::StepPlaces places = file.BuildTest(test, pipeline, AllBuiltIns());
    try {
      RunAt(pipeline, places);
      if (!options.dry_run) PrintLine("passed: {}", name);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      PrintLine("FAILED: {}\n  {}", name, error.what());
      ++failed;
    }
  }
  if (!options.dry_run)
    PrintLine("{} of {} passed", std::ssize(tests) - failed, CountOf(std::ssize(tests), "test"));
  return failed > 0 ? 1 : 0;
}

}  // namespace joist::cli
