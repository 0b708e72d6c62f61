# Many of the built-ins, joined in the ways that make a runner break and fuse stages.
pipeline:
  transforms:
    - {type: ReadFromCsv, name: Sales, config: {path: "{{ folder }}/sales.csv"}}
    - type: Create
      name: Users
      config:
        elements: [{user: u0, city: Oslo}, {user: u1, city: Lima}, {user: nobody, city: Rome}]
    - type: MapToFields
      name: Each
      input: Sales
      config:
        language: python
        append: true
        fields: {each: price / quantity}
        error_handling: {output: bad, threshold: 0.5}
    - type: MapToFields
      name: Why
      input: Each.bad
      config:
        language: python
        fields: {time: element.time, why: msg}
    - type: Partition
      input: Each
      config: {language: python, by: "'dear' if price > 50 else 'cheap'", outputs: [cheap, dear]}
    - {type: Reshuffle, input: Partition.dear}
    - type: Combine
      name: Spent
      input: [Partition.cheap, Reshuffle]
      config:
        group_by: user
        combine:
          spent: {value: price, fn: sum}
    - type: Join
      input: {a: Spent, b: Users}
      config: {equalities: user, type: outer}
    - type: MLTransform
      input: Spent
      config:
        write_artifact_location: "{{ out }}/artifacts"
        transforms: [{type: ScaleTo01, config: {columns: [spent]}}]
    - {type: AssignTimestamps, input: Sales, config: {timestamp: time}}
    - type: Combine
      name: PerMinute
      input: AssignTimestamps
      windowing: {type: fixed, size: 1m}
      config:
        group_by: user
        combine: {quantity: max}
    - {type: WriteToJson, input: Why, config: {path: "{{ out }}/bad"}}
    - {type: WriteToJson, input: Join, config: {path: "{{ out }}/joined"}}
    - {type: WriteToJson, input: MLTransform, config: {path: "{{ out }}/scaled"}}
    - {type: WriteToJson, input: PerMinute, config: {path: "{{ out }}/minutes"}}
