pipeline:
  transforms:
    - type: Create
      config:
        elements: [{id: 1, name: "a, b", score: 0.5, ok: true}, {id: 2, name: é, score: 2.25, ok: false}]
    - {type: MapToFields, name: Flag, input: Create, config: {fields: {ok: ok}}}
    - type: MapToFields
      name: Bytes
      input: Create
      config: {language: python, fields: {record: {expression: name.encode(), output_type: bytes}}}
    - {type: WriteToJson, input: Create, config: {path: out/rows.json}}
    - {type: WriteToCsv, input: Create, config: {path: out/rows.csv}}
    - {type: WriteToAvro, input: Create, config: {path: out/rows.avro}}
    - {type: WriteToParquet, input: Create, config: {path: out/rows.parquet}}
    - {type: WriteToText, input: Flag, config: {path: out/rows.txt}}
    - type: WriteToTFRecord
      input: Bytes
      config: {file_path_prefix: out/rows, file_name_suffix: .tfrecord.gz, num_shards: 1, compression_type: GZIP}
