# docker compose up                       Airflow on http://127.0.0.1:8080, with a DuckDB warehouse
# docker compose --profile postgres up    the same, with a Postgres warehouse from then on
# docker compose exec api-server cat /opt/tidegate/work/airflow/login.json
name: tidegate

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-tidegate: &tidegate
  <<: *confined
  build: .
  # Each `up` takes in the edits to specs, models and DAGs.
  pull_policy: build
  init: true
  env_file:
    - {path: .env, required: false}
  environment:
    AIRFLOW__API__BASE_URL: http://127.0.0.1:${TIDEGATE_PORT:-8080}
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    # Tasks report to the API server with a token, which no proxy should see.
    no_proxy: api-server,127.0.0.1,${no_proxy:-localhost}

x-setup: &setup
  <<: *tidegate
  volumes:
    - work:/opt/tidegate/work
    - report:/opt/tidegate/project/gx/uncommitted
    - secrets:/opt/tidegate/secrets:ro

x-airflow: &airflow
  <<: *tidegate
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - work:/opt/tidegate/work
    - report:/opt/tidegate/project/gx/uncommitted
    - warehouse:/opt/tidegate/warehouse
  depends_on:
    setup: {condition: service_completed_successfully}
    use-postgres: {condition: service_completed_successfully, required: false}

x-health: &health
  interval: 10s
  timeout: 20s
  retries: 6
  start_period: 5m

services:
  passwords:
    <<: *tidegate
    command: [python, include/deploy/prepare.py, passwords]
    volumes:
      - secrets:/opt/tidegate/secrets

  postgres:
    <<: *confined
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    shm_size: 512m
    environment:
      POSTGRES_PASSWORD_FILE: /opt/tidegate/secrets/postgres
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
    ports: ["127.0.0.1:${TIDEGATE_POSTGRES_PORT:-15432}:5432"]
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/opt/tidegate/secrets:ro
    healthcheck:
      <<: *health
      # Over TCP, since the server that first sets up the database answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=postgres]
    depends_on:
      passwords: {condition: service_completed_successfully}

  setup:
    <<: *setup
    command: [python, include/deploy/prepare.py, airflow, "postgres:5432"]
    depends_on:
      postgres: {condition: service_healthy}

  use-postgres:
    <<: *setup
    profiles: [postgres]
    command: [python, include/deploy/prepare.py, use-postgres, "postgres:5432"]
    depends_on:
      setup: {condition: service_completed_successfully}

  api-server:
    <<: *airflow
    command: [airflow, api-server, --host, 0.0.0.0, --port, "8080"]
    ports: ["127.0.0.1:${TIDEGATE_PORT:-8080}:8080"]
    healthcheck:
      <<: *health
      test: [CMD, python, include/deploy/health.py, "api-server:8080", metadatabase]

  # Tasks run here. Their logs are on a volume that the API server reads, so no log server is needed.
  scheduler:
    <<: *airflow
    command: [python, include/deploy/preloaded.py, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *health
      test: [CMD, python, include/deploy/health.py, "api-server:8080", scheduler]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *health
      test: [CMD, python, include/deploy/health.py, "api-server:8080", dag_processor]

  triggerer:
    <<: *airflow
    command: [airflow, triggerer, --skip-serve-logs]
    healthcheck:
      <<: *health
      test: [CMD, python, include/deploy/health.py, "api-server:8080", triggerer]

volumes:
  postgres:
  report:
  secrets:
  warehouse:
  work:
