# A comment at the top may hold {{ anything.
{% import 'macros.jinja' as macros %}
options:
  yaml_experimental_features: [ML]
providers:
  - include: providers.inc
pipeline:
  transforms:
    - type: composite
      name: Split
      input: {numbers: Numbers}
      transforms:
        - {type: Filter, name: Small, input: numbers, config: {keep: element < {{ limit }} }}
        - {type: Filter, name: Large, input: numbers, config: {keep: element > {{ limit }} }}
      output: {small: Small, large: Large}
    - {type: Range, name: Numbers, config: {end: 7}}
    - type: composite
      name: Implicit
      input: Split.large
      transforms:
        - {type: Scale, config: {by: 10}}
        - {type: Label, config: {text: big}}
{% for name, source in [('small', 'Split.small'), ('large', 'Implicit')] %}
    - {{ macros.log(name, source=source) }}
{% endfor %}
