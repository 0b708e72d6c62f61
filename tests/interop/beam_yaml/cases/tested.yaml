pipeline:
  transforms:
    - {type: ReadFromCsv, name: Read, config: {path: absent.csv}}
    - type: MapToFields
      name: Double
      input: Read
      config: {language: python, fields: {n: n * 2}}
    - {type: Filter, name: Big, input: Double, config: {keep: n > 2}}
    - {type: WriteToJson, name: Write, input: Big, config: {path: never.json}}
tests:
  - name: from the source
    mock_outputs: [{name: Read, elements: [{n: 1}, {n: 2}, {n: 3}]}]
    expected_outputs: [{name: Double, elements: [{n: 6}, {n: 4}, {n: 2}]}]
    expected_inputs: [{name: Write, elements: [{n: 4}, {n: 6}]}]
  - name: one step
    mock_inputs: [{name: Big, elements: [{n: 1}, {n: 5}]}]
    expected_outputs: [{name: Big, elements: [{n: 5}]}]
  - name: wrong on purpose
    mock_inputs: [{name: Big, elements: [{n: 1}, {n: 5}]}]
    expected_outputs: [{name: Big, elements: [{n: 1}]}]
