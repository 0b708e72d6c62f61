// WindowInto, AssignTimestamps and ExtractWindowingInfo.

#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <mutex>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/exec/timed_columns.h"
#include "joist/expr/text.h"
#include "joist/expr/types.h"
#include "joist/transforms/core/window_into.h"
#include "joist/transforms/rows/column_operator.h"
#include "joist/transforms/rows/function.h"
#include "joist/transforms/rows/parts.h"

namespace joist::rows {
namespace {

constexpr double kMostMillis = 9e15;

Duration ParseDuration(const YamlNode& node) {
  constexpr std::array<std::pair<std::string_view, double>, 6> kUnits = {
      {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}}};
  const std::string_view text = node.AsString();
  double count = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), count);
  for (const auto& [unit, millis] : kUnits) {
    if (error != std::errc() || std::string_view(stop, text.end()) != unit) continue;
    const double whole = std::round(count * millis);
    if (std::abs(whole) < kMostMillis / 1000 && std::abs(whole - count * millis) < 1e-3) {
      return Millis(static_cast<std::int64_t>(whole));
    }
  }
  node.Fail(Formatted("\"{}\" is not a duration in whole milliseconds", text),
            "write it as 500ms, 30s, 5m, 2h or 1d");
}

WindowFn ParseWindowing(const YamlNode& node) {
  if (node.kind() == YamlNode::kString) {
    const YamlNode inner =
        YamlNode::Parse({.name = "windowing", .text = node.AsString(), .is_setting = true});
    if (inner.is_map()) return ParseWindowing(inner);
  }
  const auto duration = [&](std::string_view key) { return ParseDuration(node.Get(key)); };
  const Duration offset = node.Find("offset") != nullptr ? duration("offset") : Duration();
  switch (node.Get("type").Choose("type of window", {"global", "fixed", "sliding", "sessions"})) {
    case 0:
      node.AllowKeys({"type"});
      return GlobalWindows();
    case 1:
      node.AllowKeys({"type", "size", "offset"});
      return FixedWindows(duration("size"), offset);
    case 2:
      node.AllowKeys({"type", "size", "period", "offset"});
      return SlidingWindows(duration("size"), duration("period"), offset);
    default:
      node.AllowKeys({"type", "gap"});
      return Sessions(duration("gap"));
  }
}

// Gives a timestamp to the rows that have none. It rewrites only their runs, so no row is copied.
class StampOperator final : public exec::Operator, public exec::TimedColumnReceiver {
 public:
  struct Plan {
    std::shared_ptr<std::once_flag> warned = std::make_shared<std::once_flag>();
  };

  StampOperator(const Step& step, exec::Host& host, Plan plan)
      : Operator(step, host), plan_(std::move(plan)) {}

  void Receive(const exec::Delivery& delivery) override {
    const auto is_stamped = [](const exec::Run& run) {
      return run.meta.timestamp != Timestamp::Min();
    };
    if (std::ranges::all_of(delivery.runs, is_stamped)) return output(0).Forward(delivery);
    runs_.clear();
    Operator::Receive(delivery);
    output(0).Forward({delivery.batch, runs_, delivery.movable});
  }

  std::optional<FieldMask> TimedReads() override {
    next_ = exec::OnlyReceiver<TimedColumnReceiver>(output(0));
    return next_ != nullptr ? next_->TimedReads() : std::nullopt;
  }

  void ReceiveTimed(const ColumnBatch& batch, const Timestamp* times, const Meta& meta) override {
    next_->ReceiveTimed(batch, times, meta);
  }

 private:
  void Process(const exec::Delivery& /*delivery*/, std::size_t end) override {
    runs_.push_back({cursor_, end, Stamped(context().meta())});
  }

  // Beam puts rows without a timestamp in the windows at the beginning of time, whose bounds no
  // coder holds. Those at 1970 group them alike.
  Meta Stamped(Meta meta) {
    if (meta.timestamp != Timestamp::Min()) return meta;
    std::call_once(
        *plan_.warned, Warn,
        step().name +
            ": rows have no timestamp, so they all share their windows; see AssignTimestamps");
    meta.timestamp = {};
    return meta;
  }

  Plan plan_;
  TimedColumnReceiver* next_ = nullptr;
  std::vector<exec::Run> runs_;
};

RowCollections ExpandWindowInto(Pipeline& /*pipeline*/, const Row& config,
                                const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  const WindowFn fn = ParseWindowing(ParseSetting(config, "windowing"));
  const auto stamp = [](const PCollection<Row>& rows) {
    return AddBuiltIn<StampOperator>(rows, {}, rows.schema()).at("output");
  };
  const auto stamped = fn.is_global() ? input : input | Composite("Stamp", stamp);
  return {{"output", (stamped | WindowInto(fn)).WithSchema(input.schema())}};
}

// How many units of a stored number make a second.
double UnitsPerSecond(const Function& function) {
  const FieldType& type = function.type();
  const Datum sample{expr::KindOf(type)};
  if (!expr::IsLogical(type) &&
      (type.kind == FieldType::kString || (sample.is_number() && sample.kind != Datum::kBool)))
    return 1;
  if (type.logical == "date") return 1.0 / 86400;
  if (type.logical.contains("timestamp-")) {
    if (type.logical.ends_with("seconds")) return 1;
    return type.logical.ends_with("millis") ? 1e3 : type.logical.ends_with("micros") ? 1e6 : 1e9;
  }
  function.setting.Fail(Formatted("this gives {}, which is not a time", type.ToString()));
}

Timestamp ToTimestamp(Datum value, double per_second) {
  if (absl::Time time; value.kind == Datum::kStr &&
                       absl::ParseTime(absl::RFC3339_full, value.text(), &time, nullptr)) {
    value = Datum::Int(absl::ToUnixMillis(time));
    per_second = 1e3;
  }
  if (value.kind == Datum::kInt && per_second == 1 &&
      std::abs(value.number()) < kMostMillis / 1000) {
    return {value.integer() * 1000};
  }
  // Beam keeps microseconds, so that 0.3 is not taken for the 0.29999 that a float holds.
  const long double exact =
      value.is_integer() ? static_cast<long double>(value.integer()) : value.number();
  const long double millis = std::floor(std::round(exact * 1e6L / per_second) / 1000);
  if (!value.is_number() || !(std::abs(millis) < kMostMillis)) {
    expr::Raise("ValueError", expr::Repr(value) + " is not a time in seconds or in RFC 3339");
  }
  return {static_cast<std::int64_t>(millis)};
}

class AssignOperator final : public ColumnOperator<exec::Operator> {
 public:
  struct Plan {
    expr::Expression time;
    double per_second;
    bool keep_errors;
  };

  AssignOperator(const Step& step, exec::Host& host, const Plan& plan)
      : ColumnOperator(step, host, plan.keep_errors),
        time_(plan.time),
        per_second_(plan.per_second) {}

  // What comes as rows is not copied: only its runs are rewritten.
  void Receive(const exec::Delivery& delivery) override {
    has_rows_ = !delivery.runs.empty() && delivery.runs.back().end > 0;
    runs_.clear();
    ColumnOperator::Receive(delivery);
    if (!runs_.empty()) output(0).Forward({delivery.batch, runs_, delivery.movable});
  }

 private:
  void MarkReads(FieldMask& reads) override {
    time_.expression().MarkFields(reads);
    next_ = exec::OnlyReceiver<exec::TimedColumnReceiver>(output(0));
    const std::optional<FieldMask> later = next_ != nullptr ? next_->TimedReads() : std::nullopt;
    if (!later) next_ = nullptr;
    for (std::size_t i = 0; i < reads.size(); ++i) reads[i] = reads[i] || !later || (*later)[i];
  }

  void Take(const ColumnBatch& batch) override {
    const Datum* values = Run(time_, batch);
    for (const auto row : batch.rows) times_[row] = ToTimestamp(values[row], per_second_);
    Meta meta = context().meta();
    if (next_ != nullptr) return next_->ReceiveTimed(batch, times_.data(), meta);
    Output<Row> out(output(0));
    for (const auto row : batch.rows) {
      meta.timestamp = times_[row];
      if (has_rows_) {
        runs_.push_back({cursor_ + row, cursor_ + row + 1, meta});
        continue;
      }
      output(0).SetMeta(meta);
      formats::Assemble(batch, row, step().outputs[0]->schema, out.Slot());
      out.Commit();
    }
  }

  expr::Evaluator time_;
  double per_second_;
  exec::TimedColumnReceiver* next_ = nullptr;  // Null if the steps that follow need rows.
  bool has_rows_ = false;
  std::array<Timestamp, ColumnBatch::kCapacity> times_{};
  std::vector<exec::Run> runs_;
};

RowCollections ExpandAssign(Pipeline& /*pipeline*/, const Row& config,
                            const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  const Function time = Function::Parse(ParseSetting(config, "timestamp"), input.schema(), config);
  return AddBuiltIn<AssignOperator>(
      input, {time.expression, UnitsPerSecond(time), config["keep_errors"].AsBool()},
      input.schema());
}

RowCollections ExpandExtract(Pipeline& /*pipeline*/, const Row& config,
                             const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  std::vector<Field> fields(std::from_range, input.schema().fields());
  std::vector<std::size_t> parts;
  const auto add = [&](const YamlNode& name, const YamlNode& part) {
    parts.push_back(part.Choose("windowing field", {"timestamp", "window_start", "window_end"}));
    if (std::ranges::contains(fields, name.AsString(), &Field::name)) {
      name.Fail(Formatted("the rows have a field \"{}\" already", name.AsString()));
    }
    fields.push_back({name.AsString(), FieldTypeOf<std::optional<Timestamp>>()});
  };
  const YamlNode wanted = ParseSetting(config, "fields");
  if (wanted.is_map()) {
    for (const auto& [name, part] : wanted.entries()) add(name, part);
  } else {
    for (const YamlNode& part : wanted.ItemsOrSelf()) add(part, part);
  }
  const Schema schema(std::move(fields));
  const auto body = [=](const Row& row, RowStep::Outputs out, Context& context) {
    const Window window = context.window();
    const std::array times = {context.timestamp(), window.start, window.end};
    Row& result = out[0].Slot() = row;
    result.Reuse(schema);
    for (std::size_t i = row.size(); const std::size_t part : parts) {
      const bool known = part == 0 ? times[0] != Timestamp::Min() : !window.is_global();
      result[i++] = known ? Value(times[part].millis) : Value();
    }
    out[0].Commit();
  };
  return {{"output", RowStep{body, {schema}}.Apply(input)[0]}};
}

}  // namespace

void RegisterWindowing(Registry& registry) {
  registry.Add(
      {.name = "WindowInto",
       .description = "Puts each row in windows by its timestamp.",
       .config =
           {{"windowing", AnyType(),
             "A map with the type: global; fixed, with size and offset; sliding, with size, period "
             "and "
             "offset; or sessions, with gap. Lengths are in ms, s (the default), m, h or d."}},
       .inputs = {"input"},
       .outputs = {"output"},
       .expand = ExpandWindowInto});
  registry.Add({.name = "AssignTimestamps",
                .description = "Gives each row a timestamp.",
                .config = {{"timestamp", AnyType(),
                            "A function of the row that gives seconds since 1970, RFC 3339 text, "
                            "or a timestamp field."},
                           LanguageSetting(),
                           KeepErrorsSetting()},
                .inputs = {"input"},
                .outputs = {"output", "errors"},
                .expand = ExpandAssign});
  registry.Add(
      {.name = "ExtractWindowingInfo",
       .description =
           "Adds a row's timestamp and window as fields, in milliseconds; null where it has none.",
       .config =
           {{"fields", AnyType(),
             "Some of timestamp, window_start and window_end, or a map from new names to them.",
             "[timestamp, window_start, window_end]"}},
       .inputs = {"input"},
       .outputs = {"output"},
       .expand = ExpandExtract});
}

}  // namespace joist::rows
