pipeline:
  transforms:
    - type: Create
      config:
        elements:
          - {id: 1, a: [1, 2], b: [x, y, z]}
          - {id: 2, a: [3], b: [w]}
          - {id: 3, a: [4, 5], b: [v]}
    - {type: Explode, name: Cross, input: Create, config: {fields: [a, b], cross_product: true}}
    - {type: Explode, name: Zip, input: Create, config: {fields: [a, b], cross_product: false}}
    - {type: Explode, name: One, input: Create, config: {fields: b}}
    - type: Partition
      input: Cross
      config:
        language: python
        by: "'odd' if a % 2 else 'two' if a == 2 else 'else'"
        outputs: [odd, two]
        unknown_output: other
    - {type: MapToFields, name: Marked, input: Partition.other, config: {fields: {id: id, mark: '"m"'}}}
    - {type: Flatten, name: Flat, input: [Partition.two, Marked]}
    - {type: Reshuffle, input: Zip}
    - {type: LogForTesting, name: A, input: [Partition.odd, Partition.two], config: {prefix: "both "}}
    - {type: LogForTesting, name: B, input: Flat, config: {prefix: "flat "}}
    - {type: LogForTesting, name: C, input: Reshuffle, config: {prefix: "zip "}}
    - {type: LogForTesting, name: D, input: One, config: {prefix: "one "}}
