#include "joist/transforms/io/register.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/expr/text.h"
#include "joist/expr/values.h"
#include "joist/formats/compression.h"
#include "joist/formats/convert.h"
#include "joist/transforms/core/map.h"
#include "joist/transforms/io/csv_types.h"
#include "joist/transforms/io/io.h"
#include "joist/transforms/io/raw_records.h"

namespace joist {
namespace {

using Settings = std::vector<ConfigField>;

const FieldType kString{.kind = FieldType::kString};
const FieldType kBool{.kind = FieldType::kBool};
const FieldType kNames = FieldType::ArrayOf(kString);

template <HasSchema T>
PCollection<Row> AsRows(const PCollection<T>& input) {
  return (input | Map([](const T& value) { return ToRow(value); })).WithSchema(SchemaOf<T>());
}

PCollection<Row> AsRows(const PCollection<Row>& input) { return input; }

PCollection<Row> AsRows(const PCollection<std::string>& input, const std::string& field = "line") {
  const Schema schema({{field, kString}});
  const auto wrap = [schema](const std::string& text, Output<Row>& out) {
    out.Slot().Reuse(schema);
    formats::Overwrite(out.Slot()[0].Mutable<std::string>(), text);
    out.Commit();
  };
  return (input | ParDo(wrap).Named("Map")).WithSchema(schema);
}

char ByteOf(const Row& config, const char* setting) {
  const std::string& text = config[setting].AsString();
  if (text == "\\t") return '\t';
  if (text.size() == 1) return text[0];
  throw SettingError({setting}, Formatted("the {} {:?} is not one byte", setting, text));
}

FieldType TypeNamed(const std::string& name, const std::string& column) {
  static const std::map<std::string, FieldType::Kind> kinds = {{"boolean", FieldType::kBool},
                                                               {"integer", FieldType::kInt64},
                                                               {"number", FieldType::kDouble},
                                                               {"string", FieldType::kString}};
  if (kinds.contains(name)) return {.kind = kinds.at(name), .nullable = true};
  throw SettingError({"types", column}, Formatted("there is no type \"{}\"", name),
                     {.help = Suggest(name, std::views::keys(kinds))});
}

ReadRowsOptions ReadOptionsOf(const Row& config) {
  const auto has = [&](const char* name) {
    return config.schema().Find(name) && !config[name].is_null();
  };
  ReadRowsOptions options;
  for (const Value& name : config["columns"].AsList()) {
    options.columns.push_back({.name = name.AsString(), .required = true});
  }
  if (has("encoding")) options.encoding = config["encoding"].AsString();
  if (has("delimiter")) options.delimiter = ByteOf(config, "delimiter");
  if (has("comment")) options.comment = ByteOf(config, "comment");
  if (has("types")) {
    for (const auto& [column, type] : config["types"].AsMap()) {
      options.types[column.AsString()] = TypeNamed(type.AsString(), column.AsString());
    }
  }
  if (has("quoting")) options.quoting = config["quoting"].AsBool();
  if (has("header")) {
    for (const Value& name : config["header"].AsList()) options.header.push_back(name.AsString());
  }
  return options;
}

void ResolveCsvTypes(Row& config) {
  if (!config["infer_types"].AsBool()) return;
  const ReadRowsOptions options = ReadOptionsOf(config);
  for (const auto& [column, type] : InferCsvTypes(config["path"].AsString(), options)) {
    if (type == "string" || options.types.contains(column)) continue;
    config["types"].Mutable<Value::Map>().emplace_back(column, type);
  }
}

template <typename MakeRead>
TransformSpec Source(const char* name, const char* description, Settings settings, MakeRead make) {
  settings.insert(settings.begin(), {"path", kString, "A file, folder or glob."});
  settings.push_back({"keep_errors", kBool,
                      "Give bad records as the output \"errors\" instead of failing.", false});
  const auto expand = [make](Pipeline& pipeline, const Row& config, const RowCollections&) {
    const auto [records, errors] =
        pipeline | make(config).WithErrors(config["keep_errors"].AsBool());
    return RowCollections{{"output", AsRows(records)}, {"errors", AsRows(errors)}};
  };
  return {.name = name,
          .description = description,
          .config = std::move(settings),
          .outputs = {"output", "errors"},
          .expand = expand};
}

ConfigField ColumnsSetting() {
  return {"columns", kNames, "The columns to read; none means all.", Value::List()};
}

TransformSpec RowSource(const char* name, const char* description,
                        FileRead<Row> (*read)(std::string, ReadRowsOptions),
                        Settings settings = {}) {
  settings.push_back(ColumnsSetting());
  return Source(name, description, std::move(settings), [read](const Row& config) {
    return read(config["path"].AsString(), ReadOptionsOf(config));
  });
}

// Whether a TFRecord transform has Beam's setting for its files, and not Joist's.
bool IsBeamsForm(const Row& config, const char* beams) {
  if (config["path"].is_null() != config[beams].is_null()) return config["path"].is_null();
  throw UsageError(Formatted("give either \"path\" or \"{}\"", beams));
}

// The ending of a file that is compressed as Beam's setting says. Null for AUTO.
const char* EndingForCompression(const Row& config) {
  static const std::map<std::string, const char*> endings = {
      {"AUTO", nullptr}, {"UNCOMPRESSED", ""}, {"GZIP", ".gz"}, {"ZSTD", ".zst"}};
  const std::string& type = config["compression_type"].AsString();
  if (endings.contains(type)) return endings.at(type);
  throw SettingError({"compression_type"}, Formatted("the compression {} is not supported", type),
                     {.help = Suggest(type, std::views::keys(endings))});
}

TransformSpec TfRecordSource() {
  TransformSpec spec =
      Source("ReadFromTFRecord",
             "Reads TFRecord files: as tf.Examples, or as Beam does, each record's bytes.",
             {{"file_pattern", kString.Nullable(),
               "In place of path: files to read as the field \"record\"."},
              {"compression_type", kString,
               "AUTO, UNCOMPRESSED, GZIP or ZSTD. The bytes decide in any case.", "AUTO"},
              {"validate", kBool, "Has no effect: checksums are always verified.", true},
              ColumnsSetting()},
             [](const Row& config) {
               EndingForCompression(config);
               if (IsBeamsForm(config, "file_pattern"))
                 return ReadRawTfRecord(config["file_pattern"].AsString());
               return ReadTfRecord(config["path"].AsString(), ReadOptionsOf(config));
             });
  spec.config[0] = {"path", kString.Nullable(), "A file, folder or glob of tf.Examples."};
  return spec;
}

using Write = std::function<PCollection<std::string>(const PCollection<Row>&, const std::string&,
                                                     const ShardOptions&, const Row& config)>;

TransformSpec Sink(const char* name, const char* description, Settings settings,
                   const Write& write) {
  settings.insert(
      settings.begin(),
      {{"path", kString, "What the name of each shard begins with."},
       {"suffix", kString, "What it ends with. .gz and .zst compress text and archives.", ""},
       {"num_shards", {FieldType::kInt64}, "Zero lets the runner choose.", 0}});
  const auto expand = [write](Pipeline&, const Row& config, const RowCollections& inputs) {
    const ShardOptions shards{config["suffix"].AsString(), config["num_shards"].AsInt()};
    const std::string path = config["path"].is_null() ? "" : config["path"].AsString();
    return RowCollections{
        {"output", AsRows(write(inputs.at("input"), path, shards, config), "path")}};
  };
  return {.name = name,
          .description = description,
          .config = std::move(settings),
          .inputs = {"input"},
          .outputs = {"output"},
          .expand = expand};
}

Write Plainly(RowWrite (*make)(std::string, ShardOptions)) {
  return [make](const auto& rows, const auto& path, const auto& shards, const Row&) {
    return rows | make(path, shards);
  };
}

void RequireOneField(Schema schema) {
  if (schema.size() <= 1) return;
  throw UsageError("this writes rows of one field, not " + schema.ToString(),
                   {.help = "make that field with MapToFields"});
}

PCollection<std::string> WriteTfRecords(const PCollection<Row>& rows, const std::string& path,
                                        ShardOptions shards, const Row& config) {
  shards.suffix += config["file_name_suffix"].AsString();
  if (config["shard_name_template"].AsString() != "-SSSSS-of-NNNNN") {
    throw SettingError({"shard_name_template"},
                       "only the default shard_name_template is supported");
  }
  if (const char* ending = EndingForCompression(config);
      ending != nullptr &&
      formats::CompressionFromName(shards.suffix) != formats::CompressionFromName(ending)) {
    throw SettingError(
        {"compression_type"}, "the suffix does not match this compression",
        {.help = "it must end in .gz for GZIP, in .zst for ZSTD, and else in neither"});
  }
  if (!IsBeamsForm(config, "file_path_prefix")) return rows | WriteTfRecord(path, shards);
  RequireOneField(rows.schema());
  if (rows.schema().size() == 1 && !formats::IsStringOrBytes(rows.schema()[0].type.kind)) {
    throw UsageError("a record must be bytes or text, not " + rows.schema()[0].type.ToString());
  }
  return rows | WriteRawTfRecord(config["file_path_prefix"].AsString(), shards);
}

// As Python's str() gives it, except that bytes stay as they are.
void OnlyField(const Row& row, Output<std::string>& out) {
  RequireOneField(row.schema());
  const FieldType& type = row.schema()[0].type;
  const Datum value = Datum::Of(row[0], type);
  if (value.is_text()) return out(row[0].AsString());
  try {
    expr::Arena arena;
    out(expr::Str(expr::Expand(value, type, arena)));
  } catch (const expr::Fault& fault) {
    throw Error(fault.message);
  }
}

void AddSources(Registry& registry) {
  const ConfigField encoding{"encoding", kString.Nullable(), "Of the text, if it is not UTF-8."};
  const ConfigField types{
      "types", FieldType::MapOf(kString, kString),
      "For some columns, the type to read them as: string, integer, number or boolean.",
      Value::Map()};
  registry.Add(Source("ReadFromText", "Reads each line as the field \"line\".", {},
                      [](const Row& config) { return ReadText(config["path"].AsString()); }));
  registry.Add(RowSource("ReadFromJson", "Reads JSON Lines.", ReadJsonLines<>, {encoding, types}));
  TransformSpec csv = RowSource(
      "ReadFromCsv", "Reads CSV.", ReadCsv<>,
      {encoding,
       {"delimiter", kString.Nullable(), "If absent, it is told from the header."},
       {"comment", kString.Nullable(), "A character that ends a line, outside quotes."},
       {"quoting", kBool, "Whether quotes enclose fields.", true},
       {"header", kNames.Nullable(), "The field names of files with no header line."},
       {"infer_types", kBool,
        "Whether to tell numbers and booleans from the first 16 MB; else all is text.", true},
       types});
  csv.resolve = ResolveCsvTypes;
  registry.Add(std::move(csv));
  registry.Add(RowSource("ReadFromAvro", "Reads Avro containers.", ReadAvro<>));
  registry.Add(RowSource("ReadFromParquet", "Reads Parquet.", ReadParquet<>));
  registry.Add(TfRecordSource());
  registry.Add(RowSource("ReadFromWebDataset", "Reads WebDataset archives.", ReadWebDataset<>));
}

void AddSinks(Registry& registry) {
  registry.Add(Sink("WriteToText", "Writes the only field of each row as a line.", {},
                    [](const auto& rows, const auto& path, const auto& shards, const Row&) {
                      RequireOneField(rows.schema());
                      return rows | ParDo([](const Row& row, Output<std::string>& out) {
                                      OnlyField(row, out);
                                    }).Named("Map") |
                             WriteText(path, shards);
                    }));
  registry.Add(Sink("WriteToJson", "Writes JSON Lines.", {}, Plainly(WriteJsonLines)));
  registry.Add(
      Sink("WriteToCsv", "Writes CSV with a header.",
           {{"delimiter", kString, "What separates the fields.", ","},
            {"for_spreadsheets", kBool, "Put ' before text that would run as a formula.", false}},
           [](const auto& rows, const auto& path, const auto& shards, const Row& config) {
             return rows | WriteCsv(path, shards,
                                    {.delimiter = ByteOf(config, "delimiter"),
                                     .for_spreadsheets = config["for_spreadsheets"].AsBool()});
           }));
  registry.Add(Sink(
      "WriteToAvro", "Writes Avro containers.",
      {{"codec", kString, "\"null\" (in quotes), deflate, snappy or zstandard.", "deflate"},
       {"schema", kString, "The Avro schema as JSON; if empty, it is derived.", ""}},
      [](const auto& rows, const auto& path, const auto& shards, const Row& config) {
        return rows |
               WriteAvro(path, shards, {config["codec"].AsString(), config["schema"].AsString()});
      }));
  registry.Add(Sink("WriteToParquet", "Writes Parquet.",
                    {{"codec", kString, "none, snappy, gzip or zstd.", "snappy"}},
                    [](const auto& rows, const auto& path, const auto& shards, const Row& config) {
                      return rows | WriteParquet(path, shards, {config["codec"].AsString()});
                    }));
  TransformSpec records =
      Sink("WriteToTFRecord",
           "Writes TFRecord files: each row as a tf.Example, or as Beam does, its only field.",
           {{"file_path_prefix", kString.Nullable(),
             "In place of path, for rows of one field of bytes."},
            {"file_name_suffix", kString, "Beam's name for suffix.", ""},
            {"shard_name_template", kString, "Only the default is supported.", "-SSSSS-of-NNNNN"},
            {"compression_type", kString,
             "AUTO, UNCOMPRESSED, GZIP or ZSTD, which must match the suffix.", "AUTO"}},
           WriteTfRecords);
  records.config[0] = {"path", kString.Nullable(),
                       "What the name of each shard of tf.Examples begins with."};
  registry.Add(std::move(records));
  registry.Add(Sink("WriteToWebDataset", "Writes each row as a sample, keyed by \"__key__\".", {},
                    Plainly(WriteWebDataset)));
}

}  // namespace

void RegisterIoTransforms(Registry& registry) {
  AddSources(registry);
  AddSinks(registry);
}

}  // namespace joist
