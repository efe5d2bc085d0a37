# Adds batching, for a busy model whose views are all tables:
# docker compose -f export/compose.yaml -f export/compose.batching.yaml up
services:
  corrsurv:
    command:
      - --rest_api_port=8501
      - --rest_api_timeout_in_ms=120000
      - --model_config_file=/config/models.config
      - --monitoring_config_file=/config/monitoring.config
      - --enable_batching=true
      - --batching_parameters_file=/config/batching.config
    volumes:
      - ./batching.config:/config/batching.config:ro
