pipeline:
  type: chain
  source: {type: ReadFromJson, config: {path: sales.jsonl}}
  transforms:
    - type: Filter
      config: {keep: price > 10}
    - type: Filter
      config:
        language: python
        keep:
          callable: "lambda row: row.user not in ('u3', 'u4') or row.quantity % 2 == 0"
    - type: MapToFields
      config:
        language: python
        append: true
        drop: [tags, user]
        fields:
          user: user.upper()
          total: round(price * quantity, 2)
          label: f"{user}/{quantity:03d}" if quantity > 2 else "few"
          first: shop[0] if shop else None
          one: 1
          half: {expression: quantity // 2, output_type: number}
          root:
            callable: |
              import math
              def root(row):
                return math.sqrt(row.price)
  sink: {type: LogForTesting, config: {prefix: "out "}}
