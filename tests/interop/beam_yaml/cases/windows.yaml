pipeline:
  transforms:
    - {type: ReadFromAvro, config: {path: sales.avro}}
    - {type: AssignTimestamps, name: Timed, input: ReadFromAvro, config: {timestamp: time}}
    - type: Combine
      name: Fixed
      input: Timed
      windowing: {type: fixed, size: 1d, offset: 90m}
      config: {group_by: shop, combine: {quantity: sum}}
    - {type: WindowInto, name: Slide, input: Timed, windowing: {type: sliding, size: 48h, period: 43200}}
    - {type: Combine, name: Sliding, input: Slide, config: {group_by: shop, combine: {price: max}}}
    - type: chain
      name: Sessions
      input: Timed
      transforms:
        - {type: WindowInto, config: {windowing: {type: sessions, gap: 7200000ms}}}
        - {type: Combine, config: {group_by: shop, combine: {user: count}}}
    - {type: LogForTesting, name: A, input: Fixed, config: {prefix: "fixed "}}
    - {type: LogForTesting, name: B, input: Sliding, config: {prefix: "sliding "}}
    - {type: LogForTesting, name: C, input: Sessions, config: {prefix: "sessions "}}
