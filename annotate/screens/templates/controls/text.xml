{# With maxSubmissions, the box would vanish after an answer that is refused. The button brings the count of characters. #}
<TextArea rows="{{ 5 if (q.min_length or 0) >= 100 else 2 }}"{% if q.min_length %} minLength="{{ q.min_length }}"{% endif %}{% if q.max_length %} maxLength="{{ q.max_length }}"{% endif %} editable="true" showSubmitButton="{{ 'true' if q.limits else 'false' }}"/>
