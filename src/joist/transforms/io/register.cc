#include "joist/transforms/io/register.h"

#include <functional>
#include <utility>

#include "joist/base/format.h"
#include "joist/transforms/core/map.h"
#include "joist/transforms/io/io.h"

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
  const auto wrap = [schema](const std::string& text) { return Row(schema, {text}); };
  return (input | Map(wrap)).WithSchema(schema);
}

char DelimiterOf(const Row& config) {
  const std::string& text = config["delimiter"].AsString();
  if (text.size() != 1) throw UsageError(Formatted("the delimiter {:?} is not one byte", text));
  return text[0];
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
  if (has("delimiter")) options.delimiter = DelimiterOf(config);
  if (has("quoting")) options.quoting = config["quoting"].AsBool();
  if (has("header")) {
    for (const Value& name : config["header"].AsList()) options.header.push_back(name.AsString());
  }
  return options;
}

template <typename MakeRead>
void AddSource(Registry& registry, const char* name, const char* description, Settings settings,
               MakeRead make) {
  settings.insert(settings.begin(), {"path", kString, "A file, folder or glob."});
  settings.push_back({"keep_errors", kBool,
                      "Give bad records as the output \"errors\" instead of failing.", false});
  const auto expand = [make](Pipeline& pipeline, const Row& config, const RowCollections&) {
    const auto read = make(config["path"].AsString(), config);
    const auto [records, errors] = pipeline | read.WithErrors(config["keep_errors"].AsBool());
    return RowCollections{{"output", AsRows(records)}, {"errors", AsRows(errors)}};
  };
  registry.Add({.name = name,
                .description = description,
                .config = std::move(settings),
                .outputs = {"output", "errors"},
                .expand = expand});
}

void AddRowSource(Registry& registry, const char* name, const char* description,
                  FileRead<Row> (*read)(std::string, ReadRowsOptions), Settings settings = {}) {
  settings.push_back({"columns", kNames, "The columns to read; none means all.", Value::List()});
  AddSource(registry, name, description, std::move(settings),
            [read](const std::string& path, const Row& config) {
              return read(path, ReadOptionsOf(config));
            });
}

using Write = std::function<PCollection<std::string>(const PCollection<Row>&, const std::string&,
                                                     const ShardOptions&, const Row& config)>;

void AddSink(Registry& registry, const char* name, const char* description, const char* suffix,
             Settings settings, const Write& write) {
  settings.insert(settings.begin(),
                  {{"path", kString, "What the name of each shard begins with."},
                   {"suffix", kString, "What it ends with.", suffix},
                   {"num_shards", {FieldType::kInt64}, "Zero lets the runner choose.", 0}});
  const auto expand = [write](Pipeline&, const Row& config, const RowCollections& inputs) {
    const ShardOptions shards{config["suffix"].AsString(), config["num_shards"].AsInt()};
    const auto paths = write(inputs.at("input"), config["path"].AsString(), shards, config);
    return RowCollections{{"output", AsRows(paths, "path")}};
  };
  registry.Add({.name = name,
                .description = description,
                .config = std::move(settings),
                .inputs = {"input"},
                .outputs = {"output"},
                .expand = expand});
}

Write Plainly(RowWrite (*make)(std::string, ShardOptions)) {
  return [make](const auto& rows, const auto& path, const auto& shards, const Row&) {
    return rows | make(path, shards);
  };
}

std::string OnlyField(const Row& row) {
  if (row.size() != 1) {
    throw UsageError("WriteToText takes rows of one field, not " + row.schema().ToString());
  }
  std::string text;
  formats::AppendText(row[0], row.schema()[0].type, text);
  return text;
}

void AddSources(Registry& registry) {
  const ConfigField encoding{"encoding", kString.Nullable(), "Of the text, if it is not UTF-8."};
  AddSource(registry, "ReadFromText", "Reads each line as the field \"line\".", {},
            [](const std::string& path, const Row&) { return ReadText(path); });
  AddRowSource(registry, "ReadFromJson", "Reads JSON Lines.", ReadJsonLines<>, {encoding});
  AddRowSource(registry, "ReadFromCsv", "Reads CSV, with each column as text.", ReadCsv<>,
               {encoding,
                {"delimiter", kString.Nullable(), "If absent, it is told from the header."},
                {"quoting", kBool, "Whether quotes enclose fields.", true},
                {"header", kNames.Nullable(), "The field names of files with no header line."}});
  AddRowSource(registry, "ReadFromAvro", "Reads Avro containers.", ReadAvro<>);
  AddRowSource(registry, "ReadFromParquet", "Reads Parquet.", ReadParquet<>);
  AddRowSource(registry, "ReadFromTFRecord", "Reads TFRecord files of tf.Examples.",
               ReadTfRecord<>);
  AddRowSource(registry, "ReadFromWebDataset", "Reads WebDataset archives.", ReadWebDataset<>);
}

void AddSinks(Registry& registry) {
  AddSink(registry, "WriteToText", "Writes the only field of each row as a line.", "", {},
          [](const auto& rows, const auto& path, const auto& shards, const Row&) {
            return rows | Map(OnlyField) | WriteText(path, shards);
          });
  AddSink(registry, "WriteToJson", "Writes JSON Lines.", ".jsonl", {}, Plainly(WriteJsonLines));
  AddSink(registry, "WriteToCsv", "Writes CSV with a header.", ".csv",
          {{"delimiter", kString, "What separates the fields.", ","},
           {"for_spreadsheets", kBool, "Put ' before text that would run as a formula.", false}},
          [](const auto& rows, const auto& path, const auto& shards, const Row& config) {
            return rows | WriteCsv(path, shards,
                                   {.delimiter = DelimiterOf(config),
                                    .for_spreadsheets = config["for_spreadsheets"].AsBool()});
          });
  AddSink(registry, "WriteToAvro", "Writes Avro containers.", ".avro",
          {{"codec", kString, "null, deflate, snappy or zstandard.", "null"},
           {"schema", kString, "The Avro schema as JSON; if empty, it is derived.", ""}},
          [](const auto& rows, const auto& path, const auto& shards, const Row& config) {
            return rows | WriteAvro(path, shards,
                                    {config["codec"].AsString(), config["schema"].AsString()});
          });
  AddSink(registry, "WriteToParquet", "Writes Parquet.", ".parquet",
          {{"codec", kString, "none, snappy, gzip or zstd.", "snappy"}},
          [](const auto& rows, const auto& path, const auto& shards, const Row& config) {
            return rows | WriteParquet(path, shards, {config["codec"].AsString()});
          });
  AddSink(registry, "WriteToTFRecord", "Writes each row as a tf.Example.", ".tfrecord", {},
          Plainly(WriteTfRecord));
  AddSink(registry, "WriteToWebDataset", "Writes each row as a sample, keyed by \"__key__\".",
          ".tar", {}, Plainly(WriteWebDataset));
}

}  // namespace

void RegisterIoTransforms(Registry& registry) {
  AddSources(registry);
  AddSinks(registry);
}

}  // namespace joist
