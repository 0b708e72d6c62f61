- type: yaml
  transforms:
    Range:
      requires_inputs: false
      config_schema:
        properties:
          end: {type: integer}
      body: |
        type: Create
        config:
          elements:
            {% for n in range(end) %}
            - {{ n }}
            {% endfor %}
    Scale:
      config_schema:
        properties:
          by: {type: integer}
      body:
        type: chain
        transforms:
          - type: MapToFields
            config:
              language: python
              fields: {element: "element * {{ by }}"}
    Label:
      config_schema:
        properties:
          text: {type: string}
      body: |
        type: MapToFields
        config:
          append: true
          fields: {label: '"{{ text }}"'}
