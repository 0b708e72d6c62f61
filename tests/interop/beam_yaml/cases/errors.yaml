pipeline:
  transforms:
    - type: Create
      config:
        elements: [{n: 4, s: "1"}, {n: 0, s: "2"}, {n: 2, s: x}, {n: 1, s: "90"}, {n: -1, s: "3"}]
    - type: MapToFields
      name: Divide
      input: Create
      config:
        language: python
        fields:
          n: n
          ratio: {expression: int(s) / n, output_type: number}
        error_handling: {output: bad, threshold: 0.5}
    - type: ValidateWithSchema
      name: Check
      input: Divide
      config:
        schema:
          type: object
          required: [n]
          properties:
            n: {type: integer, minimum: 0}
            ratio: {type: number, maximum: 50}
        error_handling: {output: invalid}
    - type: MapToFields
      name: Why
      input: Divide.bad
      config: {language: python, fields: {n: element.n, msg: msg}}
    - {type: StripErrorMetadata, input: Check.invalid}
    - {type: LogForTesting, name: A, input: Check, config: {prefix: "good "}}
    - {type: LogForTesting, name: B, input: Why, config: {prefix: "bad "}}
    - {type: LogForTesting, name: C, input: StripErrorMetadata, config: {prefix: "invalid "}}
