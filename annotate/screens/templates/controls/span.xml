<HyperTextLabels>
{%- for label in q.labels or ["Mark"] -%}
<Label value={{ attribute(literal(label)) }} alias={{ attribute(label) }}/>
{%- endfor -%}
</HyperTextLabels>
