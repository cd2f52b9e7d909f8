{% set keys = next_hotkeys() %}
{# A second click clears a "single" choice, but not a "single-radio" one. #}
<Choices choice="{{ 'multiple' if q.is_multiple else 'single-radio' if q.required else 'single' }}" showInline="true"{% if q.parent %} dependsOn="{{ q.parent }}"{% endif %}>
{%- for value, label in q.options.items() -%}
<Choice{% if keys[loop.index0:] %} hotkey="{{ keys[loop.index0] }}"{% endif %} value={{ attribute(literal(label)) }} alias={{ attribute(value) }}{% if q.parent %} goesWith='{{ q.goes_with(value) | tojson }}'{% endif %}/>
{%- endfor -%}
</Choices>
