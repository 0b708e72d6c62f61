pipeline:
  transforms:
    - {type: ReadFromParquet, name: Sales, config: {path: sales.parquet}}
    - type: Combine
      name: ByUser
      input: Sales
      config:
        language: python
        group_by: user
        combine:
          quantity: sum
          price: mean
          spent: {value: price * quantity, fn: sum}
          least: {value: price, fn: min}
          last: {value: shop, fn: {type: max}}
          rows: {value: user, fn: count}
          any_big: {value: quantity > 8, fn: any}
          all_paid: {value: price > 5, fn: all}
          shops: {value: shop, fn: group}
          tags: concat
    - type: MapToFields
      name: Sorted
      input: ByUser
      config:
        language: python
        append: true
        drop: [shops, tags]
        fields: {shops: sorted(shops), tags: sorted(tags)}
    - {type: LogForTesting, name: A, input: Sorted, config: {prefix: "users "}}
    - {type: Combine, name: Two, input: Sales, config: {group_by: [shop, quantity], combine: {price: max}}}
    - {type: LogForTesting, name: B, input: Two, config: {prefix: "pairs "}}
    - {type: Combine, name: Whole, input: Sales, config: {group_by: quantity, combine: {price: sum}}}
    - {type: LogForTesting, name: C, input: Whole, config: {prefix: "quantities "}}
