pipeline:
  transforms:
    - {type: ReadFromCsv, config: {path: "table*.csv", delimiter: ";", comment: "#"}}
    - {type: ReadFromText, config: {path: sales.jsonl}}
    - {type: LogForTesting, name: A, input: ReadFromCsv, config: {prefix: "csv "}}
    - {type: LogForTesting, name: B, input: ReadFromText, config: {prefix: "text "}}
