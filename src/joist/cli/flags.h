#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "joist/cli/commands.h"
#include "joist/cli/foreign_flags.h"
#include "joist/model/options.h"
#include "joist/model/settings.h"

namespace joist::cli {

// One subcommand's flags. Only flags.cc includes CLI11, which is slow to compile.
class Flags {
 public:
  // Where a value goes. A bool is a switch, and a vector may be given many times.
  using Target = std::variant<bool*, int*, std::int64_t*, double*, std::string*,
                              std::optional<std::int64_t>*, std::vector<std::string>*>;

  // `command` is as typed, such as "joist images". `page` is its page in docs/, without the ".md".
  Flags(const std::string& command, const std::string& description, const std::string& page);
  ~Flags();

  // `names` is "--output" or "-o,--output", or "PATH" for an argument without a flag.
  void Add(const std::string& names, Target target, const std::string& help);
  // The same for what must be given, which is always a path.
  void Require(const std::string& names, Target target, const std::string& help);

  // Adds one flag for each field of a settings struct: `min_size` becomes --min-size.
  template <typename Settings>
  void AddSettings(const std::string& group, Settings& settings) {
    ForEachSetting(settings, [&](std::string_view name, auto& field, const char* help) {
      AddSetting(group, std::string(name), &field, help);
    });
  }

  // `foreign` must outlive this.
  void Advise(std::span<const ForeignFlag> foreign);
  void SetFooter(std::string_view text);

  // Letter case, "-" and "_" do not count in a flag's name. Returns false if it printed the help
  // instead. Throws UsageError.
  [[nodiscard]] bool Parse(Arguments arguments);
  // The same for a command that also takes the options of a pipeline.
  [[nodiscard]] bool Parse(Arguments arguments, PipelineOptions& options);

 private:
  void AddSetting(const std::string& group, std::string name, Target target, const char* help);

  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace joist::cli
