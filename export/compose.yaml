# corrsurv export --model RUN --output export/models/corrsurv
# docker compose -f export/compose.yaml up
#
# The environment variable CORRSURV_MODEL names another base path, as an absolute path.
services:
  corrsurv:
    image: tensorflow/serving:2.20.0
    entrypoint: tensorflow_model_server
    command:
      - --rest_api_port=8501
      - --rest_api_timeout_in_ms=120000
      - --model_config_file=/config/models.config
      - --monitoring_config_file=/config/monitoring.config
    ports:
      # The server has no authentication, so only this machine may reach it.
      - "127.0.0.1:8501:8501"
    volumes:
      - ${CORRSURV_MODEL:-./models/corrsurv}:/models/corrsurv:ro
      - ./models.config:/config/models.config:ro
      - ./monitoring.config:/config/monitoring.config:ro
    security_opt:
      - no-new-privileges:true
