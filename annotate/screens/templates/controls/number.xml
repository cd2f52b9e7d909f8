<Number min="{{ q.scale.low }}" max="{{ q.scale.high }}" step="any"/>
